"""What users stored with a release must open in every later one. Add files to `stored/`, and never change one."""

from helpers import ROOT, jsonl, run, strict_json

STORED = ROOT / "tests/stored"


def test_json_lines():
    stored = [strict_json(line) for line in (STORED / "records.jsonl").read_bytes().splitlines()]
    for old, read in zip(stored, jsonl(STORED / "records.jsonl").records, strict=True):
        assert old.items() <= read.items()


def test_an_export():
    done = run("diff", STORED / "exported.bin", STORED / "export.npz", "-f", "json")
    assert (done.status, done.json["compared"]) == (0, 128 + 104)


def test_a_recording_of_version_1():
    done = run("pti", "parse", STORED / "version_1.pti", "-f", "jsonl")
    assert done.err == ""
    assert [(r["kind_name"], r["name"]) for r in done.records] == [
        ("MARKER", "begin"),
        ("API", "Add"),
        ("KERNEL", "Add"),
    ]
