"""`pti record` and `dumpview.pti.record`, end to end against a stand-in for msPTI."""

import os
import re
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from dumpview.model.errors import OptionError
from dumpview.pti.recorder.functions import parse_callbacks, shared_id_notes
from helpers import PROGRAM, ROOT, Result, run

# PyDLL keeps the GIL during a launch, which is what deadlocks callbacks written in Python.
PRELUDE = """\
import ctypes, os, sys, time
def npu(name, *texts):
    library = ctypes.PyDLL(os.environ["ASCEND_HOME_PATH"] + "/lib64/libmspti.so")
    runtime = ctypes.CDLL(os.environ["ASCEND_HOME_PATH"] + "/lib64/libascendcl.so")  # local, as an extension's is
    assert getattr(ctypes.CDLL(None), "rtSetDevice", runtime.rtSetDevice)(3) == 3
    getattr(library, "stand_in_" + name)(*(text.encode() for text in texts))
"""


@pytest.fixture
def python(tmp_path, cann):
    """Runs the code in `tmp_path`; under `pti record -o out` unless `options` is None."""

    def go(code, options="", **env):
        (tmp_path / "train.py").write_text(PRELUDE + code)
        lead = [] if options is None else [*PROGRAM, "pti", "record", "-o", "out", *options.split(), "--"]
        done = subprocess.run(
            [*lead, sys.executable, "train.py"],
            cwd=tmp_path,
            env={**os.environ, **cann, **env},
            capture_output=True,
            timeout=60,
        )
        return Result(done.returncode, done.stdout, done.stderr.decode())

    return go


@pytest.fixture
def recorded(tmp_path):
    return lambda *options: run("pti", "parse", tmp_path / "out", "-f", "jsonl", *options)


def names(done):
    return [record["name"] for record in done.records if record["kind"]]


def test_output_and_status_pass_through(python, recorded):
    done = python("npu('launch', '加法'); npu('synchronize'); print('out'); print('err', file=sys.stderr); sys.exit(7)")
    assert (done.status, done.out, done.err.splitlines()[0]) == (7, "out\n", "err")
    assert [(r["kind_name"], r["name"], r["correlationId"]) for r in recorded().records] == [
        ("API", "加法", 1),
        ("KERNEL", "加法", 1),
    ]


@pytest.mark.long
def test_many_small_buffers_lose_nothing(python, recorded):
    code = "for n in range(5000): npu('launch', f'op{n}')\nnpu('synchronize')"
    assert python(code, "--buffer-kib 1 --flush-ms 1").status == 0
    done = recorded()
    assert done.err == "" and len({record["buffer"] for record in done.records}) > 500
    assert sorted((r["correlationId"], r["kind"], r["name"]) for r in done.records) == [
        (n + 1, kind, f"op{n}") for n in range(5000) for kind in (2, 3)
    ]


@pytest.mark.long
def test_a_killed_process_leaves_what_the_timer_flushed(python, recorded):
    code = """
import glob
npu('launch', 'early')
while not any(b'KERNEL_AIVEC' in open(path, 'rb').read() for path in glob.glob('out/*')): time.sleep(0.01)
time.sleep(0.05)
os.kill(os.getpid(), 9)"""
    assert python(code, "--flush-ms 10").status == -signal.SIGKILL
    done = recorded()
    assert (done.status, names(done)) == (0, ["early"] * 2) and "killed" in done.err


@pytest.mark.long
def test_a_forked_child_ends_with_its_own_status_and_leaves_the_file_alone(python, recorded):
    code = """
npu('mark', 'before', 'default')
for status in range(20):
    if not os.fork():
        for _ in range(50): npu('mark', 'in the child', 'default')
        sys.exit(status)
    assert os.waitstatus_to_exitcode(os.wait()[1]) == status
npu('mark', 'after', 'default')"""
    assert python(code, "--flush-ms 1 --buffer-kib 1").status == 0
    assert (names(recorded()), recorded().err) == (["before", "after"], "")


@pytest.mark.long
def test_each_worker_has_its_own_file(python, recorded, tmp_path):
    code = """
import subprocess
if not sys.argv[1:]:
    for worker in "ab": subprocess.run([sys.executable, "train.py", worker], check=True)
npu('launch', 'op'); npu('synchronize')"""
    assert python(code).status == 0
    assert list(Counter(record["source"] for record in recorded().records).values()) == [2, 2, 2]


@pytest.mark.long
def test_a_pool_that_is_forked_before_the_device_is_opened_is_recorded(python, recorded):
    code = """
import multiprocessing
def work(name): npu('launch', name); npu('synchronize')
workers = [multiprocessing.get_context("fork").Process(target=work, args=[name]) for name in "abc"]
for worker in workers: worker.start()
for worker in workers: worker.join()"""
    assert python(code, STAND_IN_DRIVER="drops") == (0, b"", "")
    assert sorted(names(recorded("--kind", "kernel"))) == list("abc")


@pytest.mark.long
def test_kinds_and_domains(python, recorded):
    code = "npu('mark', 'a', 'loader'); npu('mark', 'b', 'train'); npu('launch', 'op'); npu('synchronize')"
    done = python(code, "--kind marker,kernel,acl_api --disable-domain loader", STAND_IN_LAST_KIND="8")
    assert done.status == 0 and "ACL_API records cannot be recorded: this version of msPTI lacks" in done.err
    assert names(recorded()) == ["b", "op"]


@pytest.mark.long
@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"ASCEND_HOME_PATH": ""}, "no CANN"),
        ({"ASCEND_HOME_PATH": "nowhere"}, "nowhere/tools/mspti/lib64"),
        ({"CC": "no-such-cc", "XDG_CACHE_HOME": "{}"}, "needs a C compiler"),
        ({"CC": "false", "XDG_CACHE_HOME": "{}"}, "compiler false failed"),
        ({"STAND_IN_ABORT": "1"}, "libascendalog.so"),
        ({"STAND_IN_TAKEN": "1"}, "another profiler"),
        ({"STAND_IN_LAST_KIND": "0"}, "lacks"),
    ],
)
def test_what_cannot_work_is_said_before_the_program_starts(python, tmp_path, env, words):
    done = python("print('ran')", **{key: value.format(tmp_path) for key, value in env.items()})
    assert (done.status, done.out) == (2, "") and words in done.err and "Traceback" not in done.err


@pytest.mark.long
def test_a_cache_that_others_can_write_is_refused(python, tmp_path):
    (tmp_path / "dumpview").mkdir()
    (tmp_path / "dumpview").chmod(0o777)
    assert "others can write" in python("", XDG_CACHE_HOME=str(tmp_path)).err


@pytest.mark.long
def test_a_full_disk_is_reported_and_the_program_goes_on(python, recorded):
    code = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
for n in range(200): npu('mark', 'm', 'default')"""
    done = python(code, "--buffer-kib 1")
    assert done.status == 0 and "the recording ends early" in done.err
    assert 20 < len(names(recorded())) < 200


@pytest.mark.long
def test_a_recording_whose_head_does_not_fit_leaves_no_file(python, tmp_path):
    code = """
import resource
from dumpview import pti
with pti.record("first"): pass
resource.setrlimit(resource.RLIMIT_FSIZE, (5, 5))
try: pti.record("out").__enter__()
except pti.RecordingError as error: print(error)"""
    assert "File too large" in python(code, None).out and not list(tmp_path.glob("out/*"))


IN_PYTHON = """
from dumpview import pti
with pti.record("out", kinds=["marker", "kernel", "external_correlation"]) as recording:
    with recording.external_id(2**63 + 7):
        recording.push_external_id(3, "custom1")
        npu('launch', 'inside')
        assert recording.pop_external_id("custom1") == 3
    npu('launch', 'outside')
    recording.disable_domain("loader"); npu('mark', 'hidden', 'loader')
    recording.enable_domain("loader"); npu('mark', 'shown', 'loader')
    try: recording.pop_external_id()
    except pti.RecordingError as error: print(error)
    npu('synchronize')
with pti.record("out"):
    npu('mark', 'again', 'default')
"""


@pytest.mark.long
@pytest.mark.parametrize(("options", "files"), [(None, 2), ("--kind 1,2,8", 1)])
def test_the_context_manager_alone_and_under_the_command(python, recorded, tmp_path, options, files):
    done = python(IN_PYTHON, options)
    assert done.status == 0 and "no external id was pushed" in done.out, done.err
    assert ("LD_PRELOAD" in done.err) == (options is None) and len(list((tmp_path / "out").iterdir())) == files
    assert names(recorded("--kind", "marker")) == ["shown", "again"]
    for id_ in (2**63 + 7, "custom1:3"):
        assert names(recorded("--kind", "kernel", "--external-id", id_)) == ["inside"]


@pytest.mark.long
def test_the_examples_in_the_docs(python, cann, program, tmp_path):
    section = (ROOT / "docs/reference/pti.md").read_text("utf-8").partition("## Recording")[2]
    commands, with_callbacks, example = re.findall(r"```text\n(.*?)```", section, re.S)[:3]
    framework = "def train(): npu('launch', 'op')\nclass torch:\n class npu: synchronize = lambda: npu('synchronize')\n"
    assert python(framework + example, None).status == 0
    (tmp_path / "my_test").write_text(f"#!/bin/sh\n{program} launch 3 sync")
    (tmp_path / "my_test").chmod(0o755)
    env = {**os.environ, **cann, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", commands + with_callbacks], cwd=tmp_path, env=env, check=True)
    statistics = run("pti", "stats", tmp_path / "run", "-f", "json").json
    assert len(statistics["external"]) == 2 * 10
    assert {row["name"]: row["count"] for row in statistics["kernels"]} == {"op": 2 * 10, "add": 2 * 3}


@pytest.mark.long
def test_a_terminated_worker_keeps_its_records(python, recorded):
    assert python("npu('mark', 'last', 'default'); os.kill(os.getpid(), 15); time.sleep(9)").status == -signal.SIGTERM
    assert names(recorded()) == ["last"]


@pytest.mark.long
def test_a_signal_that_the_program_blocks_stays_its_own(python):
    code = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [15]); os.kill(os.getpid(), 15); time.sleep(0.1)
print(int(signal.sigwait([15])))"""
    assert python(code).out == "15\n"


@pytest.mark.long
def test_a_reused_descriptor_is_left_alone(python, tmp_path):
    code = """
from dumpview import pti
with pti.record('out'): pass  # which makes the file
(number,) = (int(n) for n in os.listdir('/proc/self/fd') if os.path.realpath(f'/proc/self/fd/{n}').endswith('.pti'))
os.dup2(os.open('mine', os.O_WRONLY | os.O_CREAT), number)
npu('mark', 'm', 'default')"""
    assert "ends early" in python(code).err and (tmp_path / "mine").read_bytes() == b""


@pytest.mark.long
@pytest.mark.parametrize(("options", "said"), [(None, ""), ("", "recorded already\n")])
def test_a_child_forked_after_the_block(python, options, said):
    code = f"""
from dumpview import pti
with pti.record("out"): pass
if not os.fork():
    try: {bool(said)} and pti.record("out").__enter__()
    except pti.RecordingError as error: print(error)
    sys.exit(5)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))"""
    done = python(code, options)
    assert done.status == 5 and done.out.endswith(said)


@pytest.mark.long
def test_a_warning_points_at_the_callers_line(python):
    done = python("from dumpview import pti\nwith pti.record('out'): pass", None)
    assert re.search(r"train\.py:8: UserWarning: before CANN 9\.1", done.err)


@pytest.mark.long
def test_the_command_says_that_the_folder_has_recordings(python, put):
    put(b"", "out/process_1.pti")
    assert "out already has 1 recording;" in python("").err


CALL = "call = lambda name: npu('synchronize') or getattr(ctypes.CDLL(None), name)(b'add')\n"


def calls(done):
    return [(record["name"], record["callbackSite"]) for record in done.records if record["kind"] == 100]


@pytest.mark.parametrize(
    ("words", "chosen"),
    [
        ("FREE, hcclsend", [(1, 16, "aclrtFree"), (2, 10, "HcclSend")]),
        (["aclrtMallocCached", "malloccached"], [(1, 15, "aclrtMallocCached")]),
        ("hccl:8", [(2, 8, "HcclBarrier")]),
        (None, []),
    ],
)
def test_functions_are_named_in_any_spelling(words, chosen):
    assert parse_callbacks(words) == chosen


@pytest.mark.parametrize(
    ("word", "reason"),
    [
        ("aclrtMaloc", "did you mean aclrtMalloc"),
        ("runtim", "did you mean runtime"),
        ("runtime:11", "never calls back"),
        ("aclrtSynchronizeDevice", "never calls back"),
        ("hccl:13", "has no id"),
        ("?", "give runtime, hccl"),
    ],
)
def test_a_callback_that_cannot_fire_is_refused(word, reason):
    with pytest.raises(OptionError, match=reason):
        parse_callbacks(word)


def test_a_shared_id_gets_a_note_unless_all_its_functions_are_chosen():
    (note,) = shared_id_notes(parse_callbacks("LaunchKernel,free"))
    assert "aclrtLaunchKernelV2" in note and "runtime:10" in note
    assert shared_id_notes(parse_callbacks("runtime:10,hccl")) == []


@pytest.mark.long
def test_each_recording_of_a_process_has_its_own_callbacks(python, recorded, mspti):
    code = """
from dumpview import pti
for name in ("aclrtFree", "HcclBarrier"):
    with pti.record("out", callbacks=name):
        call("aclrtFree"); call("HcclBarrier")"""
    done = python(CALL + code, None, LD_PRELOAD=str(mspti))
    assert (done.status, done.err) == (0, "")
    assert calls(recorded()) == [("aclrtFree", 0), ("aclrtFree", 1), ("HcclBarrier", 0), ("HcclBarrier", 1)]


@pytest.mark.long
def test_callbacks_without_preloading_are_an_error(python):
    done = python("from dumpview import pti\nwith pti.record('out', callbacks='hccl'): pass", None)
    assert "RecordingError: callbacks cannot be recorded: libmspti.so is not in LD_PRELOAD" in done.err


@pytest.mark.long
@pytest.mark.parametrize(
    ("ending", "number"), [("os.abort()", signal.SIGABRT), ("ctypes.string_at(8)", signal.SIGSEGV)]
)
def test_a_crash_keeps_the_last_calls(python, recorded, ending, number):
    done = python(f"{CALL}call('aclrtFree'); {ending}", "--callbacks free --flush-ms 100000")
    assert (done.status, calls(recorded())) == (-number, [("aclrtFree", 0), ("aclrtFree", 1)])


@pytest.mark.long
def test_ctrl_c_still_reaches_python_and_the_recording_is_whole(python, recorded):
    done = python("npu('mark', 'last', 'default'); os.kill(os.getpid(), 2); time.sleep(9)", "--flush-ms 100000")
    assert done.status == -signal.SIGINT and "KeyboardInterrupt" in done.err
    assert (names(recorded()), recorded().err) == (["last"], "")


@pytest.mark.long
def test_the_recording_goes_on_after_an_exec_that_failed(python, recorded, tmp_path):
    (tmp_path / "junk").write_text("neither a script nor a program")
    (tmp_path / "junk").chmod(0o755)
    code = """
npu('mark', 'before', 'default')
try: os.execv('./junk', ['junk'])
except OSError as error: print(error.strerror)
npu('mark', 'after', 'default'); sys.stdout.flush(); os._exit(0)"""
    assert python(code).out == "Exec format error\n"
    assert (names(recorded()), recorded().err) == (["before", "after"], "")


@pytest.mark.long
def test_mspti_may_come_first_in_a_childs_preload(python, recorded, program, mspti):
    done = python(f"sys.exit(os.system('LD_PRELOAD={mspti}:$LD_PRELOAD {program} mark child'))", LD_PRELOAD=str(mspti))
    assert (done.status, names(recorded())) == (0, ["child"])


def test_launches_without_kernels_warn_the_caller(python, mspti):
    code = "from dumpview import pti\nwith pti.record('out'): npu('launch', 'op')"
    done = python(code, None, STAND_IN_DRIVER="none", LD_PRELOAD=str(mspti))
    assert re.search(r"train\.py:8: UserWarning: kernels were launched, but .* no device", done.err)


@pytest.mark.long
def test_what_another_user_of_the_subscription_enables_stays_out_of_the_file(python, recorded):
    code = """
from dumpview.pti.recorder.session import joined
with joined() as other:
    other.enable_kinds([1, 2])
    npu('launch', 'op'); npu('mark', 'inside', 'default'); npu('synchronize')
npu('mark', 'after', 'default')"""
    assert python(code, "--kind marker").status == 0
    assert names(recorded()) == ["inside", "after"]
