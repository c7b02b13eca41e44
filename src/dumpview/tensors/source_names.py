"""`--source`: each tensor gets the expression and the location of the call that dumped it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from dumpview.messages import OR, Text, plural
from dumpview.model.batch import ABSENT, TensorRows
from dumpview.model.columns import group_rows, index_of_each, ints
from dumpview.model.names import number_list, short_list
from dumpview.model.records import Tensor
from dumpview.tensors.labels import Labels

if TYPE_CHECKING:
    from dumpview.formats.kernel_source.calls import KernelSource

_MOST_CANDIDATES = 30  # that a tensor names; the rest are counted


def _either(texts: Iterable[str]) -> str | None:
    return short_list(list(dict.fromkeys(texts)), _MOST_CANDIDATES, OR) or None


class SourceNames:
    """Serves one reading. Each desc is looked up once, however many tensors have it."""

    def __init__(self, kernel: "KernelSource", labels: Labels) -> None:
        self._kernel, self._labels = kernel, labels
        self._found: dict[int, tuple[str | None, str | None]] = {ABSENT: (None, None)}  # expression and location

    def apply(self, rows: TensorRows) -> TensorRows:
        firsts, desc_index = group_rows(rows.desc)
        found = [self._found.get(desc) or self._look_up(desc) for desc in rows.desc[firsts].tolist()]
        numbers = index_of_each(found)
        firsts, shared_index = group_rows(rows.shared_index, ints([numbers[one] for one in found])[desc_index])
        shared_fields = [self._named(rows.shared_of(row), *found[desc_index[row]]) for row in firsts.tolist()]
        return replace(rows, shared_fields=shared_fields, shared_index=shared_index)

    def _look_up(self, desc: int) -> tuple[str | None, str | None]:
        calls = self._kernel.calls(desc)
        self._found[desc] = _either(call.expression for call in calls), _either(call.location for call in calls)
        return self._found[desc]

    def _named(self, shared: Tensor, expression: str | None, location: str | None) -> Tensor:
        """Afterwards the label equals the expression only if it came from the source."""
        label = shared._given_label
        if label and label == expression:
            expression = None
        elif not label and expression not in self._labels.by_name:  # that label's shape is meant for other descs
            label = expression
        return replace(shared, label=label, expression=expression, location=location)

    def note(self) -> Text | None:
        """Return a sentence on the descs that were read and that no call has, unless it was returned before."""
        lacking = {desc for desc, (_, location) in self._found.items() if not location} - self._kernel.told - {ABSENT}
        self._kernel.told |= lacking
        if not lacking:
            return None
        if not self._kernel.has_calls:
            template = "{source} has no call of DumpTensor or DumpAccChkPoint outside comments, so no desc gets a name"
            return Text(template, source=self._kernel.name)
        why = Text("the source may have changed since the build")
        if locations := list(dict.fromkeys(call.location for call in self._kernel.unresolved)):
            template = "the desc at {locations} cannot be computed; --source may need a header file too"
            why = Text(template, locations=short_list(locations, 3))
        return plural(
            len(lacking),
            "no call in {source} has desc {descs}; {why}",
            "no call in {source} has the descs {descs}; {why}",
            source=self._kernel.name,
            descs=number_list(lacking),
            why=why,
        )


def without_source_labels(rows: TensorRows) -> TensorRows:
    """A label joins its descs into one checkpoint, but two descs that dump the same variable are two checkpoints."""
    return replace(rows, shared_fields=[replace(shared, label=shared._given_label) for shared in rows.shared_fields])
