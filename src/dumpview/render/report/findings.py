"""The findings and the notes, for the page."""

from collections import Counter

from dumpview.analysis.check.findings import Finding
from dumpview.messages import Text
from dumpview.model.names import place_name
from dumpview.render.report.packing import Json, words

_MOST_LEADING = 3  # errors beside the verdict; of more, it has the first of each kind
KIND_TEMPLATES = {
    "assert": "Failed assert",
    "fault": "Crash or fault",
    "non_finite": "NaN or infinity",
    "overflow": "Overflow",
    "damage": "Damaged input",
    "suspicious": "Suspicious",
    "all_zero": "All values are zero",
    "ub_on_cube": "UB dumped on a cube core",
    "stopped_early": "Stopped early",
    "desc_changes": "The tensor of a desc changes",
    "shape_mismatch": "The shape does not fit",
    "printf_format": "Doubtful printf format",
    "incomplete": "Incomplete input",
}


def findings_data(findings: list[Finding], targets: list[Json | None], notes: list[str], share: float) -> list[Json]:
    """Return a group for each kind, and one for the notes. Below a share of 1, each keeps its first items."""
    has_sources = len({found.source for found in findings} - {None}) > 1
    has_few_errors = sum(found.severity == "error" for found in findings) <= _MOST_LEADING
    counts = Counter(found.kind for found in findings)
    most = max(int(share * max([len(notes), *counts.values()])), _MOST_LEADING)
    groups: dict[str, Json] = {}
    for found, target in zip(findings, targets, strict=True):
        if found.kind not in groups:
            groups[found.kind] = _group(Text(KIND_TEMPLATES[found.kind]), found.severity, counts[found.kind])
            groups[found.kind]["leading"] = (found.severity == "error") * (_MOST_LEADING if has_few_errors else 1)
        if len(items := groups[found.kind]["items"]) < most:
            source = found.source if has_sources else None
            place = place_name(source, found.launch, found.core, found.desc, found.label, found.loop)
            if found.location:
                place = Text("{place}, at {location}", place=place, location=found.location)
            items.append({"place": words(place), "message": words(found.message), "target": target})
    if notes:
        groups["note"] = _group(Text("Note"), "remark", len(notes))
        groups["note"]["items"] = [{"place": words(""), "message": words(one), "target": None} for one in notes[:most]]
    return list(groups.values())


def _group(title: Text, severity: str, count: int) -> Json:
    return {"title": words(title), "severity": severity, "count": count, "leading": 0, "items": []}
