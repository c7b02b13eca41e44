"""Sentences for the user, each kept as a template with its values, and translated only where it is shown.

So JSON, CSV and the Python API hold English whatever the language, and the report can hold both languages.
"""

import os
from collections.abc import Iterable
from functools import cache
from typing import Any

LANGUAGES = ("en", "zh")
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
    given = {name: str(value) if isinstance(value, Exception) else value for name, value in text.values.items()}
    filled = {name: translated(value, to) for name, value in given.items()}
    return catalogue(to).get(text.template, text.template).format(**filled)


@cache
def catalogue(name: str) -> dict[str, str]:
    """Return the translation of each template, from the gettext files in the folder of this language."""
    from pathlib import Path

    import polib

    found = {}
    for path in (Path(__file__).parent / name).glob("*.po"):
        for entry in polib.pofile(str(path), encoding="utf-8").translated_entries():
            # Chinese has one form for any number.
            translation = entry.msgstr or entry.msgstr_plural[0]
            found[entry.msgid] = found[entry.msgid_plural or entry.msgid] = translation
    return found
