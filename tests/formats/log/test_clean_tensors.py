"""The fast path for untouched tensors gives what the line parser gives."""

import json
import math
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from dumpview.formats.log import clean_tensors
from dumpview.formats.log.open_tensor import OpenTensor
from dumpview.model.columns import ints
from helpers import jsonl

PLOG = "[INFO] RUNTIME(40211,python3):2026-05-14-09:31:07.412.107 [printf.cc:806] 40388 PrintTensor: "
FLOATS = st.floats(-6e4, 6e4).map("{:f}".format) | st.sampled_from(["nan", "-inf", "-0.000000", "65536.000000"])
WORDS = {
    **dict.fromkeys(("float16", "float32", "bfloat16"), FLOATS),
    "int8": st.integers(-130, 130).map(str),
    "uint64": st.integers(0, (1 << 64) - 1).map(str),
}
OTHER_LINES = [
    "DumpHead: AIV-0, CoreType=AIV, block_remain_len=1000, block_initial_space=1200, rsv=0, magic=5aa5bccd",
    "DumpHead: AIC-1, CoreType=AIC, block_remain_len=10, block_initial_space=9000, rsv=0, magic=5aa5bccd",
    "[AIV Block 1/2] tile 3",
    "descId is 7, rsv is 0, timeStamp is 99, pcPtr is 4.",
    "a core's text, or the host's",
    "INFO the host's text",
    "[1, 2, 3]",
    "",
]


def nested(words, shape):
    if len(shape) == 1:
        return f"[{','.join(words)}]"
    step = len(words) // shape[0]
    return "[" + ",\n".join(nested(words[at : at + step], shape[1:]) for at in range(0, len(words), step)) + "]"


@st.composite
def tensors(draw):
    name = draw(st.sampled_from(list(WORDS)))
    shape = draw(st.sampled_from([None, None, (3,), (2, 2), (2, 1, 3)]))
    count = math.prod(shape) if shape else draw(st.sampled_from([1, 2, 5, 33]))
    words = draw(st.lists(WORDS[name], min_size=count, max_size=count))
    if shape:
        values = nested(words, shape)
    else:
        values = "[" + ", \n".join(filter(None, [", ".join(words[:31]), ", ".join(words[31:])])) + "]"
    size = draw(st.sampled_from(["", f", dump_size={count}", f", dump_size={count}", f", dump_size={count + 1}"]))
    header = f"DumpTensor: desc={draw(st.integers(0, 2))}, addr=1f0, data_type={name}, position=UB{size}"
    copy = f"{PLOG}{header}\n{PLOG}DumpTensor: {values}"
    forms = [
        f"{header}\n{values}",
        f"[AIV Block 3] {header}\n{values}",
        f"{header}\nINFO in between\n{values}",
        f"{header}\n{values[:-2]}",
        f"{header}\n{values}\n{copy}",
        f"{copy}\n{header}\n{values}",
    ]
    return draw(st.just(forms[0]) | st.sampled_from(forms))


@given(st.lists(tensors() | st.sampled_from(OTHER_LINES), min_size=1, max_size=12))
def test_the_fast_path_changes_nothing(put, parts):
    path = put("\n".join([*parts, ""]).encode())
    with mock.patch.object(clean_tensors.loops, "find_tensors", return_value=b""):
        parsed = jsonl(path)
    assert jsonl(path) == parsed


def test_it_serves_large_shaped_and_separated_tensors():
    header = "DumpTensor: desc=1, addr=0, data_type=int32, position=UB, dump_size={}\n"
    large = header.format(5000) + json.dumps(list(range(5000))) + "\n"
    shaped = header.format(4) + "[[1,2],\n[3,4]]\n"
    cut = header.format(3) + "[1, 2]\n"
    found = clean_tensors.CleanTensors(f"{large}text\n{shaped}{cut}", breaks=ints())
    assert (found.first_lines.tolist(), found.other_text) == ([0, 3], f"text\n{cut}")


def test_no_tensor_is_split_between_the_pieces_of_a_long_log(put):
    tensor = f"DumpTensor: desc=1, addr=0, data_type=int32, position=UB, dump_size=9000\n{list(range(9000))}\n"
    path = put(tensor.encode() * 50)
    with mock.patch.object(OpenTensor, "append", autospec=True, side_effect=OpenTensor.append) as slow:
        lines = jsonl(path).out.splitlines()
    assert [json.loads(line)["values"] for line in lines] == [list(range(9000))] * 50
    assert slow.call_count <= 1  # the first piece is only the sample that told the format
