"""The page says what the commands say, and marks what it leaves out."""

import re

import numpy as np
import pytest

from dumpbuild import Dumped, Printed, Stamped, workspace
from dumpview.render.report import budget
from helpers import SAMPLES, run
from report_page import ATTENTION, answer, chosen_checkpoint, expect, headline, normal, tile

pytestmark = pytest.mark.long


def printed(*args):
    """The lines of a command, none of them wrapped."""
    return run(*args, env={"COLUMNS": "1000"}).out.splitlines()


def verdict_line(page):
    return re.sub(r"^. ([A-Z ]+) ", r"\1: ", headline(page).text_content())


def test_the_answer_has_the_sentences_of_diff(open_report):
    page, lines = open_report(*ATTENTION), printed("diff", *ATTENTION)
    verdict, *limits = lines[0].split("; ")
    assert verdict_line(page) == verdict
    for line in (*limits, *lines[1 : lines.index("")]):
        expect(answer(page)).to_contain_text(re.sub(r"^\s*(\w+: )?", "", line))


@pytest.mark.parametrize("sample", ["softmax.bin", "dump.bin", "crash", "console.log"])
def test_with_no_golden_the_verdict_is_the_first_line_of_check(open_report, sample):
    assert verdict_line(open_report(SAMPLES / sample)) == printed("check", SAMPLES / sample)[0]


def test_cores_that_are_missing_are_counted_as_diff_counts_them(open_report, put, tmp_path):
    golden = normal(8, 64)
    np.save(tmp_path / "golden.npy", golden)
    inputs = put(workspace({core: [Dumped(1, golden[core])] for core in range(8)})[: 2 * 4096]), tmp_path / "golden.npy"
    page = open_report(*inputs)
    (clause,) = [clause for clause in printed("diff", *inputs)[0].split("; ") if "8 cores" in clause]
    assert "only 2" in clause
    expect(answer(page).locator("dt:text('Limits') + dd")).to_contain_text(clause)
    expect(answer(page)).not_to_contain_text("Not read")


def test_an_allowed_assert_fails_no_report_with_a_golden(open_report, put, tmp_path):
    np.save(tmp_path / "golden.npy", normal(64))
    inputs = (
        put(workspace({0: [Dumped(1, normal(64)), Printed("[ASSERT] k.cpp:3\n", failed=True)]})),
        tmp_path / "golden.npy",
    )
    expect(headline(open_report(*inputs))).to_contain_text("FAILED")
    page = open_report(*inputs, "--allow", "assert")
    expect(headline(page)).to_contain_text("EQUAL")
    expect(page.locator(".finding")).to_have_count(0)


@pytest.fixture
def stamps(put):
    """Three cores with 20,000 intervals each. The cube core's are ten times as long, and one takes 18,004 us."""
    cycles = np.random.default_rng(0).integers(100, 300, (3, 20_001))
    cycles[2] *= 10
    cycles[1, 12_345] = 18_004 * 50
    cores = {
        slot: [Stamped(7, cycle) for cycle in own.cumsum().tolist()]
        for slot, own in zip((0, 1, 50), cycles, strict=True)
    }
    return put(workspace(cores, size=1 << 20, mix=True))


@pytest.mark.parametrize("room", [budget.MOST_BYTES, 60_000])
def test_the_table_of_time_stamps_is_that_of_timeline(open_report, stamps, monkeypatch, room):
    monkeypatch.setattr(budget, "MOST_BYTES", room)
    page, summary = open_report(stamps), run("timeline", stamps, "-f", "json").json["summary"]
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(2)
    for row, wanted in zip(rows.all(), summary, strict=True):
        _, _, count, *times, slowest, _ = row.get_by_role("cell").all_text_contents()
        assert (count, slowest) == (f"{wanted['count']:,}", wanted["slowest_core"])
        assert [float(time.split()[0]) for time in times] == pytest.approx(
            [wanted[key] / 50 for key in ("min", "mean", "max")], rel=1e-4
        )
    expect(page.locator(".left-out")).to_have_count(int(room == 60_000))
    page.get_by_role("button", name="18004 µs · AIV-1").click()
    picture, lane = page.get_by_role("img", name="Time stamps"), 22 + 18 * 2 + 8
    expect(picture).to_be_in_viewport(ratio=0.99)
    picture.hover(position={"x": 100, "y": lane})
    assert ("Left out here" in page.locator(".readout").text_content()) == (room == 60_000)
    picture.hover(position={"x": 700, "y": lane})
    expect(page.locator(".readout")).to_have_text(re.compile("AIV-1 .* 900,200 cycles"))


def test_a_dump_of_only_time_stamps_is_checked_and_opens_on_them(open_report, put):
    dump = put(workspace({0: [Stamped(1, 100), Stamped(2, 300)]}))
    page = open_report(dump)
    assert verdict_line(page) == printed("check", dump)[0] and verdict_line(page).startswith("OK")
    expect(page.get_by_role("img", name="Time stamps")).to_be_visible()


def test_a_line_of_several_printf_calls_is_one_row_and_is_found(open_report, put):
    calls = [
        Printed("row:"),
        *(Printed(" %d", [n]) for n in range(8)),
        Printed("\nend"),
        Printed("[ASSERT] x\n", failed=True),
    ]
    page = open_report(
        put(workspace({0: calls, 1: [Printed("a"), Dumped(1, normal(8)), Printed("b")]})), fragment="#tab=messages"
    )
    expect(page.locator(".log-line")).to_have_text(
        ["AIV-0row: 0 1 2 3 4 5 6 7", "AIV-0end", "AIV-0✕ assert [ASSERT] x", "AIV-1a", "AIV-1b"]
    )
    page.get_by_role("searchbox").fill("2 3 4")
    expect(page.locator("mark")).to_have_text(["2 3 4"])


def test_no_line_is_left_out_while_there_is_room(open_report, log):
    page = open_report(
        log(*("".join(f"{core} step {step}\n" for step in range(70_000)) for core in range(3))),
        fragment="#search=1 step 35000",
    )
    expect(page.get_by_role("status")).to_have_text("Lines: 1 of 210,000")
    expect(page.locator(".left-out")).to_have_count(0)


def test_lines_that_are_left_out_are_marked_in_their_place(open_report, log, monkeypatch):
    monkeypatch.setattr(budget, "MOST_BYTES", 30_000)
    lines = [f"step {step}\n" for step in range(20_000)]
    lines[9_000] = "[ASSERT] step 9000\n"
    page = open_report(log("".join(lines), "step 9000 of another core\n"), fragment="#search=step 9000")
    rows = page.locator(".log-line")
    expect(rows).to_contain_text(["Left out here", "[ASSERT] step 9000", "Left out here", "another core"])
    before = int(re.search(r"here: ([\d,]+)", rows.first.text_content())[1].replace(",", ""))
    for step, count in ((8_999 - before, 1), (9_000 - before, 0)):
        page.get_by_role("searchbox").fill(f"step {step}")
        expect(rows.filter(has_text=re.compile(f"step {step}$"))).to_have_count(count)


def test_checkpoints_that_are_left_out_are_marked_in_the_flow(open_report, put, monkeypatch):
    monkeypatch.setattr(budget, "MOST_BYTES", 40_000)
    calls = [Dumped(desc, np.full(8, np.nan if desc == 70 else 1, "f4")) for desc in range(100)]
    page = open_report(put(workspace({0: calls}, size=1 << 14)))
    expect(chosen_checkpoint(page)).to_have_text("desc 70")
    kept = page.locator(".step").count()
    expect(page.locator(".flow .left-out")).to_contain_text([f"here: {71 - kept}.", "here: 29."])


def test_a_checkpoint_with_no_golden_stands_in_the_flow(open_report, put, tmp_path):
    x, y = normal(2, 4, 64)
    np.savez(tmp_path / "golden.npz", x=x, y=y)
    noise = np.arange(16, dtype="i4")
    cores = {
        n: [Dumped(40, noise), Dumped(30, x[n]), Dumped(20, noise), Dumped(10, y[n]), Dumped(5, noise)]
        for n in range(4)
    }
    page = open_report(put(workspace(cores)), tmp_path / "golden.npz")
    expect(page.locator(".step strong")).to_have_text(["desc 40", "desc 30 (x)", "desc 20", "desc 10 (y)", "desc 5"])


def test_a_run_that_lacks_values_has_the_verdict_of_diff(open_report, log, tmp_path):
    np.save(tmp_path / "golden.npy", np.array([1, 2, 3, 4], "f4"))
    inputs = log(tile(1, 2)), tmp_path / "golden.npy"
    assert printed("diff", *inputs)[0].startswith(verdict_line(open_report(*inputs)))
