"""Copy values into the store, so that later changes do not reach them."""

import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

from dumpview.formats.golden.trace_notes import trace_note
from dumpview.tracing.store import Piece, Shape, Store
from dumpview.tracing.values import bytes_of, is_readable, kind_of, type_name

SHOWN_NAMES: dict[str, str] = {}  # for the path of each rewritten file, its name in a location
UNINITIALISED = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided", "ndarray"}


class Snapshot(NamedTuple):
    data_type: str
    shape: Shape
    piece: Piece | None  # None if it is larger than the budget


Part = tuple[str | None, str, Snapshot]  # from inside a call to PyTorch: the fused call, the operation, its value


class Snapshots:
    def __init__(self, folder: str, budget: int) -> None:
        self.store = Store(folder, budget)
        self.notes: dict[str, None] = {}  # an ordered set
        self.parts: dict[int, list[Part]] = {}  # by the id of the frame whose call has not yet returned
        self.top: FrameType | None = None  # the frame that calls the user's code
        self._lock = threading.RLock()

    def safely(self, work: Callable[..., None], *args: Any) -> None:
        """No failure of ours, such as a full disk, may reach the script."""
        try:
            with self._lock:
                work(*args)
        except Exception as error:
            self.notes[trace_note("not recorded", error=f"{type(error).__name__}: {error}")] = None

    def snapshot(self, value: Any) -> Snapshot | None:
        kind = kind_of(value)
        if kind is None or kind == "several":
            return None
        if kind == "tensor" and not is_readable(value):
            if not value.is_cpu:
                self.notes[trace_note("device", device=value.device.type)] = None
            return None
        if not (data_type := type_name(value.dtype)) or not value.nbytes:
            return None
        piece = self.store.piece(bytes_of(value, kind)) if value.nbytes <= self.store.budget else None
        return Snapshot(data_type, tuple(value.shape), piece)
