"""Which engine should `prof` use? `python benchmarks/engines.py` needs duckdb, polars and pyarrow.

Each engine does the three kinds of work of an export on generated columns, in a process of its own.
"""

import os
import sys
from importlib import import_module

import numpy as np
from measure import best, report

ROWS, PIECE = 2_000_000, 1 << 16


def _tasks() -> dict[str, np.ndarray]:
    """Each key is queued twice, as when task ids wrap."""
    number = np.arange(ROWS)
    return {"key": number % 4 << 48 | number % (ROWS // 2), "time": number * 1000}


def join(engine: str) -> None:
    """For each task, the one of its key that was queued last."""
    queued, ran = {**_tasks(), "row": np.arange(ROWS)}, _tasks()
    ran["time"] += 500
    if engine == "numpy":
        from dumpview.model.joins import SortedKeys

        found = SortedKeys(queued["key"], queued["time"]).latest(ran["key"], ran["time"])
    elif engine == "polars":
        import polars

        left, right = polars.DataFrame(ran), polars.DataFrame(queued)
        found = left.join_asof(right, on="time", by="key", check_sortedness=False)["row"].to_numpy()
    elif engine == "duckdb":
        import duckdb

        query = "SELECT row FROM ran ASOF JOIN queued ON ran.key = queued.key AND ran.time >= queued.time"
        found = duckdb.sql(f"{query} ORDER BY ran.time").fetchnumpy()["row"]
    else:
        import pyarrow

        left, right = pyarrow.table(ran), pyarrow.table(queued)
        found = left.join_asof(right, on="time", by="key", tolerance=-(1 << 60))["row"].to_numpy()
    assert (found == queued["row"]).all()


def group(engine: str) -> None:
    columns = {"kind": np.arange(ROWS) % 1000, "duration": np.random.default_rng(0).random(ROWS)}
    if engine == "numpy":
        np.bincount(columns["kind"], columns["duration"])
        np.maximum.at(np.zeros(1000), columns["kind"], columns["duration"])
    elif engine == "polars":
        import polars

        duration = polars.col("duration")
        polars.DataFrame(columns).group_by("kind").agg(total=duration.sum(), longest=duration.max())
    elif engine == "duckdb":
        import_module("duckdb").sql("SELECT sum(duration), max(duration) FROM columns GROUP BY kind").fetchall()
    else:
        import_module("pyarrow").table(columns).group_by("kind").aggregate([("duration", "sum"), ("duration", "max")])


def text(engine: str) -> None:
    """Half as many rows of ten integers and twenty floats, as CSV, a piece at a time."""
    rng = np.random.default_rng(0)
    columns = {f"i{n}": rng.integers(0, 1 << 20, PIECE) for n in range(10)}
    columns |= {f"f{n}": (100 * rng.random(PIECE)).round(3) for n in range(20)}
    with open(os.devnull, "wb") as file:
        for _ in range(ROWS // 2 // PIECE):
            if engine == "numpy":
                from dumpview.output.csv_out import csv_lines

                file.writelines(csv_lines([], zip(*(column.tolist() for column in columns.values()), strict=True)))
            elif engine == "polars":
                import_module("polars").DataFrame(columns).write_csv(file)
            elif engine == "duckdb":
                import_module("duckdb").sql(f"COPY (FROM columns) TO '{os.devnull}' (FORMAT csv, USE_TMP_FILE false)")
            else:
                import_module("pyarrow.csv").write_csv(import_module("pyarrow").table(columns), file)


WORKS = {"import": import_module, "join": join, "group": group, "text": text}
ENGINES = ("numpy", "polars", "duckdb", "pyarrow")

if __name__ == "__main__":
    if len(sys.argv) > 1:
        WORKS[sys.argv[1]](sys.argv[2])
    else:
        for work in WORKS:
            costs = best(*([sys.executable, __file__, work, engine] for engine in ENGINES), clock="cpu", statuses=[0])
            for engine, cost in zip(ENGINES, costs, strict=True):
                report(f"{work}: {engine}", cost, figure=cost.seconds / costs[0].seconds, unit="x our own")
