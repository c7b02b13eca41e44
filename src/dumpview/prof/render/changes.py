"""`prof diff` as a headline and two tables, or as JSON."""

from collections import Counter
from math import log
from typing import Any

from dumpview.model.names import counted
from dumpview.output import json_out
from dumpview.output.quantities import duration
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal
from dumpview.prof.analysis.changes import CANNOT_TELL, NOT_COMPARED, PASSED, REGRESSION, Comparison, Runs, gate
from dumpview.prof.analysis.changes.noise import DRIFT, FASTER, NOISE, SLOWER, TOO_FEW
from dumpview.prof.analysis.changes.operators import GONE, NEW, Change
from dumpview.prof.render import print_left_out

_MORE, _FEWER = "more_often", "less_often"
_WORDS = {
    SLOWER: "slower",
    FASTER: "faster",
    _MORE: "launched more often",
    _FEWER: "launched less often",
    TOO_FEW: "with too few launches to tell",
    NOISE: "within noise",
    NEW: "new",
    GONE: "gone",
}
_SUBJECTS = {gate.STEP: "the time a step", gate.SPAN: "the span", gate.ALL_OPERATORS: "the time of all operators"}
_STYLES = {SLOWER: "bold red", FASTER: "green", TOO_FEW: "yellow"}
_LEAST_PIPE_CHANGE = 0.05
_SIDES = (Column("before", right=True), Column("after", right=True), Column("change", right=True))
_COLUMNS = (
    Column("operator", least=12),
    Column("shapes", optional=True, least=10, spare=2),
    Column("launches", right=True, spare=1),
    *_SIDES,
    Column("effect", right=True),
    Column("verdict"),
)


def _signed(us: float) -> str:
    return f"+{duration(us)}" if us > 0 else duration(round(us, 3) + 0.0)


def _change(share: float) -> str:
    return f"{1 + share:,.1f}x" if share >= 1 else f"{round(share, 3) + 0.0:+.1%}"


def _named(findings: list[gate.Finding]) -> str:
    """The whole run, and the operator with the largest effect."""
    shown = [one for one in findings if not one.name][:1] + [one for one in findings if one.name][:1]
    texts = [
        (one.name or _SUBJECTS[one.subject]) + ("" if one.rise is None else f" ({_change(one.rise)})") for one in shown
    ]
    more = sum(1 for one in findings if one.name) - 1
    return ", ".join(texts) + f" and {counted(more, 'more operator')}" if more > 0 else " and ".join(texts)


def doubt(comparison: Comparison) -> str:
    """Say what the gate could not decide, and what would settle it."""
    if not comparison.unproven:
        return "a side is damaged, so only a part of it was compared."
    causes = {finding.doubt for finding in comparison.unproven}
    cause = next(cause for cause in (gate.NOT_PROFILED, gate.UNKNOWN_WORK, gate.FEW) if cause in causes)
    findings = [finding for finding in comparison.unproven if finding.doubt == cause]
    if cause == gate.NOT_PROFILED:
        return f"the second side has no launch of {_named(findings)}. Profile it again, or choose kernels with --name."
    text = f"a rise of more than {100 * (comparison.threshold or 0):g}% is not ruled out for {_named(findings)}."
    if cause == gate.UNKNOWN_WORK:
        return f"{text} That depends on the amount of work. To settle it, profile steps, or equally many launches."
    needed = {finding.needed_unit: finding.needed or 0 for finding in sorted(findings, key=lambda one: one.needed or 0)}
    counts = " and ".join(f"{count:,} {unit}" for unit, count in needed.items())
    text += f" About {counts} on each side would settle it."
    if all(finding.subject in (gate.STEP, gate.SPAN) for finding in comparison.unproven):
        text += " To judge only the operators, give --name '*'."
    return text


def _gate_line(comparison: Comparison) -> str | None:
    verdict = comparison.verdict
    if verdict == NOT_COMPARED:
        return f"{verdict}: no operator is on both sides with the same name and shapes."
    if verdict == REGRESSION:
        text = f"{verdict}: {_named(comparison.regressions)}."
        if any(finding.by_rule_of_thumb for finding in comparison.regressions):
            text += f" Its noise is unknown, but over {gate.GROSS_RISE:.0%} counts for a warmed-up kernel"
            text += " (our rule of thumb)."
        return text
    if verdict == CANNOT_TELL:
        return f"{verdict}: {doubt(comparison)}"
    if verdict == PASSED:
        subject = "the operators are" if comparison.only_operators else "the run and its operators are"
        return f"{verdict}: {subject} not slower by more than {100 * (comparison.threshold or 0):g}%."
    return None


def _run_line(runs: Runs) -> str:
    subject, times = "The run", (runs.before.span_us, runs.after.span_us)
    if runs.by_step:
        subject, times = "A step", (runs.before.step_us, runs.after.step_us)
    old, new = times
    if not (runs.rise and old and new):
        return "The time of the whole run is unknown, because a side lacks exact start times."
    remark = ", which may be noise" if runs.verdict in (NOISE, TOO_FEW) and old != new else ""
    return f"{subject} went from {duration(old)} to {duration(new)} ({_change(new / old - 1)}){remark}."


def _work_line(comparison: Comparison, runs: Runs) -> str | None:
    if comparison.work_is_unknown or (not runs.by_step and runs.before.launches != runs.after.launches):
        return (
            "The captures may hold different amounts of work: their launches differ, and they do not both have steps."
        )
    if runs.devices[0] != runs.devices[1]:
        return "The sides have different numbers of devices, so a device may do a different amount of work."
    if runs.work != 1:
        return "The captures hold different amounts of work, so they are compared step for step."
    return None


def _print_runs(terminal: Terminal, runs: Runs) -> None:
    sides = (runs.before, runs.after)
    per_step = runs.by_step and runs.before.steps != runs.after.steps
    rows = [["devices", *map(str, runs.devices), ""]] if max(runs.devices) > 1 else []
    if runs.by_step:
        rows.append(["steps", *(f"{side.steps:,.10g}" for side in sides), ""])
    for key in ("step_us", "span_us", "computing_us", "communication_us", "idle_us", "launches"):
        title, (old, new) = key.removesuffix("_us"), (getattr(side, key) for side in sides)
        if old is None or new is None or (per_step and key == "span_us"):
            continue
        if key == "step_us":
            title = "time a step"
        elif per_step:
            title, old, new = f"{title} a step", old / runs.before.steps, new / runs.after.steps
        cells = [f"{round(value, 1):,.10g}" if key == "launches" else duration(value) for value in (old, new)]
        rows.append([title, *cells, _change(new / old - 1) if old else ""])
    print_table(terminal, (Column("whole run" if max(runs.devices) == 1 else "mean of devices"), *_SIDES), rows)


def _word(change: Change) -> str:
    """The number of launches is named if it moved the operator's time more than their length did."""
    if change.rise and abs(log(change.launch_ratio)) > max(abs(log(1 + change.rise.share)), DRIFT):
        return _MORE if change.launch_ratio > 1 else _FEWER
    return change.verdict


def _cells(change: Change, *, is_type: bool) -> list[Cell]:
    sides, word = (change.before, change.after), _word(change)
    return [
        f"{change.name} (type)" if is_type else change.name,
        change.shapes or "",
        "/".join(str(side.launches) if side else "0" for side in sides),
        *(duration(side.mean_us if side else None) for side in sides),
        _change(change.rise.share) if change.rise else "-",
        _signed(change.effect_us),
        (word.replace("_", " "), _STYLES.get(word, "")),
    ]


def _remarks(change: Change, gone: set[str]) -> list[str]:
    before, after = change.before, change.after
    if not (before and after):
        return [f"{change.name} ran before with other shapes."] if after and after.name in gone else []
    remarks = []
    if change.guess == "rebuilt":
        remarks.append(f"It is a guess that {after.name} is {before.name}, rebuilt.")
    moved = [
        f"{pipe} {before.pipes[pipe]:.0%} -> {share:.0%}"
        for pipe, share in after.pipes.items()
        if abs(share - before.pipes.get(pipe, share)) >= _LEAST_PIPE_CHANGE
    ]
    if moved:
        remarks.append(f"Pipes of {change.name}: {', '.join(moved)}")
    return remarks


def _print_operators(terminal: Terminal, comparison: Comparison, top: int) -> None:
    rows, types = comparison.rows, set(map(id, comparison.types))
    words = Counter(map(_word, rows))
    counts = ", ".join(f"{words[key]:,} {text}" for key, text in _WORDS.items() if words[key])
    terminal.paragraph(f"Operators: {counts}.")
    if words[TOO_FEW] and not comparison.unproven:
        terminal.paragraph(f"To tell, an operator needs {comparison.launches_needed} launches on each side.")
    terminal.line()
    print_table(terminal, _COLUMNS, (_cells(change, is_type=id(change) in types) for change in rows[:top]))
    print_left_out(terminal, len(rows) - top)
    gone = {change.name for change in rows if change.verdict == GONE}
    if remarks := [remark for change in rows[:top] for remark in _remarks(change, gone)]:
        terminal.line()
        for remark in dict.fromkeys(remarks):
            terminal.paragraph(remark)


def _print_tables(terminal: Terminal, comparison: Comparison, top: int) -> None:
    runs = comparison.runs
    lines = [_gate_line(comparison), *([_run_line(runs), _work_line(comparison, runs)] if runs else [])]
    for line in filter(None, lines):
        terminal.paragraph(line)
    if runs:
        terminal.line()
        _print_runs(terminal, runs)
        terminal.line()
    _print_operators(terminal, comparison, top)


def _row(change: Change) -> dict[str, Any]:
    sides = {"before": change.before, "after": change.after}
    return {
        **{key: getattr(change, key) for key in ("name", "shapes", "verdict", "guess", "change", "effect_us")},
        **{key: side._asdict() if side else None for key, side in sides.items()},
        "mean_change": change.rise.share if change.rise else None,
        "launch_ratio": change.launch_ratio if change.rise else None,
    }


def _run_row(comparison: Comparison, runs: Runs) -> dict[str, Any]:
    return {
        "before": {"devices": runs.devices[0], **runs.before._asdict()},
        "after": {"devices": runs.devices[1], **runs.after._asdict()},
        "change": runs.rise.share if runs.rise else None,
        "verdict": runs.verdict,
        "work_may_differ": _work_line(comparison, runs) is not None,
    }


def print_comparison(terminal: Terminal, comparison: Comparison, output_format: str, top: int) -> None:
    if output_format == "table":
        _print_tables(terminal, comparison, top)
        return
    document = {
        "verdict": comparison.verdict,
        "matched": sum(1 for change in comparison.operators if change.rise),
        "fail_above": comparison.threshold,
        "regressions": len(comparison.regressions),
        "unproven": len(comparison.unproven),
        "launches_needed": comparison.launches_needed,
        "effect_us": sum(change.effect_us for change in comparison.rows if _word(change) not in (NOISE, TOO_FEW)),
        "run": _run_row(comparison, comparison.runs) if comparison.runs else None,
        "findings": [finding._asdict() for finding in comparison.findings],
        "types": map(_row, comparison.types),
        "operators": map(_row, comparison.operators),
    }
    json_out.write(terminal, json_out.document(document))
