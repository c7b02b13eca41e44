"""Read the TOML of a labels file, and check its plain values. Each error names the key."""

import math
import re
import sys
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

from dumpview.io.limits import read_settings
from dumpview.io.os_errors import reason_of
from dumpview.messages import COLON, Text
from dumpview.model.errors import OptionError

_MOST_DOTS = 2000  # in a line; the parser's memory grows with the square of a key's parts
LARGEST = (1 << 40) - 1


def _quoting_hint(text: str, error: str) -> str | None:
    """For the line that the parser names, if it has a Chinese word, or the like, outside quotes."""
    lines, number = text.split("\n"), re.search(r"at line (\d+)", error)
    line = re.sub(r"\"[^\"]*\"|'[^']*'|#.*", "_", lines[int(number[1]) - 1] if number else lines[-1])
    if sign := re.search("[\u3000\u2018\u2019\u201c\u201d\u3010\u3011\uff01-\uff5e]", line):
        return Text("{sign!r} is a full-width or curly character; TOML needs the ASCII one", sign=sign[0])
    word = next((word for word in re.findall(r"[\w-]{1,100}", line) if not word.isascii()), None)
    written = f'["{word}"]' if line.lstrip().startswith("[") and "=" not in line else f'"{word}"'
    return Text("a name that is not ASCII needs quotes: write `{name}`", name=written) if word else None


def read_toml(path: str, example: str) -> dict[str, Any]:
    """`example` is shown if the file is no TOML."""
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        text = read_settings(path, Text("a labels file"))
    except OSError as error:
        raise OptionError(path + COLON + reason_of(error)) from None
    try:
        if all(line.count(".") - 2 * line.count("..") <= _MOST_DOTS for line in text.split("\n")):
            return dict(tomllib.loads(text))
    except ValueError as error:
        template = "{path}: this is not valid TOML ({error}); {hint}"
        hint = _quoting_hint(text, str(error)) or example
        raise OptionError(Text(template, path=path, error=str(error), hint=hint)) from None
    except (RecursionError, MemoryError):
        pass
    raise OptionError(Text("{path}: its keys or brackets nest too deeply for a labels file", path=path))


def refuse_unknown_keys(table: Mapping[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            raise OptionError(Text("the key {key!r} is unknown; the keys are {keys}", key=key, keys=", ".join(known)))


def whole_number(table: Mapping[str, Any], key: str, least: int = 0, most: int = LARGEST) -> int | None:
    value = table.get(key)
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        template = "{key}: {value!r} is not a whole number from {least:,} to {most:,}"
        raise OptionError(Text(template, key=key, value=value, least=least, most=most))
    return int(value)


def tolerance(table: Mapping[str, Any], key: str) -> float | None:
    value = table.get(key)
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise OptionError(Text("{key}: {value!r} is not a finite number of at least 0", key=key, value=value))
    return float(value)


def not_one_of(key: str, value: object, words: Collection[str]) -> OptionError:
    return OptionError(Text("{key}: {value!r} is not one of {words}", key=key, value=value, words=", ".join(words)))


def one_of(table: Mapping[str, Any], key: str, words: Collection[str]) -> str | None:
    value = table.get(key)
    if value is None:
        return None
    if not isinstance(value, str) or value.lower() not in words:
        raise not_one_of(key, value, words)
    return value.lower()
