"""Files that are read whole have a limit, and lists say where they are cut."""

import io
import json
import os
import resource
import sys

import numpy as np
import pytest

from dumpview.formats.golden import buffers
from dumpview.io import limits
from helpers import SAMPLES, run, spawn

DUMP = SAMPLES / "tail_bug/dump.bin"


@pytest.mark.parametrize(
    "words",
    [
        ("parse", DUMP, "--labels"),
        ("prof", "export", SAMPLES / "prof", "--reports"),
        ("pti", "parse", SAMPLES / "pti", "--strings"),
    ],
)
def test_an_endless_file_of_settings(words):
    done = run(*words, "/dev/zero")
    assert done.status == 2 and done.err.startswith("dumpview: error: /dev/zero: it has over 64 MiB, the limit for ")


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("a." * 30_000 + "a = 1", "nest too deeply"),
        ("[" + "\"a\" . 'b'." * 15_000 + "a]", "nest too deeply"),
        ("x = {" + "a." * 30_000 + "a = 1}", "nest too deeply"),
        ('x = """\n"""\n' + "a." * 30_000 + "a = 1", "nest too deeply"),
        ("x = " + "[" * 30_000, "nest too deeply"),
        ("x = " + "{a=" * 30_000, "nest too deeply"),
    ],
    ids=["key", "table", "inline", "after a string", "arrays", "tables"],
)
def test_deep_labels(put, text, why):
    done = run("parse", DUMP, "--labels", put(text, "deep.toml"))
    assert done.status == 2 and "deep.toml: " in done.err and why in done.err


def test_dots_and_brackets_in_strings_and_comments_are_no_nesting(put):
    text = f'# {"[a." * 40}\n["{"a." * 40}a"]\ndesc = "0..999"\ngolden = \'{"[" * 40}\''
    done = run("parse", DUMP, "--labels", put(text, "labels.toml"), "-f", "jsonl")
    assert {tensor["label"] for tensor in done.of_type("tensor")} == {"a." * 40 + "a"}


@pytest.mark.parametrize("options", [(), ("--golden-type", "float16"), ("--as", "float16")])
def test_an_endless_golden(monkeypatch, options):
    monkeypatch.setattr(limits, "MOST_PIPED_BYTES", 1 << 20)
    done = run("diff", DUMP, "/dev/zero", *options)
    assert done.status == 2 and "/dev/zero: " in done.err and "GiB, the limit for" in done.err


@pytest.mark.parametrize(("count", "status"), [(100, 0), (5000, 2)])
def test_an_array_through_a_pipe(monkeypatch, count, status):
    monkeypatch.setattr(limits, "MOST_PIPED_BYTES", 4096)
    np.save(saved := io.BytesIO(), np.ones(count, "u1"))
    reading, writing = os.pipe()
    os.write(writing, saved.getvalue())
    os.close(writing)
    done = run("stats", f"/dev/fd/{reading}")
    os.close(reading)
    assert (done.status, "the limit for arrays from a pipe" in done.err) == (status, status == 2)


def test_a_golden_larger_than_the_machine(monkeypatch):
    monkeypatch.setattr(buffers, "_machine_memory", lambda: 100)
    done = run("diff", DUMP, SAMPLES / "tail_bug/golden.npz")
    assert done.status == 2 and "golden.npz: a golden must fit into memory" in done.err


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_a_golden_larger_than_the_process_may_be(tmp_path):
    np.lib.format.open_memmap(tmp_path / "large.npy", "w+", "u1", (1 << 30,))  # sparse
    cap = lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))  # noqa: E731
    done = spawn("diff", DUMP, tmp_path / "large.npy", preexec_fn=cap)
    assert done.status == 2 and "large.npy: a golden must fit into memory" in done.err


def tensors(put, fields, name="tensors.jsonl"):
    tensor = {"type": "tensor", "data_type": "int8", "values": [1]}
    return put("\n".join(json.dumps({**tensor, **one}) for one in fields), name)


def test_a_filter_says_how_many_labels_it_does_not_list(put):
    done = run("parse", tensors(put, ({"label": f"x{n:02}"} for n in range(25))), "--label", "y")
    assert done.err.endswith("x18, x19 and 5 more\n")


@pytest.mark.long
def test_a_filter_says_when_it_has_stopped_counting(put):
    first, second = tensors(put, ({"desc": n} for n in range(10_000))), tensors(put, [{"desc": 20_000}], "more.jsonl")
    assert run("parse", first, "--desc", 30_000).err.endswith("desc 0..9999\n")
    assert run("parse", first, second, "--desc", 30_000).err.endswith("0..9999, and others that were not counted\n")


def test_a_profile_says_how_many_rows_it_leaves_out():
    (whole,) = run("prof", "summary", SAMPLES / "prof", "--top", 1000, "-f", "json").json
    counts = [len(whole["devices"][0]["operators"]), len(whole["calls"])]
    lines = run("prof", "summary", SAMPLES / "prof", "--top", 1).out.splitlines()
    assert [line for line in lines if "--top" in line] == [f"and {count - 1} more; see --top" for count in counts]
