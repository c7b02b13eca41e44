"""Reads the TOML of a labels file, within limits."""

import re
import sys
from itertools import accumulate
from typing import Any

from dumpview.io.limits import read_settings
from dumpview.model.errors import OptionError

# A labels file needs four. The parser's memory grows with the square of a key's parts.
_MOST_LEVELS = 16
_STRING_OR_COMMENT = re.compile(
    r'"""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"{0,5}'
    r"|'''[^']*(?:'(?!'')[^']*)*'{0,5}"
    r'|"[^"\\\n]*(?:\\.[^"\\\n]*)*"?'
    r"|'[^'\n]*'?"
    r"|#[^\n]*",
    re.DOTALL,
)
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*[\w-]+[ \t]*){{{_MOST_LEVELS}}}")


def _refuse_deep_nesting(path: str, text: str) -> None:
    structure = _STRING_OR_COMMENT.sub("_", text)
    if _DEEP_KEY.search(structure):
        raise OptionError(f"{path}: a dotted key has over {_MOST_LEVELS} parts, the limit for a labels file")
    depths = accumulate(1 if bracket[0] in "[{" else -1 for bracket in re.finditer(r"[][{}]", structure))
    if any(depth > _MOST_LEVELS for depth in depths):
        raise OptionError(f"{path}: its brackets nest over {_MOST_LEVELS} deep, the limit for a labels file")


def _quoting_hint(text: str, error: str) -> str | None:
    """For the line that the parser names, if it has a Chinese word, or the like, outside quotes."""
    lines, number = text.split("\n"), re.search(r"at line (\d+)", error)
    line = _STRING_OR_COMMENT.sub("_", lines[int(number[1]) - 1] if number else lines[-1])
    if sign := re.search("[\u3000\u2018\u2019\u201c\u201d\u3010\u3011\uff01-\uff5e]", line):
        return f"{sign[0]!r} is a full-width or curly sign; TOML needs the plain ASCII one"
    word = next((word for word in re.findall(r"[\w-]{1,100}", line) if not word.isascii()), None)
    if word is None:
        return None
    if line.lstrip().startswith("[") and "=" not in line:
        return f'a name that is not ASCII needs quotes: write `["{word}"]`'
    return f'a name that is not ASCII needs quotes: write `"{word}"`'


def read_toml(path: str, example: str) -> dict[str, Any]:
    """`example` is shown if the file is no TOML."""
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    text = ""
    try:
        text = read_settings(path, "a labels file")
        _refuse_deep_nesting(path, text)
        return dict(tomllib.loads(text))
    except OptionError:
        raise
    except OSError as error:
        raise OptionError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise OptionError(f"{path}: this is no TOML ({error}); {_quoting_hint(text, str(error)) or example}") from None
    except MemoryError:
        pass  # the message needs what the parser still holds
    raise OptionError(f"{path}: its tables need more memory than dumpview may use")
