"""A labels file as text: TOML with comments, and one line for each entry of `tiles`."""

import re
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from dumpview.model.ranges import words_of

_WIDTH = 118
TILES_HEADER = """\
# The kernel's labels file, as dumpview diff inferred it. Check it, and edit what is wrong.
# Give it with --labels FILE, or name it dumpview.toml and put it beside the dump.
# An entry of `tiles` places `count` loops, from `loop` on: the first at `start` in the golden, each next one `step`
# values later. In a range of cores, descs or loops, starts are one stride apart. Values outside `valid` are padding.
"""
RULES_HEADER = """\
# A labels file with the rules that dumpview steps found. Check that each rule is what the kernel should do.
# Give it with --labels FILE, or name it dumpview.toml and put it beside the dump.
"""


@dataclass(kw_only=True)
class Section:
    """A label's table. Without a name, only its comments are written."""

    name: str | None
    table: Mapping[str, Any] = field(default_factory=dict)
    comments: list[str] = field(default_factory=list)


def labels_text(header: str, sections: Iterable[Section]) -> str:
    return "\n".join([header, *map(_section_text, sections)])


def _section_text(section: Section) -> str:
    lines = [f"# {line}" for comment in section.comments for line in textwrap.wrap(_printable(comment), _WIDTH)]
    if section.name is not None:
        lines.append(f"[{_key(section.name)}]")
        lines += [f"{key} = {_value(value)}" for key, value in section.table.items() if key != "tiles"]
    if "tiles" in section.table:
        lines += ["tiles = [", *(f"  {_value(entry)}," for entry in section.table["tiles"]), "]"]
    return "".join(f"{line}\n" for line in lines)


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08X}" for letter in text)


def _quoted(text: str) -> str:
    return '"' + _printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _quoted(name)


def _value(value: Any) -> str:
    """Of the kinds that a label can hold, whether it came from a file or from a dict."""
    if isinstance(value, str):
        return _quoted(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, Real):
        return repr(float(value))
    if isinstance(value, range):
        return _quoted(", ".join(words_of(value)))
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key} = {_value(item)}" for key, item in value.items() if item is not None) + "}"
    return f"[{', '.join(map(_value, value))}]"
