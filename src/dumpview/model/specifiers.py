"""What the runtime leaves in a log of a printf format that it does not support."""

import re

CALL_PREFIX = re.compile(r"\s*\[AI[VC] Block \d+/\d+\] ?", re.ASCII)  # CANN 9 puts it in front of each call's text
_LENGTH = r"(?:hh?|ll?|[zjtL])"
_AS_WRITTEN = re.compile(
    rf"""%(?:
        (?=[-+\#.*\d]) [-+\#0]{{0,4}} (?:\d{{1,3}}|\*)? (?:\.(?:\d{{0,3}}|\*))? {_LENGTH}? [diuoxXpcsfFeEgGaA]
        # A bare letter can as well start a word, as in `50%complete`, or be the operand in `i%c`.
        | (?<![^\W_]%) (?: (?:hh?|[zjt])[diuoxX] | (?:ll?|L)[fFeEgGo] | [oceEgGaA] ) (?![A-Za-z])
    )""",
    re.VERBOSE | re.ASCII,
)
_STUMP = re.compile(r"%(?<!\d%)(?:[-+#.*\deEgGcohlz]\Z|(?<![\w)]%)[-+#.*\d](?=[^\s\d=]))", re.ASCII)


def unsupported_in(text: str) -> list[str]:
    """The specifiers in one message, as far as they survive. Only a message with a prefix can end in a stump."""
    if "%" not in text:
        return []
    found = _AS_WRITTEN.findall(text)
    if not found and CALL_PREFIX.match(text):
        return _STUMP.findall(text)[:1]
    return found
