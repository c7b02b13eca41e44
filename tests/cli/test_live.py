"""Pipes and growing files, and how a run ends when the world goes wrong."""

import json
import os
import queue
import signal
import subprocess
import threading
from contextlib import contextmanager

import numpy as np
import pytest

from dumpbuild import Dumped, Ring, workspace
from dumpview.formats import inputs
from helpers import PROGRAM, SAMPLES, jsonl

TENSOR = b"DumpTensor: desc=%d, addr=0, data_type=int8, position=UB, dump_size=2\n[1, \n2]\n"


@contextmanager
def running(*args):
    """The program, and a function that waits for its next record."""
    env = {key: value for key, value in os.environ.items() if key != "PYTHONUNBUFFERED"}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [*PROGRAM, "parse", "-f", "jsonl", *args]
    with subprocess.Popen(command, bufsize=0, env=env, **pipes) as process:
        lines = queue.Queue()
        reader = threading.Thread(target=lambda: [lines.put(line) for line in process.stdout])
        reader.start()
        try:
            yield process, lambda: json.loads(lines.get(timeout=30))
        finally:
            process.kill()
            reader.join()


def assert_interrupts_cleanly(process):
    process.send_signal(signal.SIGINT)
    assert (process.wait(30), process.stderr.read()) == (130, b"")


def test_a_pipe_gives_each_record_as_it_arrives():
    with running() as (process, take):
        process.stdin.write(b"[AIV Block 0/1] hi\n")
        assert take()["text"] == "[AIV Block 0/1] hi\n"
        process.stdin.write(b"host\n" + TENSOR % 7)
        assert take()["text"] == "host\n"  # the kernel may have printed it
        assert take()["desc"] == 7
        assert_interrupts_cleanly(process)


def test_following_a_log(put):
    path = put(b"starting\n", "run.log")
    with running("--follow", path) as (process, take), path.open("ab", buffering=0) as log:
        log.write(TENSOR % 1 + (TENSOR % 2)[:-2])
        assert take()["desc"] == 1
        log.write(b"]\n")
        second = take()
        assert (second["desc"], second["values"], second["line"]) == (2, [1, 2], 5)
        assert_interrupts_cleanly(process)


@pytest.mark.long
def test_following_ring_files_through_their_wraps(tmp_path):
    ring, written = Ring(1400), 0
    with running("--follow", "--type", "tensor", tmp_path) as (process, take):
        for first in range(0, 45, 9):
            for number in range(first, first + 9):
                ring.write(Dumped(1, np.full(8, number, "i4")).in_ring(0))
            ring.drain()
            with (tmp_path / "asc_kernel_data_aiv_1.bin").open("ab") as file:
                written += file.write(ring.file[written:])
            assert [take()["values"][0] for _ in range(9)] == list(range(first, first + 9))
        assert_interrupts_cleanly(process)


@pytest.mark.long
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("command", ["parse", "stats"])
def test_a_full_disk(command):
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*PROGRAM, command, SAMPLES / "dump.bin"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (2, b"dumpview: error: cannot write the output: No space left on device\n")


def test_one_bad_file_in_a_folder_does_not_stop_the_others(put, tmp_path, monkeypatch):
    image, real = workspace({0: [Dumped(1, np.ones(8, "f4"))]}), os.open
    for name, data in {"a": image[:70], "b": image, "c": b"\x1f\x8b\x08broken gzip", "d": image, "e": b""}.items():
        put(data, f"run/{name}")
    os.mkfifo(tmp_path / "run/fifo")
    (tmp_path / "run/loop").symlink_to(tmp_path / "run")

    def refuse_b(path, *args):
        if path.endswith("/b"):
            raise PermissionError(13, "Permission denied")
        return real(path, *args)

    monkeypatch.setattr(inputs.os, "open", refuse_b)
    done = jsonl(tmp_path / "run", "--type", "tensor")
    found = [(record["type"], record["source"][-1]) for record in done.records]
    assert (done.status, found) == (3, [("problem", "a"), ("problem", "b"), ("problem", "c"), ("tensor", "d")])
