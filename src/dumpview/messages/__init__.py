"""Sentences for the user, each kept as a template with its values so that it can be translated."""

from typing import Any


class Text(str):
    """A string that remembers how it was made.

    `Text("only on {cores}", cores="AIV-3")` equals "only on AIV-3". A value can be a `Text` itself.
    """

    template: str
    values: dict[str, Any]

    def __new__(cls, template: str, /, **values: Any) -> "Text":
        text = super().__new__(cls, template.format(**values))
        text.template, text.values = template, values
        return text

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.template,), self.values


def plural(count: int, one: str, several: str, /, **values: Any) -> Text:
    """Choose between two templates, as `ngettext` does. Both can use `{count}`."""
    return Text(one if count == 1 else several, count=count, **values)


def joined(parts: list[Text], separator: str = ", ") -> Text:
    names = {f"part{number}": part for number, part in enumerate(parts)}
    return Text(separator.join(f"{{{name}}}" for name in names), **names)


def values(count: int) -> Text:
    return plural(count, "1 value", "{count:,} values")


def tiles(count: int) -> Text:
    return plural(count, "1 tile", "{count:,} tiles")
