"""Shapes and layouts as a user writes them."""

import math
import re
from collections.abc import Sequence

import numpy as np

from dumpview.messages import Text
from dumpview.model.errors import OptionError
from dumpview.tensors.fractal import FRACTAL_LAYOUTS
from dumpview.tensors.label_file import not_one_of

Shape = tuple[int, ...]
LAYOUTS = (*FRACTAL_LAYOUTS, "nd")
_MOST_DIMENSIONS = 16


def parse_shape(given: str | Sequence[int] | None) -> Shape | None:
    if given is None:
        return None
    words = re.split(r"\s*[x,*]\s*", str(given).lower().strip("[](), "))
    if not all(re.fullmatch(r"-1|[1-9][0-9]{0,11}", word) for word in words) or words.count("-1") > 1:
        template = "shape: {given!r} is not a shape; write 32x48, or -1x48 for any number of rows"
        raise OptionError(Text(template, given=given))
    if len(words) > _MOST_DIMENSIONS:
        raise OptionError(Text("shape: it has more than {most} dimensions", most=_MOST_DIMENSIONS))
    return tuple(map(int, words))


def parse_layout(given: str | None) -> str | None:
    if given is not None and str(given).lower() not in LAYOUTS:
        raise not_one_of("layout", given, LAYOUTS)
    return None if given is None else given.lower()


def resolve_shape(shape: Shape, count: int) -> Shape:
    """With its -1 filled in."""
    return tuple(max(count // -math.prod(shape), 1) if size < 0 else size for size in shape)


def fitting_shape(shape: Shape | None, count: int) -> Shape | None:
    """The shape if it has exactly this many elements."""
    if shape is None:
        return None
    resolved = resolve_shape(shape, count)
    return resolved if math.prod(resolved) == count else None


def coordinates(index: int, shape: Shape | None) -> Shape | None:
    """None where the index says it all."""
    return tuple(map(int, np.unravel_index(index, shape))) if shape and len(shape) > 1 else None


def format_shape(shape: Shape) -> str:
    return "x".join(map(str, shape))
