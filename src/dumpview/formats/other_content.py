"""Say what an input without a dump looks like, from its first bytes."""

import re

from dumpview.io.text import looks_like_text
from dumpview.messages import Text

_MSPROBE = (
    "it is msprobe's dump.json, which holds statistics of a framework's calls and no values to read or compare. "
    'With its task "tensor", msprobe also saves .pt or .npy files in dump_data_dir, and dumpview reads those'
)
_PICKLE = Text(
    "it is a Python pickle, which is never loaded because it can run code. "
    "Save its arrays with numpy.savez, or its tensors with torch.save"
)
# The protocols from 4 on, 2 and 3, and 0 and 1. Raw numbers do not start so by chance.
_PICKLE_OPENING = (
    rb"(?s)\x80[\x04\x05]\x95...\0{5}[]}(\x8c\x8f]|(?:\x80[\x02\x03])?\(?(?:c[a-z_][\w.]+\n\w+\n(?:q\0|p0\n)"
    rb"|[]}]q\0\(?(?:c[a-z_]{4}|X..\0\0|K.c[a-z_]{4}|G)|\([dl]p0\n)"
)
_JSON_OBJECT = rb'(?:\xef\xbb\xbf)?\s*\{\s*"'
_MSPROBE_KEYS = (
    rb'"task"\s*:\s*"(?:statistics|tensor)"',
    rb'"dump_data_dir"\s*:',
    rb'"level"\s*:\s*"(?:L\d|mix|debug)"',
    rb'"type"\s*:\s*"(?:torch|mindspore)\.Tensor"',
    rb'"Norm"\s*:',
)
_SIGNATURES = {
    rb"\x7fELF": "an ELF file (a program, a library or a compiled kernel); run the program, and save what it prints",
    rb"\x89PNG\r\n": "a PNG image; save the console's text instead of a picture of it",
    rb"\xff\xd8\xff[\xdb\xe0-\xee]": "a JPEG image; save the console's text instead of a picture of it",
    rb"GIF8[79]a|RIFF....WEBP": "an image; save the console's text instead of a picture of it",
    rb"%PDF-": "a PDF document",
    rb"SQLite format 3\0": "an SQLite database",
    rb"!<arch>\n": "a static library",
}
_TEXT_OPENINGS = {
    rb'\{\s*"dump"\s*:': "acl.json, which only sets up a dump; name the folder that its dump_path gives",
    rb"(?i:<!doctype html|<html)": "an HTML page",
    rb"<\?xml|<svg": "XML",
    rb"#! ?/": "a script; run it, and save what it prints",
    rb"diff --git |--- \S.*\n\+\+\+ ": "a patch",
}
_JSON_OPENING = rb'\{\s*"[^"\n]*"\s*:|\[\s*[{"]|\{\s*\}\s*$'
_JSON_LINE = rb'\s*(?:["{}\]]|\[\s*(?:$|[{"\[])|(?:[-\d.eE+]+|true|false|null),?\s*$)'
_RUN_IT = "run the program, and save what it prints: ./run_op > run.log 2>&1"
# Each kind of text with the lines that are typical of it.
_TYPICAL_LINES = {
    f"a build log; {_RUN_IT}": (
        rb"\[ *\d+%\] |\[\d+/\d+\] (?:Building|Linking|Generating)|-- [A-Z]|g?make(?:\[\d+\])?: |ninja: "
        rb"|CMake \w+|CPack|Consolidate compiler|Scanning dependencies"
        rb"|\S+:\d+:\d+: (?:fatal )?(?:error|warning|note): | +\d* \| "
        rb"|In file included from|\d+ (?:error|warning)s? generated"
        rb"|(?:\S*/)?(?:g\+\+|gcc|c\+\+|clang\S*|ccec|bisheng) -"
    ),
    f"source code; {_RUN_IT}. For a script that makes goldens, use dumpview trace": (
        rb"\s*(?:# ?(?:include|define|pragma|if|endif)|//|/\*|\* |\*/|template ?<|(?:public|private):|[{}];?\s*$"
        rb"|__(?:global|aicore)__|extern \"C\"|import \w|from [\w.]+ import |(?:def|class) \w+.*[:{]\s*$|@\w|return\b"
        rb"|(?:if|for|while|with) .*[:{]\s*$|[\w.]+ = [\w.]+\(|[\w.]+\(.*\)\s*$)|.*(?:\);|\) ?\{|\w;)\s*$"
    ),
    "a settings or build file": (
        rb"\[[\w.\[\]-]+\]\s*$|[\w.-]+ [:?+]?= (?:[\"'\[{$]|true|false)|\.PHONY|\t[@$]|# \w|(?:set|project|\w+_\w+)\("
    ),
    "a Markdown document": rb"#{1,4} \S|```|\|.*\|\s*$|[-*] \S.*\]\(",
    "a table of comma-separated values": rb"(?:[^,\s\[][^,]{0,80})?(?:,(?:[^,\s][^,]{0,80})?){2,}$",
}
_LEAST_SHARE = 0.5  # of typical lines. A log that merely starts with a build stays a log.
_LONGEST_LINE = 400  # bytes that are looked at


def is_msprobe(text: bytes) -> bool:
    return bool(re.match(_JSON_OBJECT, text)) and sum(bool(re.search(key, text)) for key in _MSPROBE_KEYS) >= 2


def why_never_read(opening: bytes) -> str | None:
    """For the files that people take for values, and that no option makes us read."""
    if re.match(_PICKLE_OPENING, opening):
        return _PICKLE
    return _MSPROBE if is_msprobe(opening) else None


def _binary_content(opening: bytes) -> str | None:
    return next((name for signature, name in _SIGNATURES.items() if re.match(signature, opening, re.DOTALL)), None)


def other_content(opening: bytes) -> str | None:
    """Words that follow "it looks like". None for what may be a program's output."""
    if name := _binary_content(opening):
        return name
    if not looks_like_text(opening):
        return None
    text = opening.removeprefix(b"\xef\xbb\xbf").lstrip()
    for pattern, name in _TEXT_OPENINGS.items():
        if re.match(pattern, text):
            return name
    plain = re.sub(rb"\x1b\[[0-9;]*[mK]", b"", text)
    lines = [line[:_LONGEST_LINE] for line in plain.splitlines() if line.strip()]
    if re.match(_JSON_OPENING, text) and _share(_JSON_LINE, lines) > 0.9:
        return "JSON, but not what `dumpview parse` writes"
    shares = {name: _share(pattern, lines) for name, pattern in _TYPICAL_LINES.items()}
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] > _LEAST_SHARE else None


def _share(pattern: bytes, lines: list[bytes]) -> float:
    return sum(bool(re.match(pattern, line)) for line in lines) / max(len(lines), 1)
