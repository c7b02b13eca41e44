"""What printf text holds: values, a last message that the host's text touches, and unsupported formats."""

import json

import numpy as np
import pytest

import dumpview
from dumpbuild import Printed, ring_file, workspace
from helpers import DATA, jsonl, run

FIELD = DATA / "field"


def head(core, used):
    return (
        f"opType=Op, DumpHead: AIV-{core}, CoreType=AIV, block dim=4, total_block_num=4, "
        f"block_remain_len={1048576 - used}, block_initial_space=1048576, rsv=0, magic=5aa5bccd\n"
        "CANN Version: 8.1.RC1, TimeStamp: 20250318101500222\n"
    )


def headed(*texts, used=2000):
    return "".join(head(core, used) + text for core, text in enumerate(texts))


def prefixed(*calls, core=0):
    return "".join(f"[AIV Block {core}/2] {call}" for call in calls)


@pytest.fixture
def log(tmp_path):
    def write(text, name="run.log"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def tensors(path):
    return [(one["label"], one["values"]) for one in jsonl(path, "--print-values").of_type("tensor")]


def notes(path, kind):
    return [found for found in run("check", path, "-f", "json").json if found["kind"] == kind]


def printed_by(path, core):
    return [one["text"] for one in jsonl(path, "--core", core).of_type("print") if "CANN Version" not in one["text"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[DBG] accUb[0] = 0.500000\n[DBG] now accUb[1] = -2.000000\n", [("accUb", [0.5, -2])]),
        ("a[0]=1 b[0]=2, a[1]=3 b[1]=4\n", [("a", [1, 3]), ("b", [2, 4])]),
        ("a[0]=1a[1]=2\n", [("a", [1, 2])]),
        ("scale: [0]=0.250000, [1]=8.500000\n[2]=1.000000\n", [("scale", [0.25, 8.5, 1])]),
        ("picks: 4 9 16 25 \n[DBG] picks: 4, 9, 16, \n", [("picks", [4, 9, 16, 25]), ("picks", [4, 9, 16])]),
        ("a: 1 2 b: [3, 4]\n", [("a", [1, 2]), ("b", [3, 4])]),
        ("rows:\n1 2\n3 4\ndone\n5 6\n", [("rows", [1, 2, 3, 4])]),
        ("x: 1 2\nx: 3\ncount: 5\ncap=30.000000\ntook: 3 4 cycles\n", [("x", [1, 2]), ("x", [3])]),
        ("x[0]=1\nx[1]=2\nx[0]=3\nx[0]=4\n", [("x", [1, 2]), ("x", [3]), ("x", [4])]),
        ("x[0]=nan x[1]=-inf x[2]=inf x[3]=-nan\n", [("x", ["NaN", "-Infinity", "Infinity", "NaN"])]),
        ("x[0]=18446744073709551615 x[1]=0x10\n", [("x", [2**64 - 1, 16])]),
        ("x[0]=-9007199254740993\n", [("x", [-(2**53) - 1])]),
        ("x[0]=1\n[INFO] done\nx[1]=2\n", [("x", [1])]),
    ],
)
def test_forms_of_values(log, text, expected):
    assert tensors(log("golden[0]=0.500000\n" + headed(text))) == expected


def holds(found, wanted):
    if isinstance(wanted, dict):
        return all(key in found and holds(found[key], value) for key, value in wanted.items())
    return found == wanted


@pytest.mark.parametrize("name", ["printf_values", "last_printf_glued", "printf_precision"])
def test_the_samples(monkeypatch, name):
    monkeypatch.chdir(FIELD / name)
    for case in json.loads((FIELD / name / "expected.json").read_text()):
        done = run(*case["args"])
        assert done.status == case["exit"]
        assert all(word in done.out for word in case.get("stdout_has", ()))
        assert not any(word in done.out for word in case.get("stdout_lacks", ()))
        if "json_has" in case:
            found = done.records if "jsonl" in case["args"] else done.json
            assert any(holds(one, case["json_has"]) for one in (found if isinstance(found, list) else [found]))


def test_calls_are_joined_core_by_core(log):
    text = prefixed("picks: ", "4, ") + prefixed("picks: ", "1", "2", "\n", core=1) + prefixed("9, ", "\n")
    assert tensors(log(text)) == [("picks", [1, 2]), ("picks", [4, 9])]


@pytest.mark.parametrize("build", [lambda calls: workspace({0: calls}), ring_file])
def test_values_in_binary_dumps(tmp_path, build):
    calls = [Printed("x[%d]=%f\n", (index, index / 4)) for index in range(3)]
    calls += [Printed("picks: ", ()), Printed("%d ", (4,)), Printed("%d ", (9,))]
    (tmp_path / "dump.bin").write_bytes(build(calls))
    assert tensors(tmp_path / "dump.bin") == [("x", [0, 0.25, 0.5]), ("picks", [4, 9])]


def test_a_binary_dump_can_have_a_precision(tmp_path):
    golden = np.array([0.12345, 2.5], np.float32)
    calls = [Printed("x[%d]=%.3f g[%d]=%g\n", (index, float(value)) * 2) for index, value in enumerate(golden)]
    path = tmp_path / "dump.bin"
    path.write_bytes(workspace({0: calls}))
    assert [label for label, _ in tensors(path)] == ["x"]
    assert dumpview.compare(path, {"x": golden}, print_values=True)
    assert not dumpview.compare(path, {"x": golden + 0.002}, print_values=True)
    assert not notes(path, "printf_format")


def test_several_indices_give_a_shape(log):
    path = log(
        headed("".join(f"m[0][{row}][{column}] = {3 * row + column}\n" for row in (0, 1) for column in (0, 1, 2)))
    )
    (tensor,) = dumpview.read(path, print_values=True).tensors()
    assert (tensor.shape, tensor.values.tolist()) == ((1, 2, 3), [0, 1, 2, 3, 4, 5])


@pytest.mark.parametrize("indices", [("[0]", "[2]"), ("[4]", "[5]"), ("[-1]", "[1]"), ("[0][0]", "[1][1]")])
def test_odd_indices_are_never_compared_in_silence(log, indices):
    path = log(headed("", "".join(f"x{index}=7\n" for index in indices)))
    assert jsonl(path, "--print-values").of_type("tensor")[0]["indices"] == list(indices)
    comparison = dumpview.compare(path, {"x": np.array([7, 7])}, print_values=True, core="AIV-1", label="x")
    assert "have gaps or do not start at 0" in str(comparison)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (headed("golden[0]=0.5\n"), "'0.5'"),
        (headed("x[0]=10 x[1]=1f\n"), "'1f'"),
        (headed("x[0]=1 2 3\n"), "'1 2 3'"),
        (headed("qk[0] = %.6f\n"), "%.6f"),
        (headed("peak %.3f x[0]=1065353216\n"), "%.3f"),
        (prefixed("x: 1 2 ", "%.", "%.", "\n"), "%."),
    ],
)
def test_doubtful_values_give_a_warning_and_no_tensor(log, text, reason):
    result = jsonl(log(text), "--print-values")
    assert not result.of_type("tensor")
    assert reason in result.err


def test_diff_goes_by_name_and_allows_for_six_decimals(log, tmp_path):
    golden = np.array([1.23e-5, -4.56e-5, 7.89e-5, 2.2e-6], np.float32)
    path = log(headed("".join(f"x[{index}]={value:f}\n" for index, value in enumerate(golden)) + "n: 3 5\n"))
    np.savez(tmp_path / "golden.npz", x=golden, n=np.array([3, 5]))
    assert run("diff", path, tmp_path / "golden.npz", "--print-values", "--allow", "incomplete").status == 0
    golden[2] += 3e-6
    first = dumpview.compare(path, {"x": golden}, print_values=True).first
    assert (first.label, first.index) == ("x", 2)


def test_two_logs_are_compared(log):
    result = run("diff", log(headed("x: 1 2\n")), log(headed("x: 1 3\n"), "good.log"), "--print-values", "-f", "json")
    assert (result.status, result.json["first"]["index"]) == (1, 1)


@pytest.mark.parametrize("output_format", ["text", "jsonl"])
def test_our_own_output_is_not_read_twice(log, output_format):
    path = log(headed("x[0]=1.500000\nx[1]=2.000000\ntop picks: 4 9\n"))
    again = log(run("parse", path, "--print-values", "-f", output_format).out, "again.log")
    assert [values for _, values in tensors(again)] == [[1.5, 2], [4, 9]]
    assert tensors(again) == tensors(path)


def test_other_commands_take_printed_values(log, tmp_path):
    path = log(headed("x[0]=1.500000\nx[1]=nan\n"))
    assert run("check", path, "--print-values", "-f", "json").json[0]["index"] == 1
    assert "1.5" in run("show", path, "--print-values", "--label", "x").out
    run("export", path, "--print-values", "-o", tmp_path / "out.npz")
    np.testing.assert_array_equal(*np.load(tmp_path / "out.npz").values(), [1.5, np.nan])
    assert run("parse", path, "--print-values", "--follow").status == 2


def test_the_option_is_suggested_only_where_it_helps(log):
    values = FIELD / "printf_values"
    assert "--print-values" in run("check", values / "run.log").err
    assert "--print-values" in run("diff", values / "run.log", values / "x.npy").err
    assert "--print-values" not in run("check", values / "run.log", "--print-values").err
    assert "--print-values" not in run("check", FIELD / "printf_precision/run.log").err
    tensor = "DumpTensor: desc=1, addr=0, data_type=int32, position=UB\n[1, 2]\n"
    assert "--print-values" not in run("check", log(headed("x: 1 2\n" + tensor))).err


LONG = " and then the host goes on for much longer than the core had room for" * 2 + "\n"


@pytest.mark.parametrize("host", ["[INFO] ok\n", "[INFO]" + LONG, "Result ok\n", "Result" + LONG, "2 of 2 passed\n"])
@pytest.mark.parametrize("last", ["wrote {} results", "done {}\\n", "mean {}.500000"])
@pytest.mark.parametrize("after", ["", "more of the host\n", headed("begin\n")])
def test_the_last_printf_is_cut_from_the_hosts_text(log, last, host, after):
    path = log(headed(*(f"begin\n{last.format(number)}" for number in (8, 9, 10)), used=220) + host + after)
    assert printed_by(path, "AIV-2") == ["begin\n", last.format(10)]
    assert not notes(path, "stopped_early")


@pytest.mark.parametrize("peers", ["", head(0, 240) + "begin\nother words"])
def test_a_tag_shows_the_end_where_no_peer_does(log, peers):
    path = log(peers + head(1, 220) + "begin\ntail done[INFO]" + LONG)
    assert printed_by(path, "AIV-1") == ["begin\n", "tail done"]


def test_a_last_printf_whose_end_is_unknown_is_kept_whole(log):
    path = log(headed("begin\nstate idle", "begin\nstate busyResult" + LONG, used=220))
    assert printed_by(path, "AIV-1") == ["begin\n", "state busyResult" + LONG]


@pytest.mark.parametrize("host", ["[INFO]" + LONG, "2025-03-18 10:00:00 app[INFO]" + LONG, "wrote" + LONG])
def test_a_core_that_stopped_early_is_still_found(log, host):
    path = log(headed(*["begin\nwrote 4 results"] * 3, used=220) + head(3, 192) + "begin\n" + host)
    assert [found["core"] for found in notes(path, "stopped_early")] == ["AIV-3"]


def test_the_hosts_values_after_the_last_core_are_not_its_own(log):
    path = log(headed("x[0]=1\nend\n", "x[0]=2\nend\n") + "golden[0]=0.500000\n")
    assert tensors(path) == [("x", [1]), ("x", [2])]


@pytest.mark.parametrize("specifier", ["%.6f", "%8.3f", "%5d", "%02x", "%-4s", "%e", "%g", "%c", "%lf", "%zu", "%.*f"])
def test_unsupported_formats_make_one_note(log, specifier):
    (note,) = notes(log(headed(*[f"a={specifier}, b=3\n" * 2] * 2)), "printf_format")
    assert (note["severity"], note["count"], note["specifiers"]) == ("note", 4, [specifier])
    assert all(part in note["message"] for part in (specifier, "wrong arguments", "plain %f"))


@pytest.mark.parametrize("stump", ["%.", "%8", "%e"])
@pytest.mark.parametrize("after", ["", prefixed("next\n"), "[INFO] done\n"])
def test_stumps_make_the_note_too(log, stump, after):
    (note,) = notes(log(prefixed(f"scale=[2, {stump}") + after), "printf_format")
    assert note["specifiers"] == [stump]


@pytest.mark.parametrize(
    "text", ["75% full", "3 % 2", "(100.0%)", "50%complete", "at 100%.", "i%8=0", "i %8 == 0", "%d"]
)
def test_a_percent_sign_is_no_specifier(log, text):
    assert not notes(log(headed(text + "\n")), "printf_format")
    assert not notes(log(prefixed(text + "\n", text)), "printf_format")


def test_the_note_can_be_allowed():
    assert (
        json.loads(run("check", FIELD / "printf_precision/run.log", "--allow", "printf_format", "-f", "json").out) == []
    )
