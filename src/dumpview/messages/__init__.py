"""Sentences for the user, each kept as a template with its values, and translated only where it is shown.

So JSON, CSV and the Python API hold English whatever the language, and the report can hold both languages.
"""

import os
import re
from collections.abc import Iterable
from functools import cache
from typing import Any

LANGUAGES = ("en", "zh")
CHINESE, OPENING_MARKS, CLOSING_MARKS = "\u4e00-\u9fff", "（“", "，。；：、！？）”"
# A translation has a space beside each value. It is marked, and dropped where the value turns out to be Chinese too.
_SEAM = "\ufdd0"  # Unicode reserves this for a program's own use
_NEEDLESS = f"(?<=[{CHINESE}]) {_SEAM}(?=[{CHINESE}{OPENING_MARKS}])|(?<=[{CLOSING_MARKS}]) {_SEAM}|{_SEAM}"
_chosen_language: str | None = None


class Text(str):
    """An English string that remembers how it was made.

    `Text("only on {cores}", cores="AIV-3")` equals "only on AIV-3". A value can be a `Text` itself, or an error that
    was raised with one. `+` and `str()` keep a `Text`. An f-string, `join` and the methods of `str` lose it.
    """

    template: str
    values: dict[str, Any]

    def __new__(cls, template: str, /, **values: Any) -> "Text":
        text = super().__new__(cls, template.format(**values))
        text.template, text.values = template, values
        return text

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.template,), self.values

    def __str__(self) -> str:
        return self

    def __add__(self, other: str) -> "Text":
        return Text("{left}{right}", left=self, right=other)

    def __radd__(self, other: str) -> "Text":
        return Text("{left}{right}", left=other, right=self)


COMMA, SEMICOLON, COLON, PERIOD = Text(", "), Text("; "), Text(": "), Text(". ")
AND, OR = Text(" and "), Text(" or ")


def plural(count: int, one: str, several: str, /, **values: Any) -> Text:
    """Choose between two templates, as `ngettext` does. Both can use `{count}`."""
    return Text(one if count == 1 else several, count=count, **values)


def joined(parts: Iterable[str], separator: str = COMMA) -> Text:
    named = {f"part{number}": part for number, part in enumerate(parts)}
    return Text("{separator}".join(f"{{{name}}}" for name in named), separator=separator, **named)


class _Cutting(str):
    """A template that is cut after it is filled in, so that each language is cut at its own place."""

    def format(self, *args: Any, **values: Any) -> str:
        return re.split(values["end"], super().format(*args, **values), maxsplit=1)[0]


def up_to(end: str, text: str) -> Text:
    """Return the part of a message before the regular expression `end`."""
    return Text(_Cutting("{text}"), text=text, end=end)


def values(count: int) -> Text:
    return plural(count, "1 value", "{count:,} values")


def tiles(count: int) -> Text:
    return plural(count, "1 tile", "{count:,} tiles")


def choose_language(name: str | None) -> None:
    """None leaves the choice to `DUMPVIEW_LANG`."""
    global _chosen_language
    _chosen_language = name


def language() -> str:
    asked = _chosen_language or os.environ.get("DUMPVIEW_LANG", "")[:2].lower()  # `zh_CN.UTF-8` counts as `zh`
    return asked if asked in LANGUAGES else "en"


def translated(text: str, to: str | None = None) -> str:
    """Return a `Text` in the user's language. Any other string may come from a dump, and stays as it is."""
    if not isinstance(text, Text) or (to := to or language()) == "en":
        return text
    return re.sub(_NEEDLESS, "", _filled(text, catalogue(to)))


def _filled(value: Any, translations: dict[str, str]) -> Any:
    text = str(value) if isinstance(value, Exception) else value
    if not isinstance(text, Text):
        return text
    template = translations.get(text.template, text.template)
    return template.format(**{name: _filled(inner, translations) for name, inner in text.values.items()})


@cache
def catalogue(name: str) -> dict[str, str]:
    """Return the translation of each template, from the gettext files in the folder of this language."""
    from pathlib import Path

    import polib

    found = {}
    for path in (Path(__file__).parent / name).glob("*.po"):
        for entry in polib.pofile(str(path), encoding="utf-8").translated_entries():
            # Chinese has one form for any number.
            translation = re.sub(r"(?:^|(?<=\})) | (?=\{|$)", f" {_SEAM}", entry.msgstr or entry.msgstr_plural[0])
            found[entry.msgid] = found[entry.msgid_plural or entry.msgid] = translation
    return found
