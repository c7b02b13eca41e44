"""Run the examples of the docs, and write what they print into the pages: `python scripts/update_docs.py [PAGE...]`.

`sh`, `console` and `python` blocks are run, in the order of the page. A `console` block shows standard output. If the
output shown for a command ends in a line `...`, only that many paragraphs of it are kept. A command that is meant to
fail ends in `# exit N`. Other blocks need an NPU or msPTI, and are not run here.

With no page named, all pages and the pictures of `make_picture.py` are refreshed.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import make_picture

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted([*ROOT.glob("README*.md"), *(ROOT / "docs").rglob("*.md")])
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.M | re.S)
RUN_KINDS = ("sh", "console", "python")
_INPUTS = ("samples", "tests/data/field")  # the folders that examples may name
_CUT = "...\n"


class ExampleError(Exception):
    """An example ended with another exit status than the page says."""


def commands(kind: str, block: str) -> list[tuple[str, str]]:
    """Return each command of a `sh` or `console` block, with the output that is shown for it."""
    if kind == "sh":
        return [(line, "") for line in block.splitlines()]
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M)


def shortened(output: str, shown: str) -> str:
    """Cut the output after as many paragraphs as the page shows."""
    paragraphs, count = output.split("\n\n"), shown.count("\n\n")
    if not shown.endswith(f"\n\n{_CUT}") or len(paragraphs) <= count:
        return output
    return "\n\n".join([*paragraphs[:count], _CUT])


class Shell:
    """Runs the examples of one page. A `cd` or an `export` holds for the commands after it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self._env = {**os.environ, "PATH": path, "COLUMNS": "100", "LC_ALL": "C.UTF-8", "DUMPVIEW_LANG": "en"}

    def run_block(self, found: re.Match[str]) -> str:
        """Return the block with the output of this run."""
        kind, block = found.groups()
        if kind == "python":
            self._run([sys.executable, "-c", block], 0)
        elif kind in RUN_KINDS:
            steps = [f"$ {line}\n{self._output(line, shown)}" for line, shown in commands(kind, block)]
            block = "".join(steps) if kind == "console" else block
        return f"```{kind}\n{block}```"

    def _output(self, line: str, shown: str) -> str:
        word, _, rest = line.partition(" ")
        if word == "cd":
            self._folder /= rest
        elif word == "export":
            name, _, value = rest.partition("=")
            self._env[name] = value
        elif word != "pip" and ("jq " not in line or shutil.which("jq")):  # `check_installs.py` tries the install
            status = re.search(r"# exit (\d+)$", line)
            return shortened(self._run(["bash", "-o", "pipefail", "-c", line], int(status[1]) if status else 0), shown)
        return shown

    def _run(self, command: list[str], status: int) -> str:
        done = subprocess.run(command, cwd=self._folder, env=self._env, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode != status:
            raise ExampleError(f"{command[-1]}\nexit status {done.returncode}, not {status}\n{done.stderr.decode()}")
        return done.stdout.decode()


def refreshed(text: str) -> str:
    """Return the text of a page with the output that its examples give. They run on a copy of the samples."""
    with tempfile.TemporaryDirectory() as folder:
        for name in _INPUTS:
            shutil.copytree(ROOT / name, Path(folder, name))
        return BLOCK.sub(Shell(Path(folder)).run_block, text)


if __name__ == "__main__":
    for page in [Path(name) for name in sys.argv[1:]] or PAGES:
        old = page.read_text("utf-8")
        if (new := refreshed(old)) != old:
            page.write_text(new, "utf-8")
            print(f"updated {page}")
    if not sys.argv[1:]:
        make_picture.write_pictures()
