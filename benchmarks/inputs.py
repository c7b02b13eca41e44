"""The benchmarks' inputs: 48 cores, each with a full 1 MiB of records whose values all differ."""

import itertools
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from measure import DUMPVIEW

import profbuild
import ptibuild
from dumpbuild import MIB, Dumped, Printed, ring_file, slot
from dumpview.formats.device import schemas
from dumpview.model import dtypes

CORES, DESCS = 48, 4
_ROOM = MIB - 48
_TENSORS_A_CORE = 25_000


def _values(rng: np.random.Generator, data_type: str, count: int) -> np.ndarray:
    if data_type == "int32":
        return rng.integers(-(1 << 31), 1 << 31, count, "i4")
    return dtypes.KNOWN[data_type].nearest(rng.normal(0, 10, count))


def _tensors(core: int, data_type: str, counts: list[int], shape=None, ring=False) -> Iterator[bytes]:
    # Construct builds each distinct record once; only the payload changes.
    data = _values(np.random.default_rng(core), data_type, MIB // dtypes.KNOWN[data_type].itemsize).tobytes()
    frames = []
    for count, desc in itertools.product(counts, range(DESCS)):
        blank = np.zeros(count, dtypes.KNOWN[data_type].storage)
        call = Dumped(desc, blank, data_type, shape)
        record = call.in_ring(core) if ring else call.in_workspace()
        padding = -blank.nbytes % 32
        frames.append((record[: -blank.nbytes - padding], blank.nbytes, bytes(padding)))
    used = 0
    for head, size, padding in itertools.cycle(frames):
        if used + len(head) + size + len(padding) > _ROOM:
            return
        yield head + data[used : used + size] + padding
        used += len(head) + size + len(padding)


def _prints(core: int) -> Iterator[bytes]:
    record = Printed("tile %d row %d sum %f\n", (0, 0, 0.0)).in_workspace()
    count, rng = _ROOM // len(record), np.random.default_rng(core)
    cells = np.tile(np.frombuffer(record, "<u8"), (count, 1))
    cells[:, 2], cells[:, 3] = np.arange(count), rng.integers(0, 4096, count)
    cells[:, 4] = rng.normal(0, 10, count).astype("<f4").view("<u4")
    yield cells.tobytes()


WORKSPACES: dict[str, Callable[[int], Iterator[bytes]]] = {
    "float16": lambda core: _tensors(core, "float16", [8192]),
    "float32": lambda core: _tensors(core, "float32", [4096]),
    "small": lambda core: _tensors(core, "float16", [32]),
    "medium": lambda core: _tensors(core, "float16", [2048]),
    "printf": _prints,
    "bfloat16": lambda core: _tensors(core, "bfloat16", [8192]),
    "int32": lambda core: _tensors(core, "int32", [4096]),
    "shaped": lambda core: _tensors(core, "float16", [8192], shape=(128, 64)),
    "mixed": lambda core: _tensors(core, "float16", [8192, 24, 1000, 37, 4096, 256, 7]),
}
RINGS = {"ring": [2048], "ring-small": [32]}


def _write_workspace(path: Path, name: str, first_seed: int = 0) -> None:
    records = WORKSPACES[name]
    path.write_bytes(b"".join(slot(core, records(first_seed + core), blocks=CORES) for core in range(CORES)))


def _write_rings(folder: Path, counts: list[int]) -> None:
    folder.mkdir()
    for core in range(CORES):
        data = ring_file(_tensors(core, "float16", counts, ring=True), seed=core, physical=core)
        (folder / f"asc_kernel_data_aiv_{core}.bin").write_bytes(data)


def _write_capture(folder: Path, size: str) -> None:
    """The size is a count of operators, or `comm` for 100,000 steps that each end with an all-reduce."""
    rank = profbuild.Rank(slowest=1.1) if size == "comm" else None
    steps = 100_000 if rank else int(size) // len(profbuild.LAYER)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:  # an interrupted one must not pass for whole
        profbuild.write_training(Path(scratch, folder.name), steps, jitter=5, rank=rank).rename(folder)


def _write_log(path: Path, workspace: Path) -> None:
    with path.open("wb") as file:
        subprocess.run([DUMPVIEW, "parse", "-f", "cann", workspace], stdout=file, check=True)


def _write_chatty_log(path: Path, log: Path) -> None:
    """The same log with a line of other output before each tensor."""
    with log.open("rb") as lines, path.open("wb") as file:
        for number, line in enumerate(lines):
            if line.startswith(b"DumpTensor"):
                file.write(b"tile %d row %d done\n" % divmod(number, 64))
            file.write(line)


def _write_repeated(path: Path, original: Path, times: int) -> None:
    data = original.read_bytes()
    with path.open("wb") as file:
        file.writelines(itertools.repeat(data, times))


def _write_recording(path: Path, *, millions: int, callbacks: bool) -> None:
    records_a_step = ptibuild.RECORDS_A_STEP + (2 * len(ptibuild.LAYER) if callbacks else 0)
    with path.open("wb") as file:
        file.writelines(ptibuild.training_in_pieces(millions * 10**6 // records_a_step + 1, callbacks=callbacks))


def many_descs(folder: Path, count: int) -> Path:
    """A workspace of tensors with eight values each, and no desc twice."""
    path = folder / f"descs-{count}"
    if path.exists():
        return path
    blank = Dumped(0, np.zeros(8, "f4")).in_workspace()
    records = np.frombuffer(blank * count, [("head", schemas.DumpTensorHead.dtype), ("values", "<f4", 8)]).copy()
    records["head"]["desc"] = np.arange(count)
    records["values"] = np.random.default_rng(0).normal(0, 10, (count, 8))
    cores = [records[first : first + _TENSORS_A_CORE] for first in range(0, count, _TENSORS_A_CORE)]
    slots = (slot(core, [some.tobytes()], size=2 * MIB, blocks=len(cores)) for core, some in enumerate(cores))
    path.write_bytes(b"".join(slots))
    return path


def build(name: str, folder: Path) -> Path:
    """The input of this name, which is written unless the folder holds it already."""
    path = folder / name
    if path.exists():
        return path
    if name in WORKSPACES:
        _write_workspace(path, name)
    elif name in RINGS:
        _write_rings(path, RINGS[name])
    elif name.startswith("pti-"):
        _write_recording(path, millions=int(name.split("-")[1]), callbacks=name.endswith("-callbacks"))
    elif name.startswith("prof-"):
        _write_capture(path, name.removeprefix("prof-"))
    elif name.endswith("-wrong"):  # the same records with other values
        _write_workspace(path, name.removesuffix("-wrong"), first_seed=CORES)
    elif name.endswith("-chatty.log"):
        _write_chatty_log(path, build(name.replace("-chatty", ""), folder))
    elif name.endswith(".log"):
        _write_log(path, build(path.stem, folder))
    elif repeated := re.fullmatch(r"(.+)-x(\d+)", name):  # that many launches in one file
        _write_repeated(path, build(repeated[1], folder), times=int(repeated[2]))
    else:
        raise KeyError(name)
    return path
