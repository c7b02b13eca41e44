"""Draw what `diff` prints on a terminal as `docs/diff.svg`: `python scripts/make_picture.py [FILE]`."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from html import escape
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMAND = "dumpview diff dump.bin.gz golden.npz"
COLUMNS, CELL, LINE, MARGIN = 88, 8.4, 18, 16
STYLES = {"1": 'font-weight="bold"', "2": 'opacity="0.5"', "31": 'fill="#ff7b72"', "32": 'fill="#7ee787"'}


def on_a_terminal() -> str:
    ours, theirs = pty.openpty()
    env = {**os.environ, "NO_COLOR": "", "COLUMNS": str(COLUMNS), "TERM": "xterm", "LC_ALL": "C.UTF-8"}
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


def picture() -> str:
    lines, parts = [f"$ {COMMAND}", *on_a_terminal().splitlines()], []
    for row, line in enumerate(lines):
        column = 0
        for codes, text in re.findall(r"(?:\x1b\[([\d;]*)m)+?([^\x1b]+)", "\x1b[0m" + line):
            style = " ".join(STYLES[code] for code in codes.split(";") if code in STYLES)
            # Each word gets its own place and width, so that the columns hold in any font.
            for word in re.finditer(r"\S+", text):
                place = f'x="{MARGIN + (column + word.start()) * CELL:.1f}" y="{MARGIN + row * LINE + 13}"'
                parts.append(f'<text {place} textLength="{len(word[0]) * CELL:.1f}" {style}>{escape(word[0])}</text>')
            column += len(text)
    size = f'width="{COLUMNS * CELL + 2 * MARGIN:.0f}" height="{len(lines) * LINE + 2 * MARGIN}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="monospace" font-size="14" fill="#e6edf3">'
    return "\n".join([opening, f'<rect {size} rx="8" fill="#0d1117"/>', *parts, "</svg>\n"])


if __name__ == "__main__":
    Path(sys.argv[1] if sys.argv[1:] else ROOT / "docs/diff.svg").write_text(picture(), "utf-8")
