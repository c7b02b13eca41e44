"""The filters of `pti`. All must hold, and a record that lacks the field is dropped."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from dumpview.model.dtypes import Array
from dumpview.model.errors import OptionError
from dumpview.model.joins import NO_ROW, SortedKeys
from dumpview.model.ranges import Choice, Ranges, words_of
from dumpview.pti.analysis.joins import marker_texts
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Process, Table
from dumpview.pti.formats.schemas import ALL_KINDS, CODES_BY_WORD, EXTERNAL_KINDS, KINDS, Kind

Masks = dict[int, Array]  # by kind, a mask over its table
_FILTERS = ("kind", "name", "device", "stream", "domain", "external_id")


def parse_kinds(choice: Choice, kinds: Mapping[int, Kind] = KINDS) -> list[int]:
    words = [word.replace("-", "_") for word in words_of(choice)]
    if unknown := [word for word in words if CODES_BY_WORD.get(word) not in kinds]:
        raise OptionError(f"kind: {unknown[0]!r} is none of {', '.join(kind.name.lower() for kind in kinds.values())}")
    return sorted({CODES_BY_WORD[word] for word in words})


def parse_external_kind(word: str) -> int:
    if not (found := [code for code, name in EXTERNAL_KINDS.items() if str(word).upper() in (name, str(code))]):
        raise OptionError(f"external id: {word!r} is none of custom0, custom1, custom2")
    return found[0]


class _ExternalIds(NamedTuple):
    kind: int | None  # None for any
    ids: Ranges


def _parse_external_ids(word: str) -> _ExternalIds:
    kind, _, ids = word.rpartition(":")
    code = parse_external_kind(kind) if kind else None
    return _ExternalIds(code, Ranges.parse(ids, "external id", largest=(1 << 64) - 1))


def _matching(texts: list[str], globs: list[str]) -> Array:
    return np.array([any(fnmatchcase(text, glob) or text == glob for glob in globs) for text in map(str.lower, texts)])


def _with_filter_fields(markers: Table) -> Table:
    """An end gets its start's name and domain, and a marker on a device its deviceId and streamId."""
    on_device = markers["sourceKind"] == schemas.DEVICE
    ids = {
        new: np.where(on_device, markers[old].astype(np.uint32), schemas.NO_ID)
        for old, new in schemas.DEVICE_MARKER_FIELDS.items()
    }
    return {**markers, **marker_texts(markers), **ids}


class Selection:
    def __init__(self, options: Mapping[str, Sequence[str]]) -> None:
        self._any_filter = any(options[name] for name in _FILTERS)
        self._kinds = parse_kinds(options["kind"], ALL_KINDS) or list(ALL_KINDS)
        # A name can hold a comma, so it is also tried whole.
        self._globs = {name: [*words_of(options[name]), *map(str.lower, options[name])] for name in ("name", "domain")}
        self._ranges = {f"{name}Id": Ranges.parse(options[name], name) for name in ("device", "stream")}
        self._external = [_parse_external_ids(word) for word in words_of(options["external_id"])]

    def masks(self, process: Process) -> Masks:
        texts = {field: _matching(process.texts, globs) for field, globs in self._globs.items() if globs}
        masks = {}
        for kind, table in process.tables.items():
            if kind == schemas.MARKER and self._any_filter:
                table = _with_filter_fields(table)
            masks[kind] = self._field_mask(kind, table, texts)
        if self._external:
            self._keep_correlated(process, masks)
        return masks

    def _field_mask(self, kind: int, table: Table, matching_texts: dict[str, Array]) -> Array:
        ranges = {field: wanted for field, wanted in self._ranges.items() if wanted}
        if kind not in self._kinds or not table.keys() >= {*matching_texts, *ranges}:
            return np.zeros(len(table["at"]), bool)
        mask = np.ones(len(table["at"]), bool)
        for field, matches in matching_texts.items():
            mask &= matches[table[field]]
        for field, wanted in ranges.items():
            mask &= wanted.mask(table[field]) & (table[field] != schemas.NO_ID)
        return mask

    def _keep_correlated(self, process: Process, masks: Masks) -> None:
        links = process.tables[schemas.EXTERNAL]
        wanted = np.zeros(len(links["at"]), bool)
        for external in self._external:
            of_kind = external.kind is None or links["externalKind"] == external.kind
            wanted |= external.ids.mask(links["externalId"]) & of_kind
        index = SortedKeys(links["correlationId"], among=np.flatnonzero(wanted))
        for kind, table in process.tables.items():
            if kind == schemas.EXTERNAL:
                masks[kind] &= wanted
            elif "correlationId" in table:
                masks[kind] &= index.first(table["correlationId"]) != NO_ROW
            else:
                masks[kind][:] = False
