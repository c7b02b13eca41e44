"""Draw what `diff` prints on a terminal, for the README of each language: `python scripts/make_picture.py`."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from html import escape
from pathlib import Path

from rich.cells import cell_len

ROOT = Path(__file__).resolve().parent.parent
PICTURES = {"en": ROOT / "docs/diff.svg", "zh": ROOT / "docs/diff.zh.svg"}
COMMAND = "dumpview diff dump.bin.gz golden.npz"
COLUMNS, CELL, LINE, MARGIN = 88, 8.4, 18, 16
STYLES = {"1": 'font-weight="bold"', "2": 'opacity="0.5"', "31": 'fill="#ff7b72"', "32": 'fill="#7ee787"'}


def on_a_terminal(language: str) -> str:
    ours, theirs = pty.openpty()
    env = {**os.environ, "NO_COLOR": "", "COLUMNS": str(COLUMNS), "TERM": "xterm", "LC_ALL": "C.UTF-8"}
    env["DUMPVIEW_LANG"] = language
    shown = b""
    with subprocess.Popen(
        [sys.executable, "-m", *COMMAND.split()], cwd=ROOT / "samples/attention", stdout=theirs, env=env
    ):
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other side has closed
            while data := os.read(ours, 1 << 16):
                shown += data
    os.close(ours)
    return shown.decode()


def picture(language: str) -> str:
    lines, parts = [f"$ {COMMAND}", *on_a_terminal(language).splitlines()], []
    for row, line in enumerate(lines):
        column = 0
        for codes, text in re.findall(r"(?:\x1b\[([\d;]*)m)+?([^\x1b]+)", "\x1b[0m" + line):
            style = " ".join(STYLES[code] for code in codes.split(";") if code in STYLES)
            # Each word gets its own place and width, so that the columns hold in any font.
            for word in re.finditer(r"\S+", text):
                left, width = MARGIN + (column + cell_len(text[: word.start()])) * CELL, cell_len(word[0]) * CELL
                place = f'x="{left:.1f}" y="{MARGIN + row * LINE + 13}" textLength="{width:.1f}"'
                parts.append(f"<text {place} {style}>{escape(word[0])}</text>")
            column += cell_len(text)
    size = f'width="{COLUMNS * CELL + 2 * MARGIN:.0f}" height="{len(lines) * LINE + 2 * MARGIN}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="monospace" font-size="14" fill="#e6edf3">'
    return "\n".join([opening, f'<rect {size} rx="8" fill="#0d1117"/>', *parts, "</svg>\n"])


def write_pictures() -> None:
    for language, path in PICTURES.items():
        path.write_text(picture(language), "utf-8")


if __name__ == "__main__":
    write_pictures()
