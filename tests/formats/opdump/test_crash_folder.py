"""Exception dumps beside the JSON of their kernels."""

import json
import shutil

import numpy as np
import pytest

from helpers import DATA, jsonl, run
from opdumpbuild import container

FOLDER = DATA / "field/crash_folder/extra-info"
X = np.array([1, np.nan, 3, np.inf], "f4")


def argument(values, index):
    data = values.tobytes()
    return {"data": data + bytes(-len(data) % 32), "shape": values.shape, "arg_index": index, "input_type": 1}


def signature(name, *types, tiling=8, optional=()):
    tensors = [{"name": f"t{n}", "dtype": kind} for n, kind in enumerate(types)]
    for place in optional:
        tensors[place]["paramType"] = "optional"
    info = {"inputs": tensors[:-1], "outputs": tensors[-1:]}
    return json.dumps({"kernelName": name, "opParaSize": tiling, "workspace": {"num": 0}, "supportInfo": info})


@pytest.fixture
def crash(put, tmp_path):
    def write(*signatures, second_at=1):
        tiling = {"data": bytes(8), "arg_index": 5, "input_type": 7}
        arguments = [argument(X, 0), argument(np.arange(64, dtype="f2"), second_at), tiling]
        put(container(dfx_message="[AIC_INFO] args(0 to 1) after execute:0x1,\n", input=arguments), "exception_info.1")
        for number, text in enumerate(signatures):
            put(text, f"{number}.json")
        return tmp_path

    return write


def types_in(path):
    return [one["data_type"] for one in jsonl(path).of_type("tensor")[:2]]


@pytest.mark.parametrize("packed", [False, True])
def test_check_leads_with_the_kernel_and_its_tensors(tmp_path, packed):
    done = run("check", shutil.make_archive(tmp_path / "crash", "gztar", FOLDER) if packed else FOLDER)
    kernel, x, y, tiling, _ = done.out.splitlines()[3:]
    assert "Narrow_4b1d09c2e7a35f68d0c94e1b7a2f6c35_high_performance crashed" in kernel
    assert "the input x: float32 [2, 6, 16]" in x
    assert "the output y: float16" in y and y.endswith("only zeros at indices 64..127")
    assert tiling.endswith("192, 64, 64, 0xa5a5a5a500000000")  # as the message's argument words have them


def test_the_one_json_that_fits(crash):
    misfits = [signature("a", "float32", "float16", tiling=16), signature("b", "float32", "float32")]
    misfits += [signature("c", "float32", "float16", "float16"), "[]", "{", '{"supportInfo": {"inputs": [[]]}}']
    folder = crash(*misfits, signature("Right", "float32", "float16"))
    assert types_in(folder) == ["float32", "float16"]
    assert "float32 [4], 2 NaN or infinite, the first at index 1, from 1 to 3" in run("check", folder).out


def test_two_that_fit_give_no_types(crash):
    folder = crash(signature("Half", "float32", "float16"), signature("Brain", "float32", "bfloat16"))
    assert types_in(folder) == ["unknown(0)"] * 2
    assert "Half, Brain" in jsonl(folder).err and "8 bytes an element" not in jsonl(folder).err


def test_an_optional_input_that_was_left_out(crash):
    folder = crash(signature("k", "float32", "int16", "float16", optional=[1]), second_at=2)
    assert types_in(folder) == ["float32", "float16"]
