"""A pattern of errors, and what usually lies behind it."""

from typing import NamedTuple

from dumpview.messages import Text

CAUSES = {
    "tail": Text("The usual cause is a wrong length or mask for the last, shorter tile."),
    "cores": Text("The usual cause is a wrong offset or length that depends on the core's index."),
    "loops": Text("The usual cause is a wrong offset or buffer that changes from loop to loop."),
    "descs": Text("The usual cause is a mistake in something that changes between these dumps."),
    "rows": Text("The usual cause is a wrong row count or repeat stride."),
    "columns": Text("The usual cause is a wrong mask, row length or row padding."),
    "zeros": Text("The usual cause is a copy or a computation that was skipped, or that runs after the dump."),
    "non_finite": Text("The usual cause is an overflow, a division by zero, or memory that was never set."),
    "constant": Text("The usual cause is a buffer that still holds the value that it was filled with."),
    "factor": Text("The usual cause is a scale that is missing, wrong or applied twice."),
    "offset": Text("The usual cause is a bias or a zero point that is missing, wrong or applied twice."),
    "outlier": Text("The usual cause is another code path for this tile, with a less precise type or a missing term."),
    "shift": Text("The usual cause is an offset that is wrong, or counted in bytes instead of elements."),
    "transposed": Text("The usual cause is a transpose flag or strides that swap rows and columns."),
    "fractal": Text("The usual cause is a missing conversion between ND and a fractal format."),
    "stale": Text("The usual cause is a missing wait, or the wrong half of a double buffer."),
    "misplaced": Text("The usual cause is a wrong offset or stride."),
    "accumulated": Text("The usual cause is that L0C or a sum was not cleared."),
    "rounding": Text("The usual cause is the rounding mode of a Cast."),
    "saturated": Text("The usual cause is an intermediate result in a type with too small a range, such as float16."),
    "earlier_step": Text("The usual cause is a missing wait before the copy out, or a step that was skipped."),
    "pitch": Text("The usual cause is copying padded rows as if they had no padding, or the reverse."),
    "stride": Text(
        "The usual cause is a length or a stride that is counted in blocks instead of elements, or the reverse."
    ),
    "alignment": Text(
        "The usual cause is that DataCopy moves whole blocks of 32 bytes, so such parts overwrite each other or "
        "lose their ends."
    ),
    "never_written": Text("The usual cause is a copy that was skipped, or that has a wrong length or offset."),
    "column_factor": Text("The usual cause is a weight for each column that is missing, wrong or applied twice."),
    "column_offset": Text("The usual cause is a bias for each column that is missing, wrong or applied twice."),
    "row_factor": Text(
        "The usual cause is a missing or wrong scale for each row, such as a sum or a standard deviation."
    ),
    "row_offset": Text("The usual cause is a missing or wrong term for each row, such as a mean or a maximum."),
}


class Pattern(NamedTuple):
    name: str
    message: str

    @property
    def cause(self) -> str | None:
        """What usually lies behind it, as a sentence."""
        return CAUSES.get(self.name)
