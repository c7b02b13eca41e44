"""Many floats as Python's `repr` or NumPy's `str` writes them. orjson finds the same digits ten times as fast."""

import numpy as np
import orjson

from dumpview.model.dtypes import Array

_LEAST_POSITIONAL = 1e-4  # Python and NumPy give smaller numbers an exponent
_LEAST_POSITIONAL_IN_JSON = 1e-5
_PYTHON_EXPONENT_FROM = 1e16
_NUMPY_EXPONENT_FROM = 1e6  # at the earliest; it depends on the type and on NumPy's release


def _json_numbers(numbers: Array) -> bytes:
    """Each followed by a comma."""
    return orjson.dumps(np.ascontiguousarray(numbers), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] + b","


def python_reprs(numbers: Array) -> bytes:
    """`repr(float(number))` of at least one float, each followed by a comma."""
    with np.errstate(invalid="ignore"):
        numbers = numbers.astype("f8")
    sizes = np.abs(numbers)
    unusual = ~((sizes >= _LEAST_POSITIONAL) & (sizes < _PYTHON_EXPONENT_FROM) | (sizes == 0))
    if not unusual.any():
        return _json_numbers(numbers)
    texts = _unusual_reprs(numbers[unusual])
    numbers[unusual] = np.nan
    return _json_numbers(numbers).replace(b"null", b"%b") % tuple(texts)


def _unusual_reprs(numbers: Array) -> list[bytes]:
    """Of numbers that have an exponent or are not finite."""
    texts = np.full(len(numbers), b"nan", object)
    texts[numbers == np.inf], texts[numbers == -np.inf] = b"inf", b"-inf"
    sizes = np.abs(numbers)
    for among, reprs in (
        (sizes < _LEAST_POSITIONAL_IN_JSON, _tiny_reprs),
        ((sizes >= _LEAST_POSITIONAL_IN_JSON) & (sizes < _LEAST_POSITIONAL), _reprs_with_exponent_minus_5),
        ((sizes >= _PYTHON_EXPONENT_FROM) & (sizes < np.inf), _huge_reprs),
    ):
        if among.any():
            texts[among] = np.array(reprs(numbers[among]).split(b",")[:-1], object)
    return list(texts.tolist())


def _tiny_reprs(numbers: Array) -> bytes:
    """`1e-7` becomes `1e-07`."""
    text = np.frombuffer(_json_numbers(numbers), "u1")
    commas = np.flatnonzero(text == ord(","))
    return np.insert(text, commas[text[commas - 2] == ord("-")] - 1, ord("0")).tobytes()


def _reprs_with_exponent_minus_5(numbers: Array) -> bytes:
    """`0.000012` becomes `1.2e-05`."""
    text = np.frombuffer(_json_numbers(numbers), "u1").copy()
    first_digits = np.flatnonzero(text == ord(".")) + len(".0000")
    text[first_digits - 1] = text[first_digits]
    text[first_digits] = ord(".")
    return text.tobytes().replace(b"0.000", b"").replace(b".,", b",").replace(b",", b"e-05,")


def _huge_reprs(numbers: Array) -> bytes:
    """`1e16`, as some releases of orjson write it, becomes `1e+16`."""
    text = _json_numbers(numbers)
    return text if b"+" in text else text.replace(b"e", b"e+")


def numpy_strs(numbers: Array) -> str:
    """`str(number)` of at least one integer, float32 or float64, each followed by a comma."""
    if numbers.dtype.kind != "f":
        return _json_numbers(numbers).decode()
    if numbers.itemsize == 8:
        return python_reprs(numbers).decode()
    with np.errstate(invalid="ignore"):
        sizes = np.abs(numbers)
        unusual = ~((sizes > _LEAST_POSITIONAL) & (sizes < _NUMPY_EXPONENT_FROM) | (sizes == 0))
    if not unusual.any():
        return _json_numbers(numbers).decode()
    distinct, which = np.unique(numbers[unusual], return_inverse=True)
    texts = np.array([str(number) for number in distinct], object)[which]
    text = _json_numbers(np.where(unusual, np.float32(np.nan), numbers)).decode()
    return text.replace("null", "%s") % tuple(texts.tolist())
