"""Work that once grew faster than its input, each at one and ten times. Times are CPU times."""

import itertools
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from inputs import build
from measure import DUMPVIEW, best, report

from dumpbuild import MIB, Dumped, slot
from dumpview.formats.device import schemas

_TENSORS_A_CORE = 25_000
_ROW = 4096  # values in a row of a large array


def _command(words: str, *paths: object) -> list[object]:
    return [DUMPVIEW, *words.split(), *paths]


def _many_descs(folder: Path, count: int) -> Path:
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


def _large_array(folder: Path, rows: int) -> Path:
    path = folder / f"array-{rows}.npy"
    if not path.exists():
        np.save(path, np.random.default_rng(0).standard_normal((rows, _ROW), "f4"))
    return path


def _exported(dump: Path) -> Path:
    path = dump.with_suffix(".npz")
    if not path.exists():
        subprocess.run(_command("export -o", path, dump), check=True, capture_output=True)
    return path


def _report_growth(work: str, once: Sequence[object], tenfold: Sequence[object], rounds: int = 3) -> None:
    small, large = best(once, tenfold, rounds=rounds, clock="cpu", statuses=(0,))
    report(work, small)
    report("  ten times as much", large, figure=large.seconds / small.seconds, unit="x the time")


def stats_of_many_rows(folder: Path) -> None:
    dumps = [_many_descs(folder, count) for count in (100_000, 1_000_000)]
    for words in ("stats -f csv", "stats -f json", "stats -f table"):
        _report_growth(f"100,000 rows: {words}", *(_command(words, dump) for dump in dumps), rounds=1)


def show_of_much(folder: Path) -> None:
    unpicked = [_command("show", build(name, folder)) for name in ("float16", "float16-x10")]
    once, tenfold = best(*unpicked, rounds=3, clock="cpu", statuses=(2,))
    report("a full workspace: show says to pick one", once)
    report("  ten times as much", tenfold, figure=tenfold.mib / once.mib, unit="x the memory")
    _report_growth("1.6 million values: show", *(_command("show", _large_array(folder, rows)) for rows in (400, 4000)))


def export_as_text(folder: Path) -> None:
    """Only user time counts here, which leaves out the system's work of creating and filling the files."""
    for name, cores in itertools.product(("float16", "float32"), (4, 40)):
        chosen = ["--core", f"AIV-0..{cores - 1}", build(name, folder)]
        for kind in ("csv", "tree"):
            parses, exports = [], []
            for _ in range(3):
                with tempfile.TemporaryDirectory() as scratch:
                    export = _command(f"export --to {kind} -o", Path(scratch, "out"), *chosen)
                    parse_cost, export_cost = best(_command("parse", *chosen), export, rounds=1, clock="user")
                parses.append(parse_cost)
                exports.append(export_cost)
            ratio = min(exports).seconds / min(parses).seconds
            report(f"{cores} slots of {name}: export --to {kind}", min(exports), figure=ratio, unit="x parse")


def diff_of_many(folder: Path) -> None:
    dumps = [_many_descs(folder, count) for count in (3_000, 30_000)]
    _report_growth("3,000 tensors: diff with their export", *(_command("diff", one, _exported(one)) for one in dumps))
    dumps = [_many_descs(folder, count) for count in (10_000, 100_000)]
    _report_growth("10,000 descs: diff of two dumps", *(_command("diff", dump, dump) for dump in dumps))


def diff_with_large_golden(folder: Path) -> None:
    """The dump is one row of the golden, so that the memory is the golden's."""
    for rows in (2_000, 20_000):
        values = np.load(_large_array(folder, rows), mmap_mode="r")
        dump, golden = folder / "first-row", folder / f"golden-{rows}.npz"
        dump.write_bytes(slot(0, [Dumped(0, values[0])]))
        if not golden.exists():
            np.savez(golden, **{"0": values})
        (cost,) = best(_command("diff --coverage any", dump, golden), rounds=1, clock="cpu", statuses=(0,))
        size = golden.stat().st_size / MIB
        report(f"diff with an .npz of {size:.0f} MiB", cost, figure=cost.mib / size, unit="x its size in memory")


def growth(folder: Path) -> None:
    for part in (stats_of_many_rows, show_of_much, export_as_text, diff_of_many, diff_with_large_golden):
        part(folder)
