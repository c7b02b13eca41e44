"""An input that is meant for another command is named for what it is, with that command."""

import struct
import zipfile

import pytest

from helpers import ROOT, run

SAMPLES = ROOT / "samples"
DUMP_COMMANDS = ["parse", "stats", "check", "show", "diff"]
PROF_COMMANDS = ["prof export", "prof summary", "prof diff", "prof kernel"]
COMMANDS = [*DUMP_COMMANDS, "diff golden", *PROF_COMMANDS, "pti parse", "pti stats"]
RUNS, KERNELS = ["prof summary", "prof diff"], ["prof kernel", "prof diff"]
# By input: the command to be named, and those that read it.
INPUTS = {
    "capture": ("prof summary", [*RUNS, "prof export"]),
    "raw records": ("prof summary", []),
    "exports": ("prof summary", RUNS),
    "op_summary": ("prof summary", RUNS),
    "database": ("prof summary", RUNS),
    "task_time": ("prof summary", []),
    "timeline": ("prof summary", []),
    "workbook": ("prof summary", []),
    "kernel profile": ("prof kernel", KERNELS),
    "OpBasicInfo": ("prof kernel", KERNELS),
    "PipeUtilization": ("prof kernel", KERNELS),
    "simulation": ("prof kernel", KERNELS),
    "instr_exe": ("prof kernel", KERNELS),
    "visualize_data": ("prof kernel", KERNELS),
    "recording": ("pti stats", ["pti parse", "pti stats"]),
    **dict.fromkeys(
        ("workspace", "packed", "rings", "operator dump", "log"), ("parse", [*DUMP_COMMANDS, "diff golden"])
    ),
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    top = tmp_path_factory.mktemp("inputs")
    (capture,) = (SAMPLES / "prof").iterdir()
    assert run("prof", "export", capture, "--into", top / "exports").status == 0
    with zipfile.ZipFile(top / "book.xlsx", "w") as book:
        book.writestr("[Content_Types].xml", "<Types/>")
        book.writestr("xl/workbook.xml", "<workbook/>")
    block = b'{"name": "add_custom", "op_type": "vector", "duration": 5.5}'
    (top / "visualize_data.bin").write_bytes(struct.pack("<Q4B", len(block), 5, 0, 0x5A, 0x5A) + block)

    def renamed(folder, pattern):
        copy = top / f"file{len(list(top.iterdir()))}"
        copy.write_bytes(min(folder.rglob(pattern)).read_bytes())
        return copy

    return {
        "capture": capture,
        "raw records": min(capture.rglob("stars_soc*")),
        "exports": top / "exports",
        "op_summary": renamed(top / "exports", "op_summary*"),
        "database": renamed(top / "exports", "*.db"),
        "task_time": renamed(top / "exports", "task_time*"),
        "timeline": renamed(top / "exports", "msprof_2*.json"),
        "workbook": top / "book.xlsx",
        "kernel profile": SAMPLES / "opprof" / "before",
        "OpBasicInfo": renamed(SAMPLES / "opprof", "OpBasicInfo*"),
        "PipeUtilization": renamed(SAMPLES / "opprof", "PipeUtilization*"),
        "simulation": SAMPLES / "opprof" / "simulated",
        "instr_exe": renamed(SAMPLES / "opprof", "*instr_exe*"),
        "visualize_data": top / "visualize_data.bin",
        "recording": renamed(SAMPLES / "pti", "*.pti"),
        "workspace": SAMPLES / "dump.bin",
        "packed": SAMPLES / "matmul.bin.gz",
        "rings": SAMPLES / "ring",
        "operator dump": SAMPLES / "crash",
        "log": SAMPLES / "console.log",
    }


def arguments(command, path, scratch):
    if command == "diff golden":
        return ["diff", SAMPLES / "softmax.bin", path]
    more = {"diff": [path], "prof diff": [path], "prof export": ["--into", scratch]}
    return [*command.split(), path, *more.get(command, [])]


@pytest.mark.parametrize("name", INPUTS)
def test_each_other_command_names_the_right_one(name, inputs, tmp_path):
    right, readers = INPUTS[name]
    said = {command: run(*arguments(command, inputs[name], tmp_path)) for command in COMMANDS if command not in readers}
    unhelpful = {
        command: done.err
        for command, done in said.items()
        if done.status != 2 or "this is " not in done.err or f"`dumpview {right}`" not in done.err
    }
    assert not unhelpful


@pytest.mark.parametrize("name", [name for name, (_, readers) in INPUTS.items() if "prof kernel" in readers])
def test_prof_kernel_reads_what_is_sent_to_it(name, inputs):
    assert run("prof", "kernel", inputs[name]).status == 0
