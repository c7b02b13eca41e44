"""Where an array of a trace comes from in the user's script."""

from typing import NamedTuple


class Step(NamedTuple):
    """In `centred = x - mean`, both `x - mean` and the value of `mean` are steps."""

    order: int  # steps are numbered from 0, in the order in which they were first computed
    text: str  # the expression or the statement, as it is written
    location: str  # such as `scripts/gen_data.py:13`
    line_text: str  # that whole line, without its indent
    name: str | None = None  # the variable that got the value, if one did
    inside: str | None = None  # the fused call that this is a part of, such as `layer_norm`
    operation: str | None = None  # what that part does, such as `rsqrt`
    stacked: int = 1  # how many values of the expression are stacked along a new first axis, if more than one
    joined: int = 1  # how many values are joined along an axis that they have, because their shapes differ
    called_from: str | None = None  # for a step in a function, the location of the call
