"""`prof diff` as a headline and a table, or as JSON."""

from collections import Counter
from typing import Any

from dumpview.model.names import counted
from dumpview.output import json_out
from dumpview.output.quantities import duration
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal
from dumpview.prof.analysis.changes import GONE, GROSS_RISE, NEW, Change, Comparison
from dumpview.prof.analysis.changes.noise import FASTER, NOISE, SLOWER, TOO_FEW

_WORDS = {
    SLOWER: "slower",
    FASTER: "faster",
    TOO_FEW: "with too few launches to tell",
    NOISE: "within noise",
    NEW: "new",
    GONE: "gone",
}
_STYLES = {SLOWER: "bold red", FASTER: "green", TOO_FEW: "yellow"}
_LEAST_PIPE_CHANGE = 0.05
_COLUMNS = (
    Column("operator", least=16),
    Column("shapes", optional=True, least=10, spare=1),
    Column("launches", right=True, spare=2),
    Column("before", right=True),
    Column("after", right=True),
    Column("change", right=True),
    Column("effect", right=True, spare=3),
    Column("verdict"),
)


def _signed(us: float) -> str:
    return f"+{duration(us)}" if us > 0 else duration(us)


def _named(changes: list[Change]) -> str:
    first = f"{changes[0].name} ({changes[0].change:+.1%})"
    return first if len(changes) == 1 else f"{first} and {len(changes) - 1:,} more"


def doubts(comparison: Comparison) -> list[str]:
    """What a gate could not decide."""
    if comparison.threshold is None:
        return []
    found = []
    if comparison.unproven:
        rise = f"{_named(comparison.unproven)} rose by more than {100 * comparison.threshold:g}%"
        found.append(f"{rise}, but the launches are too few or too scattered to prove it")
    verdicts = Counter(change.verdict for change in comparison.changes)
    if unjudged := verdicts[TOO_FEW] - sum(change.verdict == TOO_FEW for change in comparison.regressions):
        found.append(f"--fail-above could not judge {counted(unjudged, 'operator')} with too few launches")
    if verdicts[NEW]:
        found.append(f"--fail-above could not judge {counted(verdicts[NEW], 'new operator')}")
    return found


def _headline(comparison: Comparison) -> str:
    verdicts = Counter(change.verdict for change in comparison.changes)
    counts = ", ".join(f"{verdicts[key]:,} {words}" for key, words in _WORDS.items() if verdicts[key])
    if not comparison.matched:
        return f"NOT COMPARED: no operator is on both sides with the same shapes. Operators: {counts}."
    parts = []
    if comparison.regressions:
        parts.append(f"REGRESSION: {_named(comparison.regressions)}.")
    if any(change.verdict == TOO_FEW for change in comparison.regressions):
        parts.append(
            f"Its noise is unknown, but over {GROSS_RISE:.0%} counts for a warmed-up kernel (our rule of thumb)."
        )
    if comparison.unproven:
        parts.append(f"CANNOT TELL: {doubts(comparison)[0]}.")
    return " ".join([*parts, f"Operators: {counts}."])


def _total_us(comparison: Comparison) -> float:
    return sum(change.effect_us for change in comparison.changes if change.verdict not in (NOISE, TOO_FEW))


def _cells(change: Change) -> list[Cell]:
    sides = (change.before, change.after)
    return [
        change.name,
        change.shapes or "",
        "/".join(str(side.launches) if side else "0" for side in sides),
        *(duration(side.median_us if side else None) for side in sides),
        "-" if change.change is None else f"{change.change:+.1%}",
        _signed(change.effect_us),
        (change.verdict.replace("_", " "), _STYLES.get(change.verdict, "")),
    ]


def _remarks(change: Change, gone: set[str]) -> list[str]:
    before, after = change.before, change.after
    if not (before and after):
        return (
            [f"{change.name} ran before with other shapes, and is not compared."]
            if after and after.name in gone
            else []
        )
    remarks = []
    if change.guess:
        remarks.append(f"It is a guess that {after.name} is {before.name}, {change.guess}.")
    moved = [
        f"{pipe} {before.pipes[pipe]:.0%} -> {share:.0%}"
        for pipe, share in after.pipes.items()
        if abs(share - before.pipes.get(pipe, share)) >= _LEAST_PIPE_CHANGE
    ]
    if moved:
        remarks.append(f"Pipes of {change.name}: {', '.join(moved)}")
    return remarks


def _print_table(terminal: Terminal, comparison: Comparison, top: int) -> None:
    terminal.paragraph(_headline(comparison))
    verdicts = {change.verdict for change in comparison.changes}
    if comparison.matched and verdicts - {NOISE, TOO_FEW}:
        terminal.paragraph(f"Total effect, without what may be noise: {_signed(_total_us(comparison))}.")
    if TOO_FEW in verdicts:
        terminal.paragraph(f"To tell, an operator needs {comparison.launches_needed} launches on each side.")
    terminal.line()
    shown = comparison.changes[:top]
    print_table(terminal, _COLUMNS, map(_cells, shown))
    if len(comparison.changes) > top:
        terminal.line(f"and {len(comparison.changes) - top:,} more; see --top")
    gone = {change.name for change in comparison.changes if change.verdict == GONE}
    if remarks := [remark for change in shown for remark in _remarks(change, gone)]:
        terminal.line()
        for remark in dict.fromkeys(remarks):
            terminal.paragraph(remark)


def _row(change: Change) -> dict[str, Any]:
    sides = {"before": change.before, "after": change.after}
    return change._asdict() | {key: side._asdict() if side else None for key, side in sides.items()}


def print_comparison(terminal: Terminal, comparison: Comparison, output_format: str, top: int) -> None:
    if output_format == "table":
        _print_table(terminal, comparison, top)
        return
    document = {
        "matched": len(comparison.matched),
        "fail_above": comparison.threshold,
        "regressions": len(comparison.regressions),
        "unproven": len(comparison.unproven),
        "launches_needed": comparison.launches_needed,
        "effect_us": _total_us(comparison),
        "operators": map(_row, comparison.changes),
    }
    json_out.write(terminal, json_out.document(document))
