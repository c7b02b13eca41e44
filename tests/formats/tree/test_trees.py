"""The vendor's tree as an input, and what becomes of a verdict on the way through it."""

import json
import tarfile

import numpy as np
import pytest

from dumpbuild import Dumped, Printed, Stamped, workspace
from helpers import DATA, ROOT, SAMPLES, jsonl, run, sample_cases

VALUES = np.arange(1, 9, dtype="f4") / 4
WITH_NAN = np.array([1, np.nan, 3, 4], "f4")
FAILED = Printed("[ASSERT] k.cpp:8: Assertion `n > 0' failed\n", failed=True)
LIST = "dump_data/dumpview_records.json"


@pytest.fixture
def tree_of(tmp_path):
    def export(*args, status=0):
        assert run("export", *args, "--to", "tree", "-o", tmp_path / "out").status == status
        return tmp_path / "out"

    return export


def unpacked(archive, put):
    with tarfile.open(archive) as tar:
        paths = [put(tar.extractfile(member).read(), f"vendor/{member.name}") for member in tar if member.isfile()]
    return next(folder for folder in paths[0].parents if folder.name == "vendor")


def kinds_of_errors(*paths):
    done = run("check", *paths, "-f", "json")
    return done.status, sorted(found["kind"] for found in done.json if found["severity"] == "error")


@pytest.mark.parametrize("archive", sample_cases("kernel/*/tree.tar.gz"))
def test_the_vendors_tree_gives_what_was_dumped(put, archive):
    expected = [json.loads(line) for line in (archive.parent / "expected.jsonl").read_text().splitlines()]
    folder = unpacked(archive, put)
    done = jsonl(folder)

    def facts(records):
        keys = {"tensor": ("desc", "loop", "data_type"), "timestamp": ("desc", "cycle")}
        return sorted(
            [one["type"], one["core"][:3], *map(one.get, keys[one["type"]]), np.float32(one.get("values", [])).tolist()]
            for one in records
            if one["type"] in keys
        )

    assert done.status == 0 and facts(done.records) == facts(expected)
    assert "cannot show a failed assert" in done.err
    assert ("physical numbers" in done.err) == (archive.parent.name == "ring_mix")
    for command in (["stats"], ["check"], ["show", "--loop", 0], ["parse", "-f", "cann"], ["parse", "-f", "table"]):
        assert run(*command, folder).status == 0
    assert run("export", folder, "--to", "tree", "-o", folder.parent / "again").status == 0
    assert facts(jsonl(folder.parent / "again").records) == facts(expected)


def test_the_time_stamps_of_a_tree_make_a_timeline(put):
    done = run("timeline", unpacked(DATA / "kernel/ring_mix/tree.tar.gz", put))
    assert done.status == 0 and "TPIPE" in done.out


def test_a_tree_that_the_first_release_wrote():
    done = run("diff", ROOT / "tests/stored/exported_tree", ROOT / "tests/stored/exported.bin", "-f", "json")
    assert (done.status, done.json["compared"]) == (0, 3000)


def test_diff_finds_the_same_fault_through_a_tree(tree_of):
    dump, golden = SAMPLES / "tail_bug/dump.bin", SAMPLES / "tail_bug/golden.npz"
    tree = tree_of(dump)
    direct, through = (run("diff", path, golden, "-f", "json").json for path in (dump, tree))
    for key in ("core", "desc", "loop", "index", "actual"):
        assert through["first"][key] == direct["first"][key]
    assert run("diff", dump, tree).status == run("diff", tree, dump).status == 0


def test_fractal_tiles_are_found_without_their_position(tree_of):
    dump, golden = SAMPLES / "attention/dump.bin.gz", SAMPLES / "attention/golden.npz"
    tree = tree_of(dump)
    assert not (tree / LIST).exists()
    direct, through = (run("diff", path, golden, "-f", "json").json for path in (dump, tree))
    assert (through["first"]["core"], through["mismatched"]) == ("AIV-5", direct["mismatched"])


@pytest.mark.parametrize("original", [DATA / "field/tprint/run.log", SAMPLES / "crash", SAMPLES / "console.log"])
def test_other_inputs_come_back_as_they_were_exported(tree_of, original):
    tree = tree_of(original)
    assert kinds_of_errors(tree) == kinds_of_errors(original)
    assert run("diff", original, tree, "-f", "json").json["mismatched"] == 0


RUNS = {
    "assert": (workspace({0: [Dumped(1, VALUES)], 1: [FAILED]}), "assert"),
    "nan": (workspace({0: [Dumped(1, WITH_NAN)]}), "non_finite"),
    "nan in a second type": (workspace({0: [Dumped(1, np.arange(4, dtype="i4")), Dumped(1, WITH_NAN)]}), "non_finite"),
    "crash": (
        '{"type":"tensor","core":"AIV-0","desc":1,"data_type":"int8","values":[1]}\n'
        '{"type":"fault","core":null,"origin":"device","reason":"out of range"}\n',
        "fault",
    ),
}


@pytest.mark.parametrize("filters", [[], ["--type", "tensor"]])
@pytest.mark.parametrize("name", RUNS)
def test_a_failed_run_stays_failed(put, tree_of, name, filters):
    data, kind = RUNS[name]
    tree = tree_of(put(data), *filters)
    assert kinds_of_errors(tree) == kinds_of_errors(tree / "dump_data") == (1, [kind])


def test_an_assert_in_another_input_is_kept(put, tree_of):
    log = put("[AIV Block 0/1] [ASSERT] k.asc:9: : Assertion `n > 0' failed.\n", "a.log")
    assert kinds_of_errors(tree_of(log, put(workspace({0: [Dumped(1, VALUES)]})))) == (1, ["assert"])


def test_damage_stays_damage(put, tree_of):
    data = workspace({0: [Dumped(1, VALUES), Dumped(2, VALUES)]})
    assert kinds_of_errors(tree_of(put(data[:140]), status=3)) == (3, ["damage"])


def test_the_list_restores_every_record(put, tree_of):
    calls = [Printed("go\n"), Dumped(2, VALUES, shape=(2, 4)), Dumped(1, VALUES), Stamped(1, 99), FAILED]
    dump = put(workspace({0: calls, 72: calls}, slots=108) * 2)
    tree = tree_of(dump)
    assert run("parse", tree).out == run("parse", dump).out
    assert len(jsonl(tree / "dump_data/72").of_type("tensor")) == 4 and jsonl(tree / "dump_data/72").status == 0


def test_an_old_list_does_not_outlive_its_run(put, tree_of):
    tree_of(put(workspace({0: [Dumped(1, VALUES), FAILED]})))
    assert kinds_of_errors(tree_of(put(workspace({0: [Dumped(1, VALUES)]})), "--force")) == (0, [])


def test_without_a_list_the_text_tells_a_second_type(put, tree_of):
    tree = tree_of(put(RUNS["nan in a second type"][0]))
    (tree / LIST).unlink()
    assert kinds_of_errors(tree) == (1, ["non_finite"])
    (tree / "dump_data/index_dtype.json").unlink()
    assert [tensor["data_type"] for tensor in jsonl(tree).of_type("tensor")] == ["int32", "float32"]


@pytest.mark.parametrize("ending", [[], [FAILED]], ids=["plain", "with a list"])
@pytest.mark.parametrize("size", [None, 0, 7, 8])
def test_a_cut_or_missing_file_is_damage(put, tree_of, ending, size):
    tree = tree_of(put(workspace({0: [Dumped(1, VALUES), Dumped(1, VALUES), *ending]})))
    path = tree / "dump_data/0/index_1/core_0_index_1_loop_0.bin"
    if size is None:
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:size])
    done = jsonl(tree)
    assert done.status == 3 and path.stem in done.err and done.of_type("tensor")[-1]["values"] == VALUES.tolist()


@pytest.mark.parametrize("lines", [0, 2])
def test_a_list_that_is_cut_between_records_is_damage(put, tree_of, lines):
    tree = tree_of(put(workspace({0: [Dumped(1, VALUES), FAILED]})))
    (tree / LIST).write_text("".join((tree / LIST).read_text().splitlines(keepends=True)[: lines + 1]))
    assert run("check", tree).status == 3


def test_values_that_start_as_gzip_does(put, tree_of):
    values = np.array([0x1F, 0x8B, 8, 0], "u1")
    assert jsonl(tree_of(put(workspace({0: [Dumped(1, values)]})))).of_type("tensor")[0]["values"] == values.tolist()


@pytest.mark.parametrize(("slots", "cores"), [((3, 53), ["AIV-3", "AIC-3"]), ((3, 72), ["AIV-3", "AIC-0"])])
def test_slots_name_the_cores(put, slots, cores):
    for slot in slots:
        put(VALUES.tobytes(), f"t/{slot}/index_5/core_{slot}_index_5_loop_0.bin")
    tree = put('{"5": "float32"}', "t/index_dtype.json").parent
    assert [tensor["core"] for tensor in jsonl(tree).of_type("tensor")] == cores
