"""What each command does with the names and lines from `--source`."""

import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace
from helpers import on_terminal, run

KERNEL = """DumpTensor(work, 1, 8);
DumpTensor(work, 2, 8);
DumpTensor(out[../n], 3, 8);
DumpTensor(left, 4, 8); DumpTensor(right, 4, 8);
DumpTensor(left, 4, 8);
"""
VALUES = {1: 1.0, 2: 2.0, 3: np.nan, 4: 4.0}
NAMES = [
    ("work", "op/k.cpp:1"),
    ("work", "op/k.cpp:2"),
    ("out[../n]", "op/k.cpp:3"),
    ("left or right", "op/k.cpp:4 or op/k.cpp:5"),
]
GIVEN = ("dump.bin", "--source", "op")


@pytest.fixture(autouse=True)
def project(put, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put(KERNEL, "op/k.cpp")
    put(workspace({0: [Dumped(desc, np.full(8, value, "f4")) for desc, value in VALUES.items()]}))


def test_json_has_the_names_and_reads_back(put):
    done = run("parse", *GIVEN, "-f", "jsonl")
    assert not done.err
    for result in (done, run("parse", put(done.raw, "saved.jsonl"), "-f", "jsonl")):
        assert [(one["label"], one["location"]) for one in result.of_type("tensor")] == NAMES


@pytest.mark.parametrize("words", [(), ("-f", "cann"), ("--labels", "names.toml")])
def test_plain_text_stays_as_it_is(put, words):
    put("work = 1", "names.toml")
    assert run("parse", *GIVEN, *words).raw == run("parse", "dump.bin", *words).raw


def test_a_labels_file_wins_and_describes_only_its_own_descs():
    labels = {"work": {"desc": 1, "shape": 8, "valid": 3}, "result": 3}
    tensors = dumpview.read("dump.bin", labels=labels, source="op").tensors(desc="1..3")
    assert [(one.label, one.expression) for one in tensors] == [("work", None), (None, "work"), ("result", "out[../n]")]
    assert [row["count"] for row in dumpview.stats("dump.bin", labels=labels, source="op")] == [3, 8, 8, 8]


@pytest.mark.parametrize(("glob", "descs"), [("w*", [1, 2]), ("out[../n]", [3])])
def test_label_filter(glob, descs):
    assert [row["desc"] for row in run("stats", *GIVEN, "--label", glob, "-f", "json").json["tensors"]] == descs


def test_stats_keeps_descs_with_one_expression_apart():
    rows = dumpview.stats(dumpview.read("dump.bin"), source=["op/k.cpp"], by="desc").rows
    assert [(row["label"], row["location"]) for row in rows] == NAMES
    assert [row["mean"] for row in rows] == [1, 2, None, 4]


@pytest.mark.long
@pytest.mark.parametrize("words", [("stats",), ("stats", "--by", "core"), ("parse", "-f", "table")])
def test_tables_at_80_columns(words):
    lines = on_terminal(*words, *GIVEN, NO_COLOR="1").splitlines()
    assert any("work" in line and "k.cpp:2" in line for line in lines) and any("k.cpp:4 or 5" in one for one in lines)


def test_a_long_file_name_is_cut_before_its_line(put):
    put(KERNEL, "flash_attention_score_gradient_with_long_name.cpp")
    words = ("parse", "dump.bin", "-f", "table", "--source", "flash_attention_score_gradient_with_long_name.cpp")
    lines = on_terminal(*words, NO_COLOR="1").splitlines()
    assert any("name.cpp:2 " in line for line in lines) and max(len(line.rstrip()) for line in lines[2:]) <= 80


def test_check_names_the_lines():
    said = " ".join(run("check", *GIVEN).out.split())
    assert "desc 3 (out[../n]), loop 0, at op/k.cpp:3" in said and "desc 2 (work), loop 0, at op/k.cpp:2" in said
    assert [row["location"] for row in dumpview.check("dump.bin", source="op")] == ["op/k.cpp:3"]


def test_export_gives_each_desc_a_file_within_the_folder(tmp_path):
    assert run("export", *GIVEN, "-o", "out").status == 0
    names = ["1_loop0_work", "2_loop0_work", "3_loop0_out_.._n_", "4_loop0_left_or_right"]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [f"AIV-0_desc{name}.npy" for name in names]


def test_assembling_keeps_descs_with_one_expression_apart():
    run("export", *GIVEN, "--label", "work", "--assemble", "--place", "order", "-o", "out.npz")
    with np.load("out.npz") as arrays:
        assert {key: arrays[key].tolist() for key in arrays} == {"desc1": [1] * 8, "desc2": [2] * 8}


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("DumpTensor(x, 1, 8);", "has the descs 2..4; the source may have changed since the build"),
        ("DumpTensor(x, ID, 8);", "the desc at op/k.cpp:1 cannot be computed"),
        ("// DumpTensor(x, 1, 8);", "op has no call of DumpTensor"),
    ],
)
def test_one_note_on_descs_without_a_call(put, text, note):
    put(text, "op/k.cpp")
    done = run("stats", *GIVEN)
    assert done.status == 0 and note in done.err and done.err.count("note") == 1
