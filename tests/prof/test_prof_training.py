"""The benchmark's training runs hold what they are meant to."""

import pytest

import profbuild
from helpers import run


def test_a_rank_in_slices_waits_for_the_slowest(tmp_path, monkeypatch):
    monkeypatch.setattr(profbuild, "SLICE", 5000)
    monkeypatch.setattr(profbuild, "_STEPS_AT_A_TIME", 7)
    capture = profbuild.write_training(tmp_path, 20, rank=profbuild.Rank(3, slowness=1.5, slowest=2))
    done = run("prof", "summary", capture, "-f", "json")
    assert (done.status, done.err) == (0, "")
    (device,) = done.json[0]["devices"]
    assert device["computing_us"] == pytest.approx(20 * 210 * 1.5)
    assert device["communication_us"] == pytest.approx(20 * (210 * 0.5 + profbuild.ALL_REDUCE_US))
