"""The launches of an export, a row each, and how they become the devices of a `Run`."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from dumpview.model.columns import take
from dumpview.model.dtypes import Array
from dumpview.model.joins import pieces
from dumpview.prof.formats.codes import NA, NO_ID
from dumpview.prof.runs import COMMUNICATION, DeviceRun, Launches, OperatorKind, Steps

# By name: `device`, `kind`, `duration`, perhaps `start` and `step`, and the figures as `figure_of` names them.
Rows = dict[str, Array]
NO_DEVICE = NO_STEP = -1
_PIPES = {"aic": "mac scalar mte1 mte2 mte3 fixpipe", "aiv": "vec scalar mte2 mte3"}
_PIPE_COLUMN = re.compile(r"(aic|aiv|)(vec|mac|scalar|mte[123]|fixpipe)(?:exe)?ratio(?:extra)?")
_CORE_TIMES = {
    **dict.fromkeys(("aicoretimeus", "aictotaltime", "totaltime"), "time aic"),
    **dict.fromkeys(("aivtimeus", "aivtotaltime"), "time aiv"),
}
_COLLECTIVE_NUMBERS = re.compile(r"_[0-9]+_[0-9]+(?:_[0-9]+)?$")


def figure_of(key: str) -> str | None:
    """`pipe aic_mac` or `time aiv`, for the key of a column that a `Run` has a use for."""
    if not (match := _PIPE_COLUMN.fullmatch(key)):
        return _CORE_TIMES.get(key)
    side, pipe = match.groups()
    if not side:
        return f"pipe {pipe}"
    return f"pipe {side}_{pipe}" if pipe in _PIPES[side].split() else None


def known(text: str | None) -> str | None:
    return None if text in (None, "", NA, "NULL") else text


def operator_kind(name: str, *, type_: str, engine: str, shapes: str, data_types: str) -> OperatorKind:
    is_collective = engine in (COMMUNICATION, "HCCL") or (not known(engine) and name.startswith("hcom_"))
    if is_collective and not name.endswith("AivKernel"):
        collective = known(type_) or _COLLECTIVE_NUMBERS.sub("", name)
        return OperatorKind(collective, collective, COMMUNICATION, None, None)
    return OperatorKind(name, known(type_), engine or NA, known(shapes.strip('"')), known(data_types))


def joined(parts: list[Rows]) -> Rows:
    """Empties the parts as it goes, so that the rows are held about once. A part may lack a figure."""
    sizes = [len(part["duration"]) for part in parts]
    return {
        name: np.concatenate(
            [part.pop(name) if name in part else np.full(size, np.nan) for part, size in zip(parts, sizes, strict=True)]
        )
        for name in dict.fromkeys(name for part in parts for name in part)
    }


def by_device(rows: Rows) -> dict[int, Rows]:
    numbers = np.unique(rows["device"]).tolist()
    if len(numbers) == 1:
        return {numbers[0]: rows}
    places = {number: np.flatnonzero(rows["device"] == number) for number in numbers}
    devices: dict[int, Rows] = {number: {} for number in numbers}
    for name in list(rows):
        column = rows.pop(name)
        for number in numbers:
            devices[number][name] = column[places[number]]
    return devices


def keep(rows: Rows, which: Array) -> None:
    for name in rows:
        rows[name] = rows[name][which]


def sort_by_start(rows: Rows) -> None:
    if (np.diff(rows["start"]) < 0).any():
        keep(rows, rows["start"].argsort(kind="stable"))


def ends(rows: Rows) -> Array:
    return rows["start"] + rows["duration"].astype(np.int64)


def steps_of(rows: Rows) -> Steps | None:
    """Each runs from its first launch to the end of its last, as the vendor's `Stage` does."""
    if "start" not in rows or "step" not in rows or not (is_in_step := rows["step"] != NO_STEP).any():
        return None
    numbers, step = np.unique(rows["step"][is_in_step], return_inverse=True)
    start, end = np.full(len(numbers), np.iinfo(np.int64).max), np.zeros(len(numbers), np.int64)
    np.minimum.at(start, step, rows["start"][is_in_step])
    np.maximum.at(end, step, ends(rows)[is_in_step])
    order = start.argsort(kind="stable")
    return Steps(np.full(len(numbers), NO_ID), numbers[order], start[order], end[order])


def _launches(rows: Rows) -> Iterator[Launches]:
    for piece in (take(rows, some) for some in pieces(len(rows["duration"]))):
        yield Launches(
            kind=piece["kind"],
            start=piece.get("start"),
            duration=piece["duration"],
            pipes={name.split()[1]: values for name, values in piece.items() if name.startswith("pipe ")},
            core_times={name.split()[1]: values for name, values in piece.items() if name.startswith("time ")},
        )


def device_run(number: int, rows: Rows, kinds: list[OperatorKind]) -> DeviceRun:
    """With only the kinds and the figures that this device has."""
    used, kind = np.unique(rows["kind"], return_inverse=True)
    own = {name: values for name, values in rows.items() if " " not in name or not np.isnan(values).all()}
    return DeviceRun(
        number=None if number == NO_DEVICE else number,
        chip=None,
        kinds=[kinds[code] for code in used.tolist()],
        launches=partial(_launches, own | {"kind": kind}),
        steps=steps_of(rows),
    )
