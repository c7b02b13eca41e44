"""Output with many rows or many files. Times are CPU times."""

import itertools
import tempfile
from pathlib import Path

from inputs import build, many_descs
from measure import best, command, report, report_growth


def tables(folder: Path) -> None:
    dumps = [many_descs(folder, count) for count in (100_000, 1_000_000)]
    for words in ("stats -f csv", "stats -f json", "stats -f table"):
        report_growth(f"100,000 rows: {words}", *(command(words, dump) for dump in dumps), rounds=1)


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
