"""With `--lang zh` the readers speak only Chinese, and the data that they give does not change."""

import gzip
import io
import json
import lzma
import re
import tarfile
import zipfile

import pytest

from dumpbuild import Printed, thread_slot
from helpers import DATA, SAMPLES, run

TENSOR = "DumpTensor: desc=5, addr=0, data_type={}, position=UB, dump_size=3\n{}\n"
LOG = (DATA / "logs/mix_heads.log").read_bytes()
WORKSPACE = (SAMPLES / "tail_bug/dump.bin").read_bytes()
# Two words in a row, or a word that only a sentence has.
ENGLISH = re.compile(r"\b[A-Za-z][a-z]+[,:;]? [a-z]{2,}\b|\b(?:the|is|it|no|not|of|and|offset|bytes?|lines?|files?)\b")
# Commands and names, the words of the input itself, and those of the libraries that unpack.
QUOTED = re.compile(
    r"`[^`]*`|“[^”]*”|'[^']*'|Python pickle|(?:数据已损坏|之前已损坏|已损坏或丢失|输出缺失)（[^）]*）|跳过了 [a-z, ]+："
)


def tar_of(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def zip_of(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def notebook_of(*outputs):
    return json.dumps({"cells": [{"cell_type": "code", "outputs": list(outputs)}]}, indent=1).encode()


def assert_chinese(path, *options):
    """Return the lines of standard error."""
    for form in ("jsonl", "cann"):
        english, chinese = (run("parse", path, "-f", form, *options, "--lang", name) for name in ("en", "zh"))
        assert (chinese.status, chinese.raw) == (english.status, english.raw)
        lines = chinese.err.replace(str(path), "").splitlines()
        assert len(lines) == len(english.err.splitlines())
        assert [line for line in lines if ENGLISH.search(QUOTED.sub("", line))] == []
    return lines


def damaged(data):
    """Cuts and wrong bytes, in the head and further on."""
    for at in (4, 12, 17, 33, 45, 60, *(len(data) * share // 7 for share in range(1, 7)), len(data) - 5):
        yield data[:at]
        yield data[:at] + b"\xf3" + data[at + 1 :]


SOUND = {
    "workspace": lambda: WORKSPACE,
    "threads": lambda: thread_slot(0, 1, [Printed("x=%d\n", (1,))] * 50) * 2,
    "ring": lambda: next((DATA / "kernel/ring_wrapped").rglob("*.bin")).read_bytes(),
    "operator dump": lambda: (DATA / "opdump/Custom.mixed_types.13.3.1749633338371000").read_bytes(),
    "log": lambda: LOG,
    "Triton": lambda: (DATA / "field/triton_print/run.log").read_bytes(),
    "PTO": lambda: (DATA / "field/tprint/run.log").read_bytes(),
    "CATLASS": lambda: (DATA / "field/catlass_print/run.log").read_bytes(),
    "JSON": lambda: run("parse", SAMPLES / "console.log", "-f", "jsonl").raw,
    "notebook": lambda: notebook_of({"output_type": "stream", "text": LOG.decode().splitlines(True)}),
    "gzip": lambda: gzip.compress(WORKSPACE, mtime=0),
    "xz": lambda: lzma.compress(LOG, preset=0),
    "tar": lambda: tar_of({"0.log": LOG, "1.log": LOG})[:-8000],
    "zip": lambda: zip_of({"0.log": LOG, "1.log": LOG}),
}


@pytest.mark.long_after(5)
@pytest.mark.parametrize("kind", SOUND)
def test_cut_and_corrupted_input(put, kind):
    said = [assert_chinese(put(data)) for data in damaged(SOUND[kind]())]
    assert sum(map(bool, said)) >= len(said) // 4


# Each input, and words of what is said about it.
UNUSUAL = {
    "empty": (b"", "为空"),
    "raw numbers": (bytes(range(256)), "--as 指定数据类型"),
    "host output": (b"test pass\n", "如果核函数没有任何打印"),
    "picture": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "PNG 图片"),
    "source": (b'#include "kernel_operator.h"\n', "看起来是源代码"),
    "pickle": (b"\x80\x04\x95\x10" + bytes(7) + b"}\x94.", "Python pickle"),
    "msprobe": ((DATA / "field/msprobe_json/dump.json").read_bytes(), "这是 msprobe"),
    "msPTI": ((SAMPLES / "pti/process_4100.pti").read_bytes(), "这是 msPTI"),
    "msprof op": ((SAMPLES / "opprof/before/PipeUtilization.csv").read_bytes(), "生成的表格"),
    "7z": (b"7z\xbc\xaf\x27\x1c" + bytes(99), "请先解压"),
    "gzip twice": (gzip.compress(gzip.compress(LOG)), "压缩了两层"),
    "other files": (zip_of({"0.log": LOG, **{f"{n}.md": b"# x\n" for n in range(7)}}), "不含 dump 的 7 个文件"),
    "no dump in a folder": (zip_of({"0.md": b"# x\n"}), "都不是 dump"),
    "archive in an archive": (zip_of({"0.log": LOG, "1.zip": zip_of({"2.log": LOG})}), "请先解压外层"),
    "notebook that was not run": (notebook_of(), "请先运行单元格"),
    "notebook with a bad output": (notebook_of(7), "单元格 1：有一项输出无法读取"),
    "wrong value": (TENSOR.format("int8", "[1, 300, 2]").encode(), "'300' 不是有效的 int8 值"),
    "too few values": (TENSOR.format("int8", "[1, 2]").encode(), "日志中有 2 个值"),
    "unknown type": (TENSOR.format("float9", "[1.5, 2.5, 3.5]").encode(), "按 float64 读取"),
    "empty frame": (b"-----HiIPU Print-----\n", "没有任何核的打印"),
    "wrong key": (b'{"type":"head","source":"a","line":-1}\n', "“line”的值不能是 -1"),
}


@pytest.mark.parametrize("kind", UNUSUAL)
def test_foreign_and_unusual_input(put, kind):
    data, words = UNUSUAL[kind]
    assert words in "".join(assert_chinese(put(data)))


def test_a_missing_file(tmp_path):
    assert "文件或目录" in "".join(assert_chinese(tmp_path / "absent"))


def test_a_damaged_export_tree(tmp_path):
    assert run("export", SAMPLES / "tail_bug/dump.bin", "--to", "tree", "-o", tmp_path).status == 0
    first, second, *_ = sorted(tmp_path.rglob("*.bin"))
    first.write_bytes(first.read_bytes()[:5])
    second.unlink()
    assert "对应的张量丢失" in "".join(assert_chinese(tmp_path))
    for listing in tmp_path.rglob("*.json"):
        listing.unlink()
    assert "缺少对应的 .bin 文件" in "".join(assert_chinese(tmp_path))


SAMPLE_PATHS = [*DATA.glob("kernel/*"), *DATA.glob("logs/*.log"), *DATA.glob("field/*"), DATA / "opdump"]


@pytest.mark.long
@pytest.mark.parametrize("path", sorted(SAMPLE_PATHS), ids=lambda path: str(path.relative_to(DATA)))
def test_every_sample(path):
    assert_chinese(path, "--print-values")
