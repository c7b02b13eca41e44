"""Reading msPTI activity: the buffers that the real library filled, and damage."""

import gzip
import json
import random

import numpy as np
import pytest

import ptibuild
from dumpview.pti.formats import schemas
from dumpview.pti.render import records, timeline
from helpers import DATA, SAMPLES, on_terminal, run, sample_cases
from traces import read_trace

FOLDER = DATA / "mspti"
SAMPLE = SAMPLES / "pti/process_4100.pti"


def pti(command, case, *options):
    return run("pti", command, FOLDER / case, "--strings", FOLDER / case / "strings.json", *options)


def stats(case, *options):
    return pti("stats", case, "-f", "json", *options).json


def expected(case, **fields):
    return [r for r in json.loads((FOLDER / case / "expected.json").read_text("utf-8")) if fields.items() <= r.items()]


def picked(rows, *keys):
    return sorted(tuple(row[key] for key in keys) for row in rows)


@pytest.mark.parametrize("path", sample_cases("mspti/*/expected.json"))
def test_every_field(path):
    done = pti("parse", path.parent.name, "-f", "json")
    assert done.status == 0 and done.err.endswith("with no activity: expected.json\n") and done.err.count("\n") == 1
    assert [{k: v for k, v in r.items() if k not in ("source", "kind_name")} for r in done.json] == expected(
        path.parent.name
    )
    for form, extra in (("text", 0), ("table", 2), ("jsonl", 0)):
        assert len(pti("parse", path.parent.name, "-f", form).out.splitlines()) == len(done.json) + extra


def test_marker_ranges():
    rows = {
        (row["name"], row["domain"], row["side"]): (row["total_us"], row["open"]) for row in stats("markers")["ranges"]
    }

    def length(id_, side):
        start, end = expected("markers", id=id_, sourceKind=side)
        return (end["timestamp"] - start["timestamp"]) / 1000, 0

    assert rows == {
        ("epoch", "default", "host"): length(2, 0),
        ('读取 batch "0"', "loader", "host"): length(3, 0),
        ("update", "optimizer", "host"): length(5, 0),
        ("update", "optimizer", "device"): length(5, 1),
        ("ended on another thread", "default", "host"): length(7, 0),
        ("never ended", "loader", "host"): (None, 1),
    }


@pytest.mark.parametrize(
    ("case", "options", "key", "values"),
    [
        ("markers", "--domain optimizer", "id", [5] * 4),
        ("markers", "--name ON?STREAM --device 0", "sourceKind", [1]),
        ("launches", "--kind kernel --stream 3", "correlationId", [3, 5]),
        ("launches", "--kind 2,api --name *relu*", "kind", [3, 2]),
        ("launches", "--kind kernel --external-id 100", "correlationId", [2, 4]),
        ("launches", f"--external-id custom1:{2**63 + 7}", "kind", [8, 3, 2]),
        ("launches", f"--external-id {2**63 + 8},custom1:101", "kind", []),
        ("all_kinds", "--kind memcpy --stream 0..", "correlationId", [8]),
    ],
)
def test_filters(case, options, key, values):
    assert [record[key] for record in pti("parse", case, "-f", "json", *options.split()).json] == values


def test_launches_and_external_ids():
    found = stats("launches")
    assert [(row["count"], row["total_us"]) for row in found["kernels"]] == [(2, 150 + 140), (2, 20 + 22), (1, 12)]
    assert picked(found["external"], "externalKind", "externalId", "kernels", "kernel_us") == [
        (2, 100, 2, 150 + 22),
        (2, 101, 1, 12),
        (3, 2**63 + 7, 1, 12),
    ]


@pytest.mark.parametrize("case", ["launches", "all_kinds", "training_steps"])
@pytest.mark.parametrize("side", ["start", "end"])
def test_the_delay_from_launch_to_start(case, side):
    started = [*expected(case, kind=2), *expected(case, kind=9)]
    us = [(r["start"] - expected(case, kind=3, correlationId=r["correlationId"])[0][side]) / 1000 for r in started]
    found = stats(case, "--kind", "kernel,communication")["launches"]
    figures = [found[f"delay_from_{side}"][key] for key in ("count", "mean_us", "min_us", "max_us")]
    assert found["unmatched"] == 0 and figures == pytest.approx([len(us), np.mean(us), min(us), max(us)], abs=1e-3)


def test_what_two_kinds_describe_counts_once():
    found = stats("all_kinds")
    assert picked(found["collectives"], "kind_name", "count") == [("COMMUNICATION", 1)]
    assert sum(row["count"] for row in found["apis"]) == sum(len(expected("all_kinds", kind=k)) for k in (3, 10, 12))
    alone = stats("all_kinds", "--kind", "node_api,hccl")
    assert (len(alone["apis"]), picked(alone["collectives"], "name")) == (3, [("HcclAllReduce",)])


def test_steps_across_buffers():
    kernels = sorted(expected("training_steps", kind=2), key=lambda record: record["correlationId"])
    totals = [sum(r["end"] - r["start"] for r in kernels[6 * step : 6 * step + 6]) / 1000 for step in range(3)]
    rows = picked(stats("training_steps")["external"], "externalId", "kernels", "collectives", "kernel_us")
    assert rows == [(step, 6, 1, totals[step]) for step in range(3)]


def test_several_processes_in_one_trace(tmp_path):
    tables = [word for path in FOLDER.glob("*/strings.json") for word in ("--strings", path)]
    assert run("pti", "timeline", FOLDER, *tables, "-o", tmp_path / "trace.json").status == 0
    events = read_trace(tmp_path / "trace.json")
    spans = {
        (e["pid"], e["tid"], e["ts"], e["cat"] in ("KERNEL", "COMMUNICATION", "API")): e
        for e in events
        if e["ph"] == "X"
    }
    tails, heads = ({e["id"]: spans[e["pid"], e["tid"], e["ts"], True] for e in events if e["ph"] == ph} for ph in "sf")
    assert len(heads) == 5 + 3 + 21 and tails.keys() == heads.keys()
    for number, head in heads.items():
        tail = tails[number]
        assert (tail["name"], tail["args"]["correlationId"]) == (head["name"], head["args"]["correlationId"])
        assert tail["process"].replace("host", "NPU 0") == head["process"] and head["thread"].startswith("Stream")
    assert picked([e for e in events if e["name"] == "update"], "process", "thread") == [
        ("pid 31661, NPU 0", "Stream 2, optimizer"),
        ("pid 31661, host", "Thread 31661, optimizer"),
    ]


def test_a_stale_id_does_not_take_the_launch(put):
    activity = ptibuild.Activity()
    calls = activity.records(schemas.RUNTIME_API, start=[50, 10], end=[90, 20], correlationId=1, name="call")
    kernels = activity.records(schemas.KERNEL, start=[30, 60, 70], end=80, correlationId=[1, 1, 2], name="k")
    found = run("pti", "stats", put(activity.recording(kernels, calls)), "-f", "json").json["launches"]
    assert (found["delay_from_start"]["min_us"], found["delay_from_start"]["max_us"], found["unmatched"]) == (20, 50, 1)


def test_ranges_that_cross_get_a_lane_each(put, tmp_path):
    activity = ptibuild.Activity()
    marks = activity.records(
        schemas.MARKER, flag=[2, 2, 4, 4], timestamp=[1, 2, 3, 4], id=[1, 2, 1, 2], name="r", domain="d"
    )
    assert run("pti", "timeline", put(activity.recording(marks)), "-o", tmp_path / "t.json").status == 0
    assert picked(read_trace(tmp_path / "t.json"), "thread", "dur") == [("Thread 0, d", 2), ("Thread 0, d (2)", 2)]


def test_an_unknown_kind_or_a_cut_costs_the_rest_of_one_buffer(put):
    two = ptibuild.Activity().records(schemas.EXTERNAL, externalId=[1, 2]).tobytes()
    for number, data in ((9, two[:24] + b"\x63\0\0\0" + two), (10, two[:-1]), (11, two)):
        folder = put(data, f"raw/buffer_{number}.bin").parent
    done = run("pti", "parse", folder, "-f", "jsonl")
    assert done.status == 3 and "buffer_9.bin, offset 24: the kind 99 is unknown" in done.err
    assert [(r["buffer"][7:-4], r["offset"], r.get("externalId") or r["type"]) for r in done.records] == [
        ("9", 0, 1),
        ("9", 24, "problem"),
        ("10", 0, 1),
        ("10", 24, "problem"),
        ("11", 0, 1),
        ("11", 24, 2),
    ]


def test_strings_that_are_null_unknown_or_reused(put):
    first, second = ptibuild.Activity(), ptibuild.Activity()
    one, two = (a.recording(a.records(schemas.KERNEL, name=text)) for a, text in ((first, "old"), (second, "new")))
    done = run("pti", "parse", put(one[:-12] + two[16:]), "-f", "jsonl")
    assert [(record["name"], record["type"]) for record in done.records] == [("old", None), ("new", None)]
    done = run("pti", "parse", put(first.records(schemas.KERNEL, name="old").tobytes()), "-f", "jsonl")
    assert done.records[0]["pointers"] == {"name": hex(first.addresses["old"])} and "--strings" in done.err


def test_a_cut_recording_gzip_and_a_newer_version(put):
    data = SAMPLE.read_bytes()
    whole = run("pti", "parse", put(gzip.compress(data))).out.splitlines()
    done = run("pti", "parse", put(data[:-20]))
    assert (done.status, done.out.splitlines(), len(whole)) == (3, whole[:-1], 3 * ptibuild.RECORDS_A_STEP)
    done = run("pti", "parse", put(data[:8] + b"\3" + data[9:]))
    assert done.status == 2 and "version 3" in done.err
    assert run("pti", "stats", SAMPLES / "dump.bin").status == 2


@pytest.mark.parametrize("command", ["parse", "parse -f table", "parse -f json", "stats"])
def test_a_name_cannot_steer_the_terminal(put, command):
    activity = ptibuild.Activity()
    path = put(activity.recording(activity.records(schemas.KERNEL, start=1, end=2, name="\x1b[2J\x9b[red]")))
    shown = on_terminal("pti", *command.split(), path, NO_COLOR="1", columns=120)
    assert "[red]" in shown and "\x1b" not in shown and "\x9b" not in shown


@pytest.mark.parametrize("seed", [0, 1, 2, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(3, 40))])
def test_mutated_activity(put, tmp_path, seed):
    chance = random.Random(seed)
    data = bytearray(chance.choice([SAMPLE, *sorted(FOLDER.glob("[am]*/*.bin"))]).read_bytes())
    for _ in range(chance.choice((1, 5, 40))):
        at, word = (
            chance.randrange(len(data)) & ~3,
            chance.choice((b"\xff" * 8, bytes(8), bytes([chance.randrange(14)]))),
        )
        data[at : at + len(word)] = word
    for command in (
        "parse",
        "parse -f table",
        "parse -f json",
        "stats",
        "stats -f json",
        f"timeline --force -o {tmp_path}/t",
    ):
        done = run("pti", *command.split(), put(bytes(data)))
        assert done.status in (0, 2, 3) and (done.status == 0 or done.err)
        assert "json" not in command or done.status == 2 or done.json


def test_pages_of_any_size_keep_the_order_of_records_and_notices(put, monkeypatch):
    activity = ptibuild.Activity()
    links = activity.records(schemas.EXTERNAL, externalId=np.arange(5))
    mixed = np.hstack([links, activity.records(schemas.KERNEL, correlationId=np.arange(5), name="100%s")])
    path = put(activity.recording(mixed, mixed.ravel()[:-1], mixed))
    whole = [(kind, 80 * number + offset) for number in range(5) for kind, offset in ((8, 0), (2, 24))]
    monkeypatch.setattr(records, "PAGE_BYTES", 100)
    found = run("pti", "parse", path, "-f", "jsonl").records
    assert [(r["kind"], r["offset"]) for r in found] == [*whole, *whole[:-1], (None, whole[-1][1]), *whole]
    assert run("pti", "parse", path).out.count('name="100%s"') == 14


def test_a_track_is_drawn_in_order_across_kinds_and_pieces(put, tmp_path, monkeypatch):
    activity = ptibuild.Activity()
    inner = activity.records(schemas.RUNTIME_API, start=[30, 10, 20], end=[32, 12, 22], name="inner")
    outer = activity.records(schemas.ACL_API, start=[20, 30, 10], end=[25, 35, 15], name="outer")
    monkeypatch.setattr(timeline, "_ITEMS_AT_ONCE", 2)
    assert run("pti", "timeline", put(activity.recording(inner, outer)), "-o", tmp_path / "t.json").status == 0
    drawn = [(event["thread"], event["ts"], event["name"]) for event in read_trace(tmp_path / "t.json")]
    assert drawn == [("Thread 0", us, name) for us in (0, 10, 20) for name in ("outer", "inner")]


def test_a_buffer_whose_first_record_is_damaged_is_not_passed_over(put):
    one = ptibuild.Activity().records(schemas.EXTERNAL, externalId=1).tobytes()
    put(one, "raw/buffer_0.bin"), put("notes", "raw/README")
    done = run("pti", "parse", put(bytes(4) + one[4:], "raw/buffer_1.bin").parent)
    assert done.status == 3 and "buffer_1.bin" in done.err and "README:" not in done.err


def test_an_api_record_is_preferred_as_the_launch(put):
    activity = ptibuild.Activity()
    starts = {schemas.ACL_API: 1, schemas.RUNTIME_API: 2, schemas.NODE_API: 3, schemas.API: 4}
    calls = [activity.records(kind, start=at, end=at + 1, correlationId=1, name="call") for kind, at in starts.items()]
    kernel = activity.records(schemas.KERNEL, start=10, end=20, correlationId=1, name="k")
    for kinds in (4, 3, 2, 1):
        found = run("pti", "stats", put(activity.recording(kernel, *calls[:kinds])), "-f", "json").json
        assert found["launches"]["delay_from_start"]["mean_us"] == 10 - kinds


def test_a_range_that_never_ended_is_drawn_to_the_last_record(put, tmp_path):
    activity = ptibuild.Activity()
    start = activity.records(schemas.MARKER, flag=2, timestamp=5, id=1, name="open", domain="d")
    kernel = activity.records(schemas.KERNEL, start=10, end=40, name="k")
    assert run("pti", "timeline", put(activity.recording(start, kernel)), "-o", tmp_path / "t.json").status == 0
    (span,) = (event for event in read_trace(tmp_path / "t.json") if event["name"] == "open")
    assert (span["dur"], span["args"]["never ended"]) == (35, True)
