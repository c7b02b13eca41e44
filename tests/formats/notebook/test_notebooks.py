"""A notebook is read from what its cells printed, and never from their sources."""

import gzip
import json

import pytest

from helpers import DATA, jsonl, run, spawn

HEADER = "[AIV Block 0] DumpTensor: desc={}, addr=0x100, data_type=float32, position=UB, dump_size=2\n"
PRINTED = HEADER.format(1) + "[1.250000, 20.500000]\n"
FAILED = "[AIV Block 0/1] [ASSERT] k.asc:9: : Assertion `n > 0' failed.\n"
QUOTED = HEADER.format(9091) + "[777.500000, 777.500000]\n" + FAILED


def stream(text, name="stdout"):
    return {"name": name, "output_type": "stream", "text": text}


def notebook(*outputs_of_cells, indent=1, metadata_first=False):
    source = QUOTED.splitlines(keepends=True)
    cells = [{"cell_type": "markdown", "source": source}]
    cells += [{"cell_type": "code", "outputs": outputs, "source": source} for outputs in outputs_of_cells]
    rest = {"metadata": {"kernelspec": {"name": "python3"}}, "nbformat": 4}
    return json.dumps({**rest, "cells": cells} if metadata_first else {"cells": cells, **rest}, indent=indent)


def values(done):
    return [tensor["values"] for tensor in done.of_type("tensor")]


PACKINGS = {
    "plain": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "marked": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("metadata_first", [False, True])
@pytest.mark.parametrize("indent", [None, 1])
def test_only_outputs_are_read(put, indent, metadata_first, packing):
    path = put(PACKINGS[packing](notebook([stream(PRINTED)], indent=indent, metadata_first=metadata_first)), "in/a")
    for given in (path, path.parent):
        done = jsonl(given)
        assert (done.status, len(done.records), values(done)) == (0, 1, [[1.25, 20.5]])


def test_through_a_pipe():
    done = spawn("parse", "-", "-f", "jsonl", stdin=notebook([stream(PRINTED)]).encode())
    assert (done.status, values(done)) == (0, [[1.25, 20.5]])


def test_pieces_of_a_stream_are_joined_within_a_number(put):
    text = PRINTED.replace("\n", "\r\n")
    cut = text.index("0.5")
    done = jsonl(put(notebook([stream([text[:9], text[9:cut]]), stream("careful\n", "stderr"), stream(text[cut:])])))
    assert (done.status, values(done)) == (0, [[1.25, 20.5]])


def test_each_cell_is_a_launch_and_places_name_it(put):
    path = put(notebook([stream(PRINTED)], [], [stream("go\n" + HEADER.format(1) + "[1.000000, ")]), "a.ipynb")
    done = jsonl(path)
    assert [(found["launch"], found["loop"], found["file"]) for found in done.of_type("tensor")] == [
        (0, 0, f"{path}, cell 2"),
        (1, 0, f"{path}, cell 4"),
    ]
    assert done.status == 3 and f"{path}, cell 4:2" in done.err


@pytest.mark.parametrize("indent", [pytest.param(None, marks=pytest.mark.long), 1])
def test_a_notebook_cut_at_either_end_never_gives_its_sources(put, indent):
    text = notebook([stream(PRINTED.splitlines(keepends=True))], [], indent=indent)
    whole_output = text.index("20.500000]") + len("20.500000]")
    for cut in range(20, len(text) - 1, 13):
        start, end = jsonl(put(text[:cut])), jsonl(put(text[cut:]))
        for done in (start, end):
            assert done.status in (2, 3) and "9091" not in done.out and not done.of_type("assert")
        if cut >= whole_output:
            assert values(start) == [[1.25, 20.5]] and "cut short or broken" in start.err


def test_cells_after_damage_are_still_read(put):
    text = notebook([stream(PRINTED)], [stream(PRINTED)]).replace('"source"', '<<<<<<< HEAD\n"source"', 2)
    done = jsonl(put(text))
    assert (done.status, values(done)) == (3, [[1.25, 20.5]] * 2)


def error(message, *frames):
    traceback = [*frames, f"\x1b[0;31mRuntimeError\x1b[0m: {message}"]
    return {"output_type": "error", "ename": "RuntimeError", "evalue": message, "traceback": traceback}


def test_an_error_is_passed_on_once(put):
    done = jsonl(put(notebook([error("the run failed\n" + FAILED)])))
    assert len(done.of_type("assert")) == 1


@pytest.mark.parametrize(
    "output",
    [
        error("no", f"Cell In[1], line 2\n\x1b[1;32m      1\x1b[0m # {FAILED}\x1b[0;32m----> 2\x1b[0m run()\n"),
        error("no", f"  Cell In[1], line 1\n    {FAILED}    ^\n"),
        error(f"Command '{FAILED.encode()!r}' returned non-zero exit status 1."),
    ],
)
def test_source_that_a_traceback_quotes_is_not_read(put, output):
    done = jsonl(put(notebook([stream(PRINTED), output])))
    assert (done.status, [record["type"] for record in done.records]) == (0, ["tensor"])


@pytest.mark.parametrize("lost", [stream("IOPub data rate exceeded.\n", "stderr"), stream(5), "text"])
def test_lost_output_is_damage(put, lost):
    done = run("check", put(notebook([stream(PRINTED), lost])))
    assert done.status == 3 and "cell 2" in done.out


def test_output_that_is_shown_as_a_value_is_pointed_out(put):
    shown = {"output_type": "execute_result", "data": {"text/plain": [repr(PRINTED)]}}
    done = jsonl(put(notebook([shown])))
    assert done.status == 2 and "cell 2" in done.err and "print it" in done.err


@pytest.mark.parametrize(("outputs", "why"), [([], "without outputs"), ([stream("hello\n")], "printed nothing")])
def test_a_notebook_without_records_says_why(put, outputs, why):
    path, log = put(notebook(outputs), "in/课程.ipynb"), put(PRINTED, "run.log")
    for args in (["check", path], ["check", path.parent], ["diff", log, path], ["diff", path, log]):
        done = run(*args)
        assert done.status == 2 and why in done.err


def test_a_log_that_quotes_a_notebook_stays_a_log(put):
    assert values(jsonl(put('found "cell_type": "code"\n' + PRINTED))) == [[1.25, 20.5]]


@pytest.mark.parametrize("name", ["triton_print", "tprint", "printf_values"])
def test_a_cell_is_read_as_its_log_is(put, name):
    log = DATA / "field" / name / "run.log"
    expected = values(jsonl(log, "--print-values"))
    assert expected and values(jsonl(put(notebook([stream(log.read_text())])), "--print-values")) == expected


def test_a_crash_in_a_traceback_is_an_error(put):
    crash = (DATA / "field/aicore_error_only/crash.log").read_text()
    done = run("check", put(notebook([error(crash)])), "-f", "json")
    assert done.status == 1 and [found["kind"] for found in done.json] == ["fault"]
