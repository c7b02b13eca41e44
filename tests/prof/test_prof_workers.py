"""`--jobs` and `--scheduler`, with real processes, some of which die."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from dumpview.prof.api import cluster
from helpers import PROGRAM, SAMPLES, run, spawn

(SAMPLE,) = (SAMPLES / "prof").iterdir()
# Workers load this as they start. A capture's name says what befalls the worker once it has written the files.
ACCIDENTS = """
import os, pathlib, signal, sys, time

if {"worker", "--multiprocessing-fork"} & set(sys.orig_argv):
    from dumpview.prof.render import export

    def export_text(profile, folder, *rest, real=export.export_text, **named):
        written = real(profile, folder, *rest, **named)
        name = profile.capture.name
        mark = pathlib.Path(__file__).with_name(name)
        is_first = not mark.exists()
        mark.write_text(str(os.getpid()))
        if name.endswith("always") or (name.endswith("once") and is_first):
            (folder / "half.csv").write_text("1,")
            os.kill(os.getpid(), signal.SIGKILL)
        while name.endswith("hangs") and mark.exists():
            time.sleep(0.02)
        folder.mkdir(parents=True, exist_ok=True)
        return written

    export.export_text = export_text
"""


@pytest.fixture
def env(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(ACCIDENTS)
    paths = [str(tmp_path / "site"), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}


def captures(*names, folder="run"):
    return [shutil.copytree(SAMPLE, Path(folder, name)) for name in names]


def listing(folder):
    """Everything below it, hidden or not, without the times in the names."""
    return sorted(re.sub(r"_[0-9]{14}\.", ".", str(path.relative_to(folder))) for path in Path(folder).rglob("*"))


def assert_one_whole_export_each(folder, names):
    shutil.rmtree("plain", ignore_errors=True)
    assert run("prof", "export", SAMPLE, "--into", "plain").status == 0
    assert sorted(os.listdir(folder)) == names
    for name in names:
        assert listing(Path(folder, name)) == listing("plain")
        (ours,), (plain,) = (path.rglob("op_summary_*") for path in (Path(folder, name), Path("plain")))
        assert ours.read_bytes() == plain.read_bytes()


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_same_for_any_number_of_jobs(env):
    damaged, _, broken = captures("PROF_1", "PROF_2", "PROF_3")
    (damaged / "host/end_info").unlink()
    for path in broken.glob("*/start_info*"):
        path.unlink()
    shutil.make_archive("packed", "zip", "run")
    alone, together = (run("prof", "summary", "run", "packed.zip", "-f", "json", "--jobs", jobs) for jobs in (1, 2))
    assert alone == together and (alone.status, len(alone.json)) == (3, 4) and "packed.zip/PROF_3" in alone.err


@pytest.mark.long
def test_a_killed_process_costs_only_its_capture(env):
    captures("PROF_1_always", "PROF_2_once", "PROF_3")
    done = spawn("prof", "export", "run", "--into", "out", "--jobs", 2, env=env)
    assert done.status == 3 and "error: run/PROF_1_always: its process was ended by signal 9" in done.err
    assert_one_whole_export_each("out", ["PROF_2_once", "PROF_3"])


@pytest.mark.long
def test_workers_do_not_run_the_launcher_again(env):
    captures("PROF_1", "PROF_2")
    Path("launcher.py").write_text("from dumpview.__main__ import main; main()")
    done = subprocess.run([sys.executable, "launcher.py", "prof", "summary", "run", "-j2"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def interrupted(env, mark, number, *words):
    """The status and the messages of an export that gets a signal while a worker hangs."""
    command = [*PROGRAM, "prof", "export", *words]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, start_new_session=True) as process:
        try:
            wait_until(lambda: mark.exists() and mark.read_text())
        finally:
            (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)  # a terminal tells the group
        try:
            err = process.communicate(timeout=60)[1]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)  # or leaving the block would wait for ever
            raise
    return process.returncode, err


@pytest.mark.long
@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)])
def test_a_signal_stops_the_workers_and_leaves_nothing(env, number, status):
    captures("PROF_1_hangs", "PROF_2_hangs", "PROF_3")
    mark = Path("site/PROF_1_hangs")
    assert interrupted(env, mark, number, "run", "--into", "out", "--jobs=2") == (status, b"")
    assert not Path("out").exists()
    with pytest.raises(ProcessLookupError):
        os.kill(int(mark.read_text()), 0)


@contextmanager
def dask(env, *words):
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", "dask", *words, *local]
    env = {**env, "DASK_TEMPORARY_DIRECTORY": os.path.abspath("site")}
    with subprocess.Popen(command, env=env, cwd="site", stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.long
def test_a_cluster_that_loses_a_worker(env, monkeypatch):
    distributed = pytest.importorskip("distributed")
    names = ["PROF_1", "PROF_2_once", "PROF_3", "PROF_4"]
    captures(*names)
    with ExitStack() as stack:
        stack.enter_context(dask(env, "scheduler", "--port", "0", "--scheduler-file", "scheduler.json"))
        contact = Path("site/scheduler.json")
        wait_until(lambda: contact.exists() and contact.read_text().rstrip().endswith("\n}"))
        address = json.loads(contact.read_text())["address"]
        words = ("prof", "export", "run", "--into", "out", "--scheduler", address)

        def refusal():
            done = run(*words)
            assert done.status == 2 and not Path("out").exists()
            return done.err

        with monkeypatch.context() as patch:
            patch.setattr(distributed.Client, "wait_for_workers", impatient(distributed.Client.wait_for_workers))
            assert "has no workers" in refusal()
        workers = [stack.enter_context(dask(env, "worker", address, "--no-nanny", "--nthreads", "1")) for _ in "ab"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=90)
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "VERSION", "0.0.1")
            assert "and this is 0.0.1" in refusal()

        done = run(*words)
        assert done.status == 0, done.err
        assert_one_whole_export_each("out", names)
        wait_until(lambda: {worker.poll() for worker in workers} == {None, -signal.SIGKILL})

        captures("PROF_hangs", folder="slow")
        mark = Path("site/PROF_hangs")
        assert interrupted(env, mark, signal.SIGINT, "slow", "--into", "late", "--scheduler", address) == (130, b"")
        mark.unlink()
        # The one thread that is left takes this only when it has finished the abandoned capture.
        assert run("prof", "summary", "run", "--scheduler", address) == run("prof", "summary", "run")
        assert not Path("late").exists()


def impatient(wait):
    return lambda client, count, timeout: wait(client, count, timeout=0.1)


def test_what_a_worker_may_lack(monkeypatch, tmp_path):
    check = cluster._remote_function()
    assert check(cluster.VERSION, [str(tmp_path)]) is None
    assert f"cannot see {tmp_path}/gone" in check(cluster.VERSION, [f"{tmp_path}/gone"])
    monkeypatch.setitem(sys.modules, "dumpview", None)
    assert "no dumpview" in check(cluster.VERSION, [])


@pytest.mark.long
def test_no_scheduler_and_no_dask(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        words = ("prof", "summary", SAMPLE, "--scheduler", f"tcp://127.0.0.1:{unanswered.getsockname()[1]}")
        done = run(*words)
        assert done.status == 2 and "no Dask scheduler answers" in done.err
        monkeypatch.setitem(sys.modules, "distributed", None)
        done = run(*words)
        assert done.status == 2 and "dask[distributed]" in done.err
