"""`pti stats --follow`. Files change only while it waits, and its clock moves only then, so nothing races."""

import gzip
import json
import os
import signal
import subprocess
import threading

import pytest

import ptibuild
from dumpview.pti import following
from dumpview.pti.formats import schemas
from dumpview.pti.formats.recording import RecordingReader
from helpers import PROGRAM, on_terminal, run

END = ptibuild.chunk(schemas.END, schemas.End.build())
HEAD = schemas.FileHead.size


def recording(*lengths, name="add"):
    """A buffer for each kernel, which runs for that many microseconds."""
    activity = ptibuild.Activity()
    kernels = (activity.records(schemas.KERNEL, start=1, end=1 + us, name=name, type="AIV") for us in lengths)
    return activity.recording(*kernels)


def unended(data):
    return data.removesuffix(END)


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


def totals(done):
    return [sum(row["total_us"] for row in snapshot["kernels"]) for snapshot in done.records]


class Time:
    """Each wait runs `script` up to its next yield. Ctrl-C comes if the command still waits long after its end."""

    def __init__(self, script):
        self.script, self.now, self.waits, self.idle = iter(script), 0, [], 0

    def wait(self, seconds):
        self.now += seconds
        self.waits.append(seconds)
        self.idle += next(self.script, "over") == "over"
        if self.idle > 20:
            raise KeyboardInterrupt


@pytest.fixture
def follow(monkeypatch):
    def follow(*args, script=(), output_format="json"):
        follow.time = time = Time(script)
        monkeypatch.setattr(following, "clock", lambda: time.now)
        monkeypatch.setattr(following, "wait", time.wait)
        return run("pti", "stats", "--follow", *args, "-f", output_format)

    return follow


def assert_ends_as_plain_stats(done, *args):
    plain = run("pti", "stats", *args, "-f", "json")
    assert done.records[-1] == plain.json
    assert done.err.endswith(plain.err)
    return plain


def test_a_recording_that_grows_byte_by_byte_is_read_once_and_is_no_damage(follow, tmp_path, monkeypatch):
    data, fed, feed = recording(10, 20, 40), [], RecordingReader.feed
    monkeypatch.setattr(RecordingReader, "feed", lambda self, piece: (fed.append(piece), feed(self, piece)))
    done = follow(tmp_path, script=(append(tmp_path / "1.pti", bytes([byte])) for byte in data))
    assert b"".join(fed) == data
    assert (done.status, totals(done)) == (0, [10, 30, 70])
    assert done.err == f"dumpview: note: waiting for a recording in {tmp_path}\n"
    assert_ends_as_plain_stats(done, tmp_path)


@pytest.mark.parametrize("filters", [(), ("--name", "*matmul"), ("--external-id", "1"), ("--name", "nothing")])
def test_filters(follow, tmp_path, filters):
    data = ptibuild.training(3)
    pieces = (append(tmp_path / "1.pti", data[at : at + 500]) for at in range(0, len(data), 500))
    assert_ends_as_plain_stats(follow(tmp_path, *filters, script=pieces), tmp_path, *filters)


def test_a_folder_is_waited_for_and_so_is_the_next_process(follow, tmp_path):
    def script():
        yield
        yield (tmp_path / "run/rank").mkdir(parents=True)
        yield append(tmp_path / "run/10.pti", recording(1))
        yield append(tmp_path / "run/rank/9.pti", unended(recording(2)))
        yield from range(4)
        yield append(tmp_path / "run/rank/9.pti", END)

    done = follow(tmp_path / "run", script=script())
    assert (done.status, totals(done)) == (0, [1, 3])
    assert done.err.count("does not exist yet") == done.err.count("waiting for a recording") == 1


@pytest.mark.parametrize("cut", [len(END), len(END) + 5, 3])
def test_ctrl_c_gives_the_full_result_and_silence_is_told_once(follow, tmp_path, cut):
    append(tmp_path / "1.pti", recording(10, 20)[:-cut])
    done = follow(tmp_path)
    assert done.status == 130
    assert done.err.count("no data has come") == done.err.count("1.pti: no data has come for 5 s") == 1
    assert assert_ends_as_plain_stats(done, tmp_path).err


def test_ctrl_c_waits_until_a_chunk_is_taken_in(follow, tmp_path, monkeypatch):
    append(tmp_path / "1.pti", unended(recording(10, 20)))
    feed = RecordingReader.feed
    monkeypatch.setattr(RecordingReader, "feed", lambda *args: (signal.raise_signal(signal.SIGINT), feed(*args)))
    done = follow(tmp_path)
    assert (done.status, totals(done), follow.time.waits) == (130, [30], [])


def test_ctrl_c_before_any_recording(follow, tmp_path):
    done = follow(tmp_path)
    assert (done.status, done.out) == (130, "")
    assert "no recording has appeared" in done.err


@pytest.mark.parametrize(("lengths", "new_inode"), [((1,), False), ((1, 2, 4), False), ((1, 20), True)])
def test_a_file_that_is_written_anew_is_named(follow, tmp_path, lengths, new_inode):
    path = tmp_path / "1.pti"
    append(path, unended(recording(10, 20)))

    def script():
        written = tmp_path / "new" if new_inode else path
        written.write_bytes(recording(*lengths))
        yield written.replace(path)

    done = follow(path, script=script())
    assert (done.status, totals(done)) == (0, [30, sum(lengths)])
    assert done.err.count("1.pti: it shrank or was replaced") == 1


def test_a_file_that_is_removed_is_named(follow, tmp_path):
    append(tmp_path / "1.pti", unended(recording(10)))
    append(tmp_path / "2.pti", recording(1))
    done = follow(tmp_path, script=(path.unlink() for path in [tmp_path / "1.pti"]))
    assert (done.status, totals(done)) == (0, [11, 1])
    assert "1.pti: it was removed" in done.err


BESIDE = {
    "log": (b"step 1\n", 0),
    "empty": (b"", 0),
    "compressed": (gzip.compress(recording(5)), 0),
    "raw": (ptibuild.Activity().records(schemas.KERNEL, start=1, end=3, name="raw").tobytes(), 0),
    "no strings": (recording()[:HEAD] + recording(5)[-len(END) - 8 - schemas.KINDS[schemas.KERNEL].layout.size :], 0),
    "unknown chunk": (unended(recording(5)) + ptibuild.chunk(99, b""), 3),
    "newer": (schemas.FileHead.build(magic=schemas.MAGIC, version=99, pid=1), 3),
}


@pytest.mark.parametrize("name", BESIDE)
def test_whatever_else_is_in_the_folder_counts_in_the_end(follow, tmp_path, name):
    data, status = BESIDE[name]
    append(tmp_path / "1.pti", recording(10))
    append(tmp_path / "other", data)
    done = follow(tmp_path)
    assert done.status == assert_ends_as_plain_stats(done, tmp_path).status == status


@pytest.mark.parametrize("name", ["compressed", "raw", "log", "pipe", "-"])
def test_what_cannot_grow_is_refused(follow, tmp_path, name):
    if name == "pipe":
        os.mkfifo(tmp_path / name)
    elif name in BESIDE:
        append(tmp_path / name, BESIDE[name][0])
    done = follow(name if name == "-" else tmp_path / name)
    assert (done.status, done.out) == (2, "")
    assert "--follow takes uncompressed recordings" in done.err


@pytest.mark.parametrize("given", [["--interval=1"], *(["--follow", f"--interval={n}"] for n in (0, "nan", "inf"))])
def test_a_wrong_interval(tmp_path, given):
    done = run("pti", "stats", tmp_path, *given)
    assert (done.status, "--interval" in done.err) == (2, True)


def test_long_work_stretches_the_interval(follow, tmp_path, monkeypatch):
    append(tmp_path / "1.pti", unended(recording(10)))
    snapshot = RecordingReader.snapshot

    def slow(self):
        follow.time.now += 3
        return snapshot(self)

    monkeypatch.setattr(RecordingReader, "snapshot", slow)
    follow(tmp_path, "--interval", 0.5)
    assert follow.time.waits[:2] == [12, 0.5]


def test_tables_in_a_pipe(follow, tmp_path):
    data, first = recording(10, 20), len(unended(recording(10)))
    pieces = (append(tmp_path / "1.pti", piece) for piece in (data[:first], b"", data[first:]))
    before, rule, last = follow(tmp_path, script=pieces, output_format="table").out.split("====")
    assert "10 us" in before and "\x1b" not in before
    assert rule.endswith("1 process (1 ended), 2 records ")
    assert last == "\n\n" + run("pti", "stats", tmp_path).out


@pytest.mark.parametrize(("columns", "lines"), [(80, 24), (60, 12)])
def test_a_window_is_never_overfilled_and_the_full_result_stays(tmp_path, columns, lines):
    append(tmp_path / "1.pti", ptibuild.training(30))
    hasty = "import dumpview.pti.formats.growing as g, dumpview.cli.main as m; g._GRACE_SECONDS = 1e-9; m.main()"
    size = {"columns": columns, "lines": lines, "NO_COLOR": "1"}
    program = [PROGRAM[0], "-c", hasty]
    shown = on_terminal("pti", "stats", tmp_path, "--follow", "--interval=0.01", program=program, **size)
    live, last = shown.split("\x1b[?1049l")
    picture = [line.removesuffix("\n") for line in live.split("\x1b[?7h")[0].split("\x1b[2K")[1:]]
    assert len(picture) < lines and max(map(len, picture)) <= columns
    assert "aclnnMatmul" in picture[2]
    assert picture[-1].startswith(f"1 process (1 ended), {30 * ptibuild.RECORDS_A_STEP} records")
    assert last == on_terminal("pti", "stats", tmp_path, **size)


def test_a_closed_pipe_ends_it_though_no_data_comes(tmp_path):
    append(tmp_path / "1.pti", unended(recording(10)))
    command = [*PROGRAM, "pti", "stats", tmp_path, "--follow", "--interval=0.01", "-f", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as follower:
        try:
            assert json.loads(follower.stdout.readline())["kernels"][0]["total_us"] == 10
            follower.stdout.close()
            assert follower.wait(60) == 0
        finally:
            follower.kill()
        assert all(b"no data has come" in line for line in follower.stderr)


@pytest.mark.long
def test_a_program_that_is_being_recorded(tmp_path, cann):
    code = """
import ctypes, os
library = ctypes.CDLL(os.environ["ASCEND_HOME_PATH"] + "/lib64/libmspti.so")
ctypes.CDLL(None).aclrtSetDevice(0)
for name in (b"first", b"second"):
    library.stand_in_launch(name)
    library.stand_in_synchronize()
    input()
"""
    watching = [*PROGRAM, "pti", "stats", tmp_path / "run", "--follow", "--interval=0.02", "-f", "json"]
    recording = [*PROGRAM, "pti", "record", "-o", tmp_path / "run", "--flush-ms=10", "--", PROGRAM[0], "-c", code]
    with (
        subprocess.Popen(watching, stdout=subprocess.PIPE) as follower,
        subprocess.Popen(recording, stdin=subprocess.PIPE, bufsize=0, env={**os.environ, **cann}) as program,
    ):
        watchdog = threading.Timer(60, follower.kill)
        watchdog.start()
        try:
            snapshots = map(json.loads, follower.stdout)
            for expected in ({"first"}, {"first", "second"}):  # the program goes on only when its kernel is shown
                seen = next(one for one in snapshots if {row["name"] for row in one["kernels"]} == expected)
                program.stdin.write(b"\n")
            last = [seen, *snapshots][-1]
            assert (program.wait(), follower.wait()) == (0, 0)
        finally:
            watchdog.cancel()
            follower.kill()
    assert last == run("pti", "stats", tmp_path / "run", "-f", "json").json
