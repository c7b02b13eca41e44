"""Finding and naming the captures of many ranks, and what is said about them."""

import json
import os
import shutil
from pathlib import Path

import pytest

from dumpview.output.progress import progress_line
from dumpview.prof.api import exporting
from dumpview.prof.api.inputs import find_inputs, unique_names
from dumpview.prof.formats.capture import Capture
from helpers import SAMPLES, run

(SAMPLE,) = (SAMPLES / "prof").iterdir()


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def captures(*paths):
    return [shutil.copytree(SAMPLE, Path(path)) for path in paths]


def summarised(*words):
    done = run("prof", "summary", *words, "-f", "json")
    return done.status, [row["capture"] for row in done.json], done.err


def exported(folder):
    return sorted(str(path.parent.parent.relative_to(folder)) for path in Path(folder).rglob("op_summary_*.csv"))


def test_any_depth_in_natural_order_and_each_once():
    paths = [f"run/host/n{rank}_ascend_pt/PROF_1" for rank in (2, 10)]
    captures(*paths, f"{paths[0]}/PROF_inner")
    Path("run/host/n2_ascend_pt/FRAMEWORK").mkdir()
    Path("run/code/kernel/host").mkdir(parents=True)
    Path("run/a_link").symlink_to("host/n10_ascend_pt")
    Path("run/host/loop").symlink_to("..")
    Path("run/self").symlink_to("self")
    assert summarised("run") == (0, paths, "")
    assert summarised("run/a_link", "run", paths[0]) == (0, ["run/a_link/PROF_1", paths[0]], "")


def test_links_lead_out_but_not_up():
    captures("disk/PROF_1", "other/PROF_2")
    Path("run").mkdir()
    Path("run/up").symlink_to("..")
    for name in ("a", "b"):
        Path("run", name).symlink_to("../disk")
    assert summarised("run") == (0, ["run/a/PROF_1"], "")


def test_what_may_hide_a_rank_is_named(monkeypatch):
    captures("run/a_ascend_pt/PROF_1", "run/locked/PROF_2")
    Path("run/b_ascend_pt/FRAMEWORK").mkdir(parents=True)
    Path("empty").mkdir()
    iterdir = Path.iterdir

    def unless_locked(path):  # permissions would not stop root
        if path.name == "locked":
            raise PermissionError(13, "Permission denied")
        return iterdir(path)

    monkeypatch.setattr(Path, "iterdir", unless_locked)
    status, found, err = summarised("empty", "missing", "run")
    assert (status, found) == (3, ["run/a_ascend_pt/PROF_1"])
    assert [line.split(": ")[2] for line in err.splitlines()] == ["empty", "missing", "run/b_ascend_pt", "run/locked"]
    assert run("prof", "summary", "empty", "missing").status == 2


def test_no_two_captures_land_in_one_place():
    captures("a/x/PROF_1", "b/x/PROF_1", "b/x/PROF_2")
    assert run("prof", "export", "--output=a", "--output=b", "--into", "both").status == 0
    assert exported("both") == ["PROF_2", "a_x_PROF_1", "b_x_PROF_1"]
    assert run("prof", "export", "b", "--into", "one").status == 0
    assert exported("one") == ["x/PROF_1", "x/PROF_2"]


def test_names_that_only_look_different():
    paths = [Path(path) for path in ("/a b/P", "/a=b/P", "/A_B/p", "/a/b/P", "/P", "/x/" + "层" * 80)]
    names = unique_names(paths)
    assert names == unique_names(paths[::-1]) and len({name.casefold() for name in names.values()}) == len(paths)
    assert all(len(name.encode()) < 240 and not set(name) & set("/= ") for name in names.values())


def test_the_rank_in_a_folder_and_in_an_archive():
    _, stated, _, _ = captures(*(f"run/{name}/PROF_1" for name in "abcd"))
    for name in ("a/profiler_info_0", "b/profiler_info_1", "c/profiler_info_2", "c/profiler_info_3", "d/profiler_info"):
        Path(f"run/{name}.json").write_text("{}")
    info = stated / "host/info.json"
    info.write_text(json.dumps(json.loads(info.read_text()) | {"rank_id": 7}))
    for path in ("run", shutil.make_archive("packed", "gztar", ".", "run")):
        assert [Capture(found.path).rank for found in find_inputs([path]).captures] == [0, 7, None, None]


def test_many_captures_do_not_flood():
    paths = captures(*(f"run/PROF_{rank}" for rank in range(10)))
    for path in paths:
        (path / "device_0/data/unheard_of.data.0.slice_0").touch()
    for path in paths[3:6]:
        (path / "host/end_info").unlink()
    done = run("prof", "export", "run", "--type=db", "--into", "out")
    lines = done.err.splitlines()
    assert (done.status, len(lines), len(list(Path("out").glob("*/msprof_*.db")))) == (3, 5, 10)
    assert "likewise in 9 more captures" in lines[2] and lines[3].endswith("2 more captures: PROF_4, PROF_5")
    assert lines[4] == "dumpview: note: wrote 10 of 10 captures into out"


@pytest.mark.parametrize(("error", "words"), [(MemoryError, "out of memory"), (KeyError, "a bug in dumpview")])
def test_an_unexpected_failure_costs_one_capture(monkeypatch, error, words):
    captures("run/PROF_1", "run/PROF_2")
    write = exporting.files.export_text

    def fail_for_the_first(profile, *rest, **named):
        written = write(profile, *rest, **named)
        if profile.capture.name == "PROF_1":
            raise error
        return written

    monkeypatch.setattr(exporting.files, "export_text", fail_for_the_first)
    done = run("prof", "export", "run", "--into", "out", env={"DUMPVIEW_DEBUG": None})
    assert (done.status, os.listdir("out")) == (3, ["PROF_2"]) and f"error: run/PROF_1: {words}" in done.err


def test_exports_in_the_same_second_keep_apart(monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1_800_000_000)
    notes = {run("prof", "export", SAMPLE, "--type=db", "--into", "out").err for _ in range(3)}
    assert notes == {f"dumpview: note: wrote out/{name}\n" for name in os.listdir("out")} and len(notes) == 3


def test_parquet_never_adds_to_a_captures_partition():
    Path(f"out/tasks/capture={SAMPLE.name}").mkdir(parents=True)
    done = run("prof", "export", SAMPLE, "--type=parquet", "--into", "out")
    assert (done.status, os.listdir("out")) == (2, ["tasks"]) and "already there" in done.err


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("--type=parquet", "--into"),
        ("--jobs=-1", "auto"),
        ("--jobs=2 --scheduler=x", "one of"),
        ("--output=x", "either"),
    ],
)
def test_wrong_usage(words, named):
    done = run("prof", "export", *captures("PROF_1"), *words.split())
    assert done.status == 2 and named in done.err


def test_the_progress_line_counts_captures_before_any_is_done(monkeypatch):
    captures("run/PROF_1", "run/PROF_2")
    shown, write = [], exporting.files.export_database
    monkeypatch.setattr(
        exporting.files,
        "export_database",
        lambda *given: (shown.append(progress_line.task.in_words(False)), write(*given)),
    )
    assert run("prof", "export", "run", "--type=db").status == 0
    assert [words.split()[-1] for words in shown] == ["0/2", "1/2"]
