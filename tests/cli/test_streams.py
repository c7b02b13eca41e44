"""The exit status when a standard stream is closed or full, or Ctrl-C comes early."""

import os
import subprocess
import sys

import numpy as np
import pytest

from dumpbuild import Dumped, workspace
from helpers import PROGRAM, SAMPLES

DUMP = SAMPLES / "dump.bin"
TENSOR = b"DumpTensor: desc=1, addr=0, data_type=int8, position=UB, dump_size=2\n[1, 2]\n"
needs_dev_full = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.long)


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


def overflowed(values):
    """A dump that gives a warning."""
    return workspace({0: [Dumped(1, values)] * 100}, 4096)


def status_into(pipe, *words):
    return subprocess.run([*PROGRAM, *words], stdout=pipe, stderr=pipe, timeout=120).returncode


def redirected(redirection, *words):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *PROGRAM, *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("command", ["check", slow("diff")])
def test_a_warning_that_meets_a_closed_pipe_leaves_the_verdict(put, closed_pipe, command):
    bad = put(overflowed(np.full(8, np.nan, "f4")), "bad.bin")
    good = put(workspace({0: [Dumped(1, np.ones(8, "f4"))]}), "good.bin")
    assert status_into(closed_pipe, command, bad, *([good] if command == "diff" else [])) == 1


@pytest.mark.parametrize(
    "words", [["parse"], slow(["parse", "-f", "table"]), slow(["stats", "--by", "tensor", "-f", "csv"])]
)
def test_a_closed_pipe_hides_no_later_damage(put, closed_pipe, words):
    whole = workspace({0: [Dumped(1, np.ones(8, "f4"))] * 500}, 1 << 16)
    assert status_into(closed_pipe, *words, put(whole, "whole.bin"), put(whole[:1000], "cut.bin")) == 3


@pytest.mark.long
def test_a_closed_pipe_hides_no_damage_in_a_recording(put, closed_pipe):
    cut = put((SAMPLES / "pti/process_4100.pti").read_bytes()[:-30], "cut.pti")
    assert status_into(closed_pipe, "pti", "parse", cut) == 3


@pytest.mark.parametrize(("words", "status"), [(["--help"], 0), (["parse", "--bad"], 2), (["check", "missing"], 2)])
def test_help_and_errors_keep_their_status_in_a_closed_pipe(closed_pipe, words, status):
    assert status_into(closed_pipe, *words) == status


def test_a_closed_pipe_ends_the_reading_of_an_endless_input(closed_pipe):
    pipes = {"stdin": subprocess.PIPE, "stdout": closed_pipe, "stderr": subprocess.PIPE}
    with subprocess.Popen([*PROGRAM, "parse"], bufsize=0, **pipes) as process:
        process.stdin.write(TENSOR * 3)
        assert (process.wait(60), process.stderr.read()) == (0, b"")


@pytest.mark.parametrize("words", [["--version"], slow(["check", DUMP])])
def test_results_need_a_standard_output(words):
    done = redirected(">&-", *words)
    assert done.returncode == 2
    assert done.stderr == "dumpview: error: cannot write the output: standard output is closed\n"


def test_an_export_needs_no_standard_stream(put, tmp_path):
    assert redirected("<&- >&- 2>&-", "export", put(TENSOR), "-o", tmp_path / "out").returncode == 0
    assert np.load(tmp_path / "out/desc1_loop0.npy").tolist() == [1, 2]


def test_a_closed_standard_input_cannot_be_read():
    done = redirected("<&-", "check", "-")
    assert done.returncode == 2 and done.stderr.startswith("dumpview: error: <stdin>")


@needs_dev_full
@pytest.mark.parametrize("words", [["--help"], slow(["pti", "parse", "--help"])])
def test_help_on_a_full_disk(words):
    done = redirected(">/dev/full", *words)
    assert (done.returncode, done.stderr) == (2, "dumpview: error: cannot write the output: No space left on device\n")


@needs_dev_full
def test_a_lost_warning_costs_the_status_but_no_result(put):
    done = redirected("2>/dev/full", "parse", put(overflowed(np.ones(8, "f4"))))
    assert done.returncode == 2 and "desc=1" in done.stdout


@pytest.mark.parametrize(
    ("module", "words", "how"),
    [
        ("click", ["--version"], "interrupt()"),
        ("dumpview.cli.diff", ["--help"], "interrupt()"),
        ("dumpview.cli.diff", ["--help"], "Dying()"),
        ("numpy", ["check", str(DUMP)], "disguised()"),
    ],
)
def test_ctrl_c_during_an_import(module, words, how):
    program = f"""
import signal, sys
def interrupt(*ignored):
    signal.raise_signal(signal.SIGINT)
class Dying:
    __del__ = interrupt
def disguised():
    try:
        interrupt()
    except KeyboardInterrupt:
        raise ImportError from None
class Finder:
    def find_spec(name, *ignored):
        if name == {module!r}:
            {how}
sys.meta_path.insert(0, Finder)
from dumpview.__main__ import main
main()"""
    done = subprocess.run([sys.executable, "-c", program, *words], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")
