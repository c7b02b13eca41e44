"""The filters of `pti`. All must hold, and a record that lacks the field is dropped."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from dumpview.model.dtypes import Array
from dumpview.model.errors import OptionError
from dumpview.model.names import short_list
from dumpview.model.ranges import Choice, Ranges, words_of
from dumpview.pti.analysis.joins import marker_texts
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Process, Table
from dumpview.pti.formats.schemas import EXTERNAL_KINDS, KINDS

Chosen = dict[int, Array]  # by kind, a mask over its table
FILTERS = ("kind", "name", "device", "stream", "domain", "external_id")


def parse_kinds(choice: Choice) -> list[int]:
    codes = {word: code for code, kind in KINDS.items() for word in (str(code), kind.name.lower())}
    words = [word.replace("-", "_") for word in words_of(choice)]
    if unknown := [word for word in words if word not in codes]:
        raise OptionError(f"kind: {unknown[0]!r} is none of {', '.join(kind.name.lower() for kind in KINDS.values())}")
    return sorted({codes[word] for word in words})


def parse_external_kind(word: str) -> int:
    if not (found := [code for code, name in EXTERNAL_KINDS.items() if word.upper() in (name, str(code))]):
        raise OptionError(f"external id: {word!r} is none of custom0, custom1, custom2")
    return found[0]


def _external_ids(word: str) -> tuple[int | None, Ranges]:
    kind, _, ids = word.rpartition(":")
    return parse_external_kind(kind) if kind else None, Ranges.parse(ids, "external id", largest=(1 << 64) - 1)


class Selection:
    def __init__(self, options: dict[str, Sequence[str]]) -> None:
        self.active = any(options[name] for name in FILTERS)
        self._kinds = parse_kinds(options["kind"]) or list(KINDS)
        # A name can hold a comma, so it is also tried whole.
        self._globs = {name: [*words_of(options[name]), *map(str.lower, options[name])] for name in ("name", "domain")}
        self._places = {f"{name}Id": Ranges.parse(options[name], name) for name in ("device", "stream")}
        self._external = [_external_ids(word) for word in words_of(options["external_id"])]

    def _correlated(self, process: Process) -> Array:
        table = process.tables[schemas.EXTERNAL]
        wanted = np.zeros(len(table["at"]), bool)
        for kind, ids in self._external:
            wanted |= ids.mask(table["externalId"]) & (kind is None or table["externalKind"] == kind)
        return wanted

    def choose(self, process: Process) -> Chosen:
        fits = {
            name: np.array(
                [
                    any(fnmatchcase(text.lower(), glob) or text.lower() == glob for glob in globs)
                    for text in process.texts
                ]
            )
            for name, globs in self._globs.items()
            if globs
        }
        correlated, chosen = self._correlated(process), {}
        ids = process.tables[schemas.EXTERNAL]["correlationId"][correlated]
        for kind, table in process.tables.items():
            table = _as_filtered(table) if kind == schemas.MARKER and self.active else table
            mask = np.full(len(table["at"]), kind in self._kinds)
            for name, fitting in fits.items():
                mask &= name in table and fitting[table[name]]
            for name, ranges in self._places.items():
                mask &= not ranges or (name in table and ranges.mask(table[name]) & (table[name] != schemas.NO_ID))
            if self._external:
                mask &= (
                    correlated
                    if kind == schemas.EXTERNAL
                    else "correlationId" in table and np.isin(table["correlationId"], ids)
                )
            chosen[kind] = mask
        return chosen


def _as_filtered(markers: Table) -> Table:
    on_device = markers["sourceKind"] == 1
    ids = {new: np.where(on_device, markers[old], schemas.NO_ID) for old, new in schemas.DEVICE_MARKER_FIELDS.items()}
    return {**markers, **marker_texts(markers), **ids}


def no_match(processes: list[Process]) -> str:
    kinds = [kind.name for code, kind in KINDS.items() if any(len(one.tables[code]["at"]) for one in processes)]
    return (
        f"the filters match nothing; the input has the kinds {short_list(kinds)}" if kinds else "there are no records"
    )
