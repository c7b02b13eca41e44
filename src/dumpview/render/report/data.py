"""The whole of the page's data: the `Report` of `viewer/data.d.ts`."""

from collections import Counter
from typing import NamedTuple

from dumpview.analysis.check.findings import Finding
from dumpview.analysis.diff.assembled import Assembled
from dumpview.analysis.diff.outcome import Judged, Outcome
from dumpview.analysis.diff.result import Checkpoint
from dumpview.analysis.diff.source_lines import kernel_lines
from dumpview.analysis.report.contents import Contents
from dumpview.analysis.report.layout import Layout
from dumpview.render.report import budget
from dumpview.render.report.checkpoints import checkpoint_data, difference_data, place_data
from dumpview.render.report.messages import messages_data, timeline_data
from dumpview.render.report.packing import Json, to_json
from dumpview.render.report.tensor import TensorWriter, can_be_drawn

_MOST_OF_A_KIND = 100


class _Shown(NamedTuple):
    point: Checkpoint
    layout: Layout | None
    judged: Judged | None  # None if `diff` has not compared it


def report_data(contents: Contents, *, full: bool) -> Json:
    result = contents.result or Outcome()
    every, first_wrong = _every_checkpoint(contents, result), result.first_wrong.point if result.first_wrong else None
    shown = every if full else _most_important(every, first_wrong)
    first = next((at for at, one in enumerate(shown) if one.point is first_wrong), None)
    findings = contents.findings
    listed = findings if full else _some_of_each_kind(findings)
    data: Json = {
        "version": contents.version,
        "inputs": contents.inputs,
        "against": contents.against,
        "compared": contents.result is not None,
        "verdict": _verdict(contents, result),
        "first": None if first is None else _first(result, shown[first].point) | {"checkpoint": first},
        "findings": [_finding(found) for found in listed],
        "findings_left_out": len(findings) - len(listed),
        "notes": list(dict.fromkeys([*result.notes, *contents.notes])),
        "checkpoints": [
            checkpoint_data(one.point, one.layout, kernel_lines(one.point, contents.kernel), judged=one.judged)
            for one in shown
        ],
        "checkpoints_left_out": len(every) - len(shown) + contents.uncompared_left_out,
        "messages": messages_data(contents.batches, full=full),
        "timeline": timeline_data(contents.timeline, contents.chip, full=full),
    }
    _add_tensors(data, shown, first=first, full=full)
    data["reduced"] = _is_reduced(data)
    return data


def _every_checkpoint(contents: Contents, result: Outcome) -> list[_Shown]:
    """One that `diff` could not place keeps its state, and is drawn as the stack of its tiles."""
    stacks = list(contents.uncompared)
    every = []
    for judged in result.judged:
        point, tiles = judged.point, judged.assembled
        if not point.compared:
            own = next((at for at, stack in enumerate(stacks) if _identity(stack.point) == _identity(point)), None)
            tiles = None if own is None else stacks.pop(own).tiles
        every.append(_Shown(point, _layout_of(tiles), judged))
    return every + [_Shown(point, _layout_of(tiles), None) for point, tiles in stacks]


def _identity(point: Checkpoint) -> tuple[object, ...]:
    return point.source, point.launch, point.label, point.descs


def _layout_of(tiles: Assembled | None) -> Layout | None:
    return Layout(tiles) if tiles and len(tiles.actual_values) else None


def _most_important(every: list[_Shown], first: Checkpoint | None) -> list[_Shown]:
    """The first wrong one, and then the other wrong ones. They keep their order."""
    importance = [(one.point is not first, one.point.equal) for one in every]
    kept = sorted(range(len(every)), key=importance.__getitem__)[: budget.MOST_CHECKPOINTS]
    return [every[at] for at in sorted(kept)]


def _add_tensors(data: Json, shown: list[_Shown], *, first: int | None, full: bool) -> None:
    """The values get the room that all else leaves."""
    writers: dict[int, TensorWriter] = {}
    for at, (point, layout, _) in enumerate(shown):
        if layout and not can_be_drawn(layout):
            data["notes"].append(f"{point.name} is too large to draw, or its tiles differ too much in size")
        elif layout:
            writers[at] = TensorWriter(layout, compared=point.compared > 0, first=point.first)
            data["checkpoints"][at]["tensor"] = writers[at].outline()
    needs = [writer.need for writer in writers.values()]
    first_wrong = list(writers).index(first) if first in writers else None
    rooms = budget.rooms_for(needs, used=len(to_json(data)), first_wrong=first_wrong)
    for (at, writer), room in zip(writers.items(), rooms, strict=True):
        data["checkpoints"][at]["tensor"] |= writer.values(None if full else room)


def _is_reduced(data: Json) -> bool:
    overviews = [point["tensor"]["overview"] for point in data["checkpoints"] if point["tensor"]]
    left_out = [part["left_out"] for part in (data["messages"], data["timeline"]) if part]
    return any([*overviews, *left_out, data["checkpoints_left_out"], data["findings_left_out"]])


def _verdict(contents: Contents, result: Outcome) -> Json:
    partly = dict.fromkeys((one.point.golden_key, one.point.coverage) for one in result.judged if one.is_partly_covered)
    return {
        "word": contents.verdict.value,
        "comparison": result.verdict_of_values.value if result.judged else None,
        "errors": Counter(found.kind for found in contents.findings if found.severity == "error"),
        "compared": result.compared,
        "mismatched": result.mismatched,
        "checkpoints": len(result.checkpoints),
        "tensors": contents.checked.tensors if contents.checked else 0,
        "cores": contents.checked.cores if contents.checked else 0,
        "not_read": contents.not_read,
        "partly_covered": [{"golden_key": key, "coverage": coverage} for key, coverage in partly],
        "unused_goldens": result.unused_goldens,
        "not_compared": result.not_compared,
    }


def _first(result: Outcome, wrong: Checkpoint) -> Json:
    assert wrong.first is not None
    correct = [one.point.name for one in result.right_before_first]
    is_bracketed = bool(result.first_wrong and result.first_wrong.is_bracketed)
    right = result.right_before_first[-1].kernel_lines if is_bracketed and correct else []
    more = {
        "right_lines": right,
        "origin": result.origin,
        "correct_before": correct,
        "is_bracketed": is_bracketed,
        "between": result.between,
    }
    return difference_data(wrong.first) | more


def _some_of_each_kind(findings: list[Finding]) -> list[Finding]:
    seen: Counter[str] = Counter()
    kept = []
    for found in findings:
        seen[found.kind] += 1
        if seen[found.kind] <= _MOST_OF_A_KIND:
            kept.append(found)
    return kept


def _finding(found: Finding) -> Json:
    return place_data(found) | {"kind": found.kind, "severity": found.severity, "message": found.message}
