"""A pattern of errors, and what usually lies behind it."""

from typing import NamedTuple

CAUSES = {
    "tail": "The last, shorter piece is usually handled with a wrong length or mask.",
    "cores": "An offset or a length that depends on the core's index is usually wrong.",
    "loops": "Something that changes from loop to loop, such as an offset or a buffer, is usually wrong.",
    "descs": "Something that changes from one of these dumps to the next is usually wrong.",
    "rows": "A row count or a repeat stride is usually wrong.",
    "columns": "A mask, a row length or the padding of rows is usually wrong.",
    "zeros": "A copy or a computation was usually skipped, or the dump came before it.",
    "non_finite": "An overflow, a division by zero or memory that was never set is the usual cause.",
    "constant": "A buffer usually still holds the value that it was filled with.",
    "factor": "A scale is usually missing, wrong or applied twice.",
    "offset": "A bias or a zero point is usually missing, wrong or applied twice.",
    "outlier": "This tile usually took another path, with a coarser type or a term left out.",
    "shift": "An offset is usually wrong, or counted in bytes instead of elements.",
    "transposed": "Rows and columns were usually swapped, by a transpose flag or by the strides.",
    "fractal": "A conversion between ND and a fractal order is usually missing.",
    "stale": "A missing wait, or the wrong half of a double buffer, is the usual cause.",
    "misplaced": "A wrong offset or stride is the usual cause.",
    "accumulated": "L0C or a sum was usually not cleared.",
    "rounding": "The cast's rounding mode is the usual cause.",
    "saturated": "An intermediate result in too narrow a type, such as float16, is the usual cause.",
    "earlier_step": (
        "The values were usually copied out before the last steps were done: a wait is missing, or a step was skipped."
    ),
    "pitch": (
        "A buffer with padded rows was usually copied as one piece, or a packed one was read as if it were padded."
    ),
    "stride": "A length or a stride is usually counted in blocks where elements were meant, or the reverse.",
    "alignment": (
        "DataCopy moves whole blocks of 32 bytes, so such parts usually overwrite each other or lose their ends."
    ),
    "never_written": "A copy usually did not reach these places: it was skipped, or its length or offset is wrong.",
    "column_factor": "A weight with one value for each column is usually missing, wrong or applied twice.",
    "column_offset": "A bias with one value for each column is usually missing, wrong or applied twice.",
    "row_factor": "A scale with one value for each row, such as a sum or a deviation, is usually missing or wrong.",
    "row_offset": "A term with one value for each row, such as a mean or a maximum, is usually missing or wrong.",
}


class Pattern(NamedTuple):
    name: str
    message: str

    @property
    def cause(self) -> str | None:
        """What usually lies behind it, as a sentence."""
        return CAUSES.get(self.name)
