"""The stand-in has the real library's traps: a naive recorder falls into each. Else the other tests would prove little.

The expected results are those that the unmodified library gave over a simulated driver, or that its source shows.
"""

import json
import os
import signal
import subprocess
import sys

import pytest

from cann_stand_in import SOURCES, compile_library
from helpers import Result

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def naive_recorder(cann_home):
    compile_library(SOURCES / "stand_in/naive_recorder.c", cann_home / "naive.so")
    return cann_home / "naive.so"


@pytest.fixture
def naive(naive_recorder, mspti, program, tmp_path):
    def go(mistakes, steps, **env):
        env = {"LD_PRELOAD": f"{naive_recorder}:{mspti}", "NAIVE": mistakes, **env}
        done = subprocess.run([program, *steps.split()], env=env, cwd=tmp_path, capture_output=True, timeout=30)
        return Result(done.returncode, done.stdout, done.stderr.decode())

    return go


def test_subscribing_before_the_librarys_constructor_aborts(naive, naive_recorder, mspti):
    assert naive("", "print main").out == "main\n"
    done = naive("", "print main", LD_PRELOAD=f"{mspti}:{naive_recorder}")
    assert (done.status, done.out) == (-signal.SIGABRT, "")


@pytest.mark.parametrize("hook", ["atexit", "destructor"])
@pytest.mark.parametrize("ending", ["return", "exit"])
def test_stopping_late_crashes_only_with_device_records_pending(naive, hook, ending):
    steps = f"launch 100 sync {ending} 0"
    assert naive(hook, steps, STAND_IN_DRIVER="hands_over").status == -signal.SIGSEGV
    done = naive(hook, steps)
    assert (done.status, done.out.count("kernel")) == (0, 100)


@pytest.mark.parametrize(("ending", "kernels"), [("return", 100), ("exit", 100), ("thread-exit", 0), ("_exit", 0)])
def test_what_the_main_threads_exit_hook_covers(naive, ending, kernels):
    done = naive("in-time", f"launch 100 sync {ending} 3", STAND_IN_DRIVER="hands_over")
    assert (done.status, done.out.count("kernel")) == (3, kernels)


@pytest.mark.parametrize(
    ("driver", "how", "kernels"),
    [
        ("hands_over", "", 100),
        ("hands_over", "ask", 100),
        ("hands_over", "only-flush", 0),
        ("drops", "", 0),
        ("drops", "ask", 100),
        ("drops", "toggle-hccl", 0),
        ("none", "ask", 0),
    ],
)
def test_late_device_records(naive, driver, how, kernels):
    done = naive(f"in-time {how}", "launch 100 sync", STAND_IN_DRIVER=driver)
    assert (done.status, done.out.count("api"), done.out.count("kernel")) == (0, 100, kernels)


def test_an_older_version_does_not_ask_the_driver(naive):
    done = naive("in-time ask", "launch 100", STAND_IN_DRIVER="drops", STAND_IN_NEVER_ASKS="1")
    assert (done.out.count("api"), done.out.count("kernel")) == (100, 0)


def test_the_driver_cannot_be_asked_once_cann_has_ended(naive):
    assert naive("destructor ask", "launch 1 sync", STAND_IN_CANN_ENDS="1").status == -signal.SIGABRT


def test_neither_unsubscribing_nor_exit_flushes(naive):
    assert naive("in-time no-flush", "launch 100 sync")[:2] == (0, b"")


@pytest.mark.parametrize("offset", [16, 24, 32, 64])
def test_a_callbacks_pointers_are_not_null_and_lead_nowhere(naive, offset):
    assert naive("callbacks", "launch 1", NAIVE_POINTER=str(offset)).status == -signal.SIGSEGV


def test_callbacks_nest(naive):
    assert naive("callbacks", "call HcclAllGather call aclrtMallocCached").out.splitlines() == [
        "enter HcclAllGather 2 3",
        "enter aclrtMemcpyAsync 1 24",
        "exit aclrtMemcpyAsync 1 24",
        "exit HcclAllGather 2 3",
        "enter aclrtMallocCached 1 15",
        "exit aclrtMallocCached 1 15",
    ]


def test_an_id_pushed_at_enter_misses_the_first_of_a_launchs_two_ids(naive):
    lines = naive("in-time callbacks push-at-enter", "launch 1").out.splitlines()
    assert lines[2:] == ["external 1 7", "external 2 8", "api 2", "kernel 2"]


def test_a_forked_child_hangs_in_a_normal_exit(naive):
    assert naive("", "child _exit 4").out == "child 4\n"
    assert naive("", "child exit 4", PROGRAM_CHILD_MS="200").out == f"child {-signal.SIGALRM}\n"


def test_a_forked_child_hangs_on_the_inherited_lock(naive):
    assert naive("fork-under-lock", "launch 1 sync").out == f"child {-signal.SIGALRM}\n"


@pytest.mark.parametrize("variable", ["ASCEND_HOME_PATH", "LD_LIBRARY_PATH", "NEITHER"])
def test_without_cann_it_aborts_before_main(naive, cann_home, variable):
    place = f"nowhere:{cann_home}/lib64" if variable == "LD_LIBRARY_PATH" else str(cann_home)
    done = naive("", "print main", STAND_IN_NEEDS_CANN="1", **{variable: place})
    if variable == "NEITHER":
        assert done.status == -signal.SIGABRT and done.out.startswith("libascendalog.so") and "main" not in done.out
    else:
        assert (done.status, done.out) == (0, "main\n")


def test_a_second_subscriber_is_refused(naive):
    assert naive("", "subscribe").out == "subscribe 2\n"


CLIENT = """
import json, struct, sys
from ctypes import *
lib, handle, seen = CDLL(sys.argv[1]), c_void_p(), []
callback = CFUNCTYPE(None, c_void_p, c_uint32, c_uint32, POINTER(c_uint32))(
    lambda user, domain, id, data: data[0] or seen.append(id))
def subscribe(): return lib.msptiSubscribe(byref(handle), callback, None)
def fired():
    seen.clear(); lib.aclrtSetDevice(None); lib.aclrtMalloc(None); lib.HcclBarrier(None)
    return list(seen)
memory, valid = create_string_buffer(1 << 16), []
@CFUNCTYPE(None, POINTER(c_void_p), POINTER(c_size_t), c_void_p)
def request(buffer, size, most): buffer[0], size[0] = addressof(memory), len(memory)
complete = CFUNCTYPE(None, c_void_p, c_size_t, c_size_t)(lambda buffer, size, used: valid.append(used))
def record(*kinds):
    subscribe(); lib.msptiActivityRegisterCallbacks(request, complete)
    for kind in kinds: lib.msptiActivityEnable(kind)
def flushed():
    lib.msptiActivityFlushAll(0)
    return memory.raw[:valid.pop()]
"""


@pytest.fixture
def answer(mspti):
    """The value of the last line, in a process of its own that calls the library directly."""

    def go(code, preload=True):
        *steps, last = code.splitlines()
        script = "\n".join([CLIENT, *steps, f"print(json.dumps({last}))"])
        env = {**os.environ, "STAND_IN_QUICK": "1", "LD_PRELOAD": str(mspti) if preload else ""}
        return json.loads(subprocess.check_output([sys.executable, "-S", "-c", script, mspti], env=env, timeout=30))

    return go


def test_result_codes(answer):
    calls = [
        ("lib.msptiUnsubscribe(None)", 0),
        ("lib.msptiEnableDomain(1, None, 1)", 0),
        ("lib.msptiSubscribe(None, None, None)", 1),
        ("subscribe()", 0),
        ("fired()", []),
        ("subscribe()", 2),
        ("lib.msptiEnableDomain(1, None, 1)", 1),
        ("lib.msptiEnableDomain(1, handle, 3)", 1),
        ("lib.msptiEnableCallback(1, handle, 1, 64)", 1),
        ("lib.msptiEnableCallback(1, handle, 1, 63)", 0),
        ("lib.msptiActivityDisableMarkerDomain(None)", 1),
        ("lib.msptiActivityDisableMarkerDomain(b'x' * 255)", 1),
        ("lib.msptiActivityEnableMarkerDomain(b'x' * 254)", 0),
        ("lib.msptiActivityPopExternalCorrelationId(2, byref(c_uint64()))", 5),
        ("lib.msptiUnsubscribe(None)", 1),
        ("lib.msptiUnsubscribe(handle)", 0),
    ]
    assert answer(f"[{', '.join(call for call, _ in calls)}]") == [result for _, result in calls]


def test_the_preload_is_checked_first(answer):
    code = "[lib.msptiEnableDomain(1, None, 9), lib.msptiEnableCallback(1, None, 9, 99), lib.msptiActivityEnable(4)]"
    assert answer(code, preload=False) == [6, 6, 6]


def test_there_is_one_switch_for_each_domain_and_id(answer):
    code = """
subscribe(); lib.msptiEnableDomain(1, handle, 1); whole = fired()
lib.msptiEnableCallback(0, handle, 1, 15); lib.msptiEnableCallback(1, handle, 2, 8); changed = fired()
lib.msptiEnableDomain(0, handle, 2); cleared = fired()
lib.msptiUnsubscribe(handle); subscribe()
[whole, changed, cleared, fired()]"""
    assert answer(code) == [[1, 15], [1, 8], [1], []]


def test_a_domains_switch_is_tested_at_each_marker(answer):
    code = """
lib.msptiActivityDisableMarkerDomain(b'net'); record(1)
never, cut, whole = (lib.stand_in_range_start(b'r', domain) for domain in (b'net', b'default', b'network'))
lib.msptiActivityDisableMarkerDomain(b'default')
for id in (never, cut, whole): lib.stand_in_range_end(c_uint64(id))
[never, list(struct.iter_unpack('<4xI12xQ28x', flushed()))]"""
    assert answer(code) == [0, [[2, 1], [2, 2], [4, 2]]]


def test_a_collective_gives_both_of_its_records(answer):
    code = """
record(4, 9); lib.HcclAllReduce(None); data = flushed()
hccl, communication = struct.unpack('<IQQIIdQQ4x', data[:56]), struct.unpack('<IIQIIQQQQQQ', data[56:])
[hccl[0], string_at(hccl[6]).decode(), communication[0], string_at(communication[8]).decode(), communication[10]]"""
    assert answer(code) == [4, "HcclAllReduce", 9, "HcclAllReduce", 1]
