"""The table of a device's operators, and what must be known to read it."""

from collections.abc import Iterator

from dumpview.model.names import counted
from dumpview.output.quantities import duration, percent
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal
from dumpview.prof.analysis.overview import MOST_NAMES, Row, View
from dumpview.prof.analysis.overview.operators import BOUND_FROM
from dumpview.prof.analysis.timings import Choice
from dumpview.prof.render.overview.words import print_left_out, spread_text

_OVERLAP = 1.01  # rounding alone stays below this


def _tells_apart(operators: list[Row], key: str, among: tuple[str, ...]) -> bool:
    alike = [tuple(operator[name] for name in among) for operator in operators]
    return len(set(zip(alike, (operator[key] for operator in operators), strict=True))) > len(set(alike))


def _columns(title: str, operators: list[Row], by_shape: bool) -> list[Column]:
    """On a narrow terminal, the engine and the data types stay longer where they tell rows apart."""
    engines_differ = _tells_apart(operators, "engine", among=("name",))
    types_differ = _tells_apart(operators, "data_types", among=("name", "shapes"))
    return [
        Column(title, least=16 if by_shape else 20),
        Column("shapes", least=16, optional=True),
        Column("data types", least=12, optional=True, spare=1 if types_differ else 6),
        Column("engine", spare=1 if engines_differ else 7),
        Column("count", right=True, spare=1),
        Column("total", right=True, spare=2),
        Column("median", right=True),
        Column("min", right=True, spare=4),
        Column("max", right=True, spare=8),
        Column("spread", right=True, optional=True, spare=3),
        Column("share", right=True, spare=5),
        Column("bound by", optional=True),
    ]


def _bound(operator: Row) -> Cell:
    if operator["bound"]:
        return f"{operator['bound']} {operator['bound_ratio']:.0%}"
    if operator["busiest_pipe"]:
        ratio = min(operator["busiest_ratio"], BOUND_FROM - 0.01)  # lest it be rounded up to the threshold
        return f"none ({operator['busiest_pipe']} {ratio:.0%})", "dim"
    return ("bad counters", "yellow") if operator["impossible_counters"] else ""


def _cells(operator: Row) -> list[Cell]:
    return [
        *(operator[key] or "" for key in ("name", "shapes", "data_types", "engine")),
        str(operator["count"]),
        *(duration(operator[f"{key}_us"]) for key in ("total", "median", "min", "max")),
        spread_text(operator["spread"]),
        percent(operator["share"]),
        _bound(operator),
    ]


def _tables(device: Row, view: View) -> list[str]:
    """Names are often numbered. Where they do not all fit, the costliest type may be among those left out."""
    if view.by_type:
        return ["type"]
    names, types = (len(device[key]) + device[f"{key}_left_out"] for key in ("operators", "types"))
    return ["type", "operator"] if device["operators_left_out"] and types < names else ["operator"]


def print_operators(terminal: Terminal, device: Row, view: View) -> None:
    for title in _tables(device, view):
        if rows := device[f"{title}s"]:
            terminal.line()
        print_table(terminal, _columns(title, rows, view.choice.by_shape), map(_cells, rows))
        print_left_out(terminal, device[f"{title}s_left_out"])


def _launches(count: int) -> str:
    return "1 launch" if count == 1 else f"{count:,} launches"


def _impossible(found: Row) -> str:
    if found["core_time_us"] is None:
        example = f"a pipe that was busy for {found['ratio']:.0%} of the time"
    else:
        example = f"{duration(found['core_time_us'])} of core time in a task of {duration(found['duration_us'])}"
    return (
        f"The counters of {_launches(found['launches'])} are impossible, and no bound is drawn from them: "
        f"{found['name']} has {example}."
    )


def _skipped(device: Row, skip: int) -> str:
    text = f"--skip {skip} left out {_launches(device['launches_skipped'])}"
    if device["operators_skipped"]:
        text += f", and with them all of {counted(device['operators_skipped'], 'operator')}"
    return f"{text}. The span and the idle time still include them." if device["span_us"] else f"{text}."


def _overlap(device: Row) -> Iterator[str]:
    total, span = device["operators_total_us"], device["span_us"]
    if not span:
        return
    busy = device["computing_us"] + device["communication_us"]
    if total > busy * _OVERLAP:
        limit = f"the span of {duration(span)}" if total > span else f"the busy time of {duration(busy)}"
        yield f"The totals add up to {duration(total)}, more than {limit}, because tasks overlap."


def unmatched_note(overviews: list[Row], choice: Choice) -> str | None:
    """What is there, if `--name` matches on no device."""
    found = [device.get("unmatched") for overview in overviews for device in overview["devices"]]
    if not found or not all(found):
        return None
    names = list(dict.fromkeys(name for own in found for name in own["names"]))
    text = f"no operator matches --name {' or '.join(choice.names)}"
    if not names:
        return f"{text}; none ran"
    is_all = len(names) <= MOST_NAMES and all(own["count"] == len(own["names"]) for own in found)
    return f"{text}; these ran: {', '.join(names[:MOST_NAMES])}" + ("" if is_all else " and more")


def operator_notes(device: Row, view: View) -> Iterator[str]:
    operators, choice = [row for title in _tables(device, view) for row in device[f"{title}s"]], view.choice
    if device["impossible_counters"]:
        yield _impossible(device["impossible_counters"])
    if any(operator["busiest_pipe"] and not operator["bound"] for operator in operators):
        yield (
            f"Bound by none: no pipe is busy {BOUND_FROM:.0%} of the time (the busiest is in brackets), so the pipes "
            "wait for each other; overlap them better before you speed one up."
        )
    if operators:
        yield from _overlap(device)
    if choice.by_shape and operators and not any(operator["shapes"] for operator in operators):
        yield "No shapes are recorded for these operators; a capture at level 0 has none."
    if view.by_type and not all(operator["type"] for operator in operators):
        yield "An operator with no recorded type has a row under its own name; a capture at level 0 has no types."
    if device["launches_skipped"]:
        yield _skipped(device, choice.skip)
