"""What the preprocessor does to a source's text. Removed text becomes spaces, so that every offset stays true."""

import re
from collections.abc import Mapping

DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)((?:\\\n|.)*)", re.M)
_COMMENT_OR_STRING = re.compile(
    r"""//(?:\\\n|.)* | /\*(?s:.*?)(?:\*/|\Z)
    | (?P<string> R"(?P<mark>\w{0,16})\((?s:.*?)(?:\)(?P=mark)"|\Z) | "(?:\\\n|\\.|[^"\\\n])*" | '\\?"' )""",
    re.X,
)
_CONSTANT_CONDITIONS = {"0": False, "false": False, "1": True, "true": True}
# Template arguments come as one token, because a comma between them does not end an argument.
_BRACKET_OR_COMMA = re.compile(r"<[\w\s:,*]{1,200}>(?=\s*\()|[][(){},;]")


def blank(text: str) -> str:
    """Return spaces of the same length. Line ends stay, and so do the backslashes that continue a macro."""
    return re.sub(r"(?!\\\n).", " ", text)


def live_code(text: str) -> str:
    """Return the text without comments, the contents of strings, and branches such as `#if 0`."""
    text = _COMMENT_OR_STRING.sub(lambda one: f'"{blank(one[0][1:-1])}"' if one["string"] else blank(one[0]), text)
    parts, done = [], 0
    branches: list[tuple[bool, bool]] = []  # for each open `#if`: whether it is dead here, and in all later branches
    for directive in DIRECTIVE.finditer(text):
        part, done = text[done : directive.end()], directive.end()
        parts.append(blank(part) if any(dead for dead, _ in branches) else part)
        word, holds = directive[1], _CONSTANT_CONDITIONS.get(directive[2].strip(" \t()"))
        if word.startswith("if"):
            branches.append((holds is False, holds is True))
        elif word.startswith("el") and branches:
            _, taken = branches.pop()
            branches.append((taken or holds is False, taken or holds is True))
        elif word == "endif" and branches:
            branches.pop()
    return "".join([*parts, text[done:]])


def arguments_at(text: str, start: int) -> tuple[list[str], int]:
    """Return the arguments that begin at `start`, just after a bracket, and the offset of the closing bracket."""
    arguments, depth = [], 0
    for token in _BRACKET_OR_COMMA.finditer(text, start):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth < 0 or (depth == 0 and token[0] in ",;"):
            arguments.append(" ".join(text[start : token.start()].replace("\\\n", " ").split()))
            start = token.end()
            if token[0] != ",":
                return arguments if any(arguments) else [], token.start()
    return arguments, start


def split_arguments(text: str) -> list[str]:
    return arguments_at(f"{text})", 0)[0]


def substituted(text: str, arguments: Mapping[str, str]) -> str:
    """Put each argument in the place of its parameter, and join the words on both sides of `##`."""
    text = re.sub(r"(?<![\w.])(?<!->)\w+", lambda word: arguments.get(word[0], word[0]), text)
    return re.sub(r" ?## ?", "", text)
