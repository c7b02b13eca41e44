"""A hint must tell the user something new."""

import numpy as np
import pytest

from helpers import SAMPLES, run

DUMP, LABELS = SAMPLES / "tail_bug/dump.bin", SAMPLES / "tail_bug/labels.toml"


@pytest.mark.parametrize(
    ("command", "hint"),
    [
        ("diff 501.bin 501.bin --as float32", "--as names the wrong type"),
        ("diff DUMP 501.bin --desc 300 --golden-type float32", "the type is wrong"),
        ("diff 1000.bin 2000.bin --as half --golden-type half", "Is --golden-type right?"),
        ("diff 2000.bin one.npy --as half", "Is --as right?"),
        ("diff one.npy two.npz --label a*", "--label keeps 2 of these: a1, a2"),
        ("diff DUMP one.npy --place order --label * --labels LABELS", "the filters keep 3"),
        ("diff DUMP one.npy --desc 300 --row-stride 40 --shape 7x3", "neither the dump nor --shape gives it"),
        ("show DUMP --desc 300 --shape 128 --layout nz", "needs rows and columns, but --shape is 128"),
    ],
)
def test_no_message_asks_for_an_option_that_was_given(tmp_path, monkeypatch, command, hint):
    monkeypatch.chdir(tmp_path)
    values = np.random.default_rng(0).random(2000).astype("f2")
    for count in (501, 1000, 2000):
        values[:count].tofile(f"{count}.bin")
    np.save("one.npy", values[:1000])
    np.savez("two.npz", a1=values, a2=values)
    words = command.split()
    done = run(*({"DUMP": DUMP, "LABELS": LABELS}.get(word, word) for word in words))
    said = done.out + done.err
    assert hint in said
    for option in (word for word in words if word.startswith("--")):
        assert f"with {option}" not in said and f"give {option}" not in said


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("输入 = 100\n", 'write `"输入"`'),
        ("# 注释\nx = 1\ntile_输出 = 300", 'write `"tile_输出"`'),
        ("[输出]\r\ndesc = 300\r\n", 'write `["输出"]`'),
        ("[x]\ndesc = 300\ngolden = 输出\n", 'write `"输出"`'),
        ("\u201c输入\u201d = 100\n", "full-width or curly"),
        ('"输入" = = 100  # 注释\n', "write `copy_in = 100`"),
    ],
)
def test_a_bare_chinese_name_gets_a_hint_to_quote_it(put, text, hint):
    done = run("stats", DUMP, "--labels", put(text.encode(), "l.toml"))
    assert done.status == 2 and hint in done.err


def test_a_quoted_chinese_name_works(put):
    assert "输出" in run("stats", DUMP, "--labels", put('["输出"]\ndesc = 300'.encode(), "l.toml")).out
