"""Input that is plainly no dump is named for what it is."""

import gzip
import json

import pytest

from helpers import DATA, run, spawn

MSPROBE = DATA / "field/msprobe_json"
KERNEL = """\
#include "kernel_operator.h"
extern "C" __global__ __aicore__ void add(GM_ADDR x)
{
    AscendC::DumpTensor(xLocal, 5, 32);
    AscendC::printf("step %d\\n", i);
}
"""
BUILD = """\
-- The CXX compiler identification is GNU 11.4.0
-- Build files have been written to: /src/build
[ 50%] Building CXX object CMakeFiles/add.dir/add.cpp.o
/src/add.cpp:4:5: warning: unused variable 'x'
[100%] Built target add
"""
CONTENTS = [
    (KERNEL, "source code"),
    ("import torch\n\ndef main():\n    x = torch.ones(3)\n    print(x)\n", "source code"),
    ("#!/bin/bash\nset -e\n./run_op\n", "a script"),
    (KERNEL.encode("utf-16"), "source code"),
    (gzip.compress(KERNEL.encode()), "source code"),
    ('{"name": "add", "inputs": [1, 2]}', "JSON"),
    (json.dumps([{"op": "Add", "sizes": [1, 2.5]}], indent=2), "JSON"),
    ('{"dump": {"dump_kernel_data": "all"}}\n', "acl.json"),
    ("<!DOCTYPE html>\n<html></html>\n", "an HTML page"),
    (b"\x7fELF\x02\x01\x01" + bytes(9) + b"\x03\0" + bytes(99), "an ELF file"),
    (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "a PNG image"),
    (b"\xff\xd8\xff\xe0\0\x10JFIF" + bytes(99), "a JPEG image"),
    (b"%PDF-1.7\n1 0 obj\n", "a PDF"),
]


@pytest.mark.parametrize(("content", "name"), CONTENTS, ids=[name for _, name in CONTENTS])
def test_it_is_named_in_place_of_the_checklist(put, content, name):
    done = run("check", put(content, "input"))
    assert done.status == 2 and f"looks like {name}" in done.err
    assert "printed nothing" not in done.err and "--as" not in done.err


@pytest.mark.parametrize(
    "text",
    [
        "[INFO] init done\n[INFO] launch, blocks=8, tiles=2\ntest pass\n",
        "[100%] Built target add\nrunning add\nresult is 3\ntest pass\n",
        "Output: 1.0, 2.0, 3.0\n",
        BUILD,
    ],
)
def test_a_programs_output_gets_the_checklist(put, text):
    done = run("check", put(text))
    assert done.status == 2 and "If the kernel printed nothing" in done.err
    assert "simd_printf_fifo_size_per_core" in done.err and "-DASCENDC_TIME_STAMP_ON" in done.err
    assert "ASCEND_DUMP_PATH" not in done.err  # it does not silence the console


def test_records_after_a_build_are_read(put):
    assert run("check", put(BUILD * 200 + (MSPROBE / "run.log").read_text())).status == 0


MINDSPORE = {
    "task": "tensor",
    "level": "L0",
    "framework": "mindspore",
    "dump_data_dir": "/数据/dump_tensor_data",
    "data": {"Cell.0.backward": {"input": [{"type": "mindspore.Tensor", "Max": float("inf"), "Norm": None}]}},
}
DUMP_JSONS = {
    "pytorch": (MSPROBE / "dump.json").read_bytes(),
    "one line": json.dumps(MINDSPORE, ensure_ascii=False).encode(),
    "sorted": json.dumps(MINDSPORE, sort_keys=True, indent=1).encode(),
    "gzip": gzip.compress(json.dumps(MINDSPORE).encode()),
}


@pytest.mark.parametrize("form", DUMP_JSONS)
def test_msprobe_is_named_on_either_side(put, form):
    path, log, golden = put(DUMP_JSONS[form], "rank0/stats.bin"), MSPROBE / "run.log", MSPROBE / "golden.npy"
    for args in (
        ["stats", path],
        ["stats", path.parent],
        ["stats", path, "--as", "half"],
        ["diff", path, golden],
        ["diff", golden, path],
        ["diff", path, path],
        ["diff", log, path],
        ["diff", log, path.parent],
        ["diff", log, path, "--golden-type", "float32"],
    ):
        done = run(*args)
        assert done.status == 2 and "is msprobe's" in done.err, args


def test_msprobe_through_a_pipe():
    assert "is msprobe's" in spawn("stats", "-", stdin=DUMP_JSONS["pytorch"]).err


def test_the_tensors_that_msprobe_saved_are_read(put):
    folder = put(DUMP_JSONS["one line"], "rank0/dump.json").parent
    put((MSPROBE / "golden.npy").read_bytes(), "rank0/dump_tensor_data/x.npy")
    assert run("stats", folder).status == 0


def test_a_timeline_without_stamps_names_the_flag():
    done = run("timeline", MSPROBE / "run.log")
    assert done.status == 2 and "-DASCENDC_TIME_STAMP_ON" in done.err


@pytest.mark.parametrize("folder", [MSPROBE, DATA / "field/notebook"], ids=lambda folder: folder.name)
def test_field_cases(folder, monkeypatch):
    monkeypatch.chdir(folder)
    for case in json.loads((folder / "expected.json").read_text()):
        done = run(*case["args"])
        assert done.status == case["exit"]
        assert all(text in done.err for text in case.get("stderr_has", ()))
        assert not any(text in done.out for text in case.get("stdout_lacks", ()))
        assert "json_has" not in case or any(case["json_has"].items() <= one.items() for one in done.records)
