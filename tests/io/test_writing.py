"""Files are whole or absent, whatever stops the writing."""

import errno
import json
import os
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from dumpbuild import Dumped, workspace
from dumpview.io.writing import OutputError, new_files
from helpers import PROGRAM, SAMPLES, run, spawn

BUG = SAMPLES / "tail_bug"


@pytest.fixture(autouse=True)
def no_bytecode(monkeypatch):
    """Under a limit on the size of files, Python would leave cut `.pyc` files, which break every later import."""
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


def small_files(most):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))


@pytest.mark.long_after(1)
@pytest.mark.parametrize("to", ["npy", "npz", "csv", "tree"])
def test_an_export_that_does_not_fit_leaves_nothing(put, tmp_path, to):
    path = put(workspace({0: [Dumped(1, np.ones(1008, "f2"))]}))
    done = spawn("export", path, "--to", to, "-o", tmp_path / "new/out", preexec_fn=small_files(1024))
    assert (done.status, done.err) == (2, f"dumpview: error: {tmp_path}/new/out: cannot write it (File too large)\n")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.long_after(1)
@pytest.mark.parametrize(
    ("words", "most"),
    [
        (("diff", BUG / "dump.bin", BUG / "golden.npz", "--save-labels"), 20),
        (("timeline", SAMPLES / "matmul.bin.gz", "-o"), 20),
        (("pti", "timeline", SAMPLES / "pti", "-o"), 20),
        (("prof", "export", SAMPLES / "prof", "--into"), 20),
        (("prof", "export", SAMPLES / "prof", "--type=db", "--into"), 20_000),
    ],
)
def test_no_other_writer_leaves_a_cut_file(tmp_path, words, most):
    done = spawn(*words, tmp_path / "out", preexec_fn=small_files(most))
    assert done.status == 2 and "cannot write it" in done.err and "wrote" not in done.err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.long_after(1)
@pytest.mark.parametrize(
    ("number", "handler", "status", "left"),
    [
        (signal.SIGTERM, signal.SIG_DFL, -signal.SIGTERM, []),
        (signal.SIGHUP, signal.SIG_DFL, -signal.SIGHUP, []),
        (signal.SIGINT, signal.SIG_DFL, 130, []),
        (signal.SIGHUP, signal.SIG_IGN, 0, ["desc1_loop0.npy", "out"]),
    ],
)
def test_a_signal_leaves_nothing_half_written(tmp_path, number, handler, status, left):
    command = [*PROGRAM, "export", "-", "-o", tmp_path / "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, handler)) as process:
        process.stdin.write(b"DumpTensor: desc=1, addr=0, data_type=int8, position=UB, dump_size=2\n[1, 2]\n")
        process.stdin.flush()
        deadline = time.monotonic() + 30
        while process.poll() is None and not list(tmp_path.rglob(".dumpview-*")):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        process.send_signal(number)
    assert (process.returncode, sorted(path.name for path in tmp_path.rglob("*"))) == (status, left)


def test_files_that_have_begun_to_move_all_arrive(tmp_path):
    program = """
import os, signal
from dumpview.io.writing import new_files
move = os.replace
os.replace = lambda *paths: (move(*paths), signal.raise_signal(signal.SIGTERM))
with new_files(".", force=False) as folder:
    (folder / "a").touch()
    (folder / "b").touch()"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -signal.SIGTERM
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]


@pytest.mark.parametrize("letter", ["层", "\U00020000"])
@pytest.mark.parametrize(("to", "suffix"), [("npy", "npy"), ("csv", "csv"), ("tree", "bin")])
def test_long_names_are_cut_by_bytes_and_stay_distinct(put, tmp_path, letter, to, suffix):
    labels = [letter * 49 + "a", letter * 49 + "b", letter * 90 + "a", letter * 90 + "b"]
    tensor = {"type": "tensor", "data_type": "int8", "values": [1]}
    lines = [json.dumps({**tensor, "core": core, "label": label}) for core in (None, letter * 60) for label in labels]
    paths = [put("\n".join(lines), letter * 55 + end) for end in "12"]
    assert run("export", *paths, "--to", to, "-o", tmp_path / "out").status == 0
    files = list((tmp_path / "out").rglob(f"*.{suffix}"))
    assert len(files) == 16 and all(letter in file.name and len(file.name.encode()) <= 255 for file in files)


def test_a_move_that_fails_takes_the_others_back(put, tmp_path, monkeypatch):
    def replace(source, target, real=os.replace):
        if target.name == "z":
            raise OSError(errno.ENOSPC, "No space left on device")
        real(source, target)

    theirs = put("theirs", "out/old/kept")
    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(OutputError, match="No space left"), new_files(tmp_path / "out", force=False) as folder:
        for name in ("new/a", "old/b", "z"):
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).touch()
    assert sorted((tmp_path / "out").rglob("*")) == [theirs.parent, theirs]
