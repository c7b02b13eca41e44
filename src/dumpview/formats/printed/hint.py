"""Notice that `--print-values` would find tensors in an input that has none."""

import numpy as np

from dumpview.messages import Text
from dumpview.model.batch import Batch

_FIRST_MESSAGES, _LATER_MESSAGES = 300, 20  # that are tried: of the input, and then of each batch
_MOST_MESSAGES = 1300  # in all, which reaches the last core of a launch
_LONGEST = 1000  # characters of one that are tried


class PrintValuesHint:
    def __init__(self) -> None:
        self._has_tensors = False
        self._name: str | None = None
        self._messages_seen = 0

    def add(self, batch: Batch) -> None:
        self._has_tensors |= len(batch.tensors) > 0
        if self._has_tensors or self._name or not len(batch.messages) or self._messages_seen > _MOST_MESSAGES:
            return
        # Their patterns are slow to compile, and most inputs never need them.
        from dumpview.formats.printed.numbers import first_unreadable
        from dumpview.formats.printed.series import SeriesFinder

        count = min(len(batch.messages), max(_FIRST_MESSAGES - self._messages_seen, _LATER_MESSAGES))
        self._messages_seen += count
        tried = batch.messages.take(np.arange(count))
        tried.texts = [
            text if len(text) < _LONGEST else text[:_LONGEST].rpartition(" ")[0] + "\n" for text in tried.texts
        ]
        found = SeriesFinder([tried]).found()
        self._name = next((series.name for series in found if not first_unreadable(series.words)), None)

    @property
    def text(self) -> str | None:
        if self._has_tensors or not self._name:
            return None
        template = "the printf text holds values, such as those of {name}; add --print-values to read them as tensors"
        return Text(template, name=self._name)
