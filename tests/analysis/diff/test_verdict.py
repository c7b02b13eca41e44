"""One verdict for the terminal, JSON, the report and Python, and only EQUAL passes."""

import pickle
import re

import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, Printed, workspace
from dumpview.messages import Text
from dumpview.model.verdict import Verdict, decide
from helpers import run, strict_json
from tiled import SLOT, X, Y, dealt, in_gm, tiles

ASSERT = Printed("[ASSERT] k.cpp:3: too long\n", failed=True)
WRONG = np.where(np.arange(64) == 5, 9, Y).astype("f4")


def kernel(y=Y, last=()):
    cores = dealt(tiles(1, X), tiles(2, y))
    cores[3] += last
    return workspace(cores, SLOT)


RUNS = {
    "EQUAL": kernel(),
    "INCOMPLETE": kernel()[: 2 * SLOT],
    "CANNOT TELL": kernel(np.full_like(Y, np.nan)),
    "DIFFERENT": kernel(WRONG),
    "FAILED": kernel(WRONG, [ASSERT]),
}


@pytest.fixture
def golden(tmp_path):
    np.savez(tmp_path / "golden.npz", x=X, y=Y)
    return tmp_path / "golden.npz"


@pytest.mark.parametrize("verdict", RUNS)
def test_every_view_gives_the_same_verdict(put, tmp_path, golden, verdict):
    dump, passes = put(RUNS[verdict]), verdict == "EQUAL"
    text, document = run("diff", dump, golden), run("diff", dump, golden, "-f", "json")
    assert (text.out.partition(":")[0], text.status) == (verdict, not passes)
    assert (document.json["verdict"], document.json["equal"], document.status) == (verdict, passes, not passes)
    run("report", dump, golden, "-o", tmp_path / "r.html")
    page = strict_json(re.search(r'id="data">(.*?)</script>', (tmp_path / "r.html").read_text("utf-8"), re.S)[1])
    comparison = dumpview.compare(dump, golden)
    assert (page["verdict"]["word"], comparison.verdict, bool(comparison)) == (verdict, verdict, passes)
    if not passes:
        with pytest.raises(AssertionError, match=verdict):
            dumpview.assert_matches(dump, golden)


@pytest.mark.parametrize("verdict", RUNS)
def test_allowing_incomplete_accepts_nothing_else(put, golden, verdict):
    found = dumpview.compare(put(RUNS[verdict]), golden, allow="incomplete")
    assert found.verdict == ("EQUAL" if verdict == "INCOMPLETE" else verdict)


def test_check_and_its_findings_agree_on_a_cut_dump(put):
    dump = put(RUNS["INCOMPLETE"])
    assert (run("check", dump).status, dumpview.check(dump).verdict) == (1, "INCOMPLETE")
    assert run("check", dump, "--allow", "incomplete").status == 0


def test_no_evidence_is_no_pass():
    assert decide([]) is decide([Verdict.INCOMPLETE], allow_incomplete=True) is Verdict.CANNOT_TELL


@pytest.mark.parametrize("end", range(SLOT + 100, SLOT + 2400, 97))
def test_a_dump_that_is_cut_anywhere_gets_no_wrong_value(put, golden, end):
    found = dumpview.compare(put(kernel()[:end]), golden, strict=False)
    assert (found.verdict, found.mismatched, found.patterns) == ("INCOMPLETE", 0, ())


@pytest.mark.parametrize(("overflows", "verdict"), [(False, "DIFFERENT"), (True, "INCOMPLETE")])
def test_a_tile_that_is_missing_between_two_loops_is_named_at_its_own_loop(put, golden, overflows, verdict):
    cores = dealt(tiles(1, X), tiles(2, Y))
    cores[1][3:4] = [Dumped(2, np.zeros(SLOT, "f4"))] * overflows
    found = dumpview.compare(put(workspace(cores, SLOT)), golden)
    assert (found.verdict, found.mismatched) == (verdict, 0)
    assert (found.first.kind, found.first.core, found.first.desc, found.first.loop) == ("missing", "AIV-1", 2, 1)


def test_a_tile_that_is_missing_from_one_of_two_dumps_shifts_no_later_tile(put):
    cores = dealt(tiles(1, X), tiles(2, Y))
    del cores[1][3]
    found = dumpview.compare(put(workspace(cores, SLOT)), put(kernel(), "good.bin"))
    assert (found.first.kind, found.first.loop, found.mismatched) == ("missing", 1, 0)


@pytest.mark.parametrize(("core_stride", "verdict"), [(4, "EQUAL"), (0, "DIFFERENT"), (8, "DIFFERENT")])
def test_gm_addresses_count_between_two_dumps(put, core_stride, verdict):
    def written(base, stride, name):
        cores = {core: in_gm(X[4 * core :][:4], base + 256 * (stride * core + np.arange(4))) for core in range(4)}
        return put(workspace(cores, SLOT), name)

    assert dumpview.compare(written(0x900, core_stride, "bad.bin"), written(0, 4, "good.bin")).verdict == verdict


def test_a_file_of_a_folder_that_is_passed_over_makes_it_incomplete(tmp_path):
    for side in ("ours", "theirs"):
        (tmp_path / side).mkdir()
        np.save(tmp_path / side / "x.npy", X)
    assert run("diff", tmp_path / "ours", tmp_path / "theirs").status == 0
    np.savetxt(tmp_path / "ours/y.csv", Y)
    done = run("diff", tmp_path / "ours", tmp_path / "theirs")
    assert (done.status, done.out[:10]) == (1, "INCOMPLETE") and "y.csv" in done.out


@pytest.mark.parametrize("verdict", ["INCOMPLETE", "CANNOT TELL", "DIFFERENT"])
def test_a_finding_keeps_its_template_and_its_values(put, golden, verdict):
    found = dumpview.compare(put(RUNS[verdict]), golden)
    texts = [found.first.message, *(pattern.message for row in found.tensors for pattern in row.patterns)]
    for text in pickle.loads(pickle.dumps([*texts, found.tensors[0].tolerance, found.tensors[0].placement])):
        assert isinstance(text, Text) and text.template.format(**text.values) == text
        assert not re.search(r"\d", re.sub(r"\{.*?\}", "", text.template))
