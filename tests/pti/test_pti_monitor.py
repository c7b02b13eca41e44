"""`pti.monitor`, against the stand-in for msPTI. The programs make their own assertions."""

import json
import re
import subprocess
import sys
import textwrap
from functools import partial

import pytest

from dumpview import pti
from dumpview.pti.formats import schemas
from dumpview.pti.live import markers
from dumpview.pti.live.decoding import DECODERS, decode
from dumpview.pti.live.queue import Batch
from helpers import ROOT, run
from live_programs import run_live


@pytest.fixture
def python(tmp_path, cann):
    return partial(run_live, folder=tmp_path, cann=cann)


def kernels_in(folder):
    return [r["name"] for r in run("pti", "parse", folder, "--kind", "kernel", "-f", "jsonl").records if r["kind"]]


def captured(name):
    """What the real library wrote, as the queue would hand it over, and the values that go with it."""
    folder = ROOT / "tests/data/mspti" / name
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    texts = [value for record in expected for key, value in record.items() if key in schemas.POINTERS]
    return decode(Batch(len(expected), (folder / "buffer_0.bin").read_bytes(), texts)), expected


def test_every_kind_is_decoded_to_the_real_librarys_values():
    records, expected = captured("all_kinds")
    assert {record.kind for record in records} == set(schemas.KINDS)
    for record, values in zip(records, expected, strict=True):
        fields = {key: value for key, value in record._asdict().items() if value is not None}
        assert {**fields, "buffer": "buffer_0.bin", "offset": values["offset"]} == {
            "kind_name": schemas.KINDS[record.kind].name,
            **values,
        }
    assert all(decoder.record_class.__name__ in pti.__all__ for decoder in DECODERS.values())


@pytest.mark.parametrize("order", [list, reversed])
def test_markers_get_their_names_in_any_order(order):
    records, expected = captured("markers")
    names = markers.MarkerNames()
    filled = [done for record in order(records) for done in names.fill_in([record])]
    named = {values["id"]: (values["name"], values["domain"]) for values in expected if values["name"]}
    assert sorted((r.timestamp, r.name, r.domain) for r in filled) == sorted(
        (values["timestamp"], *named[values["id"]]) for values in expected
    )
    assert [entry.name for entry in names._named.values()] == ["never ended"]


def test_marker_state_is_bounded_and_loses_no_record(monkeypatch):
    monkeypatch.setattr(markers, "MOST_MARKERS", 3)
    start = pti.MarkerRecord(1, "MARKER", 2, 0, 0, 0, 1, 1, "range", "default")
    names = markers.MarkerNames()
    names.fill_in([start._replace(id=number) for number in range(10)])
    ends = names.fill_in([start._replace(id=number, flag=4, name="", domain="") for number in range(10)])
    assert [(end.id, end.name) for end in ends] == [(n, "") for n in range(4)] + [(n, "range") for n in (7, 8, 9)]
    assert [end.id for end in names.give_up(on_all=True)] == [4, 5, 6]


def test_importing_stays_light():
    code = "import sys, dumpview.pti; print(*{'numpy', 'construct', 'rich', 'concurrent.futures'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.split() == []


@pytest.mark.parametrize("options", [{"flush_ms": 0}, {"max_pending": 0}, {"kinds": "kernle"}, {"function": "kernel"}])
def test_senseless_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options)).rstrip("s")), pti.monitor(**options):
        pass


def test_a_function_gets_records_while_the_program_runs_and_no_file_is_written(python, tmp_path):
    code = """
    got, arrived = [], threading.Event()
    def take(record):
        got.append((record, threading.current_thread()))
        arrived.set()
    with pti.monitor(take, kinds="kernel", flush_ms=5) as monitor:
        npu.aclrtLaunchKernel("加法".encode() + b"\\xff")
        arrived.wait()
        launch("last")
    assert [(type(r), r.name, r.type, r.end - r.start) for r, _ in got] == [
        (pti.KernelRecord, name, "KERNEL_AIVEC", 20000) for name in ("加法\\\\xff", "last")]
    assert got[0][1] is not threading.main_thread() and threading.active_count() == 1
    assert (monitor.dropped, monitor.errors) == (0, 0)"""
    assert python(code).stderr == ""
    assert [path.name for path in tmp_path.iterdir()] == ["train.py"]


@pytest.mark.long
def test_an_iterator_works_in_the_block_after_it_and_from_another_thread(python):
    code = """
    with pti.monitor(kinds="kernel", flush_ms=5) as here, pti.monitor(kinds=["marker", "memcpy"]) as there:
        got = []
        reader = threading.Thread(target=lambda: got.extend(there))
        reader.start()
        launch("a")
        assert next(here).name == "a"
        number = npu.stand_in_range_start(b"step", b"train")
        npu.aclrtMemcpy(None)
        npu.stand_in_range_end(number)
        launch("b", "c")
    assert [record.name for record in here] == ["b", "c"] and list(here) == []
    reader.join()
    start, copy, end = got
    assert (start.flag, copy.bytes, end.flag, end.name, end.domain) == (2, 4096, 4, "step", "train")"""
    assert python(code).stderr == ""


@pytest.mark.long
def test_small_buffers_under_load_lose_nothing(python, tmp_path):
    code = """
    got, names = [], [f"op{n}" for n in range(10000)]
    with pti.monitor(got.append, kinds="kernel,api", flush_ms=1) as monitor:
        launch(*names)
    assert sorted((r.correlationId, r.kind, r.name) for r in got) == [
        (2 * n + 2, kind, name) for n, name in enumerate(names) for kind in (2, 3)]
    assert monitor.dropped == 0"""
    assert python(code, record="--buffer-kib 4").stderr == ""
    assert len(kernels_in(tmp_path / "out")) == 10000


@pytest.mark.long
def test_a_stuck_function_costs_counted_records_and_neither_time_nor_memory(python):
    code = """
    def resident_mib():
        return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20
    got, go_on = [], threading.Event()
    def take(record):
        go_on.wait()
        got.append(record)
    def load(count):
        for _ in range(count // 1000):
            for _ in range(1000): npu.aclrtMemset(None)
            npu.msptiActivityFlushAll(0)
    with pti.monitor(take, kinds="memset", max_pending=100) as monitor:
        load(20_000)
        before = resident_mib()
        load(200_000)  # these would take 16 MiB in the queue
        assert resident_mib() - before < 6
        go_on.set()
    assert 100 <= len(got) <= 200 and len(got) + monitor.dropped == 220_000
    print(monitor.dropped)"""
    done = python(code)
    assert re.search(rf"train.py:\d+: UserWarning: a monitor fell behind and dropped {int(done.stdout)} ", done.stderr)


@pytest.mark.long
@pytest.mark.parametrize("record", [None, ""], ids=["alone", "recorded"])
@pytest.mark.parametrize("driver", ["hands_over", "drops"])
def test_kernels_that_the_driver_still_has_are_delivered(python, driver, record):
    code = """
    with pti.monitor(kinds="kernel") as monitor:
        launch(*"abc")
    assert [record.name for record in monitor] == list("abc")"""
    assert python(code, record=record, STAND_IN_DRIVER=driver).stderr == ""


@pytest.mark.long
@pytest.mark.parametrize("driver", ["hands_over", "drops"])
def test_a_block_inside_another_gets_exactly_its_own_kernels(python, tmp_path, driver):
    code = """
    with pti.monitor(kinds="kernel") as outer:
        launch("a")
        with pti.record("out", kinds="kernel"):
            launch("b")
            with pti.monitor(kinds="kernel") as inner: launch("c")
            launch("d")
        launch("e")
    assert ([r.name for r in outer], [r.name for r in inner]) == (list("abcde"), ["c"])"""
    assert python(code, STAND_IN_DRIVER=driver).stderr == ""
    assert kernels_in(tmp_path / "out") == list("bcd")


@pytest.mark.long
def test_launches_without_kernels_are_a_warning(python):
    code = """
    with pti.monitor(kinds="kernel"): pass
    print("idle", file=sys.stderr)
    with pti.monitor(kinds="kernel") as monitor: launch("a")
    assert list(monitor) == []"""
    said = python(code, STAND_IN_DRIVER="none").stderr
    assert said.startswith("idle\n") and all(word in said for word in ("no kernels", "no device", "chip", "driver"))


@pytest.mark.long
def test_a_failing_function_is_reported_once_and_counted(python):
    code = """
    errors = [ValueError("the first"), SystemExit(5), KeyboardInterrupt()]
    def fail(record): raise errors.pop(0)
    with pti.monitor(fail, kinds="kernel") as monitor: launch(*"abc")
    assert monitor.errors == 3"""
    said = python(code).stderr
    assert said.count("Traceback") == 1 and "in fail" in said and "ValueError: the first" in said and "3 times" in said


@pytest.mark.long
def test_a_function_may_launch_and_close(python):
    code = """
    got, closed = [], threading.Event()
    def take(record):
        got.append(record.name)
        if record.name == "first":
            launch("own")
            monitor.close()
            closed.set()
    with pti.monitor(take, kinds="kernel", flush_ms=5) as monitor:
        launch("first")
        closed.wait()
        launch("too late")
    assert got == ["first", "own"] and not monitor.errors"""
    assert python(code).stderr == ""


@pytest.mark.long
def test_monitors_and_recordings_nest_either_way(python, tmp_path):
    code = """
    def run(name): launch(name); npu.stand_in_synchronize()
    with pti.monitor(kinds="kernel") as outer:
        run("a")
        with pti.record("out"):
            run("b")
            with pti.monitor(kinds="kernel") as inner: run("c")
            run("d")
        run("e")
    assert ([r.name for r in outer], [r.name for r in inner]) == (list("abcde"), ["c"])"""
    assert python(code).stderr == ""
    assert kernels_in(tmp_path / "out") == list("bcd")


@pytest.mark.long
@pytest.mark.parametrize("record", [None, ""], ids=["alone", "recorded"])
def test_a_forked_child_gets_nothing_and_leaves_the_block(python, record):
    code = """
    got = []
    with pti.monitor(got.append, kinds="kernel", flush_ms=1), pti.monitor(kinds="kernel") as monitor:
        for status in range(5):
            launch("op")
            if not os.fork():
                assert list(monitor) == []
                sys.exit(status)
            assert os.waitstatus_to_exitcode(os.wait()[1]) == status
    assert len(got) == len(list(monitor)) == 5"""
    assert "Error" not in python(code, record=record).stderr


@pytest.mark.long
@pytest.mark.parametrize("record", [None, ""], ids=["alone", "recorded"])
def test_a_monitor_that_is_open_at_exit_delivers_the_rest(python, record):
    code = """
    block = pti.monitor(lambda record: print(record.name), kinds="kernel", flush_ms=60_000)
    block.__enter__()
    launch("a", "b")
    sys.exit(7)"""
    done = python(code, record=record, status=7, STAND_IN_DRIVER="hands_over")
    assert (done.stdout, done.stderr) == ("a\nb\n", "")


@pytest.mark.long
def test_the_examples_in_the_manual_run(python):
    section = (ROOT / "docs/reference/pti.md").read_text("utf-8").partition("## Live monitors")[2]
    blocks = re.findall(r"^```text\n(.*?)^```", section, re.M | re.S)
    program = """
    def train(): npu.aclrtMalloc(None); launch("aclnnAdd")
    def synchronize(): npu.aclrtSynchronizeStream(None)
    """
    done = python(textwrap.dedent(program) + "".join(blocks))
    assert done.stderr == ""
    assert done.stdout.splitlines()[:3] == ["aclnnAdd took 20.0 us", "20000", "enter aclrtMalloc"]
