"""What a command would print, as a string."""

import io
from collections.abc import Callable
from typing import TypeVar

from dumpview.output.terminal import Terminal

T = TypeVar("T")


def printed(render: Callable[[Terminal, T], None], result: T) -> str:
    text = io.TextIOWrapper(out := io.BytesIO(), "utf-8")
    render(Terminal(text), result)
    text.flush()
    return out.getvalue().decode()
