"""The joins against plain Python, and exports against the size of their pieces."""

import re
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dumpview.model import joins
from dumpview.model.joins import NO_ROW
from dumpview.prof.analysis import spill
from dumpview.prof.analysis.activity import union, without
from dumpview.prof.analysis.calls import _outer_places
from dumpview.prof.analysis.tasks import _ends_of_starts
from helpers import run
from tangled_captures import tangled

SMALL = st.integers(0, 5)
PAIRS = st.lists(st.tuples(SMALL, SMALL), max_size=30)


def columns(pairs):
    return np.array(pairs, np.int64).reshape(-1, 2).T


@given(st.lists(SMALL, min_size=1, max_size=30))
def test_the_nearest_call_that_outlasts_another(monkeypatch, ends):
    monkeypatch.setattr(joins, "PIECE", 4)
    outer = [max((other for other in range(row) if ends[other] > end), default=NO_ROW) for row, end in enumerate(ends)]
    assert _outer_places(np.array(ends)).tolist() == outer


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), max_size=30))
def test_an_end_takes_the_latest_unused_start(logs):
    waiting, expected = {0: [], 1: []}, [NO_ROW] * len(logs)
    for row, (key, is_end) in enumerate(logs):
        if not is_end:
            waiting[key].append(row)
        elif waiting[key]:
            expected[waiting[key].pop()] = row
    keys, ends = columns(logs)
    assert _ends_of_starts({"key": keys, "end": ends > 0, "stamp": np.arange(len(logs))}).tolist() == expected


@given(PAIRS, PAIRS)
def test_spans_as_sets_of_nanoseconds(first, second):
    def spans(pairs):
        starts = list(accumulate(gap for gap, _ in pairs))
        return [(start, start + length) for start, (_, length) in zip(starts, pairs, strict=True)]

    def covered(pairs):
        return [time for start, end in pairs for time in range(start, end)]

    left = without(union(*columns(spans(first))), union(*columns(spans(second))))
    assert covered(zip(*left, strict=True)) == sorted({*covered(spans(first))} - {*covered(spans(second))})


@pytest.mark.long_after(1)
@pytest.mark.parametrize("seed", range(3))
def test_small_pieces_and_temporary_files_change_nothing(tmp_path, monkeypatch, seed):
    def exported(name):
        assert run("prof", "export", capture, "--into", tmp_path / name).status in (0, 3)
        files = (tmp_path / name).glob("mindstudio_profiler_output/*")
        lines = {re.sub(r"\d{14}", "", file.name): re.split(",?\n", file.read_text()) for file in files}
        return {name: sorted(own) for name, own in lines.items()}, run("prof", "summary", capture).out

    capture = tangled(seed).write(tmp_path / "PROF_0")
    whole = exported("whole")
    assert {"op_summary_.csv", "communication_statistic_.csv"} <= whole[0].keys()
    monkeypatch.setattr(joins, "PIECE", 7)
    monkeypatch.setattr(spill, "_IN_MEMORY", 0)
    assert exported("pieces") == whole
