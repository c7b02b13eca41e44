"""Collecting what kernels print, from Python."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from dumpview.api.capture_stdout import recording_stdout
from dumpview.api.reading import Dump, read
from dumpview.api.source import Source
from dumpview.formats.inputs import wraps_dump
from dumpview.io.paths import File
from dumpview.messages import COLON, PERIOD, Text
from dumpview.model.errors import DumpviewError, InputError

_NAME = "<captured output>"


class _TemporaryPath(str):
    """Its file lasts as long as anything has the path. An iterator over tensors can outlive its dump."""


class Capture(Dump):
    """What `capture` gives: a `Dump` of what was printed, once the block has ended."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._printed: bytes | None = None

    def __repr__(self) -> str:
        return f"<dumpview.Dump of {_NAME}>"

    @property
    def text(self) -> str:
        """All that was printed inside the block."""
        return self._bytes().decode("utf-8", "replace")

    def _bytes(self) -> bytes:
        if self._printed is None:
            template = "{name} is not complete yet; use it after the `with dumpview.capture()` block"
            raise InputError(Text(template, name=_NAME))
        return self._printed

    @cached_property
    def _source(self) -> Source:  # type: ignore[override]
        """The readers need a file. It is written only now, so a program that aborts in the block leaves none."""
        printed, folder = self._bytes(), tempfile.mkdtemp(prefix="dumpview-")
        path = _TemporaryPath(os.path.join(folder, _NAME))
        weakref.finalize(path, shutil.rmtree, folder, ignore_errors=True)
        with open(path, "wb") as file:
            file.write(printed)
        if not wraps_dump(File(path, in_folder=False)):
            template = "no dump in the {size:,} bytes that were printed" if printed else "nothing was printed"
            hint = Text(
                "A kernel prints when its stream is synchronized, so call torch.npu.synchronize() inside the block"
            )
            raise InputError(_NAME + COLON + Text(template, size=len(printed)) + PERIOD + hint)
        return read(path, **self._options)._source


@contextmanager
def capture(**options: Any) -> Iterator[Capture]:
    """Collect what is printed inside a `with` block, also by C code and child processes. The console still shows it.

        with dumpview.capture() as run:
            my_op(x)
            torch.npu.synchronize()
        dumpview.assert_matches(run, golden)

    After the block, `run` is a `Dump`, and `run.text` is the text. The options are those of `read`.
    """
    if os.name != "posix":
        raise DumpviewError(Text("capture() needs Linux or macOS"))
    run = Capture(options)
    with tempfile.TemporaryFile("a+b", buffering=0) as record:
        try:
            with recording_stdout(record):
                yield run
        finally:
            record.seek(0)
            run._printed = record.read()
