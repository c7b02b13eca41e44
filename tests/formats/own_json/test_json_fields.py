"""The JSON reader learns a type of record from its class alone."""

import json
from dataclasses import dataclass
from typing import Literal

import pytest

from dumpview.formats.inputs import Inputs
from dumpview.formats.options import ReadOptions
from dumpview.model.records import RECORD_CLASSES, Located


@dataclass(kw_only=True, slots=True)
class Crash(Located):
    origin: Literal["device", "host"]
    registers: tuple[int, int] | None = None


@pytest.fixture
def read_crash(put, monkeypatch):
    monkeypatch.setitem(RECORD_CLASSES, "crash", Crash)

    def read(**keys):
        lines = [{"type": "head", "source": "a"}, {"type": "crash", "source": "a", **keys}]
        path = put("\n".join(map(json.dumps, lines)).encode())
        return [record for batch in Inputs([str(path)], ReadOptions()) for record in batch.records()][-1]

    return read


def test_a_new_class_is_read(read_crash):
    assert read_crash(origin="host", registers=[1, 2]) == Crash(source="a", origin="host", registers=(1, 2))


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({}, 'a record of type "crash" has no "origin"'),
        ({"origin": "moon"}, "\"origin\" cannot be 'moon'"),
        ({"origin": "host", "registers": [1]}, '"registers" cannot be [1]'),
        ({"origin": "host", "line": -1}, '"line" cannot be -1'),
    ],
)
def test_its_values_are_checked(read_crash, keys, why):
    assert read_crash(**keys).message == f"{why}; the record is lost"
