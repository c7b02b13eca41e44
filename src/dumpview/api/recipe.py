"""`diff --save-labels`: what was inferred, as a labels file that pins it. Its comments are always English."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dumpview.analysis.diff.outcome import Judged, Outcome
from dumpview.io.writing import new_file
from dumpview.messages import Text
from dumpview.model.errors import OptionError
from dumpview.model.names import number_list
from dumpview.render.recipe import TILES_HEADER, Section, labels_text
from dumpview.tensors.labels import Label, Labels, as_table
from dumpview.tensors.tile_entries import CannotListError, Tiled, span, with_tiles

_LONGEST_NAME = 60


def save_labels(
    result: Outcome, labels: Labels, path: str | os.PathLike[str], force: bool, *, layout: str | None = None
) -> None:
    """`labels` are those that the comparison was given, and `layout` is its `--layout`."""
    points = [one for one in sorted(result.judged, key=lambda one: one.flow) if one.point.dumps]
    if not any(point.golden or point.pairing.own_goldens for point in points):
        raise OptionError(Text("there are no labels to save, because no checkpoint was placed in a golden"))
    drafts = _drafts_of(points, labels)
    for draft in drafts:
        draft.is_shared = any(one.point.name in result.not_compared for one in draft.points)
    text = labels_text(TILES_HEADER, _sections(drafts, labels, layout))
    with new_file(os.fspath(path), force) as staged:
        staged.write_bytes(text.encode())


@dataclass
class _Draft:
    """The checkpoints that one table must describe: those of a label, or those that share descs, in all launches."""

    label: Label | None
    descs: set[int] = field(default_factory=set)
    points: list[Judged] = field(default_factory=list)
    is_shared: bool = False  # whether its descs also hold a tensor that was not compared

    @property
    def keys(self) -> list[str | None]:
        return list(dict.fromkeys(point.golden.key for point in self.points if point.golden))

    @property
    def has_several_descs(self) -> bool:
        descs = {desc for ends in self.label.descs.spans for desc in ends} if self.label else self.descs
        return len(descs) > 1

    @property
    def title(self) -> str:
        return f"desc {number_list(self.descs)}"

    @property
    def obstacle(self) -> str | None:
        """Why no table can say which golden it has."""
        if any(one.pairing.own_goldens for one in self.points):
            return "each of its tensors has a golden of its own"
        if not self.keys:
            return "no golden was found for it"
        if self.is_shared:
            return "some of its tiles have no golden"
        return "it has several goldens, and a label can name only one" if len(self.keys) > 1 else None


def _descs_of(point: Judged) -> set[int]:
    """Also those that the filters left out."""
    descs = {*point.point.descs, point.point.desc}
    if point.golden and point.golden.tiles is not None:
        descs.update(np.unique(point.golden.tiles.desc).tolist())
    return {desc for desc in descs if desc is not None and desc >= 0}


def _drafts_of(points: list[Judged], labels: Labels) -> list[_Draft]:
    """In the order of `points`. An operator dump's tensors have no desc, and so need no label."""
    drafts: list[_Draft] = []
    for point in points:
        if not (descs := _descs_of(point)):
            continue
        label = labels.by_name.get(point.point.label or "")
        related = [draft for draft in drafts if (label and draft.label is label) or draft.descs & descs]
        if not related:
            drafts.append(_Draft(label, descs, [point]))
            continue
        first, *others = related
        first.descs.update(descs, *(other.descs for other in others))
        first.points += [point, *(earlier for other in others for earlier in other.points)]
        drafts = [draft for draft in drafts if not any(draft is other for other in others)]
    return drafts


def _sections(drafts: list[_Draft], labels: Labels, layout: str | None) -> Iterator[Section]:
    taken = {name.lower() for name in labels.by_name}
    own_order = any(label.order is not None for label in labels.by_name.values())
    for order, draft in enumerate(drafts, 1):
        name = draft.label.name if draft.label else None
        table = as_table(labels.entries[name]) if name else {}
        if draft.obstacle:
            yield Section(name=name, table=table, comments=[f"NOT PINNED: {draft.title}, because {draft.obstacle}."])
            continue
        table.setdefault("desc", _desc_value(draft.descs))
        if (key := draft.keys[0]) is not None:
            table.setdefault("golden", key)
        if not own_order:  # two numberings would not mix
            table["order"] = order
        yield _pinned(draft, name or _new_name(draft, taken), table, layout)
    compared = {draft.label.name for draft in drafts if draft.label}
    yield from (
        Section(name=name, table=as_table(labels.entries[name])) for name in labels.by_name if name not in compared
    )


def _desc_value(descs: set[int]) -> int | str:
    ordered = np.array(sorted(descs))
    spans = [span(int(run[0]), len(run)) for run in np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1)]
    return spans[0] if len(spans) == 1 else ", ".join(map(str, spans))


def _new_name(draft: _Draft, taken: set[str]) -> str:
    """The golden's key, as far as a label may have it. Adds the name to `taken`."""
    key = "".join(letter for letter in draft.keys[0] or "" if letter.isprintable())
    name = re.sub(r"[\s,\[\]%{}]+", "_", key)[:_LONGEST_NAME].strip("_") or f"desc{min(draft.descs)}"
    while name.lower() in taken:
        name += f"_{min(draft.descs)}"
    taken.add(name.lower())
    return name


def _pinned(draft: _Draft, name: str, table: dict[str, Any], layout: str | None) -> Section:
    section = Section(name=name, table=table, comments=list(dict.fromkeys(_remarks(draft))))
    if draft.label and (draft.label.tiles or draft.label.placement):
        return section
    table = {key: value for key, value in table.items() if key != "place"}  # which can only be auto
    if layout:
        table["layout"] = layout
    try:
        if any(one.golden and one.golden.running for one in draft.points):
            table["running"] = True
        section.table = with_tiles(table, _tiled_parts(draft), several_descs=draft.has_several_descs)
    except CannotListError as error:
        section.comments.append(f"NOT PINNED: the tiles are not listed, because {error}.")
    return section


def _tiled_parts(draft: _Draft) -> list[Tiled]:
    goldens = [point.golden for point in draft.points if point.golden]
    parts = [Tiled(one.tiles, one.tiling) for one in goldens if one.tiles and one.tiling and one.is_inferred]
    if parts:
        return parts
    by_options = any(one.placement for one in goldens)
    raise CannotListError("options gave their places" if by_options else "their places were not found")


def _remarks(draft: _Draft) -> Iterator[str]:
    first = draft.points[0].point
    if first.placement:
        yield f"{draft.title}: {first.placement}."
    if first.tolerance and not (draft.label and (draft.label.rtol, draft.label.atol) != (None, None)):
        # As values they would be weaker than the default, which rejects patterned errors inside its room.
        yield f"The tolerance was {first.tolerance}. It is not saved; to set one, add rtol and atol here."
    for point in (one.point for one in draft.points):
        yield from (f"A GUESS: {guess}." for guess in point.guesses)
        if point.first and point.first.kind == "unplaced":
            yield "FAILED: no place was found for some or all of its tiles."
        elif point.first:
            yield "FAILED: it was wrong in this run, so its tiles may lie elsewhere. Save again from a correct run."
