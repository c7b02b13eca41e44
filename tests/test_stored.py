"""What users stored with a release must open in every later one. Add files to `stored/`, and never change one."""

import numpy as np

from dumpbuild import Dumped, workspace
from dumpview.formats.golden.reader import open_golden
from fractals import stored
from helpers import ROOT, jsonl, run, strict_json
from stepwise import dump_of

STORED = ROOT / "tests/stored"


def test_json_lines():
    stored = [strict_json(line) for line in (STORED / "records.jsonl").read_bytes().splitlines()]
    for old, read in zip(stored, jsonl(STORED / "records.jsonl").records, strict=True):
        assert old.items() <= read.items()


def test_an_export():
    done = run("diff", STORED / "exported.bin", STORED / "export.npz", "-f", "json")
    assert (done.status, done.json["compared"]) == (0, 128 + 104)


def test_a_recording_of_version_1():
    done = run("pti", "parse", STORED / "version_1.pti", "-f", "jsonl")
    assert done.err == ""
    assert [(r["kind_name"], r["name"]) for r in done.records] == [
        ("MARKER", "begin"),
        ("API", "Add"),
        ("KERNEL", "Add"),
    ]


def test_a_recording_of_version_2():
    """Its program launched two kernels, waited for them, and was killed while it hung in a second wait."""
    records = run("pti", "parse", STORED / "version_2.pti", "-f", "jsonl").records
    calls = [(r["name"], r["callbackSite"]) for r in records if r["kind"] == 100]
    launch, wait = ([(name, 0), (name, 1)] for name in ("aclrtLaunchKernel", "aclrtSynchronizeStream"))
    assert calls == [*launch, *launch, *wait, wait[0]]
    assert [r["kind"] for r in records if r["kind"] in (2, 3)].count(2) == 2
    assert "If the program hangs, this is where" in run("pti", "stats", STORED / "version_2.pti").out


def exported_with(labels, calls, folder):
    (folder / "dump.bin").write_bytes(workspace(calls, size=8192))
    assert run("export", folder / "dump.bin", "--labels", STORED / labels, "-o", folder / "out.npz").status == 0
    return {key: array.tolist() for key, array in np.load(folder / "out.npz").items()}


def test_labels_of_version_1(tmp_path):
    matrix, flat = np.arange(480, dtype="f2").reshape(20, 24), np.arange(8, dtype="f4")
    calls = [*(Dumped(desc, flat) for desc in (100, 250, 17, 301)), Dumped(300, stored(matrix, "nz", 16))]
    assert exported_with("labels_version_1.toml", {0: calls}, tmp_path) == {
        "AIV-0_desc100_loop0_copy_in": flat.tolist(),
        "AIV-0_desc250_loop0_tiles": flat.tolist(),
        "AIV-0_desc17_loop0_valid": flat.tolist(),
        "AIV-0_desc301_loop0_rows": flat.reshape(2, 4).tolist(),
        "AIV-0_desc300_loop0_scores": matrix.tolist(),
    }


def test_a_recipe(tmp_path):
    centred, c = np.arange(70, dtype="f4").reshape(14, 5), np.arange(320, dtype="f2").reshape(8, 40)
    mean = np.arange(6, dtype="f4")
    calls = {core: [Dumped(131, np.append(mean[3 * core : 3 * core + 3], np.float32("nan")))] for core in (0, 1)}
    for number, top in enumerate(range(0, 14, 3)):
        calls[number % 2].append(Dumped(118, np.pad(centred[top : top + 3], [(0, 0), (0, 3)], constant_values=np.nan)))
    blocks = [(200 + top // 4, c[top : top + 4, left : left + 20]) for top in (0, 4) for left in (0, 20)]
    calls[50] = [Dumped(desc, stored(block, "nz", 16), position="L0C") for desc, block in blocks]
    arrays = exported_with("recipe.toml", calls, tmp_path)
    assert arrays["AIV-0_desc118_loop2_centred"] == centred[12:].tolist()
    assert arrays["AIC-0_desc201_loop1_c"] == c[4:, 20:].tolist()
    assert arrays["AIV-1_desc131_loop0_mean"] == [3, 4, 5]
    np.savez(tmp_path / "golden.npz", **{"layer.0/分数": centred, "c": c, "mean": mean})
    done = run("diff", tmp_path / "dump.bin", tmp_path / "golden.npz", "--labels", STORED / "recipe.toml", "-f", "json")
    assert (done.status, done.json["compared"]) == (0, 70 + 320 + 6)


def test_a_trace_of_version_1():
    """Its script doubled each row of `x` in a loop, made a bfloat16 copy, and called `sys.exit(3)`."""
    golden = open_golden(str(STORED / "trace_version_1.npz"), None)
    x = np.arange(6).reshape(2, 3)
    found = {}
    for key, one in golden.tensors.items():
        data_type, raw, shape = golden.values(key, one.data_type)
        found[key] = (data_type.name, data_type.widen(raw).reshape(shape).tolist(), one.step.location, one.step.stacked)
    assert found == {
        "x@3": ("float32", x.tolist(), "gen_data.py:3", 1),
        "x@5": ("float32", (x * 2).tolist(), "gen_data.py:5", 2),
        "golden@6": ("bfloat16", (x * 2).tolist(), "gen_data.py:6", 1),
    }
    assert golden.tensors["x@5"].step.text == "x[row] *= 2"
    assert golden.notes == ("The script called sys.exit(3), so the trace has only the steps before that.",)


def test_saved_rules(tmp_path):
    def kernel(turn):
        rows = turn.dump(1, turn.random(8, 16))
        total = turn.dump(2, rows[:, :13].sum(axis=1) + (turn.previous(2) if turn.loop % 3 else 0))
        turn.dump(3, np.exp(rows - total[:, None] / (1 + has_bug)))

    for has_bug in (False, True):
        done = run(
            "steps", dump_of(kernel, name=tmp_path / "dump.bin"), "--labels", STORED / "rules.toml", "-f", "json"
        )
        assert [(row["tiles"], row["broken"]) for row in done.json["steps"]] == [(16, 0), (24, 24 * has_bug)]
