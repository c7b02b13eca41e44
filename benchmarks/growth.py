"""Work that once grew faster than its input, each at one and ten times. Times are CPU times."""

import sys
from pathlib import Path

import numpy as np
from inputs import build, many_descs
from measure import best, command, report, report_growth

from dumpbuild import MIB, Dumped, slot

_ROW = 4096  # values in a row of a large array


def _large_array(folder: Path, rows: int) -> Path:
    path = folder / f"array-{rows}.npy"
    if not path.exists():
        np.save(path, np.random.default_rng(0).standard_normal((rows, _ROW), "f4"))
    return path


def _many_loops(folder: Path, count: int) -> Path:
    path, tiles = folder / f"loops-{count}", np.random.default_rng(0).normal(0, 10, (20, count // 20, 32)).astype("f2")
    if not path.exists():
        cores = ([Dumped(number % 4, tile) for number, tile in enumerate(own)] for own in tiles)
        path.write_bytes(b"".join(slot(core, calls, blocks=len(tiles)) for core, calls in enumerate(cores)))
    return path


def show_of_much(folder: Path) -> None:
    unpicked = [command("show", build(name, folder)) for name in ("float16", "float16-x10")]
    once, tenfold = best(*unpicked, rounds=3, clock="cpu", statuses=(2,))
    report("a full workspace: show says to pick one", once)
    report("  ten times as much", tenfold, figure=tenfold.mib / once.mib, unit="x the memory")
    report_growth("1.6 million values: show", *(command("show", _large_array(folder, rows)) for rows in (400, 4000)))


def diff_of_many(folder: Path) -> None:
    for count in (10_000, 100_000):
        for name, dump in {
            "of 4 descs": _many_loops(folder, count),
            "with a desc each": many_descs(folder, count),
        }.items():
            own = dump.with_suffix(".npz")
            works = command("export --force -o", own, dump), command("diff", dump, own)
            export, diff = best(*works, rounds=1, clock="cpu", statuses=(0,))
            report(f"{count:,} tensors {name}: diff", diff, figure=diff.seconds / export.seconds, unit="x their export")


def diff_of_arrays(folder: Path) -> None:
    """`isclose` loads both files, as a user's script does."""
    script = "import sys, numpy; numpy.isclose(*map(numpy.load, sys.argv[1:])).all()"
    for rows in (6_554, 65_536):
        golden, actual = _large_array(folder, rows), folder / "actual.npy"
        values = np.load(golden)
        changes = {"equal": 0, "rounded": values[::-1] * 2e-7, "all wrong": values[::-1]}
        for name, change in changes.items():
            np.save(actual, values + change)
            isclose, diff = best(
                [sys.executable, "-c", script, actual, golden], command("diff", actual, golden), clock="cpu"
            )
            work = f"two arrays of {values.nbytes / MIB:.0f} MiB, {name}: diff"
            report(work, diff, figure=isclose.seconds / diff.seconds, unit="x as fast as isclose")


def against_a_large_golden(folder: Path) -> None:
    """The dump is one row of the golden, so that the memory is the golden's."""
    for rows in (6_554, 65_536):
        golden, dump = _large_array(folder, rows), folder / "first-row"
        dump.write_bytes(slot(0, [Dumped(0, np.load(golden, mmap_mode="r")[0])]))
        works = {
            "show --against": command("show --against", golden, "-f", "heat", dump),
            "export --against": command("export --force -o", folder / "whole.npz", "--against", golden, dump),
        }
        diff, *costs = best(command("diff", dump, golden), *works.values(), rounds=1, clock="cpu")
        for work, cost in zip(works, costs, strict=True):
            size = golden.stat().st_size / MIB
            report(f"a golden of {size:.0f} MiB: {work}", cost, figure=cost.mib / diff.mib, unit="x the memory of diff")


def growth(folder: Path) -> None:
    for part in (show_of_much, diff_of_many, diff_of_arrays, against_a_large_golden):
        part(folder)
