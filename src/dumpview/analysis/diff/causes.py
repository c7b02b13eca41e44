"""What usually lies behind each pattern of errors."""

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
}
