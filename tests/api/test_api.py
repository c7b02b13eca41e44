import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace
from helpers import SAMPLES


def test_the_sample_adds_up():
    dump = dumpview.read(SAMPLES / "dump.bin")
    x, y, z = (np.concatenate([t.values for t in dump.tensors(core="AIV-0", desc=desc)]) for desc in (3, 4, 5))
    assert z.dtype == np.float16 and len(z) == 16 and np.array_equal(x + y, z)


def test_values_have_their_real_type(put):
    calls = [Dumped(1, np.array([0x3FC0], "u2"), "bfloat16"), Dumped(2, np.array([0x08], "u1"), "hifloat8")]
    found = [(t.values.dtype, float(t.values[0])) for t in dumpview.read(put(workspace({0: calls}))).tensors()]
    assert found == [(ml_dtypes.bfloat16, 1.5), (np.float32, 1.0)]


def test_filters_take_numbers_ranges_and_lists():
    tensors = dumpview.read([SAMPLES / "dump.bin"]).tensors(core=["aiv1"], desc=range(4, 6), loop=0)
    assert [(t.core, t.desc, t.loop) for t in tensors] == [("AIV-1", 4, 0), ("AIV-1", 5, 0)]
    assert list(dumpview.read(SAMPLES / "dump.bin").tensors(desc=[])) == []
    with pytest.raises(ValueError, match="gpu"):
        dumpview.read(SAMPLES / "dump.bin").tensors(core="gpu")


def test_damage_is_raised_after_the_last_tensor(put):
    dump = dumpview.read(put(workspace({0: [Dumped(n, np.ones(8, "f4")) for n in range(3)]})[:200]))
    assert [record.type for record in dump] == ["head", "tensor", "tensor", "problem"]
    assert len(list(dump.tensors(strict=False))) == 2
    got = []
    with pytest.raises(dumpview.DamagedInputError, match="offset 176"):
        for tensor in dump.tensors():
            got.append(tensor.desc)
    assert got == [0, 1]


def test_unreadable_input(put, tmp_path):
    with pytest.raises(dumpview.InputError, match="gone"):
        dumpview.read(tmp_path / "gone")
    with pytest.raises(dumpview.InputError, match="no dump"):
        list(dumpview.read(put(bytes(99))))


def test_every_public_name_exists_and_ml_dtypes_waits_until_it_is_needed():
    program = f"import sys; from dumpview import *; list(read({str(SAMPLES / 'matmul.bin.gz')!r})); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" in loaded and "ml_dtypes" not in loaded
