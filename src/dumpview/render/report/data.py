"""The whole of the page's data: the `Report` of `viewer/data.d.ts`."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from dumpview.analysis.check.findings import Finding
from dumpview.analysis.diff.outcome import Outcome
from dumpview.analysis.diff.source_lines import kernel_lines
from dumpview.analysis.report.contents import Contents
from dumpview.analysis.report.entries import Entry, Place, entries_of, findings_by_entry
from dumpview.messages import Text, language
from dumpview.model.names import short_list
from dumpview.render.report import budget
from dumpview.render.report.answer import fact, verdict_data
from dumpview.render.report.checkpoints import checkpoint_data
from dumpview.render.report.findings import findings_data
from dumpview.render.report.labels import labels_data
from dumpview.render.report.launches import launch_names
from dumpview.render.report.messages import MessageWriter
from dumpview.render.report.packing import Json, size_of, words
from dumpview.render.report.stamps import StampWriter
from dumpview.render.report.tensor import TensorWriter, can_be_drawn

_UNLIMITED = 1 << 60
_NOT_DRAWN = Text("The values are not drawn, because the tensor is too large or its tiles differ too much in size.")


class _Shown(NamedTuple):
    data: Json
    writer: TensorWriter | None  # of values that are still to be added


def report_data(contents: Contents, *, full: bool) -> Json:
    result, findings = contents.result or Outcome(), contents.findings
    entries = entries_of(result, contents.tensors)
    named = findings_by_entry(entries, findings)
    first = next((entry for entry in entries if entry.judged and entry.judged is result.first_wrong), None)
    room = _UNLIMITED if full else budget.MOST_BYTES
    shown = _shown(contents, entries, named, first, room)
    messages = MessageWriter(contents.batches)
    numbers = {entry: number for number, entry in enumerate(shown)}
    links = {id(found): (entry, found) for entry in named if entry in shown for found in named[entry]}
    targets = [
        _target(numbers, *links[id(found)]) if id(found) in links else messages.target_of(found) for found in findings
    ]
    to_first = _target(numbers, first, first.point.first) if first else None
    inputs = short_list(contents.inputs)
    data: Json = {
        "version": contents.version,
        "language": language(),
        "labels": labels_data(),
        "inputs": words(
            Text("{inputs} compared with {others}", inputs=inputs, others=short_list(contents.against))
            if contents.against
            else inputs
        ),
        "verdict": verdict_data(contents, to_first),
        "first": numbers[first] if first else None,
        "opening": _opening(to_first, findings, targets, shown),
        "checkpoints": _in_their_places(entries, shown),
        "timeline": None,
    }
    said = {found.message for found in findings}
    notes = [note for note in dict.fromkeys([*result.notes, *contents.notes]) if note not in said]
    parts: dict[str, Callable[[float], Any]] = {
        "findings": partial(findings_data, findings, targets, notes),
        "messages": messages.data,
    }
    if contents.timeline and contents.timeline.intervals:
        parts["timeline"] = StampWriter(contents.timeline, contents.chip).data
    _fill(data, parts, [one for one in shown.values() if one.writer], shown[first] if first else None, room)
    data["reduced"] = _is_reduced(data)
    return data


def _target(numbers: dict[Entry, int], entry: Entry, place: Place | None) -> Json:
    return {"checkpoint": numbers[entry], "cell": entry.cell_at(place) if place else None}


def _opening(
    first: Json | None, findings: list[Finding], targets: list[Json | None], shown: dict[Entry, _Shown]
) -> int:
    """Return the checkpoint that the verdict names, or else the first that stands out."""
    errors = (target for found, target in zip(findings, targets, strict=True) if found.severity == "error")
    numbers = [target["checkpoint"] for target in (first, *errors) if target and "checkpoint" in target]
    numbers += [number for number, one in enumerate(shown.values()) if one.data["is_suspect"]]
    return numbers[0] if numbers else 0


def _shown(
    contents: Contents, entries: list[Entry], named: dict[Entry, list[Finding]], first: Entry | None, room: int
) -> dict[Entry, _Shown]:
    """Return the checkpoints that fit, in their order. The wrong ones and those with findings are the last to go."""

    def importance(entry: Entry) -> tuple[bool, ...]:
        return entry is not first, not (entry.judged and entry.judged.flaws), entry not in named

    kept, outlines, values = {}, 0, 0
    for entry in sorted(entries, key=importance):
        data, writer = kept[entry] = _checkpoint(contents, entry, named.get(entry, []), is_first=entry is first)
        outlines, values = outlines + size_of(data), values + (writer.need.whole if writer else 0)
        if not budget.has_room(outlines, values, room):
            break
    return {entry: kept[entry] for entry in entries if entry in kept}


def _checkpoint(contents: Contents, entry: Entry, findings: list[Finding], *, is_first: bool) -> _Shown:
    point, layout = entry.point, entry.layout
    cells = [entry.cell_at(place) for place in (point.first, *findings) if place]
    to_first = {"checkpoint": None, "cell": cells[0]} if point.first and not is_first else None
    data, writer = checkpoint_data(entry, kernel_lines(point, contents.kernel), first=to_first), None
    if layout and can_be_drawn(layout):
        linked = [*(cell for cell in cells if cell is not None), *(one["cell"] for one in data["outliers"])]
        writer = TensorWriter(entry, layout, linked)
        data["tensor"] = writer.outline()
        if layout.cells <= budget.SMALL_TENSOR:
            data["tensor"] |= writer.values(_UNLIMITED)
            writer = None
    elif layout:
        data["facts"] += fact(Text("Note"), [_NOT_DRAWN])
    figures = data["statistics"]
    data["is_suspect"] = bool(not entry.judged and figures and (data["outliers"] or figures["nan"] or figures["inf"]))
    return _Shown(data, writer)


def _in_their_places(entries: list[Entry], shown: dict[Entry, _Shown]) -> list[Json]:
    """Each says how many checkpoints are left out just before it, and the last also how many after it."""
    names = launch_names((entry.point.source, entry.point.launch) for entry in shown)
    listed, left_out = [], 0
    for entry in entries:
        if entry in shown:
            launch = words(names[entry.point.source, entry.point.launch])
            listed.append(shown[entry].data)
            listed[-1] |= {"launch": launch, "left_out_before": left_out, "left_out_after": 0}
        left_out = 0 if entry in shown else left_out + 1
    if listed:
        listed[-1]["left_out_after"] = left_out
    return listed


def _fill(
    data: Json, parts: dict[str, Callable[[float], Any]], drawn: list[_Shown], first: _Shown | None, room: int
) -> None:
    """Add the parts and the tensors' values, each with its fair share of the room."""
    writers = [one.writer for one in drawn if one.writer]
    needs, wholes = [writer.need for writer in writers], {name: build(1) for name, build in parts.items()}
    room -= size_of(data)
    shares = budget.fair_shares([*map(size_of, wholes.values()), sum(need.whole for need in needs)], room)
    for (name, whole), share in zip(wholes.items(), shares, strict=False):
        data[name] = budget.fitted(parts[name], whole, share)
        room -= size_of(data[name])
    first_wrong = next((at for at, one in enumerate(drawn) if one is first), None)

    def values(share: float) -> list[Json]:
        rooms = budget.rooms_for(needs, int(share * room), first_wrong=first_wrong)
        return [writer.values(own) for writer, own in zip(writers, rooms, strict=True)]

    for one, own in zip(drawn, budget.fitted(values, values(1), room), strict=True):
        one.data["tensor"] |= own


def _is_reduced(data: Json) -> bool:
    points = data["checkpoints"]
    left_out = [part["left_out"] for part in (data["messages"], data["timeline"]) if part]
    left_out += [group["count"] - len(group["items"]) for group in data["findings"]]
    left_out += [point["left_out_before"] + point["left_out_after"] for point in points]
    return any(left_out) or any(point["tensor"] and point["tensor"]["overview"] for point in points)
