"""`diff` and `steps` with `--lang zh`: all prose is Chinese, it fits and lines up, and nothing else changes."""

import re
import shutil

import numpy as np
import pytest
from rich.cells import cell_len

import dumpview
from dumpbuild import Dumped, workspace
from dumpview.analysis.diff.patterns.causes import CAUSES
from dumpview.messages import translated
from fractals import stored
from helpers import SAMPLES, run, spawn

GOLDEN, NOISE = np.random.default_rng(3).uniform(1, 9, (2, 32, 48)).astype("f4")
FLAT = np.arange(GOLDEN.size).reshape(GOLDEN.shape)
TILE = 128
OUTPUTS = {
    "right": GOLDEN,
    "tail": np.where(FLAT % TILE >= 120, NOISE, GOLDEN),
    "loops": np.where(FLAT // TILE % 3 == 1, NOISE, GOLDEN),
    "columns": np.where(FLAT % 48 == 5, NOISE, GOLDEN),
    "zeros": GOLDEN * (FLAT % 7 != 3),
    "factor": GOLDEN * 2,
    "column_offset": GOLDEN + NOISE[0],
    "shift": np.roll(GOLDEN, 16),
    "transposed": GOLDEN.T,
    "fractal": stored(GOLDEN, "nz", 8),
    "stale": np.where(FLAT // TILE == 4, np.roll(GOLDEN, TILE), GOLDEN),
    "noise": NOISE,
}
LOG = "DumpTensor: desc=1, addr=0, data_type=float32, position=UB\n[1.000000, 2.000000, 3.500000, 4.000000]\n"
ASSERT = "[AIV Block 0/1] [ASSERT] /src/k.cpp:7: Assertion `n > 0' n=0\n"
# The terms that a Chinese reader knows in English, and the names and texts in the inputs.
KEPT = {"golden", "desc", "dump", "launch", "rtol", "atol", "mask", "block", "double", "buffer", "assert"}
KEPT |= {"dumpview", "diff", "trace", "any", "nz", "sum", "exp", "Cube", "Vector", "Assertion", *CAUSES}

# The command, its verdict or None for an error, and words that it must say.
CASES = [
    ("diff right.bin g.npy", "EQUAL", "1 个检查点中的 1,536 个值"),
    ("diff right.bin g.npy --worst 2", "EQUAL", "没有最大误差"),
    ("diff tail.bin g.npy --share 0.1", "EQUAL", "有 96 个值出错"),
    ("diff half.bin g.npy", "INCOMPLETE", "只覆盖了 golden 的 50%"),
    ("diff half.bin right.bin", "INCOMPLETE", "缺少 6 个"),
    ("diff right.bin half.bin", "DIFFERENT", "多出 6 个"),
    ("diff two.bin gh.npz", "CANNOT TELL", "不等于任何 golden"),
    ("diff failed.log four.npy", "FAILED", "已 dump 的部分一致"),
    ("diff failed.log four.npy --allow assert", "EQUAL", "说明："),
    ("diff tail.bin g.npy --worst 3", "DIFFERENT", "每个张量的最后 8 个值"),
    ("diff loops.bin g.npy", "DIFFERENT", "仅循环 1 出错"),
    ("diff columns.bin g.npy", "DIFFERENT", "仅第 5 列出错"),
    ("diff zeros.bin g.npy", "DIFFERENT", "错误值都是零"),
    ("diff factor.bin g.npy", "DIFFERENT", "期望值的 2 倍"),
    ("diff shift.bin g.npy --place order", "DIFFERENT", "前面 16 个元素处"),
    ("diff stale.bin g.npy", "DIFFERENT", "该核的上一个分块"),
    ("diff stale.bin right.bin", "DIFFERENT", "各核的值，按 dump 顺序"),
    ("diff right.bin stale.bin right2.bin", "DIFFERENT", "3 次运行中有 2 次一致"),
    ("diff right.bin stale.bin noise.bin", "DIFFERENT", "没有多数结果"),
    ("diff column_offset.npy g.npy", "DIFFERENT", "每列各差一个常数"),
    ("diff transposed.npy g.npy", "DIFFERENT", "它的形状是 48x32，但应为 32x48"),
    ("diff fractal.npy g.npy", "DIFFERENT", "NZ 格式的 32x48 矩阵"),
    ("diff right.npy zeros.npy g.npy", "DIFFERENT", "3 次运行对每个值投票"),
    ("diff tail_bug/dump.bin tail_bug/golden.npz", "DIFFERENT", "按 GM 地址放置"),
    ("diff attention/dump.bin.gz attention/golden.npz", "DIFFERENT", "沿用 desc 20 处 float16 的精度"),
    ("diff right.bin", None, "请指定比较对象"),
    ("diff g.npy right.bin", None, "请先写 dump，再写 golden"),
    ("diff right.npy gh.npz", None, "请用 --label 选择"),
    ("diff right.bin g.npy --standard cann --rtol 1", None, "不能与 --rtol"),
    ("steps steps.bin", "OK", "12/12 个分块符合"),
    ("steps steps.bin --rule d2=d1*3", "DIFFERENT", "0/12 个分块符合"),
    ("steps steps.bin --rule d2=d9", None, "现有的检查点：d1"),
    ("steps steps.bin --rule d2=d1[:3]+d1", None, "形状 [3] 和 [128] 不匹配"),
    ("steps right.bin", None, "没有可检查的内容"),
]


def dump_of(*checkpoints, cores=4):
    tiles = np.reshape(checkpoints, (-1, 4, 3, TILE)).astype("f4")
    descs = range(len(checkpoints))
    return workspace(
        {
            core: [Dumped(desc + 1, tiles[desc, core, loop]) for loop in range(3) for desc in descs]
            for core in range(cores)
        },
        8192,
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("inputs")
    for name, values in OUTPUTS.items():
        (path / f"{name}.bin").write_bytes(dump_of(values))
        np.save(path / name, values.astype("f4"))
    (path / "right2.bin").write_bytes(dump_of(GOLDEN))
    (path / "half.bin").write_bytes(dump_of(GOLDEN, cores=2))
    (path / "two.bin").write_bytes(dump_of(GOLDEN, NOISE))
    (path / "steps.bin").write_bytes(dump_of(GOLDEN, GOLDEN * 2))
    (path / "failed.log").write_text(LOG + ASSERT)
    np.save(path / "g", GOLDEN)
    np.save(path / "four", np.array([1, 2, 3.5, 4], "f4"))
    np.savez(path / "gh", g=GOLDEN, h=np.random.default_rng(5).standard_normal(GOLDEN.shape).astype("f4"))
    for name in ("tail_bug", "attention"):
        shutil.copytree(SAMPLES / name, path / name)
    return path


@pytest.fixture(autouse=True)
def _in_the_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def in_language(language, command):
    return run(*command.split(), "--lang", language, env={"COLUMNS": "80"})


def english_in(text):
    """Options, file names and identifiers are not words."""
    return set(re.findall(r"(?<![\w./-])[A-Za-z][a-z]+(?![\w./-])", text, re.ASCII)) - KEPT


@pytest.mark.parametrize(("command", "verdict", "words"), CASES, ids=[case[0] for case in CASES])
def test_only_the_prose_changes(command, verdict, words):
    english, chinese = in_language("en", command), in_language("zh", command)
    text = chinese.out + chinese.err
    assert chinese.status == english.status == {"EQUAL": 0, "OK": 0, None: 2}.get(verdict, 1)
    assert chinese.out.startswith(f"{verdict}（") if verdict else not chinese.out
    assert "".join(words.split()) in "".join(text.split())
    assert not english_in(text)
    assert max(map(cell_len, chinese.out.split("\n"))) <= 80
    assert in_language("zh", f"{command} -f json").raw == in_language("en", f"{command} -f json").raw


def section(command, opening):
    out = in_language("zh", command).out
    return next(part for part in out.split("\n\n") if re.match(opening, part)).splitlines()


def ends_of_words(line):
    return [cell_len(line[: word.end()]) for word in re.finditer(r"[^\s*]+", line)]


def test_the_window_of_a_matrix_has_one_straight_bar():
    _, *lines = section("diff tail.bin g.npy", "golden 中")
    assert "实际值" in lines[0] and len(lines) == 7
    assert len({cell_len(line.partition("|")[0]) for line in lines}) == 1


def test_the_window_of_a_flat_tile_has_its_values_below_their_titles():
    _, titles, *rows = section("diff tail.bin right.bin", "该张量")
    assert titles.split() == ["实际值", "期望值"]
    assert [ends_of_words(row)[1:] for row in rows] == [ends_of_words(titles)] * 5


def test_the_largest_errors_stand_below_their_titles():
    _, titles, _, *rows = section("diff tail.bin g.npy --worst 3", "最大的 3 个误差")
    assert [ends_of_words(row)[-4:] for row in rows] == [ends_of_words(titles)[-4:]] * 3


def test_the_map_and_its_legend_start_in_one_column():
    _, *lines = section("diff tail.bin g.npy", "desc 1 的错误分布")
    assert len(lines) == 12 and "第 30 行" in lines[-2]
    assert len({cell_len(re.split("[·.]", line)[0]) for line in lines}) == 1


def test_the_lines_of_kernel_and_script_start_in_one_column(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES / "rms_norm", tmp_path / "rms_norm"))
    assert spawn("trace", "-o", "steps.npz", "scripts/gen_data.py").status == 0
    command = "diff run.log output/golden.bin steps.npz --source op_kernel"
    lines = [line for line in section(command, "  正确") if re.search(r"\.(cpp|py):\d+  ", line)]
    assert {line.split()[0] for line in lines} == {"正确", "错误", "脚本"}
    assert len({cell_len(re.split("op_kernel|scripts", line)[0]) for line in lines}) == 1


def test_the_result_holds_english_that_the_report_can_translate():
    found = dumpview.compare("attention/dump.bin.gz", "attention/golden.npz")
    texts = [found.origin, found.first.message, *found.notes]
    for point in found.tensors:
        texts += [point.tolerance, point.placement]
        texts += [text for pattern in point.patterns for text in (pattern.message, pattern.cause)]
    assert all(text.isascii() and english_in(text) for text in texts)
    assert not any(english_in(translated(text, "zh")) for text in texts)
