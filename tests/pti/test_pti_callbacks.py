"""Reading version 2: callbacks, calls that were never left, silence, and damage."""

import random

import numpy as np
import pytest

import ptibuild
from dumpview.model import joins
from dumpview.pti.formats import schemas
from dumpview.pti.formats.recording import RecordingReader
from helpers import on_terminal, run
from ptibuild import END, alive, chunk, head
from traces import read_trace

SYNC, LAUNCH, REDUCE = ptibuild.FUNCTIONS
ENTER, EXIT, SECOND = 0, 1, 10**6


def calls(*records, pid=7):
    """A recording with no end. Each record is a function, a site, microseconds and perhaps a thread."""
    activity = ptibuild.Activity()
    data = np.vstack([activity.callbacks(*record) for record in records])
    return head(pid, kinds=[3], flush_ms=1000) + activity.chunks(schemas.CALLBACKS, data)


HUNG = calls((LAUNCH, ENTER, 1), (LAUNCH, EXIT, 3), (REDUCE, ENTER, 5), (SYNC, ENTER, 10)) + alive(60 * SECOND + 10)


def stats(path, *options):
    return run("pti", "stats", path, "-f", "json", *options).json


@pytest.mark.parametrize("block", [7, joins.PIECE])
def test_nested_calls_on_several_threads_are_paired(put, monkeypatch, block):
    monkeypatch.setattr(joins, "PIECE", block)
    chance, stacks, records, lengths = random.Random(1), {1: [], 2: []}, [(SYNC, EXIT, 1, 1)], {}
    for us in range(2, 400):
        stack = stacks[thread := chance.choice((1, 2))]
        if stack and chance.random() < 0.48:
            name, entered = stack.pop()
            lengths.setdefault(name, []).append(us - entered)
            records.append((name, EXIT, us, thread))
        else:
            stack.append((chance.choice((SYNC, LAUNCH, REDUCE)), us))
            records.append((stack[-1][0], ENTER, us, thread))
    found = stats(put(calls(*records) + END))
    assert {row["name"]: (row["count"], row["total_us"], row["max_us"]) for row in found["callbacks"]} == {
        name: (len(us), sum(us), max(us)) for name, us in lengths.items()
    }
    assert sum(row["open"] for row in found["callbacks"]) == sum(map(len, stacks.values())) and not found["apis"]


@pytest.mark.parametrize("options", ["", "--kind kernel", "--name *launch*", "--domain hccl"])
def test_an_open_call_comes_first_whatever_the_filters(put, options):
    found = stats(path := put(HUNG), *options.split())
    (row,) = next(iter(found.values()))
    assert (row["name"], row["state"], row["stood_us"], row["outer_calls"]) == (SYNC, "standing", 60 * SECOND, [REDUCE])
    done = run("pti", "stats", path, *options.split())
    assert done.status == 0 and done.out.startswith(f"{SYNC} was entered and never left: process 7, thread 4100")
    assert f"{SYNC} was entered" in run("pti", "parse", path, "-f", "json", *options.split()).json[0]["message"]


@pytest.mark.parametrize(
    ("rest", "state", "stood_us"),
    [
        (b"", "recent", 0),
        (alive(SECOND + 10), "recent", SECOND),
        (alive(3 * SECOND + 10), "standing", 3 * SECOND),
        (alive(9 * SECOND + 10) + END, "at_end", 9 * SECOND),
        (alive(9 * SECOND + 10) + END[:5], "unknown", 9 * SECOND),
        (chunk(schemas.CALLBACKS, bytes(40)) + alive(9 * SECOND), "unknown", None),
    ],
)
def test_only_what_the_data_supports_is_said(put, rest, state, stood_us):
    (row,) = stats(put(calls((SYNC, ENTER, 10)) + rest))["open_calls"]
    assert (row["state"], row["stood_us"]) == (state, stood_us)


def test_a_call_inside_one_that_returned_is_not_open(put):
    done = run("pti", "stats", put(calls((REDUCE, ENTER, 1), (SYNC, ENTER, 2), (REDUCE, EXIT, 9)) + END), "-f", "json")
    assert done.json["open_calls"] == [] and "exits are not in the recording: 1 call" in done.err
    assert [(row["name"], row["total_us"]) for row in done.json["callbacks"]] == [(REDUCE, 8)]


def test_ranks_are_grouped_and_the_missing_one_is_named(put):
    for pid, name in ((1, REDUCE), (2, REDUCE), (3, SYNC)):
        data = calls((REDUCE, ENTER, 1), (REDUCE, EXIT, 2), (name, ENTER, 5), pid=pid) + alive(60 * SECOND)
        folder = put(data, f"run/{pid}.pti").parent
    out = run("pti", "stats", folder).out
    assert f"{REDUCE} was entered and never left: 2 processes (1, 2)" in out and "call 2 of this collective" in out
    assert f"Not in {REDUCE}: process 3\n  Recorded calls of it: 1. Open: {SYNC}." in out


def test_callbacks_in_parse_and_timeline(put, tmp_path):
    activity = ptibuild.Activity()
    crossing = activity.records(schemas.API, start=2, end=4, threadId=ptibuild.PID, name="op")
    path = put(HUNG + activity.chunks(schemas.BUFFER, crossing) + END)
    records = run("pti", "parse", path, "--kind", "callback", "--name", LAUNCH, "-f", "json").json
    assert [(r["callbackSite"], r["domain"], r["cbid"]) for r in records if r["kind"]] == [
        (site, "runtime", 10) for site in (ENTER, EXIT)
    ]
    assert f"exit {LAUNCH}" in run("pti", "parse", path, "-f", "table").out
    assert "never left" in run("pti", "timeline", path, "-o", tmp_path / "t.json").err
    lengths = {event["name"]: event["dur"] for event in read_trace(tmp_path / "t.json")}
    assert lengths == {LAUNCH: 2, "op": 2, REDUCE: 60 * SECOND + 5, SYNC: 60 * SECOND}


@pytest.mark.parametrize(
    ("start", "name", "rest", "warns"),
    [
        (head(kinds=[2, 3]), "Add", END, True),
        (head(), "Add", END, True),
        (head(kinds=[3]), "Add", END, False),
        (head(kinds=[2, 3]), "hcom_allReduce_", END, False),
        (head(kinds=[2, 3]), "Add", b"", False),
        (head(kinds=[2, 3]), "Add", alive(6 * SECOND), True),
    ],
)
def test_launches_without_kernels(put, start, name, rest, warns):
    activity = ptibuild.Activity()
    launch = activity.records(schemas.API, start=1, end=2, correlationId=1, name=name)
    done = run("pti", "stats", put(start + activity.chunks(schemas.BUFFER, launch) + rest), "--kind", "marker")
    assert done.status == 0 and ("1 launch call but no kernel" in done.err) == warns
    assert ("not switched on" in done.err) == (start == head())


@pytest.mark.parametrize(
    "damaged",
    [
        *(chunk(schemas.SETTINGS, text) for text in (b"{", b"[]", b'{"kinds": 2}', b'{"flush_ms": 0}', b"[" * 10**5)),
        chunk(schemas.ALIVE, b"123"),
        chunk(schemas.CALLBACKS, bytes(39)),
    ],
    ids=range(7),
)
def test_a_damaged_chunk_costs_only_itself(put, damaged):
    done = run("pti", "stats", put(HUNG[:16] + damaged + HUNG[16:]), "-f", "json")
    assert done.status == 3 and "problem" in done.err and done.json["open_calls"][0]["state"] == "standing"


@pytest.mark.parametrize("seed", [0, 1, 2, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(3, 30))])
def test_mutated_and_cut_recordings(put, tmp_path, seed):
    chance, data = random.Random(seed), bytearray(HUNG + END)
    for _ in range(chance.choice((1, 3, 10))):
        at = chance.randrange(16, len(data))
        data[at : at + 4] = chance.choice((b"\xff" * 4, bytes(4), chance.randbytes(4)))
    path = put(bytes(data[: chance.choice((len(data), chance.randrange(16, len(data))))]))
    for command in ("parse", "parse -f table", "stats", "stats -f json", f"timeline -o {tmp_path}/t"):
        done = run("pti", *command.split(), path)
        assert done.status in (0, 3) or "nothing to draw" in done.err


def test_the_name_of_an_open_call_stays_text(put):
    path = put(HUNG.replace(b"Synchronize", b"\x1b[2J\n[red]_"))
    for command in ("stats", "parse"):
        shown = on_terminal("pti", command, path, NO_COLOR="1", columns=120)
        assert "[red]" in shown and "\x1b" not in shown


def test_a_reader_that_is_fed_byte_by_byte():
    reader, snapshots = RecordingReader("growing"), []
    for byte in HUNG + END:
        assert not reader.ended
        reader.feed(bytes([byte]))
        snapshots.append(reader.snapshot())
    assert {len(one.tables[schemas.CALLBACK]["at"]) for one in snapshots} == {0, 4}
    assert reader.ended and not reader.finish().notices and not any(one.notices for one in snapshots)


def test_statistics_do_not_depend_on_the_size_of_a_block(put, monkeypatch):
    path = put(b"".join(ptibuild.training_in_pieces(300, callbacks=True)))
    whole = stats(path)
    monkeypatch.setattr(joins, "PIECE", 64)
    assert stats(path) == whole and whole["callbacks"][0]["total_us"] == 300 * 3 * 9
