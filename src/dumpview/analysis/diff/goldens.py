"""Pair a dump's tiles with their parts of a golden."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dumpview.analysis.diff.pairing import InGolden, Pairing, earliest
from dumpview.analysis.diff.result import Difference
from dumpview.analysis.diff.segments import Segments
from dumpview.analysis.select import Selection
from dumpview.formats.golden.reader import Golden
from dumpview.model import dtypes
from dumpview.model.batch import ABSENT, TensorRows
from dumpview.model.columns import Ints, ints
from dumpview.model.dtypes import Array
from dumpview.model.errors import OptionError
from dumpview.model.names import TENSOR_KEY, counted, short_list, tensor_key
from dumpview.tensors.collect import checkpoint_names, dump_order
from dumpview.tensors.placement import Placement
from dumpview.tensors.view import View

_DESC_KEY = re.compile(r"(?:desc|index)?[-_ ]?(0x[0-9a-f]{1,15}|[0-9]{1,18})")


@dataclass
class GoldenPairer:
    """`rows` has every core and loop, since those decide where a tile lies; `chosen` marks the ones to compare."""

    rows: TensorRows
    chosen: Array
    golden: Golden
    selection: Selection
    placement: Placement
    view: View
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._order = dump_order(self.rows)
        self._sources = list(dict.fromkeys(shared.source for shared in self.rows.shared_fields))
        self._by_own_key: dict[str, int] = {}
        if any(TENSOR_KEY.match(key or "") for key in self.golden.tensors):
            self._by_own_key = {tensor_key(self.rows.record(row)): row for row in range(len(self.rows))}

    def __iter__(self) -> Iterator[Pairing]:
        keys, used = list(self.golden.tensors), np.zeros(len(self.rows), bool)
        for key in keys:
            named = self._named_by(key)
            if len(keys) == 1 and not named.any() and not (key and _DESC_KEY.fullmatch(key.lower())):
                named = self._the_one_checkpoint()
            used |= named
            some = self._order[named[self._order]]
            for (source, _), launch in self.rows.take(some).grouped_by(lambda shared: (shared.source, shared.launch)):
                if self.chosen[some[launch]].any():
                    yield from self._place(self._sources.index(source), some[launch], key)
            if not named.any() and self._asked_for(str(key)):
                yield self._never_dumped(str(key))
        if (self.chosen & ~used).any():
            unused = short_list(checkpoint_names(self.rows.take(self.chosen & ~used)))
            self.notes.append(f"not compared, as the golden has no key for them: {unused}")

    def _named_by(self, key: str | None) -> Array:
        if key is None:
            return np.zeros(len(self.rows), bool)
        if key in self._by_own_key:
            return np.arange(len(self.rows)) == self._by_own_key[key]
        labelled = self.rows.broadcast(
            [(shared.label or "").lower() == key.lower() for shared in self.rows.shared_fields]
        )
        desc = _desc_in(key)
        return labelled if labelled.any() or desc is None else self.rows.desc == desc

    def _the_one_checkpoint(self) -> Array:
        picked = self.rows.take(self.chosen)
        names = checkpoint_names(picked)
        labels = {shared.label for shared in picked.shared_in_use()}
        one_label = len(labels) == 1 and None not in labels
        if len(names) > 1 and not one_label and (self.selection.desc is None or ABSENT in picked.desc):
            raise OptionError(f"one golden needs one checkpoint; pick it with --desc or --label: {short_list(names)}")
        same_label = self.rows.broadcast([shared.label in labels for shared in self.rows.shared_fields])
        return same_label if one_label else np.isin(self.rows.desc, picked.desc) & same_label

    def _asked_for(self, key: str) -> bool:
        """Whether the filters leave room for a key that no tensor has."""
        desc, label, own = _desc_in(key), self.view.labels.by_name.get(key), TENSOR_KEY.match(key)
        if own:
            return not self.selection.active
        if self.selection.position:
            return False
        descs = [desc] if desc is not None else [first for first, _ in label.descs.spans] if label else [None]
        return any(self.selection.wants_checkpoint(one, key if desc is None else None) for one in descs)

    def _never_dumped(self, key: str) -> Pairing:
        size, desc = len(self.golden.values(key, dtypes.KNOWN["uint16"])[1]), _desc_in(key)
        text = f"the golden's key {key!r} names no desc or label of the dump: 0 values, where {size:,} are expected"
        if desc is None and not self.view.labels.by_name:
            text += ". --labels FILE gives descs their names"
        nowhere: dict[str, Any] = dict.fromkeys(("source", "launch", "core", "loop"))
        label = key if desc is None else None
        pairing = Pairing(source=0)
        pairing.add_flaw(
            Difference("missing", **nowhere, desc=desc, label=label, actual=0, expected=size, message=text)
        )
        return pairing

    def _place(self, source: int, some: Ints, key: str | None) -> Iterator[Pairing]:
        tiles, chosen = self.rows.take(some), self.chosen[some]
        dumped = dtypes.named(tiles.shared_fields[tiles.shared_index[0]].data_type)
        data_type, values, shape = self.golden.values(key, dumped)
        whole = replace(
            tiles,
            count=np.where(tiles.broadcast([f.complete for f in tiles.shared_fields]), tiles.count, tiles.dump_size),
        )
        if not self.placement.exact and whole.count[chosen].sum() == len(values):
            tiles, whole, chosen = tiles.take(chosen), whole.take(chosen), chosen[chosen]  # a golden of just these
        tile, starts, counts = self.placement.segments(whole, self.placement.starts(whole))
        flaw = self._misfit(whole, starts, counts, len(values))
        # Compare each tile up to where it leaves the golden or its own values end.
        inside = np.where(starts < 0, 0, np.clip(len(values) - starts, 0, np.minimum(counts, tiles.count[tile])))
        if self.placement.row_stride is not None:
            inside[np.isin(tile, tile[starts < 0])] = 0
        tiles = replace(tiles, count=ints(np.bincount(tile, inside, len(tiles))))
        shape = self.view.claim(len(values), tiles.shared_fields[tiles.shared_index[0]].label) or shape
        for _, typed in tiles.by_data_type():
            if not len(typed := typed[chosen[typed]]):
                continue
            rows, kept = tiles.take(typed), np.isin(tile, typed)
            expected = Segments(data_type, values, starts[kept], inside[kept])
            pairing = Pairing(
                source=source, members=rows, rows=rows, expected=expected, golden=InGolden(key=key, shape=shape)
            )
            if flaw:
                size, text = flaw
                pairing.add_flaw(
                    pairing.difference_at(rows, earliest(rows), "size", actual=size, expected=len(values), message=text)
                )
            yield pairing
        if not flaw and (covered := _covered(starts[chosen[tile]], inside[chosen[tile]])) < len(values):
            names = checkpoint_names(tiles)
            name = (
                names[0] if len(names) == 1 else tiles.shared_fields[tiles.shared_index[0]].label or short_list(names)
            )
            self.notes.append(f"the tiles of {name} cover only {covered:,} of the golden's {len(values):,} values")

    def _misfit(self, tiles: TensorRows, starts: Ints, counts: Ints, size: int) -> tuple[int, str] | None:
        """The dump's size and what is wrong with it, if the two do not add up."""
        total, end = int(counts.sum()), int((starts + counts).max(initial=0))
        sizes = f"{counted(total, 'value')} in {counted(len(tiles), 'tile')}, and the golden has {size:,}"
        if not (self.placement.exact or self.placement.by_address):
            if min(total, size) and max(total, size) % min(total, size) == 0:
                sizes += ". Is --golden-type right?" if self.golden.is_raw else "."
                sizes += " For parts or copies of tiles, give --core-stride and --loop-stride"
            return None if total == size else (total, f"the dump has {sizes}")
        if end > size or starts.min(initial=0) < 0:
            return end, f"the tiles reach from {starts.min():,} to {end:,}, and the golden has {size:,} values"
        if self.placement.exact or _covered(starts, counts) == size:
            return None
        # The first values of every tile make an even comb that reaches the end; a lost tile breaks it.
        steps = np.diff(np.append(np.unique(starts), size))
        if len(steps) > 1 and (steps[:-1] == steps[0]).all() and steps[-1] <= steps[0] and counts.max() < steps[0]:
            return None
        return total, f"the dump has {sizes}; if the gaps are meant, give --base"


def _desc_in(key: str) -> int | None:
    match = _DESC_KEY.fullmatch(key.lower())
    return int(match[1], 16 if "x" in match[1] else 10) if match else None


def _covered(starts: Ints, counts: Ints) -> int:
    order = np.argsort(starts, kind="stable")
    ends = np.maximum.accumulate((starts + counts)[order])
    return int(np.maximum(ends - np.maximum(starts[order], np.append(0, ends[:-1])), 0).sum()) if len(order) else 0
