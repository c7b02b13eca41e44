"""`diff` against a trace of 300 steps, and against a trace of only the steps that the kernel has."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from measure import best, command, report

from dumpbuild import Dumped, slot

_STEPS, _CORES, _TILE_ROWS = 300, 8, 4
SHAPES = ((64, 128), (256, 1024))  # 300 steps of the larger one take 300 MiB, which is within the default budget
_HEAD = """
import numpy as np
rng = np.random.default_rng(0)
x = rng.standard_normal({shape}, "f4")
other = np.random.default_rng(1).standard_normal({shape}, "f4")
"""
# Each line gives three steps of the input's size. Some resemble the input, as the steps of real scripts do.
_UNUSED = ("unused = np.sin(other * {0}) + x\n", "unused = np.tanh(x * {0}) * other\n")
_TAIL = """
powers = np.exp(x)
total = powers.sum(-1, keepdims=True)
golden = powers / total
np.savez("{folder}/checkpoints.npz", x, powers)
golden.tofile("{folder}/golden.bin")
"""


def _trace(folder: Path, shape: tuple[int, int], lines: int) -> tuple[Path, int]:
    """Return the trace and the number of its steps."""
    script, trace = folder / "script.py", folder / f"steps-{lines}.npz"
    unused = "".join(_UNUSED[line % 2].format(1.5 + line / 32) for line in range(lines))
    script.write_text(_HEAD.format(shape=shape) + unused + _TAIL.format(folder=folder))
    subprocess.run(command("trace -o", trace, script), check=True, capture_output=True)
    with np.load(trace) as arrays:
        return trace, len(json.loads(arrays["dumpview_trace"].item())["steps"])


def _dump(folder: Path, fault: str) -> Path:
    with np.load(folder / "checkpoints.npz") as arrays:
        x, powers = arrays.values()
    if fault == "one tile wrong":
        powers[_TILE_ROWS : 2 * _TILE_ROWS] = powers[:_TILE_ROWS]
    elif fault == "every tile wrong":
        powers = np.exp2(x)
    total = powers.sum(-1, keepdims=True)
    tiled = [one.reshape(_CORES, len(x) // _CORES // _TILE_ROWS, -1) for one in (x, powers, total, powers / total)]
    with open(folder / "dump.bin", "wb") as dump:
        for core, checkpoints in enumerate(zip(*tiled, strict=True)):
            tiles = [Dumped(desc, tile) for loop in zip(*checkpoints, strict=True) for desc, tile in enumerate(loop)]
            dump.write(slot(core, tiles, blocks=_CORES))
    return folder / "dump.bin"


def unused_steps(folder: Path) -> None:
    for shape in SHAPES:
        few, count = _trace(folder, shape, 0)
        many, more = _trace(folder, shape, -(-(_STEPS - count) // 3))
        for fault, first in (("right", None), ("one tile wrong", 1), ("every tile wrong", 1)):
            works = [command("diff", _dump(folder, fault), folder / "golden.bin", trace) for trace in (few, many)]
            for work in works:  # a quick wrong answer must not count
                answer = json.loads(subprocess.run([*work, "-f", "json"], capture_output=True).stdout)
                if (answer["first"] or {}).get("desc") != first:
                    sys.exit(f"{work} gave a wrong answer: {answer['first']}")
            short, long = best(*works)
            report(f"{shape[0]}x{shape[1]}, {fault}: {count} steps", short)
            report(f"  {more} steps", long, figure=long.seconds / short.seconds, unit="x the few")
