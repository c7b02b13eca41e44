"""Run the vendor's `msprof-analyze cluster` on our export and on the vendor's own, and compare its results.

CAPTURES has a folder for each case, with a capture in `raw/PROF_*` and the vendor's export of it in `expected/`.
Copies of that capture, each with its own rank, make a cluster. CAPTURES itself is only read.
The client's two readers of `msprof_*.json` are also given both timelines.
"""

import argparse
import json
import math
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

CLIENT = "msprof-analyze==26.2.0"
RANKS = 2
# Each mode, and the table that a capture needs for the mode to have results.
MODES = {
    "all": "TASK",
    "compute_op_sum": "COMPUTE_TASK_INFO",
    "cann_api_sum": "CANN_API",
    "hccl_sum": "COMMUNICATION_OP",
}
READ_TIMELINE = """
import sys
from msprof_analyze.advisor.common.profiling.msprof import Msprof
from msprof_analyze.cluster_analyse.analysis.msprof_step_trace_time_adapter import MsprofStepTraceTimeAdapter
cluster, advisor = MsprofStepTraceTimeAdapter(sys.argv[1:]), Msprof(".")
cluster.generate_step_trace_time_data()
assert advisor.parse_from_file(sys.argv[1])
times = [*cluster._data.values(), advisor.data_process_time, advisor.iter_max_time - advisor.iter_min_time]
print([round(time or 0) for time in times], sum(task.dur > 0 for task in advisor.tasks), "slices")
"""
Tables = dict[str, list[dict[str, object]]]


def install_client(folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "-q", "--disable-pip-version-check", CLIENT], check=True)
    return folder / "bin/msprof-analyze"


def copy_as_rank(case: Path, cluster: Path, rank: int) -> Path:
    (capture,) = case.glob("raw/PROF_*")
    copy = shutil.copytree(capture, cluster / f"{capture.name}{rank}", copy_function=shutil.copyfile)
    for folder in (copy, *(path for path in copy.rglob("*") if path.is_dir())):
        folder.chmod(0o755)
    for path in copy.glob("*/info.json*"):
        if path.suffix != ".done":
            path.write_text(json.dumps({**json.loads(path.read_bytes()), "rank_id": rank}))
    return copy


def our_cluster(case: Path, cluster: Path) -> Path:
    for rank in range(RANKS):
        copy_as_rank(case, cluster, rank)
    subprocess.run([sys.executable, "-m", "dumpview", "prof", "export", f"--output={cluster}"], check=True)
    return cluster


def vendor_cluster(case: Path, cluster: Path) -> Path:
    """The client reads nothing of an export but its database, where only the rank has to change."""
    (database,) = case.glob("expected/msprof_*.db")
    for rank in range(RANKS):
        copy = shutil.copyfile(database, copy_as_rank(case, cluster, rank) / database.name)
        with closing(sqlite3.connect(copy)) as connection, connection:
            connection.execute("UPDATE RANK_DEVICE_MAP SET rankId = ?", [rank])
    return cluster


def read_tables(path: Path) -> Tables:
    """Those that have rows."""
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as connection:
        connection.row_factory = sqlite3.Row
        names = [row["name"] for row in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        tables = {name: [dict(row) for row in connection.execute(f'SELECT * FROM "{name}"')] for name in names}
    return {name: rows for name, rows in tables.items() if rows}


def analyze(client: Path, cluster: Path, mode: str) -> Tables:
    output = cluster.with_name(f"{cluster.name}-{mode}")
    command = [client, "cluster", "-d", cluster, "-m", mode, "-o", output, "--force"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    tables = {name: rows for path in output.rglob("*.db") for name, rows in read_tables(path).items()}
    if done.returncode or not tables:
        print(done.stdout, done.stderr, file=sys.stderr)
    return {} if done.returncode else tables


def same_value(ours: object, theirs: object) -> bool:
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-12)  # a sum depends on the order of its terms
    # One release of the vendor's exporter wrote NULL for missing shapes. The current one writes N/A, as we do.
    return ours == theirs or (ours, theirs) == ("N/A", "NULL")


def sort_key(row: dict[str, object]) -> list[str]:
    return [f"{value:.9g}" if isinstance(value, float) else str(value) for value in row.values()]


def differences(ours: Tables, theirs: Tables) -> list[str]:
    if not ours or not theirs:
        return [f"no results from {'the vendor' if ours else 'our'} export"]
    found = []
    for name in sorted(ours.keys() | theirs.keys()):
        our_rows, their_rows = (sorted(tables.get(name, []), key=sort_key) for tables in (ours, theirs))
        if len(our_rows) != len(their_rows):
            found.append(f"{name}: {len(our_rows)} rows, and {len(their_rows)} from the vendor's export")
            continue
        for our, their in zip(our_rows, their_rows, strict=True):
            if our.keys() != their.keys() or not all(same_value(our[column], their[column]) for column in our):
                found.append(f"{name}: {our}, and from the vendor's export {their}")
                break
    return found


def same_timeline(client: Path, case: Path, scratch: Path) -> bool:
    pattern, answers = "mindstudio_profiler_output/msprof_2*.json", []
    ours = min(our_cluster(case, scratch / "cluster").glob(f"*/{pattern}"))
    for path in (ours, *case.glob(f"expected/{pattern}")):
        command = [client.with_name("python"), "-c", READ_TIMELINE, shutil.copyfile(path, scratch / "msprof.json")]
        answers.append(subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip())
    shutil.rmtree(scratch)
    print(f"{case.name}, timeline:", "equal" if len(set(answers)) == 1 else "DIFFERENT", *set(answers), flush=True)
    return len(set(answers)) == 1


def check(client: Path, case: Path, scratch: Path) -> bool:
    present = read_tables(*case.glob("expected/msprof_*.db"))
    modes = [mode for mode, table in MODES.items() if table in present]
    results = []
    for make_cluster in (our_cluster, vendor_cluster):
        cluster = make_cluster(case, scratch / "cluster")  # the same for both, as the results hold its path
        results.append({mode: analyze(client, cluster, mode) for mode in modes})
        shutil.rmtree(scratch)
    ours, theirs = results
    found = {mode: differences(ours[mode], theirs[mode]) for mode in modes}
    for mode, lines in found.items():
        counts = ", ".join(f"{name} {len(rows)}" for name, rows in ours[mode].items())
        print(f"{case.name}, {mode}:", "\n  ".join(["DIFFERENT", *lines]) if lines else f"equal ({counts})", flush=True)
    return same_timeline(client, case, scratch) and bool(modes) and not any(found.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("captures", metavar="CAPTURES", type=Path)
    parser.add_argument("--client", type=Path, help="an installed msprof-analyze, in place of a temporary one")
    arguments = parser.parse_args()
    cases = sorted({path.parent.parent for path in arguments.captures.glob("*/expected/msprof_*.db")})
    if not cases:
        parser.error(f"{arguments.captures} has no */expected/msprof_*.db")
    with tempfile.TemporaryDirectory() as scratch:
        client = arguments.client or install_client(Path(scratch, "client"))
        passed = [check(client, case, Path(scratch, "cases", case.name)) for case in cases]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
