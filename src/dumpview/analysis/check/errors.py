"""What is obviously wrong in a dump, with no reference to compare it to."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from dumpview.analysis.check.findings import ERRORS, NOTES, Finding, finding_at
from dumpview.analysis.check.hints import Hints
from dumpview.model import dtypes
from dumpview.model.batch import Batch, MessageRows, TensorRows
from dumpview.model.columns import index_of_each, starts_of
from dumpview.model.dtypes import Array, DataType
from dumpview.model.errors import OptionError
from dumpview.model.names import checkpoint_name, core_list, counted
from dumpview.model.ranges import Ranges
from dumpview.model.records import OVERFLOWED, Head, Located, Message, Notice, Tensor, core_rank
from dumpview.tensors.shapes import coordinates, fitting_shape

_ALLOWABLE = (*ERRORS, "nan", "inf", *NOTES)
_INFINITY = {"float16": 0x7C00, "bfloat16": 0x7F80, "float32": 0x7F80 << 16, "float64": 0x7FF << 52}
_CORE_PREFIX = re.compile(r"^\s*\[AI[VC] Block \d+(?:/\d+)?\]\s*")
_CONDITION = re.compile(r".*?Assertion `[^\n]*?'(?=\s|$)")
_MOST_WORDINGS = 5


class Allowed:
    """`KIND`, or `KIND:WHERE` with descs or labels."""

    def __init__(self, rules: Sequence[str] = ()) -> None:
        self._rules: list[tuple[str, Ranges, str | None]] = []
        kind = None
        for word in (word.strip().lower() for rule in rules for word in rule.split(",")):
            name, *where = re.split(r"[:@=]", word, maxsplit=1)
            if name.replace("-", "_") in _ALLOWABLE:
                kind = name.replace("-", "_") if where else None
                self._add(name.replace("-", "_"), where[0] if where else None)
            elif kind and not where:
                self._add(kind, word)
            else:
                raise OptionError(f"allow: {name!r} is none of {', '.join(_ALLOWABLE)}")

    def _add(self, kind: str, where: str | None) -> None:
        if where is not None and kind in ("assert", "overflow", "damage", "fault"):
            raise OptionError(f"allow: {kind} has no desc, so it can only be allowed as a whole")
        by_number = where is not None and (where[:1].isdigit() or not where)
        descs = Ranges.parse(where if by_number else None, "allow")
        for one in ("nan", "inf") if kind == "non_finite" else (kind,):
            self._rules.append((one, descs, None if by_number else where))

    def covers(self, kind: str, desc: int | None = None, label: str | None = None) -> bool:
        return any(one == kind and descs.allows(desc) and _fits(label, glob) for one, descs, glob in self._rules)

    def mask(self, kind: str, rows: TensorRows) -> Array:
        allowed = np.zeros(len(rows), bool)
        for one, descs, glob in self._rules:
            if one == kind:
                allowed |= descs.mask(rows.desc) & rows.broadcast(
                    [_fits(shared.label, glob) for shared in rows.shared_fields]
                )
        return allowed


def _fits(label: str | None, glob: str | None) -> bool:
    return glob is None or (label is not None and fnmatchcase(label.lower(), glob))


def _classify(rows: TensorRows, data_type: DataType) -> tuple[Array, Array, Array]:
    """For each tensor, none of them empty: whether it has NaN, whether it has infinity, and whether it is all zero."""
    raw, starts = rows.raw(data_type), starts_of(rows.count)
    if data_type.kind != "float":
        return *np.zeros((2, len(rows)), bool), np.maximum.reduceat(data_type.bits(raw), starts) == 0
    if data_type.name not in _INFINITY:
        raw, data_type = data_type.numbers(raw), dtypes.FLOAT32
    # Without its sign, a float's bits rise with its size: zero, the finite values, infinity, then NaN.
    bits, infinity = data_type.bits(raw), _INFINITY[data_type.name]
    sizes = bits & bits.dtype.type(np.iinfo(bits.dtype).max >> 1)
    top = np.maximum.reduceat(sizes, starts)
    nan, inf = top > bits.dtype.type(infinity), top == bits.dtype.type(infinity)
    return nan, np.logical_or.reduceat(sizes == bits.dtype.type(infinity), starts) if nan.any() else inf, top == 0


@dataclass
class _Run:
    """One core in one launch."""

    last_clean: dict[str, Any] | None = None
    first_bad: Finding | None = None
    turn: int = 0
    bad: int = 0


@dataclass
class _Copies:
    first: Message
    count: int = 0
    cores: set[str | None] = field(default_factory=set)
    places: set[tuple[str, int | None]] = field(default_factory=set)
    texts: dict[str, None] = field(default_factory=dict)


class Check:
    """Takes batches whose tensors are numbered by turns."""

    def __init__(self, allowed: Allowed) -> None:
        self.tensors = 0
        self.cores: set[str | None] = set()
        self._allowed = allowed
        self._hints = Hints()
        self._runs: dict[Any, _Run] = {}
        self._asserts: dict[str, _Copies] = {}
        self._overflows: dict[Any, Finding] = {}
        self._others: list[Finding] = []

    def findings(self, batches: Iterable[Batch]) -> list[Finding]:
        """Errors, then notes."""
        for batch in batches:
            self._tensors(batch.tensors)
            self._messages(batch.messages)
            self._hints.count(batch)
            for _, record in batch.others:
                self._other(record)
        errors = [*self._non_finite(), *map(_assert_finding, self._asserts.values())]
        errors += [*self._overflows.values(), *self._others]
        notes = self._hints.findings(set(self._overflows))
        return [found for found in errors + notes if not self._allowed.covers(found.kind, found.desc, found.label)]

    def _other(self, record: Located) -> None:
        if isinstance(record, Notice) and record.type == "problem":
            self._others.append(finding_at(record, "damage", f"{record.place}: {record.message}"))
        elif (isinstance(record, Head) and record.rsv == OVERFLOWED) or getattr(record, "kind", None) == "overflow":
            text = "the debug buffer overflowed on the device, so records are missing; dump less on this core"
            self._overflows.setdefault(record._core_launch, finding_at(record, "overflow", text))

    def _messages(self, rows: MessageRows) -> None:
        self.cores.update(rows.shared_fields[number].core for number in np.unique(rows.shared_index).tolist())
        telling = np.array([shared.type == "assert" or bool(shared.details) for shared in rows.shared_fields], bool)
        for message in map(rows.record, np.flatnonzero(telling[rows.shared_index]).tolist()):
            details, text = dict(message.details), _CORE_PREFIX.sub("", message.text).strip()
            if message.type == "assert":
                condition = _CONDITION.match(text[:2000])
                copies = self._asserts.setdefault(condition[0] if condition else text, _Copies(message))
                copies.count += 1
                copies.cores.add(message.core)
                copies.places.add((message.source, message.launch))
                copies.texts.update({text: None} if len(copies.texts) < _MOST_WORDINGS else {})
            elif details.get("kind") == "fault":
                self._others.append(finding_at(message, "fault", text))
            elif details.get("kind") == "overflow_report" and details.get("status"):
                self._others.append(finding_at(message, "overflow", text))

    def _tensors(self, rows: TensorRows) -> None:
        if not len(rows):
            return
        self.tensors += len(rows)
        nan, inf, zero = np.zeros((3, len(rows)), bool)
        for data_type, typed in rows.by_data_type():
            if len(filled := typed[rows.count[typed] > 0]):
                part = rows if len(filled) == len(rows) else rows.take(filled)
                nan[filled], inf[filled], zero[filled] = _classify(part, data_type)
        nan &= ~self._allowed.mask("nan", rows)
        inf &= ~self._allowed.mask("inf", rows)
        self._hints.look(rows, zero)
        for key, some in rows.grouped_by(lambda shared: shared._core_launch):
            self.cores.add(key[2])
            run, bad = self._runs.setdefault(key, _Run()), np.flatnonzero(nan[some] | inf[some])
            run.bad += len(bad)
            if run.first_bad:
                continue
            if clean := (bad[0] if len(bad) else len(some)):
                tensor = rows.record(some[clean - 1])
                run.last_clean = {"desc": tensor.desc, "loop": tensor.loop, "label": tensor.label}
            if len(bad):
                row = some[bad[0]]
                run.first_bad, run.turn = _first_bad(rows.record(row), nan[row], inf[row]), int(rows.order[row])

    def _non_finite(self) -> Iterable[Finding]:
        sources = index_of_each(key[0] for key in self._runs)
        for _, run in sorted(
            self._runs.items(),
            key=lambda pair: (sources[pair[0][0]], pair[0][1] or 0, pair[1].turn, core_rank(pair[0][2])),
        ):
            if found := run.first_bad:
                if clean := run.last_clean:
                    loop = "" if clean["desc"] is None else f", loop {clean['loop']}"
                    found.message += f"; last clean: {checkpoint_name(clean['desc'], clean['label'])}{loop}"
                else:
                    found.message += "; no checkpoint comes before it"
                found.message += f"; also in {counted(run.bad - 1, 'later tensor')}" * (run.bad > 1)
                found.more = {"last_clean": clean, "count": run.bad}
                yield found


def _first_bad(tensor: Tensor, nan: bool, inf: bool) -> Finding:
    values = dtypes.named(tensor.data_type).numbers(tensor._raw)
    wrong = (np.isnan(values) & nan) | (np.isinf(values) & inf)
    index = int(wrong.argmax())
    what = "NaN" if np.isnan(values[index]) else "infinity" if values[index] > 0 else "-infinity"
    place = coordinates(index, fitting_shape(tensor.shape, len(values)))
    where = f" {list(place)}" if place else ""
    found = finding_at(tensor, "non_finite", f"{what} at element {index}{where} ({wrong.sum():,} of {len(values):,})")
    found.index = index
    return found


def _assert_finding(copies: _Copies) -> Finding:
    text, *others = copies.texts
    if copies.count > 1:
        text += f" ({copies.count:,} times on {core_list(copies.cores)}{', with other values too' * bool(others)})"
    found = finding_at(copies.first, "assert", text)
    found.source = found.source if len({source for source, _ in copies.places}) == 1 else None
    found.launch = found.launch if len({launch for _, launch in copies.places}) == 1 else None
    found.more = {"count": copies.count, "cores": sorted(copies.cores, key=core_rank), "texts": list(copies.texts)}
    return found
