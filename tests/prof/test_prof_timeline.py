"""The timelines' text, and the time that they count from."""

import json
from decimal import Decimal

import numpy as np

from dumpview.prof.formats import codes
from dumpview.prof.render.timeline import text
from helpers import SAMPLES, SHARED, needs_shared, run
from profbuild import BEGIN_US, CaptureBuilder

HOSTILE = ['a"b\\c', "line\nbreak\x1b[0m", "{},:", "算子", ""]


def parsed(event):
    return json.loads(b"[" + b"".join(text.texts(text.Many(event)))[1:] + b"]")


def timelines(capture, into, *options):
    done = run("prof", "export", capture, "--into", into, *options)
    found = {path.name.rsplit("_", 1)[0]: json.loads(path.read_text()) for path in into.rglob("*.json")}
    return done, found


def test_any_name_stays_text():
    kinds = np.arange(20_000) % len(HOSTILE)
    event = {"a": text.values(HOSTILE)[kinds], "b": text.string('"', text.inner_texts(HOSTILE)[kinds], kinds)}
    assert parsed(event) == [{"a": HOSTILE[kind], "b": f'"{HOSTILE[kind]}{kind}'} for kind in kinds]


def test_times_keep_their_sign_and_every_digit():
    times = text.microseconds(np.array([-1001, -1, 0, 7, 1768469400123456789]))
    assert [one["ts"] for one in parsed({"ts": times})] == [
        "-1.001",
        "-0.001",
        "0.000",
        "0.007",
        "1768469400123456.789",
    ]


def test_numbers_that_json_lacks_are_null():
    numbers = np.array([0.1 + 0.2, 1e-9, 1e300, np.nan, -np.inf])
    assert [one["x"] for one in parsed({"x": numbers})] == [0.1 + 0.2, 1e-9, 1e300, None, None]


def test_every_event_of_every_file_counts_from_its_origin(tmp_path):
    _, absolute = timelines(SAMPLES / "prof", tmp_path / "absolute", "--absolute-time")
    _, relative = timelines(SAMPLES / "prof", tmp_path / "relative")
    assert set(relative) == set(absolute) >= {"msprof", "step_trace"}
    for name, events in relative.items():
        (origin,) = (Decimal(event["args"]["epoch_us"]) for event in events if event["name"] == "time_origin")
        assert origin == BEGIN_US
        shifted = [Decimal(event["ts"]) + origin for event in events if "ts" in event]
        assert shifted == [Decimal(event["ts"]) for event in absolute[name] if "ts" in event]


def test_a_call_that_began_before_the_capture_moves_the_origin(tmp_path):
    capture = CaptureBuilder()
    capture.call(codes.ACL, "early", -5, 10)
    _, found = timelines(capture.write(tmp_path / "PROF_1"), tmp_path / "out")
    by_name = {event["name"]: event for event in found["msprof"]}
    assert by_name["AscendCL@early"]["ts"] == "0.000"
    assert by_name["time_origin"]["args"] == {"epoch_us": f"{BEGIN_US - 5}.000", "capture_start_us": "5.000"}


@needs_shared
def test_no_arrow_points_back_in_time_or_leaves_its_task(tmp_path):
    def arrows(*options):
        _, found = timelines(SHARED / "data/prof/910b-matmul-torch/raw", tmp_path / str(options), *options)
        tails = {event["id"]: Decimal(event["ts"]) for event in found["msprof"] if event["ph"] == "s"}
        heads = [event for event in found["msprof"] if event["ph"] == "f"]
        tasks = {event["args"].get("connection_id"): event for event in found["msprof"] if event["ph"] == "X"}
        for head in heads:
            task = tasks[int(head["id"]) >> 32]
            assert task["pid"] == head["pid"] and 0 <= Decimal(head["ts"]) - Decimal(task["ts"]) <= task["dur"]
        return len(heads), sum(Decimal(head["ts"]) < tails[head["id"]] for head in heads)

    assert (arrows("--absolute-time"), arrows(), arrows("--relative-time")) == ((710, 52), (710, 0), (710, 0))


def test_every_arrow_has_an_id_that_perfetto_takes(tmp_path):
    capture = CaptureBuilder()
    for point, at in ((0, 10), (2, 20), (3, 30), (4, 40), (1, 50)):
        capture.point(point, at)
    _, found = timelines(capture.write(tmp_path / "PROF_1"), tmp_path / "out")
    ids = [event["id"] for event in found["step_trace"] if event.get("cat") == "Data_aug Bound"]
    assert len(ids) == 2 and ids[0] == ids[1] and ids[0].isdigit()
