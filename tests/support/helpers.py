"""Running the program, and finding the samples."""

import json
import os
import pty
import subprocess
import sys
import termios
from pathlib import Path
from typing import NamedTuple

import pytest
from click.testing import CliRunner

from dumpview.cli.main import cli

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "samples"
DATA = ROOT / "tests/data"
SHARED = ROOT.parent / "shared"
PROGRAM = [sys.executable, "-m", "dumpview"]
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared, with other people's captures, is absent")


def _refuse(word):
    raise AssertionError(f"{word} is not JSON")


def strict_json(text):
    return json.loads(text, parse_constant=_refuse)


class Result(NamedTuple):
    status: int
    raw: bytes
    err: str

    @property
    def out(self):
        return self.raw.decode()

    @property
    def json(self):
        return strict_json(self.raw)

    @property
    def records(self):
        return [strict_json(line) for line in self.raw.splitlines()]

    def of_type(self, kind):
        return [record for record in self.records if record["type"] == kind]


def run(*args, env=None):
    """A command inside this process, which is quick. An exception that it does not handle fails the test."""
    runner = CliRunner() if "mix_stderr" not in vars(CliRunner()) else CliRunner(mix_stderr=False)
    env = {"DUMPVIEW_DEBUG": "1", "COLUMNS": None, **(env or {})}
    done = runner.invoke(cli, list(map(str, args)), env=env, catch_exceptions=False, prog_name="dumpview")
    return Result(done.exit_code, done.stdout_bytes, done.stderr)


def jsonl(*args):
    return run("parse", *args, "-f", "jsonl")


def spawn(*args, stdin=None, **options):
    """The real program, with `stdin` coming through a pipe."""
    options.update({"stdin": subprocess.DEVNULL} if stdin is None else {"input": stdin})
    done = subprocess.run([*PROGRAM, *map(str, args)], capture_output=True, timeout=120, **options)
    assert b"Traceback" not in done.stderr
    return Result(done.returncode, done.stdout, done.stderr.decode())


def on_terminal(*args, columns=80, lines=40, program=PROGRAM, **env):
    """What the real program writes to a terminal of this size."""
    ours, theirs = pty.openpty()
    mode = termios.tcgetattr(theirs)
    mode[1] &= ~termios.ONLCR
    termios.tcsetattr(theirs, termios.TCSANOW, mode)
    subprocess.run(["stty", "cols", str(columns), "rows", str(lines)], stdin=theirs, check=True)
    kept = {key: value for key, value in os.environ.items() if key not in ("NO_COLOR", "COLUMNS", "LINES")}
    env = {**kept, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8", **env}
    with subprocess.Popen([*program, *map(str, args)], stdin=theirs, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        shown = b""
        try:
            while data := os.read(ours, 1 << 16):
                shown += data
        except OSError:  # how Linux says that the other side has closed
            pass
    os.close(ours)
    return shown.decode()


def _cases(folder, pattern):
    found = sorted(folder.glob(pattern))
    assert found, pattern
    return [pytest.param(path, id=str(path.relative_to(folder))) for path in found]


def sample_cases(pattern):
    """Test parameters for what fits the pattern below `tests/data`."""
    return _cases(DATA, pattern)


def shared_cases(pattern):
    """The same below `../shared/data`, for other people's captures, which may not be copied into the project."""
    if not SHARED.is_dir():
        return [pytest.param(None, marks=needs_shared)]
    return _cases(SHARED / "data", pattern)
