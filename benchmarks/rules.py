"""`steps` on a full workspace with 30 checkpoints, against `stats`."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from measure import best, command, report

from dumpbuild import MIB, Dumped, slot

_CORES, _CHECKPOINTS, _RECORD_HEAD = 48, 30, 40
# Each takes the latest checkpoint and an input. Every sixth checkpoint is an input, which follows no rule.
_STEPS = (
    lambda x, other: x * other,
    lambda x, other: x * 0.75,
    lambda x, other: x + other,
    lambda x, other: np.tanh(x),
    lambda x, other: np.maximum(x, other),
)


def build(data_type: str, count: int, share: float, folder: Path) -> Path:
    """One tile of the last core is stale."""
    path, rng = folder / f"rules-{data_type}-{count}-{share}.bin", np.random.default_rng(count)
    loops = max(int(share * (MIB - 256) / (_CHECKPOINTS * (count * np.dtype(data_type).itemsize + _RECORD_HEAD))), 1)
    with open(path, "wb") as dump:
        for core in range(_CORES):
            tiles, inputs = [], []
            for number in range(_CHECKPOINTS):
                if number % 6:
                    tiles.append(_STEPS[number % 6 - 1](tiles[-1].astype("f4"), inputs[0]).astype(data_type))
                else:
                    tiles.append(rng.standard_normal((loops, count)).astype(data_type))
                    inputs.append(tiles[-1].astype("f4"))
                if (core, number) == (_CORES - 1, 9) and loops > 2:
                    tiles[-1][1] = tiles[-1][0]
            calls = (Dumped(desc, values[loop]) for loop in range(loops) for desc, values in enumerate(tiles))
            dump.write(slot(core, calls, blocks=_CORES))
    return path


def rules(folder: Path) -> None:
    for data_type, count in (("float16", 512), ("float32", 1024), ("float16", 32)):
        whole, tenth = (build(data_type, count, share, folder) for share in (1, 0.1))
        found = json.loads(subprocess.run(command("steps -f json", whole), capture_output=True).stdout)
        if (len(found["steps"]), found["first"]["desc"]) != (25, 9):  # a wrong answer must not count
            sys.exit(f"steps gave a wrong answer for {whole}")
        stats, cost, small = best(command("stats", whole), command("steps", whole), command("steps", tenth))
        report(f"steps, tiles of {count} {data_type}", cost, figure=cost.seconds / stats.seconds, unit="x stats")
        report("  a tenth of the tiles", small, figure=cost.seconds / small.seconds, unit="x as quick")
