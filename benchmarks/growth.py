"""Work that once grew faster than its input, each at one and ten times. Times are CPU times."""

import subprocess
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


def _exported(dump: Path) -> Path:
    path = dump.with_suffix(".npz")
    if not path.exists():
        subprocess.run(command("export -o", path, dump), check=True, capture_output=True)
    return path


def show_of_much(folder: Path) -> None:
    unpicked = [command("show", build(name, folder)) for name in ("float16", "float16-x10")]
    once, tenfold = best(*unpicked, rounds=3, clock="cpu", statuses=(2,))
    report("a full workspace: show says to pick one", once)
    report("  ten times as much", tenfold, figure=tenfold.mib / once.mib, unit="x the memory")
    report_growth("1.6 million values: show", *(command("show", _large_array(folder, rows)) for rows in (400, 4000)))


def diff_of_many(folder: Path) -> None:
    dumps = [many_descs(folder, count) for count in (3_000, 30_000)]
    report_growth("3,000 tensors: diff with their export", *(command("diff", one, _exported(one)) for one in dumps))
    dumps = [many_descs(folder, count) for count in (10_000, 100_000)]
    report_growth("10,000 descs: diff of two dumps", *(command("diff", dump, dump) for dump in dumps))


def diff_with_large_golden(folder: Path) -> None:
    """The dump is one row of the golden, so that the memory is the golden's."""
    for rows in (2_000, 20_000):
        values = np.load(_large_array(folder, rows), mmap_mode="r")
        dump, golden = folder / "first-row", folder / f"golden-{rows}.npz"
        dump.write_bytes(slot(0, [Dumped(0, values[0])]))
        if not golden.exists():
            np.savez(golden, **{"0": values})
        (cost,) = best(command("diff --coverage any", dump, golden), rounds=1, clock="cpu", statuses=(0,))
        size = golden.stat().st_size / MIB
        report(f"diff with an .npz of {size:.0f} MiB", cost, figure=cost.mib / size, unit="x its size in memory")


def growth(folder: Path) -> None:
    for part in (show_of_much, diff_of_many, diff_with_large_golden):
        part(folder)
