"""`prof` on long runs. BEFORE may name the `src` folder of an older checkout, to run side by side."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from inputs import build
from measure import DUMPVIEW, Cost, best, command, report, report_growth

from opprofbuild import Core, Kernel, write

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


def _exported(capture: Path, folder: Path) -> tuple[Path, Path]:
    """Return its op_summary and its database. The timeline would only take room."""
    (folder / "reports.json").write_text('{"json_process": {}}')
    best([DUMPVIEW, "prof", "export", capture, "--reports", folder / "reports.json", "--into", folder], rounds=1)
    (database,) = folder.glob("msprof_*.db")
    return min(folder.glob("*/op_summary_*.csv")), database


def _kernel_profile(folder: Path, launches: int) -> Path:
    cores = [Core(block, "vector0", 40 + block % 7, {"mte2": 0.9, "vec": 0.3}, {"bank": 0.01}) for block in range(48)]
    files = Kernel("add", 50, cores).files()
    for launch in range(launches):
        write(folder / "OPPROF_1" / "add" / str(launch), files)
    return folder / "OPPROF_1"


def prof_reading(folder: Path) -> None:
    """CPU times, against the summary of the raw capture."""
    for operators in (10**5, 10**6):
        capture = build(f"prof-{operators}", folder)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            table, database = _exported(capture, Path(scratch))
            works = {
                f"summary of {operators:,} operators": command("prof summary", capture),
                "  of their op_summary": command("prof summary", table),
                "  of their database": command("prof summary", database),
                "  diff with themselves": command("prof diff", capture, capture),
            }
            costs = best(*works.values(), clock="cpu")
        for work, cost in zip(works, costs, strict=True):
            report(work, cost, figure=cost.seconds / costs[0].seconds, unit="x the time")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        profiles = (_kernel_profile(Path(scratch, str(launches)), launches) for launches in (100, 1000))
        report_growth("kernel of 100 launches", *(command("prof kernel", one) for one in profiles), rounds=1)
