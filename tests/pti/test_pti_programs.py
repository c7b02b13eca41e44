"""`pti record -- ./program`, end to end, against each of the traps that test_pti_stand_in.py shows to be live."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from dumpview.pti.recorder.launch import why_not_preloaded
from helpers import PROGRAM, Result, run

NO_TIMER = "--flush-ms 1000000"  # so that a timed flush cannot save what the exit should
LAUNCH = "aclrtLaunchKernel"


@pytest.fixture
def start(cann, program, tmp_path):
    """Starts `pti record -o run`. The command is a list, or a text of steps for the C program."""
    started = []

    def go(command, options="", **env):
        words = [program, *command.split()] if isinstance(command, str) else command
        process = subprocess.Popen(
            [*PROGRAM, "pti", "record", "-o", "run", *options.split(), "--", *words],
            cwd=tmp_path,
            env={**os.environ, **cann, "STAND_IN_NEEDS_CANN": "1", **env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        started.append(process)
        return process

    yield go
    for process in started:
        with process:
            process.kill()


def finish(process):
    out, err = process.communicate(timeout=60)
    return Result(process.returncode, out, err.decode())


@pytest.fixture
def record(start):
    return lambda *words, **env: finish(start(*words, **env))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


def parse(path):
    return run("pti", "parse", path, "-f", "jsonl")


def kinds(path):
    return Counter(record["kind_name"] for record in parse(path).records if record.get("kind"))


def assert_whole(path, launches):
    done = parse(path)
    assert (done.status, done.err) == (0, "")
    ids = {
        kind: sorted(r["correlationId"] for r in done.records if r["kind_name"] == kind) for kind in ("API", "KERNEL")
    }
    assert ids["API"] == ids["KERNEL"] and len(set(ids["KERNEL"])) == len(ids["KERNEL"]) == launches


def calls_by_thread(path):
    threads = defaultdict(list)
    for record in parse(path).records:
        if record["kind_name"] == "CALLBACK":
            threads[record["threadId"]].append(record)
    return threads


def sites(records):
    return [(record["name"], record["callbackSite"]) for record in records]


def enter_and_exit(name, *inside):
    return [(name, 0), *inside, (name, 1)]


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.long
@pytest.mark.parametrize(("driver", "ending"), [("hands_over", "return"), ("drops", "return"), ("drops", "exit")])
def test_the_last_records_survive_and_the_status_and_output_are_the_programs(record, folder, driver, ending):
    done = record(f"print out warn err launch 100 sync {ending} 7", NO_TIMER, STAND_IN_DRIVER=driver)
    assert (done.status, done.out, done.err.splitlines()[0]) == (7, "out\n", "err")
    assert_whole(folder, 100)


@pytest.mark.long
def test_a_slow_unsubscribe_is_waited_for(record, folder):
    slow = {"STAND_IN_DRIVER": "hands_over", "STAND_IN_NEVER_ASKS": "1", "STAND_IN_UNSUBSCRIBE_MS": "300"}
    assert record("launch 100 sync", NO_TIMER, **slow).status == 0
    assert_whole(folder, 100)


@pytest.mark.long
@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("thread-exit 5", 5),
        ("_exit 3", 3),
        ("quick_exit 4", 4),
        ("exec false", 1),
    ],
)
def test_ends_that_run_no_exit_hook_in_time_lose_nothing(record, folder, ending, status):
    assert record(f"launch 100 sync {ending}", NO_TIMER, STAND_IN_DRIVER="hands_over").status == status
    assert_whole(folder, 100)


@pytest.mark.long
def test_a_cpp_programs_static_destructors_still_run(record, program_cpp, folder):
    done = record([program_cpp, "100", "exit"], f"{NO_TIMER} --callbacks runtime", STAND_IN_DRIVER="hands_over")
    assert (done.status, done.out) == (0, "workspace freed\ndevice reset\n")
    assert_whole(folder, 100)
    (calls,) = calls_by_thread(folder).values()
    assert sites(calls)[:4] == enter_and_exit("aclrtSetDevice") + enter_and_exit("aclrtMalloc")
    assert sites(calls)[-4:] == enter_and_exit("aclrtFree") + enter_and_exit("aclrtResetDevice")


@pytest.mark.long
@pytest.mark.parametrize("driver", ["", "drops"])
@pytest.mark.parametrize("ending", ["return", "thread-exit"])
def test_what_an_exit_handler_launches_is_recorded(record, folder, driver, ending):
    done = record(f"atexit 7 launch 3 sync {ending} 4", NO_TIMER, STAND_IN_DRIVER=driver)
    assert done == (4, b"handler\n", "")
    assert_whole(folder, 10)


@pytest.mark.long
def test_the_driver_is_left_alone_once_cann_may_have_ended(record, folder):
    assert record("launch 3 sync", NO_TIMER, STAND_IN_DRIVER="drops", STAND_IN_CANN_ENDS="1") == (0, b"", "")
    assert_whole(folder, 3)


@pytest.mark.long
def test_a_forked_child_runs_its_exit_handlers(record):
    assert record("atexit 0 launch 3 sync child exit 6") == (0, b"handler\nchild 6\nhandler\n", "")


@pytest.mark.long
def test_a_worker_forked_before_the_device_is_opened_is_recorded(record, folder):
    assert record("child launch 5 sync exit 6", NO_TIMER) == (0, b"child 6\n", "")
    assert_whole(folder, 5)


@pytest.mark.long
@pytest.mark.parametrize(("before", "launches"), [("call aclrtSetDevice launch 3", 8), ("", 5)])
def test_a_program_ends_with_its_last_thread(record, folder, before, launches):
    assert record(f"atexit 0 {before} pthread_exit", NO_TIMER) == (0, b"worker\nhandler\n", "")
    assert_whole(folder, launches)


@pytest.mark.long
@pytest.mark.parametrize(("ending", "number"), [("abort", signal.SIGABRT), ("raise 1", signal.SIGHUP)])
def test_an_early_abort_or_hangup_keeps_its_records(record, folder, ending, number):
    assert record(f"launch 10 sync {ending}", NO_TIMER).status == -number
    assert kinds(folder) == {"API": 10, "KERNEL": 10}


@pytest.mark.long
def test_an_early_kill_leaves_a_file_that_names_the_cause(record, folder):
    assert record(f"launch 10 sync raise {signal.SIGKILL:d}", NO_TIMER).status == -signal.SIGKILL
    assert "killed" in run("pti", "stats", folder).err


@pytest.mark.long
def test_an_abort_keeps_its_signal_and_what_the_timer_flushed(start, folder):
    process = start("launch 10 sync wait abort", "--flush-ms 5")
    assert process.stdout.readline() == b"waiting\n"
    wait_until(lambda: kinds(folder)["KERNEL"] == 10)
    assert finish(process).status == -signal.SIGABRT
    assert kinds(folder) == {"API": 10, "KERNEL": 10}


@pytest.mark.long
def test_a_broken_pipe_still_ends_the_program(record):
    assert record(f"raise {signal.SIGPIPE:d} print survived")[:2] == (-signal.SIGPIPE, b"")


@pytest.mark.long
def test_no_forked_child_hangs_while_threads_launch(record, folder):
    done = record("fork-busy 100 sync", "--flush-ms 1 --buffer-kib 4 --callbacks runtime")
    assert done.status == 0, done.err
    assert len(list(folder.iterdir())) == 1
    assert_whole(folder, int(done.out.removeprefix("launched ")))


@pytest.mark.long
@pytest.mark.parametrize("ending", ["return", "thread-exit"])
def test_a_forked_child_ends_with_its_own_status(record, folder, ending):
    assert record(f"launch 3 sync child print forked {ending} 6").out == "forked\nchild 6\n"
    assert_whole(folder, 3)


@pytest.mark.long
def test_only_children_that_use_the_device_leave_a_file(record, program, folder):
    script = f"echo quiet | cat; {program} print idle; {program} launch 5; true"
    done = record([program, "launch", "2", "system", script], "--callbacks runtime")
    assert (done.status, done.out) == (0, "quiet\nidle\nsystem 0\n")
    assert sorted(kinds(path)["KERNEL"] for path in folder.iterdir()) == [2, 5]


@pytest.mark.long
def test_a_program_that_another_execs_is_recorded(record, program, folder):
    assert record(["sh", "-c", f"cd / && exec {program} launch 4 return 9"]).status == 9
    assert_whole(folder, 4)


@pytest.mark.long
def test_a_child_without_canns_environment_runs(record, program):
    script = f"env -i {program} print empty && env -u ASCEND_HOME_PATH -u LD_LIBRARY_PATH {program} print scrubbed"
    assert record([program, "system", script])[:2] == (0, b"empty\nscrubbed\nsystem 0\n")


@pytest.mark.long
@pytest.mark.parametrize("loss", ["unsetenv ASCEND_HOME_PATH", "setenv ASCEND_HOME_PATH=/nowhere"])
def test_a_child_of_system_that_cannot_find_cann_runs_with_its_own_preload(record, program, put, loss):
    script = put('#!/bin/sh\necho "$1" "$LD_PRELOAD"', "script")
    script.chmod(0o755)
    steps = [*loss.split(), "unsetenv", "LD_LIBRARY_PATH", "system", f"{script} 'a b'"]
    assert record([program, *steps], LD_PRELOAD="libm.so.6") == (0, b"a b libm.so.6\nsystem 0\n", "")


@pytest.mark.long
def test_a_cann_without_the_logging_library_is_still_recorded(cann_home, program, tmp_path, folder):
    home = shutil.copytree(cann_home / "lib64", tmp_path / "cann/lib64", ignore=lambda *_: ["libascendalog.so"]).parent
    env = {**os.environ, "ASCEND_HOME_PATH": str(home), "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([*PROGRAM, "pti", "record", "-o", folder, program, "launch", "2", "sync"], env=env, check=True)
    assert_whole(folder, 2)


@pytest.mark.long
def test_a_program_that_unsets_the_preload_is_told_what_that_costs(record, folder):
    done = record("unsetenv LD_PRELOAD launch 2 sync")
    assert done.status == 0 and "changed LD_PRELOAD" in done.err
    assert_whole(folder, 2)


@pytest.mark.long
def test_python_is_recorded_whatever_its_flags(record, folder):
    code = "import ctypes; ctypes.CDLL(None).aclrtLaunchKernel(b'add')"
    script = 'for flag in -I -E -S; do "$0" $flag -c "$1" || exit; done'
    assert record(["sh", "-c", script, sys.executable, code], NO_TIMER, STAND_IN_DRIVER="drops").status == 0
    assert [kinds(path) for path in folder.iterdir()] == [{"API": 1, "KERNEL": 1}] * 3


@pytest.mark.long
def test_a_static_program_gets_a_word(record, put, tmp_path):
    source = put("int main(void) { return 0; }", "static.c")
    if subprocess.run(["cc", "-static", "-o", tmp_path / "alone", source], capture_output=True).returncode:
        pytest.skip("there is no static C library")
    assert "static" in record(["./alone"]).err


def test_a_setuid_program_gets_a_word_if_it_is_someone_elses(program, tmp_path, monkeypatch):
    path = Path(shutil.copy(program, tmp_path))
    path.chmod(0o4700)
    assert why_not_preloaded(str(path)) is None
    monkeypatch.setattr(os, "getuid", lambda: path.stat().st_uid + 1)
    assert "setuid" in why_not_preloaded(str(path))


@pytest.mark.long
def test_closing_every_descriptor_loses_nothing_silently(start, folder):
    process = start("launch 5 sync wait close-all launch 5 sync", "--flush-ms 5")
    assert process.stdout.readline() == b"waiting\n"
    wait_until(lambda: kinds(folder)["KERNEL"] == 5)
    done = finish(process)
    assert done.status == 0
    assert "ends early" in done.err and kinds(folder)["KERNEL"] == 5


@pytest.mark.long
def test_callbacks_keep_each_threads_order_and_nesting(start, folder):
    before = time.time_ns()
    process = start("threads 4 1000 call HcclAllReduce sync", "--callbacks runtime,hccl --flush-ms 1")
    assert finish(process).status == 0
    threads = calls_by_thread(folder)
    for calls in threads.values():
        times = [before, *(call["timestamp"] for call in calls), time.time_ns()]
        assert times == sorted(times) and {call["processId"] for call in calls} == {process.pid}
    collective = enter_and_exit("HcclAllReduce", *enter_and_exit("aclrtMemcpyAsync"))
    assert sites(threads.pop(process.pid)) == collective + enter_and_exit("aclrtSynchronizeStream")
    assert [sites(calls) for calls in threads.values()] == [enter_and_exit(LAUNCH) * 1000] * 4


def test_single_functions_can_be_chosen(record, folder):
    steps = "call aclrtMalloc launch 1 call HcclBarrier call HcclSend call aclrtFree sync"
    assert record(steps, "--callbacks aclrtMalloc,HcclSend").status == 0
    (calls,) = calls_by_thread(folder).values()
    assert sites(calls) == enter_and_exit("aclrtMalloc") + enter_and_exit("HcclSend")
    others = {"API": 3, "KERNEL": 1, "MEMORY": 2, "MEMCPY": 2, "HCCL": 2, "COMMUNICATION": 2}
    assert kinds(folder) == {"CALLBACK": 4, **others}


@pytest.mark.long
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
def test_stats_leads_with_the_call_that_a_hung_program_stands_in(start, folder, number):
    timer = "--flush-ms 5" if number == signal.SIGKILL else NO_TIMER
    process = start("launch 3 hang aclrtSynchronizeStream", f"--callbacks runtime {timer}")
    assert process.stdout.readline() == b"blocked\n"
    if number == signal.SIGKILL:
        wait_until(lambda: kinds(folder)["CALLBACK"] == 2 * 3 + 1)
    process.send_signal(number)
    assert finish(process).status == -number
    out = run("pti", "stats", folder).out
    assert out.startswith(f"aclrtSynchronizeStream was entered and never left: process {process.pid},")
    assert out.count("was entered and never left") == 1


@pytest.mark.long
def test_launches_without_kernels_are_a_finding(record, folder):
    assert record("launch 10 sync", STAND_IN_DRIVER="none").status == 0
    assert kinds(folder) == {"API": 10}
    said = run("pti", "stats", folder).err
    assert all(cause in said for cause in ("no device", "chip", "driver")), said


@pytest.mark.long
def test_a_program_that_subscribes_first_keeps_its_subscription(record, folder):
    done = record("subscribe launch 3")
    assert (done.status, done.out) == (0, "subscribe 0\n") and "is not recorded" in done.err
    assert not list(folder.iterdir())


@pytest.mark.long
def test_a_program_that_subscribes_later_ends_the_recording(record, folder):
    done = record("launch 3 sync subscribe launch 4 sync", STAND_IN_DRIVER="drops")
    assert (done.status, done.out) == (0, "subscribe 0\n") and "its recording ends here" in done.err
    assert_whole(folder, 3)
