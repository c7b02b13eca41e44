"""`.pt` files are read without PyTorch. Those in `pt/` were written by PyTorch 2.13, with `pt/generate.py`."""

import pickle
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace
from dumpview.formats.golden.reader import open_golden
from dumpview.model.dtypes import FLOAT32, KNOWN
from dumpview.model.errors import InputError

SAVED = Path(__file__).parent / "pt"
BASE = np.arange(24, dtype="f4").reshape(4, 6)


def arrays_in(path):
    golden, arrays = open_golden(str(path), None), {}
    for key, stored in golden.tensors.items():
        data_type, raw, _ = golden.values(key, FLOAT32)
        assert raw.flags.aligned
        arrays[key] = data_type.numbers(raw).reshape(stored.shape).tolist()
    return arrays


def test_every_type():
    types = [stored.data_type.name for stored in open_golden(str(SAVED / "types.pt"), None).tensors.values()]
    assert sorted(types) == sorted(set(KNOWN) - {"hifloat8", "float4_e1m2", "int4", "bit"})  # PyTorch lacks these
    arrays = arrays_in(SAVED / "types.pt")
    assert (arrays.pop("bool"), arrays.pop("float4")) == ([[True, True], [True, True]], [[1, 2], [4, 6]])
    assert arrays == {key: [[1, 2], [4, 64]] for key in arrays}


@pytest.mark.parametrize("name", ["views.pt", "views_old_format.pt", "views_protocol_4.pt"])
def test_views_and_containers(name):
    assert list(arrays_in(SAVED / name).items()) == [
        ("base", BASE.tolist()),
        ("transposed", BASE.T.tolist()),
        ("window", [[8, 10], [14, 16]]),
        ("expanded", [[12, 13]] * 3),
        ("scalar", 23),
        ("empty", []),
        ("parameter", BASE[1].tolist()),
        ("tagged", BASE[0].tolist()),
        ("nested.list.0", [0]),
        ("nested.list.1.0", [1]),
        ("nested.7.weight", [[3, 3]]),
    ]
    others = ["nested.list.1.1", "step", "losses", "about.size", "about.type", "about.device", "about.bytes"]
    assert open_golden(str(SAVED / name), None).passed_over == [f"{key} in {name}" for key in others]


def test_a_single_tensor_is_a_golden(put):
    assert dumpview.compare(put(workspace({0: [Dumped(1, BASE)]})), SAVED / "single.pt").equal
    assert not dumpview.compare(put(workspace({0: [Dumped(1, BASE + 1)]})), SAVED / "single.pt").equal


@pytest.mark.parametrize(("name", "cause"), [("module.pt", "Linear.*never loaded"), ("negated.pt", "resolve_neg")])
def test_what_is_refused(name, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        open_golden(str(SAVED / name), None)


def pickled(*values):
    """The opcodes that put these on the stack."""
    return b"".join(pickle.dumps(value, 2)[2:-1] for value in values)


def tensor_pickle(offset, shape, strides, *more, rebuild=b"torch._utils\n_rebuild_tensor_v2", device="cpu"):
    storage = b"(" + pickled("storage") + b"ctorch\nFloatStorage\n" + pickled("0", device, 24) + b"tQ"
    return b"\x80\x02c" + rebuild + b"\n(" + storage + pickled(offset, shape, strides, False, {}, *more) + b"tR."


@pytest.fixture
def archive(tmp_path):
    def write(data_pickle, storage=BASE, byte_order="little"):
        with zipfile.ZipFile(tmp_path / "made.pt", "w") as file:
            file.writestr("made/data.pkl", data_pickle)
            file.writestr("made/byteorder", byte_order)
            file.writestr("made/data/0", storage.tobytes())
        return tmp_path / "made.pt"

    return write


def test_big_endian(archive):
    assert arrays_in(archive(tensor_pickle(0, (6, 4), (1, 6)), BASE.astype(">f4"), "big")) == {None: BASE.T.tolist()}


def test_saved_from_an_npu(archive):
    rebuild = b"torch_npu.utils.storage\n_rebuild_npu_tensor"
    assert arrays_in(archive(tensor_pickle(1, (2,), (6,), device="npu:0"))) == {None: [1, 7]}
    assert arrays_in(archive(tensor_pickle(1, (2,), (6,), 29, rebuild=rebuild, device="npu:0"))) == {None: [1, 7]}


@pytest.mark.parametrize(
    ("offset", "shape", "strides", "cause"),
    [
        (1, (24,), (1,), "needs element 24"),
        (24, (), (), "needs element 24"),
        (0, (2,), (2**62,), "needs element"),
        (-1, (2,), (1,), "impossible"),
        (0, (2,), (-1,), "impossible"),
        (0, (-2,), (1,), "impossible"),
        (0, (2, 2), (1,), "impossible"),
        (0, (2.0,), (1,), "impossible"),
        (0, (2**20, 2**20), (0, 0), "too often"),
    ],
)
def test_a_tensor_stays_within_its_storage(archive, offset, shape, strides, cause):
    with pytest.raises(InputError, match=cause):
        arrays_in(archive(tensor_pickle(offset, shape, strides)))


def test_nothing_else_is_called(archive, tmp_path):
    trace = tmp_path / "ran"
    with pytest.raises(InputError, match="never loaded"):
        arrays_in(archive(b"cio\nopen\n(" + pickled(str(trace), "w") + b"tR."))
    assert not trace.exists()


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"]q\0h\0a.", "levels"), (b"Nr\xff\xff\xff\x7f.", "damaged"), (pickle.dumps({"step": 1}), "no tensors")],
    ids=["holds itself", "huge index", "no tensors"],
)
def test_odd_pickles(archive, data, cause):
    with pytest.raises(InputError, match=cause):
        arrays_in(archive(data))


@pytest.mark.parametrize("name", ["views.pt", "views_old_format.pt"])
def test_a_cut_file_is_an_error(put, name):
    data = (SAVED / name).read_bytes()
    for size in range(10, len(data), 97):
        with pytest.raises(InputError, match=r"cut\.pt"):
            arrays_in(put(data[:size], "cut.pt"))


class TensorLike:
    """The part of `torch.Tensor` that is used, for where PyTorch is not installed."""

    def __init__(self, array):
        self._array, self.shape, self.dtype = array, array.shape, f"torch.{array.dtype.name}"

    def detach(self):
        return self

    cpu = contiguous = detach

    def reshape(self, size):
        return TensorLike(self._array.reshape(size))

    def view(self, dtype):
        return TensorLike(self._array.view(dtype))

    def numpy(self):
        return self._array


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=pytest.mark.long)], ids=["stand-in", "PyTorch"])
def test_a_tensor_in_memory(put, monkeypatch, real):
    values = BASE.T.astype(ml_dtypes.bfloat16, order="C")
    if real:
        torch = pytest.importorskip("torch", reason="PyTorch is optional, and not installed")
        tensor = torch.from_numpy(BASE).bfloat16().requires_grad_().T
    else:
        monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(uint8="u1"))
        tensor = TensorLike(values)
    result = dumpview.compare(put(workspace({0: [Dumped(1, values)]})), tensor)
    assert (result.equal, result.compared) == (True, 24)
    values = values.copy()
    values[2, 1] = 99
    assert dumpview.compare(put(workspace({0: [Dumped(1, values)]})), tensor).mismatched == 1
