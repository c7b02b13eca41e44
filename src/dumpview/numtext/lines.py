"""Tensors as lines of values between commas, with the digits of Python's `repr`."""

from collections.abc import Iterable, Iterator

from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, group_rows
from dumpview.numtext.rows import Rows
from dumpview.numtext.templates import Breaks, Template, periods_of, value_format


def format_lines(rows: TensorRows, per_line: Ints, *, bool_as_number: bool) -> Iterator[Iterable[bytes]]:
    """For each tensor in turn, its text in parts. It has `per_line` values to a line, and every line ends."""
    first_rows, index = group_rows(rows.shared_index, per_line, rows.count > 0)
    templates = []
    for row in first_rows.tolist():
        data_type = dtypes.named(rows.shared_of(row).data_type)
        template = Template(
            closing=b"\n" if rows.count[row] else b"",
            data=rows.data,
            values=value_format(data_type, "exact" if bool_as_number and data_type.kind == "bool" else "repr"),
            breaks=Breaks(b",", line_break=b"\n", periods=periods_of([per_line[row]])),
        )
        templates.append(template)
    return Rows.of(templates, index, start=rows.start, count=rows.count).each()
