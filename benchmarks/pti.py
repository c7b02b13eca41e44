"""Reading msPTI recordings."""

from pathlib import Path

from inputs import build
from measure import best, command, report

WORKS = (
    "pti stats",
    *(f"pti parse -f {name}" for name in ("text", "table", "json", "jsonl")),
    "pti timeline --force -o {trace}",
    "pti stats --follow",
    "pti stats --external-id 5..",
)


def pti(folder: Path) -> None:
    trace = folder / "pti-trace.json"
    for millions, rounds in ((1, {}), (10, {"rounds": 1})):
        commands = [command(work.format(trace=trace), build(f"pti-{millions}", folder)) for work in WORKS]
        commands.append(command("pti stats", build(f"pti-{millions}-callbacks", folder)))
        costs = best(*commands, clock="cpu", **rounds)
        for work, cost in zip((*WORKS, "pti stats with callbacks"), costs, strict=True):
            title = f"{millions} million: {work.partition(' --force')[0]}"
            report(title, cost, figure=cost.seconds / costs[0].seconds, unit="x pti stats")
    trace.unlink()
