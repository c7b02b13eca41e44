"""`diff` of two folders: which file goes with which, and that none goes with itself."""

import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace
from helpers import run


@pytest.fixture
def folders(put, tmp_path):
    """Each file is given with the value that its one tensor holds."""

    def make(ours, theirs):
        for side, files in (("ours", ours), ("theirs", theirs)):
            for name, value in files.items():
                put(workspace({0: [Dumped(1, np.full(8, value, "f4"))]}), f"{side}/{name}")
        return tmp_path / "ours", tmp_path / "theirs"

    return make


def test_a_file_without_a_partner_is_missing_or_extra(folders):
    ours, theirs = folders(*({f"rank{n}/dump.bin": n for n in ranks} for ranks in ((0, 2), (0, 1, 2))))
    for sides, kind in (((ours, theirs), "missing"), ((theirs, ours), "extra")):
        found = run("diff", *sides, "-f", "json").json
        assert (found["first"]["kind"], found["compared"], found["mismatched"]) == (kind, 16, 0)
        assert found["first"]["source"] == str(theirs / "rank1/dump.bin")


@pytest.mark.parametrize(
    ("our_name", "their_name"),
    [
        ("20260115093000123/rank{}.bin", "20260116110000456/rank{}.bin"),
        ("rank{}_2026-01-15_09-30-00.bin", "rank{}_2026-01-16_11-00-00.bin"),
        ("pid77_rank{}.bin", "pid81_rank{}.bin"),
        ("rank{0}/plog-4100{0}.bin", "rank{0}/plog-5230{0}.bin"),
        ("Add.add_{}.5.2.1749633338372000", "Add.add_{}.7.3.1749633399372000"),
        ("rank{}.bin", "rank{}.log"),
    ],
)
def test_names_are_paired_by_what_is_stable_in_them(folders, our_name, their_name):
    sides = folders({our_name.format(n): n for n in (0, 2)}, {their_name.format(n): n for n in (0, 1, 2)})
    found = dumpview.compare(*sides)
    assert (found.first.kind, found.compared, found.mismatched) == ("missing", 16, 0)
    assert found.first.source.endswith(their_name.format(1))
    assert "paired by name, ignoring" in found.notes[0]


def test_lone_files_are_paired_unless_they_are_numbered_otherwise(folders, tmp_path):
    assert dumpview.compare(*folders({"a/bad.bin": 1}, {"a/good.bin": 1})).equal
    ours, theirs = folders({"b/rank0.bin": 1}, {"b/rank1.bin": 1})
    assert dumpview.compare(ours / "b", theirs / "b").first.kind == "extra"
    assert dumpview.compare(ours / "b/rank0.bin", theirs / "b/rank1.bin").equal


def test_lists_of_files_go_in_the_order_given(folders):
    ours, theirs = folders({"a": 1, "b": 2}, {"a": 2, "b": 1})
    assert dumpview.compare(dumpview.read([ours / "a", ours / "b"]), dumpview.read([theirs / "b", theirs / "a"])).equal


def test_a_dump_is_never_compared_with_itself_by_mistake(folders, tmp_path):
    ours, _ = folders({"dump.bin": 1}, {})
    (tmp_path / "links").mkdir()
    (tmp_path / "links/dump.bin").symlink_to(ours / "dump.bin")
    for sides in ((ours / "dump.bin", ours), (ours, ours / "dump.bin"), (ours, tmp_path / "links")):
        assert run("diff", *sides).status == 2
        for expected in (sides[1], dumpview.read(sides[1])):
            with pytest.raises(dumpview.OptionError, match="itself"):
                dumpview.assert_matches(sides[0], expected)
