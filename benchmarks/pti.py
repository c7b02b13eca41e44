"""Reading msPTI recordings."""

from pathlib import Path

from inputs import build
from measure import best, command, report


def pti(folder: Path) -> None:
    (one,) = best(command("pti stats", build("pti-1", folder)))
    report("a million records: pti stats", one)
    works = {
        "pti stats": command("pti stats", build("pti-10", folder)),
        "with a filter": command("pti stats --external-id 5..", build("pti-10", folder)),
        "with callbacks": command("pti stats", build("pti-10-callbacks", folder)),
    }
    for work, cost in zip(works, best(*works.values(), rounds=1), strict=True):
        report(f"ten million records: {work}", cost, figure=cost.seconds / one.seconds, unit="x a million")
