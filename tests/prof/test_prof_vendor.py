"""`prof export` against what the vendor's exporter made of the shared captures."""

import csv
import json
import re
import sqlite3
from collections import defaultdict
from contextlib import closing
from decimal import Decimal

import pytest

from helpers import SHARED, needs_shared, run, shared_cases

CASES = shared_cases("prof/*/raw")
MODEL = SHARED / "data/prof/synthetic-model"
NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e-?[0-9]+)?\t?")
ONE_NS = Decimal("0.001")
# From the three lines of the synthetic capture's nic.data, which its roce.data repeats.
PORT = {
    "Timestamp(us)": "1767225600020000.000\t",
    "Rx Bandwidth efficiency(%)": str(100 * 1310720 * 8 / (100 << 20)),
    "rxPacket/s": "10",
    "rxError rate(%)": str(100 * 3 * 1 / (100 + 200 + 300)),
    "rxDropped rate(%)": str(100 * 3 * 2 / (100 + 200 + 300)),
    "Tx Bandwidth efficiency(%)": str(100 * 2621440 * 8 / (100 << 20)),
    "txPacket/s": "20",
    "txError rate(%)": str(100 * 3 * 3 / (200 + 400 + 600)),
    "txDropped rate(%)": str(100 * 3 * 4 / (200 + 400 + 600)),
}
CORRECTIONS = {"step_trace": {"Reduce Duration(us)": "650"}, "nic": PORT, "roce": PORT}


def exported(raw, into, *options):
    done = run("prof", "export", f"--output={raw}", "--into", into, "--absolute-time", *options)
    assert done.status == 0 and "skipped" not in done.err, done.err
    (folder,) = into.iterdir()
    return folder


def by_name(folder, ending):
    return {path.stem.rpartition("_")[0]: path for path in folder.glob(f"*.{ending}")}


def both_exports(raw, into, ending):
    folders = (exported(raw, into), raw.parent / "expected")
    return [by_name(folder / "mindstudio_profiler_output", ending) for folder in folders]


def close(ours, theirs, limit=ONE_NS):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(close(ours[key], theirs[key], limit) for key in ours)
    if isinstance(ours, list | tuple) and isinstance(theirs, list | tuple):
        return len(ours) == len(theirs) and all(close(*pair, limit) for pair in zip(ours, theirs, strict=True))
    if NUMBER.fullmatch(str(ours)) and NUMBER.fullmatch(str(theirs)):
        return abs(Decimal(str(ours)) - Decimal(str(theirs))) <= limit * Decimal("1.001")
    return ours == theirs or (ours, theirs) == ("N/A", "NULL")  # the current release writes N/A too


def assert_rows(ours, theirs, what, limit=ONE_NS):
    assert len(ours) == len(theirs), what
    for one, other in zip(ours, theirs, strict=True):
        assert close(one, other, limit), (what, one, other)


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


def corrected(name, rows):
    """The vendor's rows, without its known defects."""
    header, *body = rows
    right = CORRECTIONS.get(name, {})
    return [header, *([right.get(column, cell) for column, cell in zip(header, row, strict=True)] for row in body)]


@pytest.mark.parametrize("raw", CASES)
def test_summaries(raw, tmp_path):
    ours, theirs = both_exports(raw, tmp_path, "csv")
    assert ours.keys() == theirs.keys()
    for name in theirs:
        rows, expected = read_csv(ours[name]), corrected(name, read_csv(theirs[name]))
        assert_rows(rows, expected, name)
        assert [cell[-1:] == "\t" for cell in rows[1]] == [cell[-1:] == "\t" for cell in expected[1]]


def joined_events(path):
    """By layer, row, phase and name, with the call in place of each connection id."""
    events = json.loads(path.read_text())
    names = {(e["name"], e["pid"], e["tid"]): e["args"] for e in events if e["ph"] == "M"}
    calls = {e["args"]["connection_id"]: (e["name"], e["ts"]) for e in events if "level" in e.get("args", ())}
    found = defaultdict(list)
    for event in events:
        pid, tid = event.pop("pid"), event.pop("tid")
        layer = names["process_name", pid, 0]["name"], names["process_labels", pid, 0]["labels"], pid >> 10, pid & 31
        row = names.get(("thread_name", pid, tid), {"name": ""})["name"] if event["ph"] != "C" else str(tid)
        if event["ph"] == "M" and event["name"] != "thread_name":
            continue
        if "connection_id" in event.get("args", ()):
            event["args"]["connection_id"] = calls.get(event["args"]["connection_id"])
        if event.get("cat") == "HostToDevice":
            assert event["name"] == f"HostToDevice{event['id']}"
            event.update(name="HostToDevice", id=calls.get(int(event["id"]) >> 32))
        same = found[layer, row, event["ph"], event["name"]]
        if not ((event["ph"] == "M" or event["name"] == "AI Core Freq") and event in same):  # the vendor repeats these
            same.append(event)
    return {key: sorted(some, key=lambda event: event.get("ts", "")) for key, some in found.items()}


@pytest.mark.parametrize("raw", CASES)
def test_timelines(raw, tmp_path):
    ours, theirs = both_exports(raw, tmp_path, "json")
    assert ours.keys() == theirs.keys()
    for name in theirs:
        events, expected = joined_events(ours[name]), joined_events(theirs[name])
        assert sorted(events) == sorted(expected)
        for key in expected:
            assert_rows(events[key], expected[key], key)


TEXTS = re.compile("name|(task|op|alg)Type|(in|out)put.*|.*Name|attrInfo|opState|hf32.*|.*Dim|message|domainId|mode")


def joined_tables(path):
    """Each table's column types, and its rows with what every arbitrary id stands for."""
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        database.row_factory = sqlite3.Row
        names = [row[0] for row in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        tables = {name: [dict(row) for row in database.execute(f"SELECT * FROM {name}")] for name in names}
        types = {name: [tuple(row)[1:] for row in database.execute(f"PRAGMA table_info({name})")] for name in names}
    strings = {row["id"]: row["value"] for row in tables.pop("STRING_IDS")}
    ids = {
        "connectionId": {row["connectionId"]: (row["startNs"], strings[row["name"]]) for row in tables["CANN_API"]},
        "globalTaskId": {
            row["globalTaskId"]: (row["streamId"], row["taskId"], row["contextId"]) for row in tables["TASK"]
        },
        "opId": {row["opId"]: strings[row["opName"]] for row in tables.get("COMMUNICATION_OP", ())},
    }
    ids["connectionId"].update(
        {row["connectionId"]: (0, strings[row["message"]]) for row in tables.get("MSTX_EVENTS", ())}
    )
    for name, rows in tables.items():
        for row in rows:
            for column, value in row.items():
                if column in ids:
                    row[column] = ids[column].get(value, (0, ""))
                elif isinstance(value, int) and (
                    TEXTS.fullmatch(column) or (column == "type" and name in ("HBM", "NPU_MEM"))
                ):
                    row[column] = strings[value]
    return types, tables


@pytest.mark.long_after(2)
@pytest.mark.parametrize("raw", CASES)
def test_database(raw, tmp_path):
    (path,) = exported(raw, tmp_path, "--type=db").iterdir()
    (types, ours), (their_types, theirs) = joined_tables(path), joined_tables(*raw.parent.glob("expected/*.db"))
    # The real captures' databases are of an older release, which has fewer tables, columns and constants.
    older = raw.parent != MODEL
    assert ours.keys() - theirs.keys() == ({"OVERLAP_ANALYSIS", "ENUM_OVERLAP_ANALYSIS_TYPE"} if older else set())
    for name, expected in theirs.items():
        assert types[name][: len(their_types[name]) if older else None] == their_types[name]
        rows = [[row[column] for column in expected[0]] for row in ours[name]]
        expected = [list(row.values()) for row in expected]
        if name.startswith("ENUM") and older:
            rows = [row for row in rows if row in expected]
        assert_rows(
            sorted(rows),
            sorted(expected),
            name,
            Decimal("1e-6") if name == "TASK_PMU_INFO" else Decimal(0) if name.startswith("ENUM") else 1,
        )


@needs_shared
def test_one_iteration(tmp_path):
    folder = exported(MODEL / "raw", tmp_path, "--model-id=1", "--iteration-id=2") / "mindstudio_profiler_output"
    ours, expected = by_name(folder, "csv"), MODEL / "expected/model1-iteration2"
    header, *whole = read_csv(by_name(MODEL / "expected/mindstudio_profiler_output", "csv")["op_summary"])
    for name, path in by_name(expected, "csv").items():
        theirs = read_csv(path)
        for row, full in zip(theirs[1:], whole[3:6], strict=True) if name == "op_summary" else ():
            row[23:] = full[header.index("aicore_time(us)") :]  # the vendor's PMU times are 0 here
        assert_rows(read_csv(ours[name]), theirs, name)

    def spans(path):
        events = json.loads(path.read_text())
        return sorted((e["name"], e["ts"], e["dur"]) for e in events if e["ph"] == "X")

    assert_rows(spans(by_name(folder, "json")["msprof"]), spans(by_name(expected, "json")["msprof"]), "spans")


@needs_shared
def test_summaries_as_json(tmp_path):
    ours = by_name(exported(MODEL / "raw", tmp_path, "--summary-format=json") / "mindstudio_profiler_output", "json")
    for name, path in by_name(MODEL / "expected/summary-json", "json").items():
        rows, expected = (
            sorted(json.loads(p.read_text()), key=lambda row: row.get("API Name", "")) for p in (ours[name], path)
        )
        rows = [row for row in rows if row.get("Level") != "model"]  # the vendor has these calls in its CSV only
        assert_rows(rows, expected, name, Decimal("0.005"))  # there the vendor rounds PMU times to two decimals
