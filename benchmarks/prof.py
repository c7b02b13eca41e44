"""`prof` on long training runs. BEFORE may name the `src` folder of an older checkout, to run side by side."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from inputs import build
from measure import DUMPVIEW, Cost, best, report

WORKS = ("summary", "export", "export --type=db", "export --type=parquet")


def _cost(program: list[object], work: str, capture: Path) -> Cost:
    """An export can take tens of gigabytes, so it goes beside the inputs and is removed at once."""
    with tempfile.TemporaryDirectory(dir=capture.parent) as scratch:
        into = ["--into", scratch] if work.startswith("export") else []
        (cost,) = best([*program, "prof", *work.split(), capture, *into], rounds=1, statuses=(0,))
    return cost


def _report_before(source: str, work: str, capture: Path, now: Cost) -> None:
    if not Path(source, "dumpview").is_dir():  # Python would quietly import this checkout instead
        sys.exit(f"BEFORE must name a src folder, but {source} holds no dumpview")
    before = _cost([shutil.which("env"), f"PYTHONPATH={source}", sys.executable, "-m", "dumpview"], work, capture)
    report("  the older checkout", before, figure=before.seconds / now.seconds, unit="x the time")


def prof(folder: Path) -> None:
    million, ten_million, communicating = (build(f"prof-{name}", folder) for name in (10**6, 10**7, "comm"))
    for work in WORKS:
        once = _cost([DUMPVIEW], work, million)
        report(f"a million operators: {work}", once)
        if (source := os.environ.get("BEFORE")) and "parquet" not in work:  # an older one may have no Parquet
            _report_before(source, work, million, once)
        tenfold = _cost([DUMPVIEW], work, ten_million)
        report("  ten million", tenfold, figure=tenfold.seconds / once.seconds, unit="x the time")
        report("  100,000 steps with an all-reduce", _cost([DUMPVIEW], work, communicating))
