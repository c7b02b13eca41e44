"""What every command does with its input: find it, filter it, and report what was wrong with it."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from dumpview.analysis.prepare import Feed
from dumpview.analysis.select import Selection
from dumpview.cli import status
from dumpview.cli.options import FILTERS
from dumpview.cli.progress import ProgressBar
from dumpview.formats.follow import Following
from dumpview.formats.inputs import Inputs
from dumpview.formats.options import ReadOptions
from dumpview.io.paths import STDIN
from dumpview.model.batch import Batch
from dumpview.model.chips import chip_named
from dumpview.model.errors import InputError
from dumpview.tensors.labels import Labels
from dumpview.tensors.retype import type_named
from dumpview.tensors.shapes import parse_shape
from dumpview.tensors.view import View

_DEFAULT_INPUT = "dump.bin"


def default_input() -> str:
    try:
        found = os.fstat(0)
    except OSError:
        found = None
    if found and (stat.S_ISFIFO(found.st_mode) or stat.S_ISREG(found.st_mode) or stat.S_ISSOCK(found.st_mode)):
        return STDIN
    if os.path.exists(_DEFAULT_INPUT):
        return _DEFAULT_INPUT
    raise InputError(f"no input: name a file or folder, pipe a dump in, or put one at ./{_DEFAULT_INPUT}")


def view_of(options: dict[str, Any]) -> View:
    return View(parse_shape(options["shape"]), options["layout"], Labels(options["labels"]))


class Reading:
    """Iterating gives the selected batches.

    `streams` says that output is written while they are read, and `must_match` makes an empty selection an error.
    `labels` are those of the options, if the caller has read them already.
    """

    def __init__(
        self,
        paths: Sequence[str],
        options: dict[str, Any],
        streams: bool = False,
        turns: bool = False,
        must_match: bool = False,
        labels: Labels | None = None,
    ) -> None:
        self.selection = Selection(**{name: options.get(name) or None for name in FILTERS})
        labels = labels or Labels(options.get("labels"))
        self.paths = list(paths) or [default_input()]
        self._bar = ProgressBar(wanted=not (streams and sys.stdout.isatty()) and not options.get("follow"))
        self._options = ReadOptions(
            chip_named(options.get("chip")),
            options.get("op_type"),
            self.selection.wants_core,
            self._bar.advance,
        )
        as_type = type_named(options["as_type"]) if options.get("as_type") else None
        self.feed = Feed(self.selection, labels, as_type, turns)
        self._follows, self._must_match = bool(options.get("follow")), must_match
        self.live = self._follows or not all(os.path.isfile(path) or os.path.isdir(path) for path in self.paths)
        self._teller = status.NoticePrinter("dumpview parse")

    @property
    def status(self) -> int:
        return self._teller.status

    def __iter__(self) -> Iterator[Batch]:
        inputs = (Following if self._follows else Inputs)(self.paths, self._options)
        self._bar.total = inputs.total_bytes()
        any_record = False
        try:
            for batch in map(self.feed.apply, inputs):
                yield batch
                any_record |= len(batch) > 0
                for notice in batch.notices():
                    core = f" ({notice.core})" if notice.core else ""
                    self._teller.print_message(notice.type, f"{notice.place}{core}: {notice.message}", self._bar.clear)
        finally:
            self._bar.clear()
        self._teller.finish()
        if self.selection.active and not self.selection.matched:
            if self._must_match:
                raise InputError(self.selection.no_match())
            status.print_message("note", self.selection.no_match())
        elif not any_record:
            status.print_message("note", "the input is a dump, but holds no records")
