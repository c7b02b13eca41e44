"""`prof summary` as tables or JSON."""

from collections.abc import Iterator
from typing import NamedTuple

from dumpview.model.names import counted, short_list
from dumpview.output import json_out
from dumpview.output.quantities import TIME_COLUMNS, duration, percent, short_number, time_cells
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal
from dumpview.prof.analysis.overview import BOUND_FROM, CUT_OFF, END_LOST, MOST_NAMES, Row, View
from dumpview.prof.analysis.ranks import EVEN, NOISE, UNCLEAR, UNRELATED, are_alike
from dumpview.prof.analysis.timings import Choice
from dumpview.prof.render import print_left_out


def _device_name(device: Row) -> str:
    return "The NPU" if device["device"] is None else f"NPU {device['device']}"


def _spread_text(spread: float | None) -> str:
    return "" if spread is None else f"{spread:.1%}"


def _print_notes(terminal: Terminal, notes: list[str]) -> None:
    if notes:
        terminal.line()
    for note in notes:
        terminal.paragraph(note)


_MOST_UNFINISHED = 5


def _explanation(task: Row) -> str:
    watched, longest = duration(task["watched_us"]), duration(task["longest_us"])
    if task["cause"] == CUT_OFF:
        return f"The capture stopped {watched} later and other launches took up to {longest}, so it may be sound."
    causes = "It hung or crashed" if task["is_kernel"] else "It may have been waiting for another stream or rank"
    text = f"{causes}, or the capture stopped while it ran."
    if task["watched_us"]:
        text += f" The capture went on for {watched} after its start."
    if task["longest_us"] is not None:
        text += f" Its other launches took at most {longest}."
    return text


def _unfinished_sentence(task: Row, place: str) -> str:
    noun = "kernel" if task["is_kernel"] else "task"
    subject = f"The {noun} {task['name']}" if task["name"] else f"A {noun} of type {task['type']}"
    where = f"{place}, stream {task['stream']}, task {task['task']}"
    return f"{subject} started and never ended ({where}). {_explanation(task)}"


def _print_unfinished(terminal: Terminal, overviews: list[Row]) -> None:
    """Of all captures, kernels first. Those whose streams went on are left for `lost_ends`."""
    found = [
        (task, _device_name(device) + (f" of {overview['capture']}" if len(overviews) > 1 else ""))
        for overview in overviews
        for device in overview["devices"]
        for task in device["unfinished"]
        if task["cause"] != END_LOST
    ]
    found.sort(key=lambda pair: (pair[0]["cause"] == CUT_OFF, not pair[0]["is_kernel"]))
    for task, place in found[:_MOST_UNFINISHED]:
        terminal.paragraph(_unfinished_sentence(task, place))
    if len(found) > _MOST_UNFINISHED:
        is_cut = any(device["unfinished_left_out"] for overview in overviews for device in overview["devices"])
        terminal.line(f"and {'at least ' if is_cut else ''}{len(found) - _MOST_UNFINISHED:,} more; see -f json")
    if found:
        terminal.line()


def _lost_ends(device: Row) -> list[str]:
    lost = [task for task in device["unfinished"] if task["cause"] == END_LOST]
    if not lost:
        return []
    names = short_list(list(dict.fromkeys(task["name"] or task["type"] for task in lost)))
    count = counted(len(lost) + device["unfinished_left_out"], "task")
    return [
        f"The end of {count} is missing ({names}). Later tasks of the same stream finished, so this is no hang: "
        "the log was lost or the task was aborted. The table leaves such launches out."
    ]


_OVERLAP = 1.01  # rounding alone stays below this


def _tells_apart(operators: list[Row], key: str, among: tuple[str, ...]) -> bool:
    alike = [tuple(operator[name] for name in among) for operator in operators]
    return len(set(zip(alike, (operator[key] for operator in operators), strict=True))) > len(set(alike))


def _operator_columns(title: str, operators: list[Row], by_shape: bool) -> list[Column]:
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


def _operator_cells(operator: Row) -> list[Cell]:
    return [
        *(operator[key] or "" for key in ("name", "shapes", "data_types", "engine")),
        str(operator["count"]),
        *(duration(operator[f"{key}_us"]) for key in ("total", "median", "min", "max")),
        _spread_text(operator["spread"]),
        percent(operator["share"]),
        _bound(operator),
    ]


def _tables(device: Row, view: View) -> list[str]:
    """Names are often numbered. Where they do not all fit, the costliest type may be among those left out."""
    if view.by_type:
        return ["type"]
    names, types = (len(device[key]) + device[f"{key}_left_out"] for key in ("operators", "types"))
    return ["type", "operator"] if device["operators_left_out"] and types < names else ["operator"]


def _print_operators(terminal: Terminal, device: Row, view: View) -> None:
    for title in _tables(device, view):
        if rows := device[f"{title}s"]:
            terminal.line()
        print_table(terminal, _operator_columns(title, rows, view.choice.by_shape), map(_operator_cells, rows))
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


def _operator_notes(device: Row, view: View) -> Iterator[str]:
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


_MOST_MODELS = 8
_STEP_COLUMNS = (
    Column("model", right=True, optional=True),
    Column("step", right=True),
    Column("length", right=True),
    Column("computing", right=True, optional=True),
    Column("communication", right=True, optional=True, usual="0 us"),
    Column("waiting", right=True, optional=True, spare=1),
    Column("idle", right=True, optional=True),
    Column("gap before", right=True, optional=True, spare=2),
    Column("unusual", optional=True),
)


def _model_sentence(model: Row) -> str:
    owner = "The program marked" if model["model"] is None else f"Model {model['model']} ran"
    text = f"{owner} {counted(model['count'], 'step')} with a median of {duration(model['median_us'])}"
    if model["spread"] is None:
        return f"{text}, too few to call any unusual."
    extremes = f"{duration(model['min_us'])} to {duration(model['max_us'])}, spread {_spread_text(model['spread'])}"
    verb = "are" if model["unusual"] > 1 else "is"
    return f"{text} ({extremes}); {format(model['unusual'], ',') if model['unusual'] else 'none'} {verb} unusual."


def _step_cells(step: Row, with_model: bool) -> list[Cell]:
    communication = step["communication_us"] - step["waiting_us"] if step["waiting_us"] else step["communication_us"]
    times = [step["duration_us"], step["computing_us"], communication, step["waiting_us"], step["idle_us"]]
    return [
        str(step["model"]) if with_model and step["model"] is not None else "",
        str(step["step"]),
        *("" if time is None else duration(time) for time in [*times, step["gap_us"]]),
        (f"{short_number(step['times_median'], 3)}x median", "yellow") if step["unusual"] else "",
    ]


def _print_steps(terminal: Terminal, device: Row) -> None:
    models = device["models"]
    terminal.line()
    if device["steps_skipped"]:
        terminal.paragraph(f"--skip left out {counted(device['steps_skipped'], 'step')}.")
    elif not models:
        terminal.paragraph(
            "No steps are recorded here. A capture has them if it ran a model as a graph, or if the program marked "
            "them, as step() of PyTorch's profiler does."
        )
    for model in models[:_MOST_MODELS]:
        terminal.paragraph(_model_sentence(model))
    if len(models) > _MOST_MODELS:
        terminal.line(f"and {counted(len(models) - _MOST_MODELS, 'more model')}; see -f json")
    if device["steps"]:
        terminal.line()
    print_table(terminal, _STEP_COLUMNS, (_step_cells(step, len(models) > 1) for step in device["steps"]))
    print_left_out(terminal, device["steps_left_out"])


_RANK_COLUMNS = (
    Column("rank", right=True, optional=True),
    Column("NPU", right=True, optional=True),
    Column("span", right=True, spare=1),
    Column("computing", right=True),
    Column("communication", right=True),
    Column("waiting", right=True, optional=True),
    Column("idle", right=True),
    Column("collectives", right=True, optional=True, spare=2),
    Column("verdict", optional=True),
    Column("capture", least=24, spare=3, optional=True),
)


class Member(NamedTuple):
    overview: Row
    device: Row

    @property
    def name(self) -> str:
        rank, npu = self.overview["rank"], f"NPU {self.device['device']}"
        if rank is None:
            return f"{npu} of {self.overview['capture']}"
        return f"rank {rank}" if len(self.overview["devices"]) == 1 else f"{npu} of rank {rank}"


def _members_of(overviews: list[Row]) -> list[Member]:
    """The slow ones first, and then those that wait least."""
    found = [Member(overview, device) for overview in overviews for device in overview["devices"] if device["span_us"]]
    if not any(member.device["slow"] for member in found):
        return found
    return sorted(found, key=lambda member: (not member.device["slow"], member.device["communication_us"]))


def _slow_sentence(members: list[Member], ranks: Row) -> str:
    slow = [member.name for member in members if member.device["slow"]]
    lead = duration(ranks["lead_us"])
    text = f"The slow {'one' if len(slow) == 1 else 'ones'} of {len(members):,}: {short_list(slow)}."
    if not members[0].device["collectives"]:
        return f"{text} It computes {lead} longer than the others."
    cause = "computing" if ranks["reason"] == "computing" else "idle, which points to its host"
    subject = "It spends" if len(slow) == 1 else "Each spends"
    return f"{text} The others wait {lead} longer in collectives. {subject} that time {cause}."


def _verdict_sentence(members: list[Member], ranks: Row) -> str:
    if ranks["verdict"] == UNRELATED:
        return f"No device is named as slow, as these do not look like ranks of one run: {ranks['reason']}."
    if ranks["verdict"] == EVEN:
        return f"None of the {len(members):,} devices is slow: none lags by more than {NOISE:.0%} of the span."
    if ranks["verdict"] == UNCLEAR:
        return f"The {len(members):,} devices differ, but the times do not single out one that the others wait for."
    return _slow_sentence(members, ranks)


def _rank_cells(member: Member, *, with_capture: bool, with_collectives: bool) -> list[Cell]:
    overview, device = member
    waiting = device["waiting_us"]
    return [
        *("" if number is None else str(number) for number in (overview["rank"], device["device"])),
        duration(device["span_us"]),
        duration(device["computing_us"]),
        duration(device["communication_us"] - (waiting or 0)),
        "" if waiting is None else duration(waiting),
        duration(device["idle_us"]),
        f"{device['collectives']:,}" if with_collectives else "",
        ("slow", "bold red") if device["slow"] else "",
        overview["capture"] if with_capture else "",
    ]


def _print_ranks(terminal: Terminal, members: list[Member], top: int) -> None:
    with_capture = any(member.overview is not members[0].overview for member in members)
    differ = not are_alike([member.device["collectives"] for member in members])
    rows = (_rank_cells(member, with_capture=with_capture, with_collectives=differ) for member in members[:top])
    print_table(terminal, _RANK_COLUMNS, rows)
    print_left_out(terminal, len(members) - top)
    if differ and members[0].overview["ranks"]["verdict"] != UNRELATED:
        terminal.paragraph("They ran different numbers of collectives, as the stages of a pipeline do.")


_CALLS = (Column("host call", least=16), Column("level"), *TIME_COLUMNS)
_PARTS = {
    "computing_us": "computing {}",
    "communication_us": "communication {}",
    "waiting_us": "{} of that waiting",
    "unfinished_us": "{} in kernels without an end",
}
_MOST_RANKS_IN_FULL = 2
_MOST_UNRELATED_IN_FULL = 16


def _headline(device: Row) -> str:
    name = _device_name(device) + (f" ({device['chip']})" if device["chip"] else "")
    if device["span_us"] is None:
        return f"{name}: the idle time is unknown, as the start times are missing or rounded"
    if not device["span_us"]:
        return f"{name} finished no tasks" if device["unfinished"] else f"{name} ran no tasks"
    busy = [text.format(duration(device[key])) for key, text in _PARTS.items() if device[key]]
    idle = f"{duration(device['idle_us'])} of {duration(device['span_us'])} ({percent(device['idle_share'])})"
    return "; ".join([f"{name} was idle for {idle}", *busy])


def _print_device(terminal: Terminal, device: Row, view: View) -> None:
    terminal.paragraph(_headline(device))
    notes = _lost_ends(device)
    if view.by_step:
        _print_steps(terminal, device)
    if not view.by_step or view.by_type or view.choice.by_shape or view.choice.names:
        _print_operators(terminal, device, view)
        notes += _operator_notes(device, view)
    _print_notes(terminal, notes)


def _print_overview(terminal: Terminal, overview: Row, view: View) -> None:
    terminal.paragraph(overview["capture"])
    for device in overview["devices"]:
        terminal.line()
        _print_device(terminal, device, view)
    if (calls := overview["calls"]) and not view.by_step and not view.choice.names:
        terminal.line()
        print_table(terminal, _CALLS, ([call["name"], call["level"], *time_cells(call)] for call in calls))
        print_left_out(terminal, overview["calls_left_out"])


def _print_comparison(terminal: Terminal, overviews: list[Row], top: int) -> list[Row]:
    """It returns the overviews that are to follow in full."""
    members, ranks = _members_of(overviews), overviews[0]["ranks"]
    terminal.paragraph(_verdict_sentence(members, ranks))
    terminal.line()
    is_unrelated = ranks["verdict"] == UNRELATED
    is_few = len(members) <= (_MOST_UNRELATED_IN_FULL if is_unrelated else _MOST_RANKS_IN_FULL)
    if not (is_few and is_unrelated):
        _print_ranks(terminal, members, top)
        terminal.line()
    if is_few:
        return overviews
    first = members[0]
    if len(overviews) == 1:  # its devices cannot be asked for one by one
        return overviews
    terminal.paragraph(f"Only {first.name} follows. For another, give its capture alone, or use -f json.")
    terminal.line()
    return [first.overview]


def print_overviews(terminal: Terminal, overviews: list[Row], output_format: str, top: int, view: View) -> None:
    if not overviews:
        return
    if output_format != "table":
        json_out.write(terminal, json_out.document(overviews))
        return
    _print_unfinished(terminal, overviews)
    in_full = _print_comparison(terminal, overviews, top) if overviews[0]["ranks"] else overviews
    for number, overview in enumerate(in_full):
        if number:
            terminal.line()
        _print_overview(terminal, overview, view)
