"""An array's values as a word each."""

import numpy as np

from dumpview.model import dtypes
from dumpview.model.columns import ints
from dumpview.model.dtypes import Array, DataType
from dumpview.numtext.rows import Rows
from dumpview.numtext.templates import Breaks, Template, value_format

_LEAST_POSITIONAL = 1e-4  # NumPy gives smaller numbers an exponent
_NUMPY_EXPONENT_FROM = 1e6  # at the earliest; it depends on the type and on NumPy's release


def comma_separated(data_type: DataType, raw: Array, notation: str) -> str:
    template = Template(data=raw.tobytes(), values=value_format(data_type, notation), breaks=Breaks(b","))
    return b"".join(Rows.of([template], ints([0]), start=0, count=len(raw)).blocks()).decode()


def numpy_strs(numbers: Array) -> list[str]:
    """`str(number)` of at least one integer, float32 or float64."""
    is_float32 = numbers.dtype == np.float32
    words = comma_separated(dtypes.KNOWN[numbers.dtype.name], numbers, "exact" if is_float32 else "repr").split(",")
    if is_float32:
        with np.errstate(invalid="ignore"):
            sizes = np.abs(numbers)
            has_exponent = (sizes > 0) & (sizes <= _LEAST_POSITIONAL) | (sizes >= _NUMPY_EXPONENT_FROM)
        for index in np.flatnonzero(has_exponent).tolist():
            words[index] = str(numbers[index])
    return words
