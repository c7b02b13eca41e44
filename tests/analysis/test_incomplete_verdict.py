"""A reader's warning of the kind `incomplete` takes away OK and EQUAL."""

import json

import pytest

from helpers import jsonl, run

TENSOR = {"type": "tensor", "core": "AIV-0", "desc": 1, "loop": 0, "data_type": "float32", "values": [1.5, 2.5]}
WARNING = {"type": "warning", "launch": None, "kind": "incomplete", "message": "2 of 4 cores: the rest; is gone"}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


@pytest.mark.parametrize("filters", [[], ["--core", "aiv0"], ["--desc", "1"], ["--type", "tensor"], ["--launch", "0"]])
def test_check_and_diff_say_incomplete(put, filters):
    path = put(jsonl(put(lines(TENSOR, WARNING))).raw)
    checked, compared = run("check", path, *filters), run("diff", path, path, *filters)
    assert (checked.status, compared.status) == (1, 1)
    assert checked.out.startswith("INCOMPLETE: 2 of 4 cores; 0 errors")
    assert compared.out.startswith("INCOMPLETE") and "2 of 4 cores" in compared.out
    rows = run("check", path, "-f", "json", *filters).json
    assert [(row["kind"], row["severity"]) for row in rows] == [("incomplete", "note")]
    assert run("diff", path, path, "-f", "json", *filters).json["complete"] is False


def test_a_failure_still_leads(put):
    done = run("check", put(lines({**TENSOR, "values": ["NaN"]}, WARNING)))
    headline = done.out.splitlines()[0]
    assert (done.status, headline[:7]) == (1, "FAILED:") and headline.endswith("incomplete: 2 of 4 cores")


def test_it_can_be_allowed(put):
    assert run("check", put(lines(TENSOR, WARNING)), "--allow", "incomplete").out.startswith("OK: 0 errors in")
    done = run("diff", put(lines(TENSOR, WARNING)), put(lines(TENSOR), "whole.jsonl"), "--allow", "incomplete")
    assert (done.status, done.out[:5]) == (0, "EQUAL") and "2 of 4 cores" in done.out
