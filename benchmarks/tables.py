"""Output with many rows or many files. Times are CPU times."""

import itertools
import sys
import tempfile
from pathlib import Path

from inputs import build, many_descs
from measure import best, command, report

from dumpbuild import MIB, Stamped, slot

_TENSORS_A_SLOT = 10_922  # of the input `small`
_MAKE_EMPTY_FILES = """
import os, sys
os.mkdir(sys.argv[1])
for number in range(int(sys.argv[2])):
    os.close(os.open(f"{sys.argv[1]}/AIV-0_desc1_loop{number}.npy", os.O_CREAT | os.O_WRONLY))
"""


def _against_stats(title: str, path: Path, commands: tuple[str, ...]) -> None:
    stats, *costs = best(*(command(words, path) for words in ("stats", *commands)), clock="cpu")
    report(f"{title}: stats", stats)
    for words, cost in zip(commands, costs, strict=True):
        report(f"  {words.partition(' -o')[0]}", cost, figure=cost.seconds / stats.seconds, unit="x stats")


def _many_stamps(folder: Path, slots: int) -> Path:
    path = folder / f"stamps-{slots}"
    if not path.exists():
        stamps = [Stamped(number % 8, 1000 + 37 * number).in_workspace() for number in range(25_000)]
        path.write_bytes(b"".join(slot(core, stamps, size=MIB, blocks=slots) for core in range(slots)))
    return path


def tables(folder: Path) -> None:
    commands = (*(f"stats --by tensor -f {form}" for form in ("table", "json", "csv")), "parse -f table")
    _against_stats("524,000 tensors", build("small", folder), commands)
    _against_stats("ten times as many", build("small-x10", folder), commands)
    for count in (200_000, 2_000_000):
        _against_stats(f"{count:,} descs", many_descs(folder, count), ("stats --overview", "check"))


def records(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        commands = ("stats --overview", "check", f"report -o {scratch}/page.html --force")
        _against_stats("524,000 tensors", build("small", folder), commands)
        commands = ("timeline", "timeline --each", "timeline -f csv", f"timeline -f json -o {scratch}/trace --force")
        _against_stats("100,000 stamps", _many_stamps(folder, 4), commands)


def files(folder: Path) -> None:
    """A tree has two files for each tensor. An npz has none, and is measured against one for each."""
    for cores, (kind, each) in itertools.product((2, 20), {"npy": 1, "tree": 2, "csv": 1, "npz": 1}.items()):
        with tempfile.TemporaryDirectory() as scratch:
            empty = [sys.executable, "-c", _MAKE_EMPTY_FILES, f"{scratch}/empty", each * cores * _TENSORS_A_SLOT]
            export = command(f"export --core AIV-0..{cores - 1} --to {kind} -o {scratch}/out", build("small", folder))
            floor, cost = best(empty, export, rounds=1, clock="cpu")
        work = f"{cores * _TENSORS_A_SLOT:,} tensors: export --to {kind}"
        report(work, cost, figure=cost.seconds / floor.seconds, unit="x making the empty files")


def exports(folder: Path) -> None:
    """Only user time counts here, which leaves out the system's work of creating and filling the files."""
    for name, cores in itertools.product(("float16", "float32"), (4, 40)):
        chosen = ["--core", f"AIV-0..{cores - 1}", build(name, folder)]
        for kind in ("csv", "tree"):
            parses, exports = [], []
            for _ in range(3):
                with tempfile.TemporaryDirectory() as scratch:
                    export = command(f"export --to {kind} -o", Path(scratch, "out"), *chosen)
                    parse_cost, export_cost = best(command("parse", *chosen), export, rounds=1, clock="user")
                parses.append(parse_cost)
                exports.append(export_cost)
            ratio = min(exports).seconds / min(parses).seconds
            report(f"{cores} slots of {name}: export --to {kind}", min(exports), figure=ratio, unit="x parse")
