"""`capture` collects what C code prints, and the console still shows it."""

import ctypes
import gc
import io
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import redirect_stdout

import numpy as np
import pytest

import dumpview
from dumpview.api.capturing import capture

pytestmark = pytest.mark.skipif(os.name != "posix", reason="kernels do not run on Windows")

DUMP = b"DumpTensor: desc=5, addr=0, data_type=float32, position=UB, dump_size=4\n[1.0, 2.0, 3.0, 4.0]\n"
GOLDEN = np.array([1, 2, 3, 4], "f4")
PRELUDE = """
import ctypes, os, resource, sys
from dumpview.api.capturing import capture
libc = ctypes.PyDLL(None)  # its calls hold the GIL
"""


def printf(text):
    ctypes.CDLL(None).printf(b"%s", text)


def python(*args, **options):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    return subprocess.run([sys.executable, *args], capture_output=True, text=True, timeout=120, env=env, **options)


def test_it_works_wherever_a_dump_does(tmp_path):
    with capture(labels={"z": {"desc": 5}}) as run:
        printf(DUMP)
    assert isinstance(run, dumpview.Dump) and run.text == DUMP.decode()
    for _ in range(2):
        dumpview.assert_matches(run, GOLDEN)
        assert [(one.label, one.values.tolist()) for one in run.tensors()] == [("z", [1, 2, 3, 4])]
    assert dumpview.compare(run, {5: np.array([1, 2, 9, 4], "f4")}).first.index == 2
    assert dumpview.check(run).ok and dumpview.stats(run).rows[0]["max"] == 4
    assert dumpview.compare(run, run).equal
    dumpview.report(run, GOLDEN, output=tmp_path / "report.html")
    assert "captured output" in (tmp_path / "report.html").read_text("utf-8")


def test_every_writer_keeps_its_place_and_reaches_the_console(capfd):
    printf(b"before ")
    with capture() as run:
        printf(b"C\n")
        print("Python")
        subprocess.run(["echo", "child"], check=True)
        printf(b"no newline")
    os.write(1, b" after")
    assert run.text == "C\nPython\nchild\nno newline"
    assert capfd.readouterr().out == "before C\nPython\nchild\nno newline after"


@pytest.mark.long
@pytest.mark.parametrize("mode", ["fd", "sys", "no"])
def test_under_each_way_in_which_pytest_captures(tmp_path, mode):
    test = """
def test_it():
    with capture() as run:
        print("one"); libc.puts(b"two"); print("three")
    assert run.text == "one\\ntwo\\nthree\\n"
"""
    (tmp_path / "test_it.py").write_text(PRELUDE + test)
    done = python("-m", "pytest", f"--capture={mode}", "-rP", "-Werror", cwd=tmp_path)
    assert done.returncode == 0 and [done.stdout.count(f"{word}\n") for word in ("one", "two", "three")] == [1, 1, 1]


@pytest.mark.long
def test_much_output_while_c_holds_the_gil_and_a_thread_reads_the_console_as_in_a_notebook():
    script = """
import threading
shown, (reader, writer) = [], os.pipe()
os.dup2(writer, 1); os.close(writer)
thread = threading.Thread(target=lambda: shown.append(open(reader).read()))
thread.start()
with capture() as run:
    libc.puts(b"x" * 5_000_000)
os.close(1); thread.join()
assert run.text == shown[0] == "x" * 5_000_000 + "\\n"
"""
    assert python("-c", PRELUDE + script).returncode == 0


def test_prints_still_reach_a_stream_that_has_no_descriptor():
    with redirect_stdout(io.StringIO()) as cell, capture() as run:
        print("你好")
        kept = sys.stdout
    kept.write("later")
    assert (run.text, cell.getvalue()) == ("你好\n", "你好\nlater")


def test_the_last_words_before_an_abort_are_shown_and_no_file_stays(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    script = """
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
libc.puts(b"before")
with capture():
    libc.puts(b"[ASSERT] failed")
    libc.abort()
"""
    done = python("-c", PRELUDE + script)
    assert (done.returncode, done.stdout, os.listdir(tmp_path)) == (-signal.SIGABRT, "before\n[ASSERT] failed\n", [])


def test_a_child_that_outlives_the_block_still_prints_to_the_console():
    script = """
import subprocess
with capture() as run:
    child = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
child.communicate(b"late")
assert run.text == ""
"""
    done = python("-c", PRELUDE + script)
    assert (done.returncode, done.stdout, done.stderr) == (0, "late", "")


def test_nested_blocks_and_an_exception(capfd):
    with capture() as outer:
        printf(b"a\n")
        with pytest.raises(KeyError), capture() as inner:
            print("b")
            printf(b"c\n")
            raise KeyError
        printf(b"d\n")
    assert (inner.text, outer.text, capfd.readouterr().out) == ("b\nc\n", "a\nb\nc\nd\n", "a\nb\nc\nd\n")


@pytest.mark.parametrize("printed", [b"", b"warming up\n"])
def test_too_early_and_with_no_dump(printed):
    with capture() as run:
        printf(printed)
        with pytest.raises(dumpview.InputError, match="after the `with"):
            dumpview.compare(run, GOLDEN)
    with pytest.raises(dumpview.InputError, match=r"^<captured output>: .*synchronize\(\) inside the block"):
        dumpview.assert_matches(run, GOLDEN)


@pytest.mark.long
def test_its_file_is_private_and_lasts_as_long_as_it_is_needed(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with capture() as run:
        printf(DUMP)
    tensors = run.tensors()
    del run
    gc.collect()
    assert [folder.stat().st_mode & 0o777 for folder in tmp_path.iterdir()] == [0o700]
    assert [one.desc for one in tensors] == [5]
    del tensors
    gc.collect()
    assert list(tmp_path.iterdir()) == []
