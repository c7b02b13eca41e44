"""The `parse` command: its input, filters, formats and manners."""

import gzip
import re
import subprocess
import sys

import numpy as np
import pytest

import make_samples
from dumpbuild import MIB, Dumped, Printed, Stamped, workspace
from dumpview.model.records import RECORD_CLASSES
from dumpview.render.parse.descriptions import DESCRIPTIONS
from helpers import PROGRAM, SAMPLES, jsonl, on_terminal, run, spawn
from tiers import quick_only_for

HALVES = np.array([16, 22, 2, 3], "f2")


@pytest.fixture
def mixed(put):
    calls = [
        Printed("hello\n"),
        Dumped(5, HALVES),
        Dumped(0x10029, np.arange(2, dtype="i4"), position="GM"),
        Dumped(5, HALVES),
        Stamped(5, 100),
        Printed("[ASSERT] no\n", failed=True),
    ]
    return put(workspace(dict.fromkeys((0, 1, 10, 50), calls)))


def test_the_layout_of_the_manual(put):
    path = put(workspace({0: [Printed("no newline"), Dumped(5, np.tile(HALVES, 10), addr=64)]}, MIB))
    assert run("parse", path, "--op-type", "AddCustom").out.splitlines() == [
        "opType=AddCustom, DumpHead: AIV-0, CoreType=AIV, block dim=1, total_block_num=1, block_remain_len=1048368,"
        " block_initial_space=1048576, rsv=0, magic=5aa5bccd",
        "no newline",
        "DumpTensor: desc=5, addr=40, data_type=float16, position=UB, dump_size=40",
        f"[{', '.join(['16.000000, 22.000000, 2.000000, 3.000000'] * 10)}]",
    ]


def test_the_core_in_front_of_every_line(put):
    calls = [Printed("a\nb"), Printed("c\n"), Dumped(1, np.arange(4, dtype="i4"), shape=(2, 2))]
    lines = run("parse", put(workspace({3: calls})), "-H").out.splitlines()
    assert lines[1:3] + lines[4:] == ["AIV-3: a", "AIV-3: bc", "AIV-3: [[0,1],", "AIV-3: [2,3]]"]


def test_an_open_line_ends_before_anything_but_more_printf_text(put):
    calls = [Printed("a"), Printed(""), Printed("b"), Printed("c", failed=True), Printed("d", failed=True)]
    path = put(workspace({0: [*calls, Printed("e"), Stamped(1, 2), Printed("f")], 1: [Printed("g")]}))
    lines = run("parse", path).out.split("\n")
    assert [line[:8] for line in lines] == ["DumpHead", "ab", "c", "de", "descId i", "f", "DumpHead", "g", ""]


def test_json_escapes_each_message_on_its_own(put):
    texts = ['"', "", "a\\b\n\n", "\x01é\t", "plain", "\x1f\x7f\u2028"]
    assert [found["text"] for found in jsonl(put(workspace({0: map(Printed, texts)}))).of_type("print")] == texts


def test_json_is_the_lines_in_an_array(mixed):
    assert run("parse", mixed, "-f", "json").json == jsonl(mixed).records
    assert run("parse", mixed, "-f", "json", "--core", "AIV-9").json == []


@pytest.mark.parametrize(
    ("options", "cores"),
    [
        (["--core", "aiv1"], ["AIV-1"]),
        (["--core", "AIV-0..3"], ["AIV-0", "AIV-1"]),
        (["--core", "AIC", "--core", "aiv-10,aiv-0"], ["AIV-0", "AIV-10", "AIC-0"]),
    ],
)
def test_core_filter(mixed, options, cores):
    assert list(dict.fromkeys(record["core"] for record in jsonl(mixed, *options).records)) == cores


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ("--desc 5", "head tensor tensor timestamp assert"),
        ("--desc 0x10029", "head tensor assert"),
        ("--desc 0..9 --loop 1", "head tensor assert"),
        ("--data-type HALF --type tensor", "tensor tensor"),
        ("--position gm --type head,tensor", "head tensor"),
        ("--type print --launch 0", "print"),
    ],
)
def test_other_filters(mixed, options, kept):
    done = jsonl(mixed, "--core", "AIC-0", *options.split())
    assert ([record["type"] for record in done.records], done.err) == (kept.split(), "")


def test_loops_are_counted_before_any_filter(put):
    path = put(workspace({0: [Dumped(1, HALVES), Dumped(1, HALVES, position="GM")]}))
    assert jsonl(path, "--position", "GM").of_type("tensor")[0]["loop"] == 1


@pytest.mark.parametrize(
    ("options", "hint"),
    [("--core AIV-7", "AIC-0, AIV-0..1, AIV-10"), ("--desc 6", "5, 65577"), ("--label x", "no label")],
)
def test_a_filter_that_matches_nothing_says_what_is_there(mixed, options, hint):
    done = run("parse", mixed, *options.split())
    assert done.status == 0 and hint in done.err


@pytest.mark.parametrize("options", ["--core gpu0", "--desc 9..1", "--desc five", "--type tensors", "--core AIV-0,"])
def test_a_senseless_filter_is_wrong_usage(mixed, options):
    done = run("parse", mixed, *options.split())
    assert (done.status, done.out) == (2, "") and options.split()[0][2:] in done.err


@pytest.mark.parametrize(("data", "why"), [(b"", "empty"), (bytes(5000), "5aa5bccd"), (None, "No such file")])
@pytest.mark.parametrize("command", ["parse", "parse -f json", "stats -f json", "stats -f csv --by tensor"])
def test_input_that_cannot_be_read(put, tmp_path, data, why, command):
    done = run(*command.split(), tmp_path / "dump.bin" if data is None else put(data))
    assert (done.status, done.out) == (2, "") and "dump.bin" in done.err and why in done.err


def test_one_unreadable_input_among_several(mixed, tmp_path):
    done = jsonl(tmp_path / "gone", mixed)
    assert (done.status, done.records[0]["type"], done.records[1:]) == (3, "problem", jsonl(mixed).records)


def test_with_no_path(tmp_path):
    assert "AIV-1" in spawn("stats", cwd=SAMPLES).out
    done = spawn("stats", cwd=tmp_path)
    assert done.status == 2 and "./dump.bin" in done.err


def test_a_closed_pipe_ends_quietly(put):
    path = put(workspace({0: [Dumped(1, np.zeros(200_000, "f4"))]}, MIB))
    with subprocess.Popen([*PROGRAM, "parse", path], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("output_format", quick_only_for(["text", "jsonl"], ["text", "cann", "table", "jsonl"]))
def test_text_from_a_dump_stays_text(put, output_format):
    path = put(workspace({0: [Printed("[bold]x[/] :smile: \x1b]0;title\x07 \x9b31m\n")]}))
    shown = on_terminal("parse", path, "-f", output_format, columns=200, NO_COLOR="1")
    assert "[bold]x[/] :smile:" in shown and not re.search("[\x1b\x07\x9b]", shown)


def test_asserts_and_nan_stand_out_on_a_terminal_only():
    shown = on_terminal("parse", SAMPLES / "softmax.bin")
    assert re.search(r"\x1b\[1;31m\[ASSERT\]", shown) and re.search(r"\x1b\[[0-9;]+m-?nan\x1b", shown)
    assert re.sub(r"\x1b\[[0-9;]*m", "", shown) == run("parse", SAMPLES / "softmax.bin").out


@pytest.mark.parametrize("command", quick_only_for(["stats"], ["parse -f table", "stats", "stats --by tensor"]))
@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_tables_fit_80_columns(command, locale):
    shown = on_terminal(*command.split(), SAMPLES / "softmax.bin", NO_COLOR="1", LC_ALL=locale)
    assert max(map(len, shown.splitlines())) <= 80 and "NaN" in shown
    assert shown.isascii() == (locale == "C")


def test_a_long_table_keeps_its_columns(put):
    lines = run("parse", put(workspace({0: [Dumped(1, HALVES)] * 99}, MIB)), "-f", "table").out.splitlines()
    assert len(lines) == 102 and {line.index("16, 22, 2, 3") for line in lines[3:]} == {lines[0].index("content")}


@pytest.mark.long
def test_a_progress_bar_comes_with_long_work_on_a_terminal():
    impatient = """
import time
from dumpview.cli import main
from dumpview.cli.reading import ConsoleListener
from dumpview.output import progress
progress._PATIENCE = progress._INTERVAL = 0.002
def advance(self, count, advance=ConsoleListener.advance):
    advance(self, count)
    with progress.progress_line.making_room(ends_line=True):
        pass
    while progress.progress_line.is_on and not progress.progress_line._is_shown:
        time.sleep(0.002)
ConsoleListener.advance = advance
main.main()"""
    assert "reading" in on_terminal("stats", SAMPLES / "dump.bin", program=[PROGRAM[0], "-c", impatient])
    piped = subprocess.run([PROGRAM[0], "-c", impatient, "stats", SAMPLES / "dump.bin"], capture_output=True)
    assert (piped.returncode, piped.stderr) == (0, b"")


def test_a_shape_cannot_blow_the_output_up(put):
    done = run("parse", put(workspace({0: [Dumped(1, HALVES, shape=(65536, 65536))]})))
    assert done.out.splitlines()[2:] == [
        "shape is [65536, 65536], dumpSize is 4, data is not enough.",
        "[16.000000, 22.000000, 2.000000, 3.000000]",
    ]


def test_help_and_version_need_no_numpy():
    for option, text in (("--help", "Examples:"), ("--version", "dumpview, version")):
        done = subprocess.run([PROGRAM[0], "-X", "importtime", *PROGRAM[1:], option], capture_output=True, text=True)
        assert text in done.stdout and "click" in done.stderr and "numpy" not in done.stderr


def test_the_samples_are_what_their_script_makes():
    for name, data in make_samples.samples().items():
        stored = (SAMPLES / name).read_bytes()
        assert (gzip.decompress(stored) if name.endswith(".gz") else stored) == data, name


@pytest.mark.parametrize(("count", "size"), [(3000, 50), (30, 9000)])
def test_many_tensors_keep_their_order(put, count, size):
    tensors = [np.arange(n, n + size - n % 3, dtype="f2") for n in range(count)]
    calls = [Dumped(n, values, position=("UB", "GM")[n % 2], addr=7 * n) for n, values in enumerate(tensors)]
    path = put(workspace({0: calls}, 1 << 20))
    assert run("parse", path).out.splitlines()[1:] == [
        line
        for call in calls
        for line in (
            f"DumpTensor: desc={call.desc}, addr={call.addr:x}, data_type=float16, position={call.position}, "
            f"dump_size={len(call.values)}",
            f"[{', '.join(f'{value:f}' for value in call.values.tolist())}]",
        )
    ]
    assert [(t["addr"], t["values"]) for t in jsonl(path).of_type("tensor")] == [
        (c.addr, c.values.tolist()) for c in calls
    ]


def test_many_float32_tensors_as_json(put):
    values = np.random.default_rng(0).normal(0, 9, (40, 5000)).astype("f4")
    values[-1, -1] = np.inf
    done = run("parse", put(workspace({0: [Dumped(1, row) for row in values]}, 1 << 20)), "-f", "json")
    np.testing.assert_array_equal(np.array([record["values"] for record in done.json[1:]], "f8").astype("f4"), values)


@pytest.mark.long
def test_a_batch_of_over_64_mib_of_text_prints_whole(put):
    # Each element that the shape has and the data lacks is a dash in seven pairs of brackets.
    values, lengths = np.arange(2000, dtype="i2"), range(60_000, 60_072)
    calls = [Dumped(1, values, shape=(length, 1, 1, 1, 1, 1, 1, 1)) for length in lengths]
    done = spawn("parse", put(workspace({0: calls}, MIB)))
    assert done.status == 0 and len(done.raw) > 64 * MIB
    for length, text in zip(lengths, done.raw.split(b"DumpTensor: ")[1:], strict=True):
        elements = [b"%d" % value for value in range(2000)] + [b"-"] * (length - 2000)
        is_right = text.split(b"\n", 2)[1:] == [
            b"shape is [%d, 1, 1, 1, 1, 1, 1, 1], dumpSize is 2000, data is not enough." % length,
            b"[[[[[[[[" + b"]]]]]]],\n[[[[[[[".join(elements) + b"]]]]]]]]\n",
        ]
        assert is_right, length  # pytest would take minutes to show how such texts differ


@pytest.mark.parametrize("output_format", quick_only_for(["text"], ["text", "jsonl"]))
def test_parse_starts_no_process(put, output_format):
    watched = """
import sys
starts = ("os.fork", "os.forkpty", "os.posix_spawn", "os.system", "subprocess.Popen")
sys.addaudithook(lambda event, args: print(event, file=sys.stderr) if event in starts else None)
from dumpview.cli.main import main
main()"""
    path = put(workspace({0: [Dumped(1, np.ones(8192, "f2"))] * 60}, MIB))
    done = subprocess.run([sys.executable, "-c", watched, "parse", path, "-f", output_format], capture_output=True)
    assert (done.returncode, done.stderr, done.stdout.count(b"float16")) == (0, b"", 60)


def test_every_type_of_record_has_its_wording():
    assert {"tensor", *DESCRIPTIONS} == set(RECORD_CLASSES)
