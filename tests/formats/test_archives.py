"""Archives are folders, compression is transparent, and neither hides a failure."""

import bz2
import gzip
import io
import lzma
import os
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import SAMPLES, jsonl, run, spawn

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESSIONS = {
    "gzip": lambda data: gzip.compress(data, mtime=0),
    "xz": lambda data: lzma.compress(data, preset=0),
    "bz2": bz2.compress,
    "zstd": lambda data: zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1}),
}
LINE = "DumpTensor: desc=5, addr=0, data_type=float32, position=UB, dump_size=2\n[{}, 2.000000]\n"
GOOD, BAD = LINE.format("1.000000").encode(), LINE.format("nan").encode()


def tar_of(files, *entries):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
        for name, kind, target in entries:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = kind, target
            archive.addfile(entry)
    return packed.getvalue()


def zip_of(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return packed.getvalue()


def npy_of(values):
    saved = io.BytesIO()
    np.save(saved, np.array(values, "f4"))
    return saved.getvalue()


def files_in(folder):
    return {str(path.relative_to(folder.parent)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


ARCHIVES = {
    "tar": tar_of,
    "zip": zip_of,
    "stored zip": lambda files: zip_of(files, zipfile.ZIP_STORED),
    "zip in gzip": lambda files: gzip.compress(zip_of(files), mtime=0),
    **{f"tar in {name}": lambda files, pack=pack: pack(tar_of(files)) for name, pack in COMPRESSIONS.items()},
}
each_archive = pytest.mark.parametrize("pack", ARCHIVES.values(), ids=ARCHIVES)
tar_and_zip = pytest.mark.parametrize("pack", [ARCHIVES["tar in gzip"], zip_of], ids=["tgz", "zip"])
each_compression = pytest.mark.parametrize(
    "compress",
    [
        pytest.param(one, id=name, marks=[] if name == "gzip" else [pytest.mark.long])
        for name, one in COMPRESSIONS.items()
    ],
)


def incomplete(path):
    return [one for one in jsonl(path).of_type("warning") if "was not read" in one["message"]]


@each_archive
def test_an_archive_is_a_folder(put, pack):
    path = put(pack({"run/10.log": BAD, "run/9.log": GOOD, "run/notes.md": b"# Notes\n"}), "sent")
    done = jsonl(path)
    found = [(one["source"], one["values"]) for one in done.of_type("tensor")]
    assert found == [(f"{path}/run/9.log", [1, 2]), (f"{path}/run/10.log", ["NaN", 2])]
    assert done.status == 0 and "skipped 1 file with no dump: run/notes.md" in done.err
    assert run("check", path.parent).status == 1


@tar_and_zip
def test_a_crash_fails_through_a_pipe(pack):
    done = spawn("check", "-", stdin=pack(files_in(SAMPLES / "crash")))
    assert done.status == 1 and "AI Core error" in done.out


@each_compression
def test_compressed_files_are_read_joined_and_up_to_a_cut(put, compress):
    put(GOOD, "a.log")
    assert run("check", put(compress(GOOD) + bytes(4) + compress(BAD), "b").parent).status == 1
    text = "".join(LINE.format(f"{number}.000000") for number in range(15_000)).encode()
    done = jsonl(put((bz2.compress(text, 1) if compress is bz2.compress else compress(text))[:-500]))
    firsts = [one["values"][0] for one in done.of_type("tensor")[:5000]]
    assert done.status == 3 and "cut short" in done.err and firsts == list(range(5000))


@tar_and_zip
def test_an_archive_as_a_golden(put, pack):
    dump = put(GOOD, "run.log")
    for values, status in (([1, 2], 0), ([1, 3], 1)):
        golden = put(pack({"g/5.npy": npy_of(values), "g/README": b"Goldens.\n"}), f"golden{status}")
        assert run("diff", dump, golden).status == status
    assert run("diff", dump, golden, "-f", "json").json["first"]["golden_key"] == "5"
    assert run("diff", dump, put(golden.read_bytes()[:-9], "cut")).status == 2


@tar_and_zip
def test_an_archive_against_a_folder_of_dumps(put, pack):
    put(GOOD, "run/a.log")
    folder = put(BAD, "run/b.log").parent
    assert run("diff", put(pack(files_in(folder)), "same"), folder).status == 0
    assert run("diff", put(pack({"run/a.log": GOOD, "run/b.log": GOOD}), "other"), folder).status == 1


@tar_and_zip
def test_an_exported_tree(put, pack, tmp_path):
    run("export", put(BAD, "run.log"), "--to", "tree", "-o", tmp_path / "tree")
    done = jsonl(put(pack(files_in(tmp_path / "tree")), "sent"))
    assert [one["values"] for one in done.of_type("tensor")] == [["NaN", 2]] and not done.err


@tar_and_zip
def test_the_profilers(put, pack, tmp_path):
    path = put(pack(files_in(SAMPLES / "prof")), "captures")
    (packed,), (plain,) = (run("prof", "summary", one, "-f", "json").json for one in (path, SAMPLES / "prof"))
    assert packed | {"capture": None} == plain | {"capture": None}
    assert "--into" in run("prof", "export", path).err
    assert run("prof", "export", path, "--into", tmp_path / "out").status == 0
    assert list((tmp_path / "out").rglob("op_summary*.csv"))
    assert run("prof", "summary", put(path.read_bytes()[:-9], "cut")).status == (2 if pack is zip_of else 3)
    recordings = put(pack({**files_in(SAMPLES / "pti"), "notes": b"Notes.\n"}), "recordings")
    assert "with no activity: notes" in run("pti", "stats", recordings).err
    assert run("pti", "stats", recordings).out == run("pti", "stats", SAMPLES / "pti").out != ""


def test_a_zip_that_starts_as_an_npz_does(put):
    assert run("check", put(zip_of({"a.npy": npy_of([1]), "run.log": BAD}))).status == 1


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_cut_zip_is_an_error(put, method):
    data = zip_of({"a.log": GOOD, "b.log": BAD, "c.log": GOOD}, method)
    cut = put(data[: data.index(b"c.log")], "sent")
    assert jsonl(cut).status == 2 and "sent: the zip archive is cut short" in jsonl(cut).err
    assert jsonl(put(GOOD, "run.log").parent).status == 3


@pytest.mark.parametrize("compress", [bytes, gzip.compress], ids=["tar", "tgz"])
def test_a_cut_tar_gives_its_first_members(put, compress):
    noise = np.random.default_rng(0).bytes(100_000)
    done = jsonl(put(compress(tar_of({"a.log": GOOD, "b.log": BAD, "noise": noise}))[:50_000]))
    assert done.status == 3 and [one["values"][0] for one in done.of_type("tensor")] == [1, "NaN"]


def test_names_lead_nowhere(put, tmp_path):
    path = put(tar_of({"../up.log": GOOD, f"{tmp_path}/absolute.log": GOOD}), "in/sent")
    assert [one["source"].startswith(f"{path}/") for one in jsonl(path).of_type("tensor")] == [True, True]
    assert sorted(tmp_path.rglob("*")) == [path.parent, path]


def test_links_and_devices(put):
    outside = put(BAD, "outside.log")
    entries = [("b", tarfile.LNKTYPE, "a"), ("c", tarfile.SYMTYPE, str(outside)), ("d", tarfile.FIFOTYPE, "")]
    path = put(tar_of({"a": GOOD}, *entries))
    done = jsonl(path)
    assert [one["values"] for one in done.of_type("tensor")] == [[1, 2], [1, 2]]
    assert "skipped 2 files" in done.err and [one["source"] for one in incomplete(path)] == [f"{path}/c"]


@tar_and_zip
def test_what_macos_adds_is_no_error(put, pack):
    attributes = b"\0\x05\x16\x07\0\x02\0\0Mac OS X" + bytes(200)
    done = jsonl(put(pack({"x.npy": npy_of([1]), "._x.npy": attributes, "__MACOSX/._dump.bin": attributes})))
    assert done.status == 0 and len(done.of_type("tensor")) == 1 and "._" not in done.err


UNREAD = {
    "more.7z": b"7z\xbc\xaf\x27\x1c" + bytes(40),
    "more": b"Rar!\x1a\x07\x01\0" + bytes(40),
    "literal": b"\x04\x22\x4d\x18" + GOOD,
    "inner": gzip.compress(tar_of({"b.log": BAD})),
    "inner.zip": zip_of({"b.log": BAD}),
    "dump.bin": b"",
    "rank1_dump.bin": bytes(4096),
    "b.log.xz": b"\0" + lzma.compress(BAD)[1:],
}


@pytest.mark.parametrize("name", UNREAD)
def test_what_may_hold_a_dump_makes_the_run_incomplete(put, name):
    path = put(tar_of({"a.log": GOOD, name: UNREAD[name], "kernel.o": b"\x7fELF" + bytes(60)}))
    assert [one["source"] for one in incomplete(path)] == [f"{path}/{name}"]
    assert run("check", path).out.startswith("INCOMPLETE")


def test_an_encrypted_member(put):
    data = bytearray(zip_of({"a.log": GOOD, "b.log": BAD}))
    data[data.rindex(b"PK\x01\x02") + 8] |= 1
    assert "encrypted" in incomplete(put(bytes(data)))[0]["message"]


def test_a_broken_link_in_a_folder(put, tmp_path):
    put(GOOD, "a.log")
    os.symlink("gone", tmp_path / "b.log")
    assert len(incomplete(tmp_path)) == 1


@pytest.mark.parametrize("pack", [*COMPRESSIONS.values(), lambda data: zip_of({"a": data})])
def test_a_bomb_is_refused_until_the_limit_is_raised(put, pack, monkeypatch):
    path = put(pack(bytes(2 << 20) + GOOD * 9))
    for limit, status, words in (("1", 2, "over 1 MiB"), ("3", 0, ""), ("much", 2, "whole number of MiB")):
        monkeypatch.setenv("DUMPVIEW_UNPACK_LIMIT", limit)
        done = jsonl(path)
        assert done.status == status and words in done.err


def test_empty_members_count_towards_the_limit(put, monkeypatch):
    monkeypatch.setenv("DUMPVIEW_UNPACK_LIMIT", "1")
    done = jsonl(put(gzip.compress(tar_of({"a.log": GOOD}, *[("b", tarfile.DIRTYPE, "")] * 1000))))
    assert done.status == 3 and "DUMPVIEW_UNPACK_LIMIT" in done.err


def test_unused_memory_may_pack_well(put):
    dump = (SAMPLES / "dump.bin").read_bytes()
    done = jsonl(put(gzip.compress(dump + bytes(20 << 20))))
    assert done.status == 0 and len(done.of_type("tensor")) == len(jsonl(SAMPLES / "dump.bin").of_type("tensor"))


@pytest.mark.long
@settings(max_examples=max(300, settings().max_examples))
@given(st.sampled_from(list(ARCHIVES)), st.sampled_from([None, *COMPRESSIONS]), st.booleans(), st.data())
def test_a_packed_failure_never_passes_in_silence(kind, compression, beside_good, data):
    bad = COMPRESSIONS[compression](BAD) if compression else BAD
    files = dict(data.draw(st.permutations([("a.log", GOOD), ("b.log", bad), ("c.txt", b"Notes.\n")])))
    packed = bytearray(ARCHIVES[kind](files))
    at = data.draw(st.integers(0, len(packed.rstrip(b"\0")) - 1))
    if data.draw(st.booleans()):
        del packed[at:]
    elif kind != "tar" or not 0 <= at - packed.find(bad) < len(bad):  # a plain tar has no checksum of its contents
        packed[at] ^= data.draw(st.integers(1, 255))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sent.zip" if "zip" in kind.split() else "sent.tar")
        path.write_bytes(packed)
        Path(folder, "good.log").write_bytes(GOOD)
        done = run("check", folder if beside_good else path)
    assert done.status != 0 or done.out.startswith("INCOMPLETE")
