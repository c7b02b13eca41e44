"""`pti.on_calls`, against the stand-in for msPTI. The programs make their own assertions."""

import textwrap

import pytest

from cann_stand_in import SOURCES, compile_library
from dumpview import pti
from live_programs import run_live


@pytest.fixture(scope="module")
def framework(cann_home):
    compile_library(SOURCES / "stand_in/framework.c", cann_home / "framework.so")
    return str(cann_home / "framework.so")


@pytest.fixture
def python(tmp_path, cann, framework):
    lead = f"got = []\nframework, framework_with_gil = ctypes.CDLL({framework!r}), ctypes.PyDLL({framework!r})\n"
    return lambda code, **options: run_live(lead + textwrap.dedent(code), tmp_path, cann, **options)


@pytest.mark.parametrize(
    ("chosen", "options", "cause"),
    [("runtime", {}, "enter"), ("", {"exit": print}, "choose"), ("aclrtMaloc", {"exit": print}, "aclrtMalloc")],
)
def test_senseless_options_are_refused(chosen, options, cause):
    with pytest.raises(ValueError, match=cause), pti.on_calls(chosen, **options):
        pass


@pytest.mark.long
def test_without_preloading_there_is_a_clear_error(tmp_path, cann):
    done = run_live("with pti.on_calls('runtime', enter=print): pass", tmp_path, cann, status=1, LD_PRELOAD="")
    assert "RecordingError" in done.stderr.splitlines()[-1] and "LD_PRELOAD" in done.stderr.splitlines()[-1]


@pytest.mark.long
@pytest.mark.parametrize("record", [None, "--callbacks aclrtFree"], ids=["alone", "recorded"])
def test_chosen_calls_wait_for_their_hooks(python, record, tmp_path):
    code = """
    def take(call):
        assert threading.current_thread() is threading.main_thread()
        got.append(call)
        npu.aclrtMalloc(None)  # this one is not handed to a hook
    before = time.time_ns()
    with pti.on_calls("aclrtMalloc,hccl,aclrtFree", enter=take, exit=take) as hook:
        npu.aclrtMalloc(None)
        assert len(got) == 2
        npu.aclrtMallocCached(None)  # it has the same id
        launch("op")
        npu_with_gil.HcclBarrier(None)
    npu.aclrtMalloc(None)
    npu.aclrtFree(None)
    assert [(c.name, c.domain, c.cbid, c.site) for c in got] == [
        (*function, site) for function in [("aclrtMalloc", "runtime", 15), ("HcclBarrier", "hccl", 8)]
        for site in ("enter", "exit")]
    assert {(c.threadId, c.deferred) for c in got} == {(threading.get_native_id(), False)}
    times = [before, *(c.timestamp for c in got), time.time_ns()]
    assert times == sorted(times) and (hook.errors, hook.dropped, threading.active_count()) == (0, 0, 1)"""
    assert python(code, record=record).stderr == ""
    if record:
        (recording,) = (path.read_bytes() for path in (tmp_path / "out").iterdir())
        # The recording's choice is named in its settings and among its strings; the hook's is nowhere.
        assert recording.count(b"aclrtFree") >= 2 and b"aclrtMalloc" not in recording


def test_hooks_nest(python):
    code = """
    def hook(label):
        note = lambda call: got.append(f"{label} {call.site}")
        return pti.on_calls("aclrtFree", enter=note, exit=note)
    with hook("outer"):
        with hook("inner"): npu.aclrtFree(None)
        npu.aclrtFree(None)
    assert got == ["outer enter", "inner enter", "inner exit", "outer exit", "outer enter", "outer exit"], got"""
    python(code)


@pytest.mark.long
def test_a_launch_queue_that_is_awaited_under_the_gil_does_not_deadlock(python):
    code = """
    def take(call):
        got.append(call)
        launch("own")
    with pti.on_calls("runtime", enter=take, exit=take):
        framework_with_gil.launch_from_queue_and_wait(2000)
    assert [c.site for c in got] == ["enter", "exit"] * 2000
    assert all(c.deferred and c.threadId != threading.get_native_id() for c in got)"""
    assert python(code).stderr == ""


@pytest.mark.long
def test_a_python_thread_whose_lock_is_awaited_under_the_gil_does_not_deadlock(python):
    code = """
    with pti.on_calls("aclrtMalloc", enter=got.append):
        worker = threading.Thread(target=framework.allocate_under_lock)
        worker.start()
        while not framework.is_allocating(): time.sleep(0.001)
        framework_with_gil.wait_for_allocator()
        worker.join()
    assert [(c.site, c.threadId, c.deferred) for c in got] == [("enter", worker.native_id, True)]"""
    python(code)


@pytest.mark.long
def test_a_threads_calls_stay_in_order_when_the_other_threads_end(python):
    code = """
    other_may_end, go_on = threading.Event(), threading.Event()
    def take(call):
        if call.name == "aclrtMalloc": go_on.wait()
        got.append(call.name)
    with pti.on_calls("runtime", enter=take):
        other = threading.Thread(target=other_may_end.wait)
        other.start()
        npu.aclrtMalloc(None)
        other_may_end.set()
        other.join()
        npu.aclrtFree(None)
        go_on.set()
    assert got == ["aclrtMalloc", "aclrtFree"]"""
    python(code)


@pytest.mark.long
def test_deferred_calls_are_bounded_and_counted(python):
    code = """
    with pti.on_calls("runtime", exit=got.append, max_pending=10) as hook:
        framework_with_gil.launch_from_queue_and_wait(500)
    assert (len(got), hook.dropped) == (10, 490)"""
    assert "dropped 490" in python(code).stderr


@pytest.mark.long
def test_errors_errno_and_a_pending_exception_stay_where_they_belong(python):
    code = """
    def fail(call):
        os.path.exists("/no/such/file")  # sets errno
        raise SystemExit(5) if call.site == "exit" else ValueError("the first")
    with pti.on_calls("aclrtMalloc", enter=fail, exit=fail) as hook:
        assert os.strerror(framework.errno_after_allocating()) == "No space left on device"
        try:
            framework_with_gil.fail_and_allocate()
        except KeyError as error:
            print(error)
    assert hook.errors == 4"""
    done = python(code)
    assert done.stdout == "'pending'\n"
    assert done.stderr.count("Traceback") == 1 and "ValueError: the first" in done.stderr and "4 times" in done.stderr


@pytest.mark.long
@pytest.mark.parametrize("library", ["framework", "framework_with_gil"])
def test_a_signal_reaches_the_program_once_the_call_is_over(python, library):
    code = f"""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(9))
    def take(call):
        got.append(call)
        if in_hook and len(got) == 1: signal.raise_signal(number)
    for number, expected in (signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit):
        for in_hook in False, True:
            got.clear()
            with pti.on_calls("aclrtMalloc", enter=take, exit=take) as hook:
                try:
                    {library}.allocate_thrice_after_signal(0 if in_hook else number)
                    time.sleep(0)
                except expected:
                    print(len(got), hook.errors)"""
    done = python(code)
    assert (done.stdout, done.stderr) == ("6 0\n" * 4, "")


@pytest.mark.long
def test_a_call_at_the_recursion_limit_does_not_fail(python):
    code = """
    def descend():
        npu.aclrtMalloc(None)
        got.append("returned")
        descend()
    def depth():
        got.clear()
        try: descend()
        except RecursionError: return len(got)
    usual, calls = depth(), []
    with pti.on_calls("aclrtMalloc", enter=calls.append) as hook:
        assert depth() == usual
    assert len(calls) + hook.dropped + hook.errors == usual"""
    python(code)


@pytest.mark.long
def test_a_fork_and_an_exit_with_a_hook_open(python):
    code = """
    class Late:
        def __del__(self, free=npu.aclrtFree): free(None)
    late = Late()
    block = pti.on_calls("runtime", enter=lambda call: print(call.name, flush=True))
    block.__enter__()
    if not os.fork():
        npu.aclrtSetDevice(None)
        sys.exit(3)
    assert os.waitstatus_to_exitcode(os.wait()[1]) == 3
    framework_with_gil.launch_from_queue_and_wait(2)
    sys.exit(7)"""
    assert python(code, status=7).stdout == "aclrtLaunchKernel\n" * 2
