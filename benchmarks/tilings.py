"""Inputs for placing tiles by their values: 48 cores dump a float16 tensor whose golden is float32.

Full slots cover a golden of 24 to 25 million values. With 32-value tiles it has 17 million, as record heads take a
third of the room.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dumpbuild import Dumped, slot

CORES = 48
_BLOCK_ROWS, _BLOCK_COLUMNS, _PADDED_COLUMNS, _SWIZZLE = 64, 125, 128, 3


class Tiling(NamedTuple):
    loops: int  # as many as a slot holds
    shape: Callable[[int], tuple[int, int]]  # the golden's, for a number of loops
    deal: Callable[[np.ndarray], np.ndarray]  # the golden as [core, loop, value]


class Files(NamedTuple):
    dump: Path
    golden: Path
    other_golden: Path  # from another run, so that every value is wrong


def _round_robin(tiles: np.ndarray) -> np.ndarray:
    return tiles.reshape(-1, CORES, tiles.shape[-1]).swapaxes(0, 1)


def _swizzled_blocks(golden: np.ndarray) -> np.ndarray:
    """Column by column within each band of three rows of blocks; each row of a block is padded to 32 bytes."""
    blocks = golden.reshape(-1, _SWIZZLE, _BLOCK_ROWS, CORES, _BLOCK_COLUMNS).transpose(0, 3, 1, 2, 4)
    rows = np.pad(blocks.reshape(-1, _BLOCK_COLUMNS), [(0, 0), (0, _PADDED_COLUMNS - _BLOCK_COLUMNS)])
    return _round_robin(rows.reshape(-1, _BLOCK_ROWS * _PADDED_COLUMNS))


TILINGS = {
    "flat": Tiling(63, lambda loops: (CORES * loops, 8192), lambda golden: golden.reshape(CORES, -1, 8192)),
    "small": Tiling(10_922, lambda loops: (loops, CORES * 32), lambda golden: _round_robin(golden.reshape(-1, 32))),
    "blocks": Tiling(63, lambda loops: (loops * _BLOCK_ROWS, CORES * _BLOCK_COLUMNS), _swizzled_blocks),
}


def _records(tiles: np.ndarray) -> list[bytes]:
    # Construct builds one record; only the payload changes.
    head = Dumped(1, tiles[0]).in_workspace()[: -tiles[0].nbytes]
    return [head + tile.tobytes() for tile in tiles]


def build(name: str, loops: int, folder: Path) -> Files:
    """The files for this tiling, which are written unless the folder holds them already."""
    files = Files(*(folder / f"tiled-{name}-{loops}{ending}" for ending in (".bin", ".npz", "-other.npz")))
    if not files.dump.exists():
        tiling, rng = TILINGS[name], np.random.default_rng(loops)
        np.savez(files.other_golden, y=rng.standard_normal(tiling.shape(loops), "f4"))
        golden = rng.standard_normal(tiling.shape(loops), "f4")
        np.savez(files.golden, y=golden)
        cores = enumerate(tiling.deal(golden.astype("f2")))
        files.dump.write_bytes(b"".join(slot(core, _records(tiles), blocks=CORES) for core, tiles in cores))
    return files
