"""Pair plain arrays with those of a golden, by key."""

import os
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dumpview.analysis.diff.difference import Kind
from dumpview.analysis.diff.pairing import InGolden, Pairing
from dumpview.analysis.diff.segments import Segments
from dumpview.analysis.select import Selection
from dumpview.formats.golden.reader import Golden, Stored
from dumpview.messages import PERIOD, Text, joined, values
from dumpview.model import dtypes
from dumpview.model.batch import ABSENT, NO_VALUES, TensorRows
from dumpview.model.columns import ints
from dumpview.model.dtypes import Array, DataType
from dumpview.model.errors import InputError, OptionError
from dumpview.model.names import short_list
from dumpview.model.records import Tensor
from dumpview.model.verdict import Verdict
from dumpview.tensors.shapes import Shape, fitting_shape, format_shape
from dumpview.tensors.view import View


class _Values(NamedTuple):
    data_type: DataType
    raw: Array
    shape: Shape | None
    rounding: str | None = None


class _Pair(NamedTuple):
    label: str
    our_key: str | None
    their_key: str | None


@dataclass(kw_only=True)
class ArrayPairer:
    actual: Golden
    golden: Golden
    as_type: DataType | None
    selection: Selection
    view: View
    source: int = 0
    notes: list[str] = field(default_factory=list)

    def pairings(self) -> list[Pairing]:
        """In the order of the golden's keys. No values are copied, unless a layout reorders them."""
        pairs = self._pairs()
        found = [self._pairing(pair, rank) for rank, pair in enumerate(pairs)]
        if not (pairings := [pairing for pairing in found if pairing]):
            template = (
                "there is nothing to compare with these filters; the arrays are {labels}"
                if pairs
                else "there are no arrays to compare"
            )
            raise InputError(Text(template, labels=short_list([pair.label for pair in pairs])))
        return pairings

    def _pairs(self) -> list[_Pair]:
        ours, theirs = self.actual.tensors, self.golden.tensors
        if None not in ours and None not in theirs:
            return [_Pair(str(key), key, key) for key in {**theirs, **ours}]
        other_side = self.golden if None in ours else self.actual
        keys = [key for key in other_side.tensors if key is None or self.selection.wants_checkpoint(None, key)]
        if len(keys) != 1:
            names = short_list(list(map(str, other_side.tensors)))
            template = (
                "a single array needs exactly one array of {side}, but --label keeps {count:,} of these: {names}"
                if self.selection.label
                else "a single array needs exactly one array of {side}; pick it with --label: {names}"
            )
            raise OptionError(Text(template, side=other_side.name, count=len(keys), names=names))
        label = keys[0] or os.path.basename(self.actual.name)
        return [_Pair(label, None, keys[0]) if None in ours else _Pair(label, keys[0], None)]

    def _pairing(self, pair: _Pair, rank: int) -> Pairing | None:
        """None if the filters leave it out."""
        ours, theirs = self.actual.tensors.get(pair.our_key), self.golden.tensors.get(pair.their_key)
        if not self.selection.wants_checkpoint(None, pair.label):
            return None
        named = [_named_type(stored) for stored in (ours, theirs) if stored]
        type_in_file = next(filter(None, [*named, self.as_type]), dtypes.BYTES)
        if not self.selection.passing(_rows("", pair.label, rank, _Values(type_in_file, NO_VALUES, None)))[0]:
            return None
        if ours is None:
            return self._unpaired(self.golden, pair.label, rank, "missing")
        if theirs is None:
            return self._unpaired(self.actual, pair.label, rank, "extra")
        return self._compared(pair, rank)

    def _unpaired(self, side: Golden, key: str, rank: int, kind: Kind) -> Pairing:
        own_type = _named_type(side.tensors[key]) or self.as_type or dtypes.BYTES
        rows = _rows(self.actual.name, key, rank, _Values(*side.values(key, own_type)))
        pairing, size = Pairing(source=self.source, members=rows), int(rows.count[0])
        actual, expected = (0, size) if kind == "missing" else (size, 0)
        template = "only {side} has the key {key!r}: {actual}, where {expected:,} are expected"
        text = Text(template, side=side.name, key=key, actual=values(actual), expected=expected)
        verdict = Verdict.INCOMPLETE if kind == "missing" else Verdict.DIFFERENT
        pairing.add_flaw(rows, kind, verdict, text, actual=actual, expected=expected)
        return pairing

    def _compared(self, pair: _Pair, rank: int) -> Pairing:
        ours = self._our_values(pair)
        theirs = self._their_values(pair, ours.data_type)
        if self.golden.doubt and len(ours.raw) != len(theirs.raw):
            raise self.golden.doubt
        dumped = _rows(self.actual.name, pair.label, rank, ours)
        rows = self.view.apply(dumped)
        size, their_size = int(rows.count[0]), len(theirs.raw)
        shape = self.view.claim(their_size, pair.label) or fitting_shape(self.view.shape, their_size) or theirs.shape
        our_shape, common = rows.shared_of(0).shape, min(size, their_size)
        pairing = Pairing(
            source=self.source,
            members=rows,
            rows=replace(rows, count=ints([common])),
            expected=Segments(theirs.data_type, theirs.raw, ints([0]), ints([common]), [theirs.rounding]),
            golden=InGolden(
                key=pair.their_key,
                rank=rank,
                step=self.golden.tensors[pair.their_key].step,
                shape=max(shape, fitting_shape(our_shape, their_size), key=lambda one: len(_long_axes(one)) > 1),
                coverage=common / their_size if their_size else 1.0,
            ),
        )
        if text := self._unequal_sizes(pair, size, their_size) or _unequal_shapes(our_shape, shape):
            pairing.add_flaw(rows, "size", Verdict.DIFFERENT, text, actual=size, expected=their_size)
        return pairing

    def _our_values(self, pair: _Pair) -> _Values:
        ours, theirs = self.actual.tensors[pair.our_key], self.golden.tensors[pair.their_key]
        their_type = theirs.forced or self.golden.forced or _named_type(theirs)
        # Beside a bfloat16 golden, NumPy's uint16 is bfloat16 too.
        likely = self.as_type or (_named_type(ours) if ours.width else None) or their_type or _named_type(ours)
        if likely is None:
            template = "neither side names the type of {name}; give it with --as, such as --as float16"
            raise OptionError(Text(template, name=pair.label))
        if (self.as_type or not ours.data_type) and not ours.rounding and len(ours.data) % likely.itemsize:
            template = "the {size:,} bytes of {name} are not a whole number of {type} values; {advice}"
            advice = Text(
                "either --as names the wrong type, or the file is cut short"
                if self.as_type
                else "give their type with --as"
            )
            raise OptionError(Text(template, size=len(ours.data), name=pair.label, type=likely.name, advice=advice))
        if not (self.as_type or _named_type(ours)):
            self.notes.append(
                Text(
                    "{name} names no type, so it was read as {type}, the golden's type",
                    name=pair.label,
                    type=likely.name,
                )
            )
        return _Values(*self.actual._replace(forced=self.as_type).values(pair.our_key, likely), ours.rounding)

    def _their_values(self, pair: _Pair, our_type: DataType) -> _Values:
        ours, theirs = self.actual.tensors[pair.our_key], self.golden.tensors[pair.their_key]
        golden = self.golden
        is_unpacked = bool(self.as_type and self.as_type.packed) and len(ours.data) != len(theirs.data)
        if self.as_type and not golden.forced and ours.data_type == theirs.data_type and not is_unpacked:
            golden = golden._replace(forced=self.as_type)  # what is stored alike is read alike
        return _Values(*golden.values(pair.their_key, our_type), theirs.rounding)

    def _unequal_sizes(self, pair: _Pair, size: int, their_size: int) -> str | None:
        if size == their_size:
            return None
        parts = [Text("it has {actual}, where {expected:,} are expected", actual=values(size), expected=their_size)]
        if max(size, their_size) in (factor * min(size, their_size) for factor in (2, 4, 8)):
            if self.golden.is_raw_at(pair.their_key):
                is_given = self.golden.forced or self.golden.tensors[pair.their_key].forced
                parts.append(
                    Text(
                        "Is --golden-type right?" if is_given else "If the golden has another type, give --golden-type"
                    )
                )
            elif self.actual.is_raw_at(pair.our_key):
                parts.append(Text("Is --as right?" if self.as_type else "If it has another type, give --as"))
        return joined(parts, PERIOD)


def _named_type(stored: Stored) -> DataType | None:
    """NumPy saves bfloat16 as a void type of two bytes."""
    return stored.data_type or (dtypes.KNOWN["bfloat16"] if stored.width == 2 else None)


def _long_axes(shape: Shape | None) -> list[int]:
    return [size for size in shape or () if size != 1]


def _unequal_shapes(ours: Shape | None, theirs: Shape | None) -> str | None:
    """A flat array fits any shape."""
    our_axes, their_axes = _long_axes(ours), _long_axes(theirs)
    if not (ours and theirs) or our_axes == their_axes or min(len(our_axes), len(their_axes)) <= 1:
        return None
    template = (
        "its shape is {ours}, where {theirs} is expected. To compare the values in row-major order anyway, give --shape"
    )
    return Text(template, ours=format_shape(ours), theirs=format_shape(theirs))


def _rows(source: str, label: str, rank: int, array: _Values) -> TensorRows:
    count = len(array.raw)
    tensor = Tensor(
        source=source, label=label, data_type=array.data_type.name, dump_size=count, shape=array.shape, _raw=NO_VALUES
    )
    tensor.rounding = array.rounding
    return TensorRows(
        shared_fields=[tensor],
        data=array.raw.view("u1").data,  # type: ignore[arg-type]
        shared_index=ints([0]),
        order=ints([rank]),
        place=ints([ABSENT]),
        desc=ints([ABSENT]),
        loop=ints([0]),
        addr=ints([ABSENT]),
        dump_size=ints([count]),
        start=ints([0]),
        count=ints([count]),
    )
