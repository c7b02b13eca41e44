"""Reading logs, against the dumps that they were printed from."""

from pathlib import Path

from inputs import build
from measure import best, command, report

# Log: the dump that it was printed from.
LOGS = {"float16.log": "float16", "float32.log": "float32", "small.log": "small", "small-chatty.log": "small"}


def logs(folder: Path) -> None:
    for name, origin in LOGS.items():
        log, dump = build(name, folder), build(origin, folder)
        binary, stats, parse = best(command("stats", dump), command("stats", log), command("parse", log))
        report(f"{name}: stats", stats, figure=stats.seconds / binary.seconds, unit="x stats of the binary")
        for words, cost in (("stats", stats), ("parse", parse)):
            report(f"{name}: {words}", cost, figure=log.stat().st_size / 1e6 / cost.seconds, unit="MB/s")
