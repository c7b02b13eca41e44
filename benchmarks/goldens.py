"""Many checkpoints with a golden each: goldens that `diff` has to find, against goldens whose keys name their descs."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from measure import best, command, report

from dumpbuild import Dumped, slot

_CORES, _LOOPS, _TILE = 8, 4, 128
# The number of checkpoints, how many of them are faulty, and the fault.
CASES = (
    (30, 0, ""),
    (30, 20, "in one tile"),
    (30, 20, "by a factor"),
    (30, 20, "all over"),
    (100, 0, ""),
    (300, 0, ""),
    (300, 200, "in one tile"),
)


def build(checkpoints: int, faulty: int, fault: str, folder: Path) -> tuple[Path, Path, Path]:
    """Return a dump, its goldens in another order under names that tell nothing, and the same under `descN`."""
    stem, rng = folder / f"many-{checkpoints}-{faulty}-{fault.replace(' ', '-')}", np.random.default_rng(checkpoints)
    goldens = rng.standard_normal((checkpoints, _CORES, _LOOPS, _TILE), "f4")
    dumped = goldens.astype("f2")
    for wrong in dumped[checkpoints - faulty :]:
        part = wrong[rng.integers(_CORES), rng.integers(_LOOPS)] if fault == "in one tile" else wrong
        part[:] = part * 1.5 if fault == "by a factor" else rng.standard_normal(part.shape)
    goldens, descs = goldens.reshape(checkpoints, -1, _TILE), 10 * np.arange(checkpoints)
    np.savez(f"{stem}-named.npz", **{f"t_{number}_ref": goldens[number] for number in rng.permutation(checkpoints)})
    np.savez(f"{stem}-keyed.npz", **{f"desc{desc}": golden for desc, golden in zip(descs, goldens, strict=True)})
    with open(f"{stem}.bin", "wb") as dump:
        for core, loops in enumerate(dumped.transpose(1, 2, 0, 3)):
            tiles = [Dumped(int(desc), tile) for loop in loops for desc, tile in zip(descs, loop, strict=True)]
            dump.write(slot(core, [tile.in_workspace() for tile in tiles], blocks=_CORES))
    return Path(f"{stem}.bin"), Path(f"{stem}-named.npz"), Path(f"{stem}-keyed.npz")


def goldens(folder: Path) -> None:
    for checkpoints, faulty, fault in CASES:
        dump, named, keyed = build(checkpoints, faulty, fault, folder)
        work = command("diff", dump, named)
        if subprocess.run(work, stdout=subprocess.DEVNULL).returncode != bool(faulty):  # a wrong verdict must not count
            sys.exit(f"{work} gave a wrong verdict")
        stats, with_keys, cost = best(command("stats", dump), command("diff", dump, keyed), work)
        name = f"{checkpoints} goldens, " + (f"{faulty} wrong {fault}" if faulty else "all right")
        report(name, cost, figure=cost.seconds / with_keys.seconds, unit="x with descN keys")
        report("", cost, figure=cost.seconds / stats.seconds, unit="x stats")
