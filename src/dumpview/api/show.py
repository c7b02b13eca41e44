"""`show`: what does one tensor look like?"""

from collections.abc import Iterable

from dumpview.analysis.matrix import Matrix, matrix_of, parse_slices
from dumpview.api.source import Filters, Listener, Reading, Source
from dumpview.formats.golden.reader import open_golden
from dumpview.model import dtypes
from dumpview.model.batch import Batch
from dumpview.model.errors import InputError, OptionError
from dumpview.model.names import short_list
from dumpview.tensors.collect import checkpoint_names, collect_tensors
from dumpview.tensors.shapes import parse_shape
from dumpview.tensors.view import View


def matrix_to_show(
    source: Source,
    filters: Filters,
    listener: Listener,
    *,
    shape: str | None = None,
    layout: str | None = None,
    slices: str | None = None,
) -> Matrix:
    view = View(parse_shape(shape), layout, source.labels)
    cuts = parse_slices(slices)
    rows = collect_tensors(_golden_or_dump(Reading(source, filters, listener, must_match=True)))
    if not rows.count.any():
        raise InputError("there are no values to show")
    names = checkpoint_names(rows)
    if len(names) > 1 and not (filters.get("desc") or filters.get("label")):
        raise OptionError(f"pick one with --desc or --label: {short_list(names)}")
    matrix = matrix_of(rows, view, cuts)
    for warning in view.warnings():
        listener.say("warning", warning)
    return matrix


def _golden_or_dump(reading: Reading) -> Iterable[Batch]:
    """The selected tensors of a golden, if that is what the one path holds."""
    paths = reading.source.paths
    golden = open_golden(paths[0], None) if len(paths) == 1 else None
    if not golden or (golden.is_raw and not reading.as_type):
        return reading
    batch = reading.prepare(golden.as_batch(reading.as_type or dtypes.BYTES)).kept
    if not len(batch):
        raise InputError(reading.selection.no_match())
    return [batch]
