"""The printers of Triton-Ascend, PTO, PyPTO and CATLASS."""

import json

import numpy as np
import pytest

from helpers import DATA, jsonl, run

FRAME = ["-" * 77, "-" * 33 + "HiIPU Print" + "-" * 33, "-" * 77]
VEC = [*FRAME, "=> Vec 0"]
TILE = "=== [TPRINT Tile] Data Type: {}, Layout: {}, TileType: Vec ==="
GLOBAL = "=== [TPRINT GlobalTensor] Data Type: int32, Layout: {} ==="
CATLASS = "DumpTensor: call=1, block=1, subblock=1, data_type=int32, position=UB, shape=[64,128] dump_size=3 [9, -8, 7]"
FIELD_CASES = [
    pytest.param(DATA / "field" / name, case, id=f"{name} {number}")
    for name in ("triton_print", "tprint", "catlass_print")
    for number, case in enumerate(json.loads((DATA / "field" / name / "expected.json").read_text()))
]


@pytest.fixture
def log(tmp_path):
    def write(lines, name="run.log", end="\n"):
        (tmp_path / name).write_text("\n".join(lines) + end)
        return tmp_path / name

    return write


def is_part(part, whole):
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(key in whole and is_part(part[key], whole[key]) for key in part)
    return part == whole


def of_type(done, kind):
    return [record for record in done.records if record["type"] == kind]


def tensors(done, *keys):
    return [tuple(record.get(key) for key in keys) for record in of_type(done, "tensor")]


def tile(values, valid=None, decimals=4, data_type="float32", layout="ND"):
    rows, columns = valid or values.shape
    lines = [TILE.format(data_type, layout), f"  Shape: {list(values.shape)}, Valid Shape: [{rows}, {columns}]"]
    cells = [[f"{value:8.{decimals}f}" for value in row] for row in values.tolist()]
    if rows < len(cells):
        cells.insert(rows, ["-" * 8] * values.shape[1])
    fence = "| " if columns < values.shape[1] else ""
    return lines + [" ".join(row[:columns]) + fence + " ".join(row[columns:]) for row in cells]


@pytest.mark.parametrize(("folder", "case"), FIELD_CASES)
def test_field_cases(folder, case, monkeypatch):
    monkeypatch.chdir(folder)
    done = run(*case["args"])
    assert done.status == case["exit"]
    assert all(text in done.out for text in case.get("stdout_has", ()))
    assert any(is_part(case["json_has"], item) for item in (done.records if "jsonl" in case["args"] else [done.json]))


FORMS = {
    "scalar": ([" pid: ", "3"], {"label": "pid", "data_type": "int64", "shape": None, "values": [3]}),
    "trimmed": (["x y:", "-0.500000"], {"label": "x y", "rounding": "6 decimals", "values": [-0.5]}),
    "unnamed": ([": ", "[1,2,3]"], {"label": None, "shape": [3], "values": [1, 2, 3]}),
    "matrix": ([" m: ", "[[1,2],", "[3,4]]"], {"shape": [2, 2], "values": [1, 2, 3, 4]}),
    "3-D": ([" m: ", "[[[1,2],", "[3,4]],", "[[5,6],", "[7,8]]]"], {"shape": [2, 2, 2]}),
    "non-finite": ([" x: ", "[nan,-inf]"], {"data_type": "float32", "values": ["NaN", "-Infinity"]}),
    "hex": ([" x: ", "[10,1e5,ff]"], {"data_type": "int64", "values": [16, 0x1E5, 255]}),
    "unsigned": ([" x: ", f"[{2**64 - 1},1]"], {"data_type": "uint64", "values": [2**64 - 1, 1]}),
    "host between": ([" m: ", "[INFO] a", "[[1,2],", "[INFO] b", "[7,7]", "[3,4]]"], {"values": [1, 2, 3, 4]}),
    "NZ tile": (
        tile(np.array([[1.5, 2], [3, 4]]), decimals=2, data_type="float16", layout="NZ"),
        {"data_type": "float16", "position": "UB", "rounding": "2 decimals", "values": [1.5, 2, 3, 4]},
    ),
    "padded": (
        tile(np.array([[0.25, 3, 9], [8, 7, 6]]), (1, 2)),
        {"shape": [2, 3], "valid_shape": [1, 2], "rounding": "4 decimals", "values": [0.25, 3, 9, 8, 7, 6]},
    ),
    "batches": (
        [GLOBAL.format("ND"), "  Shape: [1, 1, 2, 1, 2]", "  Batch [0, 0, 0]:", " 1 2", "  Batch [0, 0, 1]:", " 3 4"],
        {"shape": [1, 1, 2, 1, 2], "position": "GM", "values": [1, 2, 3, 4]},
    ),
    "NZ global": (
        [GLOBAL.format("NZ"), "  Logical Shape: [2, 2]", " 1 2", "[INFO] 5", "42", " 3 4"],
        {"shape": [2, 2], "values": [1, 2, 3, 4]},
    ),
    "simulator": (["TPRINT 2x3", "1.5 2 3", "4 5 6"], {"core": None, "shape": [2, 3], "rounding": "6 digits"}),
    "tilelang tile": (
        ["=== DumpTensor [desc=12] UB tile, dumpSize=2 ===", *tile(np.array([[1, 2]]))],
        {"desc": 12, "position": "UB", "values": [1, 2]},
    ),
    "tilelang GM": (
        ["=== DumpTensor [desc=7] GM tensor, dtype=float16, dumpSize=11, dim=0 ===", " 1.0000" * 8, " 2.0000" * 3],
        {"desc": 7, "data_type": "float16", "position": "GM", "shape": None, "values": [1] * 8 + [2] * 3},
    ),
    "tilelang GM matrix": (
        ["=== DumpTensor [desc=7] GM tensor, dtype=int32, dumpSize=4, dim=2 ===", "1 2", "3 4"],
        {"shape": [2, 2], "values": [1, 2, 3, 4]},
    ),
    "dump_tile": (
        [
            "=== [flag] a b ===",
            "=== [dump_tile] dtype: int32, shape=[2,2], valid=[2,1], Layout: ND ===",
            "1 2 ",
            "3 4 ",
        ],
        {"label": "a b", "shape": [2, 2], "valid_shape": [2, 1], "values": [1, 2, 3, 4]},
    ),
    "dump_tile without padding": (
        ["=== [dump_tile] dtype: int32, shape=[2,8], valid=[2,2], Layout: ND ===", "1 2 ", "3 4 "],
        {"shape": [2, 2], "values": [1, 2, 3, 4]},
    ),
    "dump_tensor": (
        ["=== [dump_tensor] dtype: float32, Layout: ND, shape=[1,1,1,1,2] ===", "  Batch [0, 0, 0]:", "0.500000 nan "],
        {"shape": [1, 1, 1, 1, 2], "rounding": "6 decimals", "values": [0.5, "NaN"]},
    ),
    "window": (
        [
            "=== [TPRINT Acc Tile Window] Data Type: float32, Layout: NZ, TileType: Acc ===",
            "  Source Shape: [32, 32], Window Offsets: [16, 0], Requested Shape: [2, 2], Valid Shape: [2, 2]",
            "1.000000 2.000000 ",
            "3.000000 4.000000 ",
        ],
        {"shape": [2, 2], "window_offsets": [16, 0], "values": [1, 2, 3, 4]},
    ),
    "CATLASS": ([CATLASS], {"core": "AIV-3", "desc": 1, "view_shape": [64, 128], "values": [9, -8, 7]}),
    "CATLASS cube": (
        ["DumpTensor: call=0, block=2, data_type=float32, position=GM, shape=[2] dump_size=2 [0.25, 1e+10]"],
        {"core": "AIC-2", "shape": [2], "rounding": "exact", "values": [0.25, 1e10]},
    ),
    "CATLASS SIMT": (
        ["DumpTensor: block=(1, 0, 0) thread=(2, 0, 0) dtype=float32 shape=(32,) [6, 0.625]"],
        {"core": "SIMT", "block": [1, 0, 0], "thread": [2, 0, 0], "view_shape": [32], "values": [6, 0.625]},
    ),
    "CATLASS older": (
        ["tla.print dtype=int16 position=UB subblock=1 shape=[2,2] count=4 values=[300, -41, 0, 77]"],
        {"core": "AIV-1", "data_type": "int16", "shape": [2, 2], "values": [300, -41, 0, 77]},
    ),
    "CATLASS oldest": (["tla.print dtype=i8 shape=[1] count=1 values=[3]"], {"data_type": "int8", "position": None}),
}
PREFIXES = [
    "",
    "[rank3]: ",
    "2026-05-14T09:31:{:02}.120Z ",
    "worker-1  | ",
    "{}: ",
    "[INFO] RUNTIME(40211,python3):2026-05-14-09:31:07.412.107 [printf.cc:806] 40388 PrintInfo: ",
]


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_with_every_prefix(log, form, prefix):
    lines, expected = FORMS[form]
    is_frameless = form.startswith(("CATLASS", "simulator"))
    lines = ["start", *([] if is_frameless else VEC), *lines, "", "result:", "[5,6]", "done"]
    done = jsonl(log([prefix.format(number) + line for number, line in enumerate(lines)]))
    (tensor,) = of_type(done, "tensor")
    assert {key: tensor.get(key) for key in expected} == expected
    assert (done.status, tensor["complete"]) == (0, True)
    assert is_frameless or tensor["core"] == "AIV-0"


@pytest.mark.parametrize(
    "form", [pytest.param(form, marks=[pytest.mark.long] * bool(n % 4)) for n, form in enumerate(FORMS)]
)
def test_every_command_takes_every_form(log, form, tmp_path):
    path = log([*VEC, *FORMS[form][0]])
    saved = log([jsonl(path).out], "saved.jsonl")
    assert of_type(jsonl(saved), "tensor") == of_type(jsonl(path), "tensor")
    for command in (["parse"], ["parse", "-f", "table"], ["parse", "-f", "cann"], ["stats"], ["show"]):
        assert run(*command, path).status == 0
    assert run("check", path).status == (form in ("non-finite", "dump_tensor"))
    assert run("export", path, "--to", "tree", "-o", tmp_path / "tree").status == 0
    assert run("export", path, "-o", tmp_path / "all.npz").status == 0
    assert run("diff", path, saved).status == 0
    assert run("diff", path, tmp_path / "all.npz").status == 0


def test_cores_launches_and_loops(log):
    operand = [" x: ", "1"]
    done = jsonl(log([*FRAME, "=> Vec 1", *operand, *operand, "", "=> Cube 0", *operand, "", *VEC, *operand]))
    expected = [(0, "AIV-1", 0), (0, "AIV-1", 1), (0, "AIC-0", 0), (1, "AIV-0", 0)]
    assert tensors(done, "launch", "core", "loop") == expected


def test_logical_and_physical_blocks_are_a_guess(log):
    mix = [line for text in "abc" for line in ("=> Physical Block", text, "")]
    done = jsonl(log([*FRAME, "==> Logical Block 2", "plain", *FRAME, "==> Logical Block 1", *mix]))
    printed = [(record["core"], record["text"]) for record in of_type(done, "print")]
    assert printed == [("AIV-2", "plain\n"), ("AIC-1", "a\n"), ("AIV-2", "b\n"), ("AIV-3", "c\n")]
    assert done.err.count("shown as") == 2


def test_text_is_a_cores_only_inside_the_frame(log):
    done = jsonl(
        log([*VEC, "sizes:", "m=1", "", "n=2", "=> Vec 1", "=== [flag] here ===", "k=3", "", "Compare success."])
    )
    texts = [record["text"].strip() for record in of_type(done, "print") if record["core"]]
    assert texts == ["sizes:", "m=1", "n=2", "=== [flag] here ===", "k=3"]
    assert [record["text"] for record in of_type(done, "print") if not record["core"]] == ["Compare success.\n"]


def test_ranks_that_interleave(log):
    lines = [f"[rank{rank}]: {line.format(rank)}" for line in [*VEC, " x: ", "[[{},5],", "[6,7]]"] for rank in (0, 1)]
    assert tensors(jsonl(log(lines)), "launch", "values") == [(0, [0, 5, 6, 7]), (1, [1, 5, 6, 7])]


def test_an_assert_and_an_ordinary_tensor_after_a_frame(log):
    failure = "[ASSERT] /src/k.cpp:8: Assertion `i < n' row 9"
    ordinary = ["DumpTensor: desc=5, addr=0, data_type=int32, position=UB, dump_size=2", "[1, 2]"]
    done = jsonl(log([*VEC, " x: ", "1", failure, "", *ordinary]))
    assert len(of_type(done, "assert")) == 1
    assert tensors(done, "desc", "values") == [(None, [1]), (5, [1, 2])]


def test_guesses_are_told_once(log):
    done = jsonl(log([*VEC, " h: ", "[10,11]", " h: ", "[1f,20]", " h: ", "[21,22]", " d: ", "[21,22]"]))
    assert tensors(done, "values") == [([10, 11],), ([31, 32],), ([33, 34],), ([21, 22],)]
    assert [done.err.count(text) for text in ("no data type", "hex=True", "h is read as hex")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        ([" x: ", "[1.000000,2.000000,3.0"], [[1, 2]]),
        ([" x: ", "[1,2,...]"], [[1, 2]]),
        ([" x: ", "[[1,2],", "=> Vec 1"], [[1, 2]]),
        ([" x: "], []),
        (tile(np.array([[1, 2], [3, 4]]))[:-1], [[1, 2]]),
        ([*tile(np.array([[1, 2], [3, 4]]))[:-1], "  3.0000   4.0"], [[1, 2, 3]]),
        (tile(np.array([[1, 2], [3, 4]]))[:1], [[]]),
        ([CATLASS[:-2]], [[9, -8]]),
        ([CATLASS.replace(", 7", "")], [[9, -8]]),
    ],
)
def test_a_cut_tensor_is_a_problem(log, lines, kept):
    done = jsonl(log([*VEC, *lines], end=""))
    assert (done.status, tensors(done, "values", "complete")) == (3, [(values, False) for values in kept])


def test_catlass_printf_and_overflow(log):
    simt = "TLA printf: block=(1, 0, 0) thread=(2, 0, 0) x=1"
    path = log(["TLA printf: core=0 block=0 any text", simt, "TLA print: output truncated; buffer full"])
    first, second = of_type(jsonl(path), "print")
    assert first["text"] == "core=0 block=0 any text\n"
    assert (second["core"], second["thread"], second["text"]) == ("SIMT", [2, 0, 0], "x=1\n")
    done = run("check", path, "-f", "json")
    assert (done.status, [finding["kind"] for finding in done.json]) == (1, ["overflow"])


def test_source_code_is_no_output(log):
    lines = ['printf("=== [TPRINT Tile] Data Type: float32, Layout: ND");', f'assert "{CATLASS}" in out']
    assert jsonl(log(lines)).status == 2


def test_an_empty_frame_holds_nothing(log):
    done = run("check", log([*FRAME, "done"]))
    assert (done.status, "OK" in done.out) == (2, False)


@pytest.mark.parametrize("via", [None, "jsonl", "text"])
@pytest.mark.parametrize(
    "decimals", [pytest.param(2, marks=pytest.mark.long), 4, pytest.param(6, marks=pytest.mark.long)]
)
@pytest.mark.parametrize("error", [0, 1.6])
def test_diff_allows_for_rounding_and_padding(log, tmp_path, decimals, error, via):
    """Each of six cores has a tile of 4x8 in a 7x20 matrix. The error is in units of the last decimal."""
    golden = np.random.default_rng(1).normal(size=(7, 20)).astype("f4") * 10.0 ** (2 - decimals)
    np.save(tmp_path / "golden.npy", golden)
    actual = golden.copy()
    actual[5, 17] += error * 10.0**-decimals
    lines = [*FRAME]
    for core in (3, 0, 5, 1, 2, 4):
        part = actual[core // 3 * 4 :, core % 3 * 8 :][:4, :8]
        padded = np.full((4, 8), np.nan)
        padded[: len(part), : part.shape[1]] = part
        lines += [f"=> Vec {core}", "=== DumpTensor [desc=3] UB tile, dumpSize=32 ==="]
        lines += [*tile(padded, part.shape, decimals), ""]
    path = log(lines)
    if via:
        path = log([run("parse", path, "-f", via).out], "saved")
    assert run("check", path).status == 0
    result = run("diff", path, tmp_path / "golden.npy", "--desc", "3", "-f", "json").json
    assert (result["equal"], result["compared"], result["mismatched"]) == (not error, 140, int(bool(error)))
    if error:
        assert is_part({"core": "AIV-5", "index": 9, "golden_coordinates": [5, 17]}, result["first"])


def test_padding_is_never_data(log, tmp_path):
    path = log([*VEC, *tile(np.array([[1, 2, np.nan], [3, 4, 1e9], [np.inf, 0, 0]]), (2, 2))])
    other = log([*VEC, *tile(np.array([[1, 2, 5], [3, 4, 6], [7, 8, 9]]), (2, 2))], "other.log")
    assert is_part({"count": 4, "nan": 0, "inf": 0, "max": 4}, run("stats", path, "-f", "json").json["tensors"][0])
    assert run("stats", path, "--as", "uint16", "-f", "json").json["tensors"][0]["count"] == 8
    assert run("diff", path, other).status == 0
    run("export", path, "-o", tmp_path / "out.npz")
    assert [array.tolist() for array in np.load(tmp_path / "out.npz").values()] == [[[1, 2], [3, 4]]]


def test_a_nan_in_the_valid_part_is_found_at_its_printed_index(log):
    done = run("check", log([*VEC, *tile(np.array([[1, 2, np.nan], [3, np.nan, 0]]), (2, 2))]), "-f", "json")
    assert [(finding["kind"], finding["index"]) for finding in done.json] == [("non_finite", 4)]


@pytest.mark.parametrize("start", ["", "x"])
@pytest.mark.parametrize("form", [form for form in FORMS if not FORMS[form][0][0].rstrip().endswith(":")])
def test_a_paste_without_its_frame_is_recognised_at_any_offset(log, form, start):
    assert len(of_type(jsonl(log([start, *FORMS[form][0]])), "tensor")) == 1


def test_a_crash_after_a_frame_is_not_taken_for_its_text(log):
    crash = (DATA / "field/aicore_error_only/crash.log").read_text().splitlines()
    done = run("check", log([*VEC, " x: ", "1", *crash]), "-f", "json")
    assert (done.status, done.json[0]["kind"]) == (1, "fault")
