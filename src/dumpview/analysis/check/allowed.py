"""`--allow`: the findings that the user accepts."""

import glob
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from dumpview.analysis.check.findings import ERRORS, INCOMPLETE, NOTES
from dumpview.messages import Text
from dumpview.model.batch import TensorRows
from dumpview.model.dtypes import Array
from dumpview.model.errors import OptionError, not_one_of
from dumpview.model.ranges import Ranges

_KINDS = (*ERRORS, "nan", "inf", INCOMPLETE, *NOTES)
_WITHOUT_DESC = ("assert", "overflow", "damage", "fault", "suspicious", INCOMPLETE)


class _Rule(NamedTuple):
    kind: str
    descs: Ranges
    label_glob: str | None

    def allows_label(self, label: str | None) -> bool:
        return self.label_glob is None or (label is not None and fnmatchcase(label.lower(), self.label_glob))


class Allowed:
    """`KIND`, or `KIND:WHERE` with descs or labels."""

    def __init__(self, rules: str | Sequence[str] = ()) -> None:
        rules = [rules] if isinstance(rules, str) else rules
        self._rules: list[_Rule] = []
        continued = None  # in `inf:1,2`, the kind that the second word belongs to
        for word in (word.strip().lower() for rule in rules for word in rule.split(",")):
            name, *where = re.split(r"[:@=]", word, maxsplit=1)
            kind = name.replace("-", "_")
            if kind in _KINDS:
                continued = kind if where else None
                self._add(kind, where[0] if where else None)
            elif continued and not where:
                self._add(continued, word)
            else:
                raise not_one_of("allow", name, _KINDS)

    def _add(self, kind: str, where: str | None) -> None:
        if where is not None and kind in _WITHOUT_DESC:
            raise OptionError(Text("allow: {kind} has no desc or label, so write only --allow {kind}", kind=kind))
        by_number = where is not None and (where[:1].isdigit() or not where)
        descs = Ranges.parse(where if by_number else None, "allow")
        for one in ("nan", "inf") if kind == "non_finite" else (kind,):
            self._rules.append(_Rule(one, descs, None if by_number else where))

    def add_non_finite_of(self, checkpoint: int | str) -> None:
        """A desc, or a label as it is: no word of a rule could hold every label."""
        is_desc = isinstance(checkpoint, int)
        descs = Ranges.parse(str(checkpoint) if is_desc else None, "allow")
        label_glob = None if is_desc else glob.escape(str(checkpoint).lower())
        self._rules += [_Rule(kind, descs, label_glob) for kind in ("nan", "inf")]

    def covers(self, kind: str, desc: int | None = None, label: str | None = None) -> bool:
        return any(rule.kind == kind and rule.descs.allows(desc) and rule.allows_label(label) for rule in self._rules)

    def mask(self, kind: str, rows: TensorRows) -> Array:
        allowed = np.zeros(len(rows), bool)
        for rule in self._rules:
            if rule.kind == kind:
                by_label = rows.broadcast([rule.allows_label(shared.label) for shared in rows.shared_fields])
                allowed |= rule.descs.mask(rows.desc) & by_label
        return allowed
