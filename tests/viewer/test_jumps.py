"""Every link, button and key arrives at its cell, in a laptop's window. Expected values come from NumPy."""

import re

import numpy as np
import pytest

from dumpbuild import Dumped, Printed, workspace
from dumpview.render.report import budget
from report_page import ATTENTION, NAN_PINK, View, answer, chosen_checkpoint, count_of, expect, is_orange, normal

pytestmark = pytest.mark.long


def test_the_first_wrong_value_and_the_buttons_bring_the_cell_into_the_window(open_report):
    view = View(open_report(*ATTENTION))
    view.page.keyboard.press("k")
    answer(view.page).get_by_role("button", name="[3, 56, 0]").click()
    view.assert_arrived("[3, 56, 0]")
    view.page.keyboard.press("ArrowRight")
    view.assert_arrived("[3, 56, 1]")
    button = view.root.get_by_role("button", name="Next error")
    button.evaluate("button => button.scrollIntoView({block: 'end'})")
    button.click()
    view.assert_arrived("[3, 56, 2]")


def test_the_keys_work_wherever_the_focus_is(open_report):
    view = View(open_report(*ATTENTION))
    view.page.keyboard.press("f")
    view.assert_arrived("[3, 56, 0]")
    for column, other in enumerate(
        (view.root.get_by_role("checkbox"), view.root.get_by_label("Axis 0"), view.page.locator("#theme"))
    ):
        other.focus()
        view.page.keyboard.press("n")
        view.assert_arrived(f"[3, 56, {column + 1}]")


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_the_worst_error_of_large_integers(show, dtype):
    golden = np.arange(64, dtype=dtype) * 4096 + 2**62
    actual = golden.copy()
    actual[[3, 40, 50]] += np.array([1, 100, 7], dtype)
    view = show([actual], golden)
    written = view.numbers_drawn("w")
    view.assert_arrived("[40]")
    for drawn in (["actual", str(actual[40])], ["expected", str(golden[40])], ["error", "100"]):
        assert drawn in written
    assert not [text for _, text in written if "e+" in text]
    assert show([actual]).click("Largest value")["coordinates"] == "[63]"


def test_the_error_of_each_core_can_be_reached_where_all_dump_the_same_cells(show):
    golden = normal(8, 8)
    copies = np.stack([golden] * 4)
    copies[1, 2, 3] += 1
    copies[2, 2, 3] += 50
    view = show(copies, golden)
    seen = [view.press(key) for key in "fnnw"]
    assert [(one["core"], one["coordinates"]) for one in seen] == [(f"AIV-{core}", "[2, 3]") for core in (1, 2, 1, 2)]
    assert [round(float(one["error"])) for one in seen] == [1, 50, 1, 50]
    for core in range(4):
        view.page.locator(".tile-map canvas").click(position={"x": 80 + 52 * core, "y": 25})
        expect(view.root.locator("[data-field=core]")).to_have_text(f"AIV-{core}")


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(budget, "MOST_BYTES", 120_000)


def test_an_overview_with_no_golden_knows_its_nan_and_its_largest_value(show, small_budget):
    values = normal(64, 4096)
    values[16, 1003], values[41, 2007], values[50, 3001] = np.nan, np.inf, -77
    view = show(values, loops=8)
    expect(view.root).to_contain_text("only an overview")
    assert view.click("First NaN or inf")["coordinates"] == "[16, 1003]"
    picture = view.picture("actual")
    assert 0 < count_of(NAN_PINK, picture) <= 76 * 30  # one cell
    assert [view.press("n")["coordinates"] for _ in range(2)] == ["[41, 2007]", "[16, 1003]"]
    largest = view.click("Largest value")
    assert (largest["coordinates"], largest["actual"].split()[0]) == ("[50, 3001]", "-77")


def test_in_an_overview_a_nan_does_not_spread_to_its_neighbours(show, small_budget):
    golden = normal(512, 512)
    actual = golden.copy()
    actual[:, 99::100] = np.nan  # too many to keep all their surroundings
    view = show(actual.reshape(32, -1), golden, loops=4)
    view.root.get_by_role("application").scroll_into_view_if_needed()
    view.point_at(400, 250, of=golden.shape)
    view.page.mouse.down()
    view.page.mouse.up()
    nan = view.press("n")
    assert nan["actual"].startswith("nan") and nan["coordinates"].endswith(" 299]")
    assert [view.press("ArrowLeft")["actual"], view.press("ArrowRight", "ArrowRight")["actual"]] == ["Not kept"] * 2


def test_the_surroundings_of_an_error_stay_exact(show, small_budget):
    golden = normal(256, 1024)
    actual = golden.copy()
    actual[100, 500] = 9
    view = show(actual, golden, loops=32)  # a tile is one row
    view.press("f")
    for key in ["ArrowUp"] * 2 + ["ArrowDown"] * 8:
        read = view.press(key)
    assert (read["coordinates"], np.float32(read["actual"].split()[0])) == ("[106, 500]", actual[106, 500])
    expect(view.root).to_contain_text("only an overview")


def test_a_ringed_error_is_hit_anywhere_in_its_ring(show):
    golden = np.resize(normal(4099, dtype="f2"), (1024, 1024))
    actual = golden.copy()
    actual[600, 700] += 0.25
    view = show(actual.reshape(8, -1), golden, "--place", "order")
    ys, xs = np.nonzero(is_orange(view.picture("error")))
    for across, down in ((0, 0), (9, 0), (-9, 0), (0, 9), (-6, -6)):
        assert view.point("error", xs.mean() + across, ys.mean() + down)["coordinates"] == "[600, 700]"
    assert view.point("error", xs.mean() + 30, ys.mean())["coordinates"] != "[600, 700]"


@pytest.mark.parametrize(("way", "loop"), [("link", 2), ("button", 2), ("map", 2), ("map", 1)])
def test_three_ways_lead_to_a_missing_tile(open_report, put, tmp_path, way, loop):
    golden = normal(4, 3, 64)
    np.save(tmp_path / "golden.npy", golden.reshape(12, 64))
    cores = {
        core: [Dumped(1, row) for row in np.delete(golden[core], [loop] * (core == 2), axis=0)] for core in range(4)
    }
    view = View(open_report(put(workspace(cores)), tmp_path / "golden.npy"))
    view.press("ArrowUp", "0")
    if way == "link":
        answer(view.page).get_by_role("button").first.click()
    elif way == "button":
        view.click("Missing part")
    else:
        view.page.locator(".tile-map canvas").click(position={"x": 80 + 52 * 2, "y": 25 + 18 * loop})
        expect(view.page.locator(".readout")).to_have_text(f"core AIV-2 · loop {loop} · Not dumped")
    view.assert_arrived(f"[{6 + loop}, 0]")
    assert view.readout()["state"] == "Not dumped"


def test_tiles_of_a_range_of_descs_are_named_by_their_descs(open_report, put, tmp_path):
    golden = normal(2, 4, 64)
    actual = golden.copy()
    actual[1, 2, 5] = 9
    np.save(tmp_path / "golden.npy", golden.reshape(8, 64))
    cores = {core: [Dumped(100 + n, row) for n, row in enumerate(actual[core])] for core in range(2)}
    view = View(open_report(put(workspace(cores)), tmp_path / "golden.npy", "--desc", "100..103"))
    assert ["error", "AIV-1 desc 103"] in view.numbers_drawn("+", "0")
    view.page.locator(".tile-map").focus()
    expect(view.page.locator(".readout")).to_contain_text("core AIV-1 · desc 102")
    for key in ("ArrowRight", "Enter"):
        view.page.keyboard.press(key)
    view.assert_arrived("[7, 0]")
    assert view.readout()["desc"] == "103"


def test_the_page_opens_on_the_finding_of_the_verdict_and_findings_are_links(open_report, put):
    values = normal(2, 8, 64)
    values[0, 3] *= 1e6  # an outlier, which is no error
    values[1, 5, 17] = values[1, 6, 2] = np.nan
    cores = {core: [Dumped(1, values[0, core]), Dumped(2, values[1, core]), Printed("done\n")] for core in range(8)}
    cores[7].append(Printed("[ASSERT] k.cpp:3\n", failed=True))
    page = open_report(put(workspace(cores)))
    expect(chosen_checkpoint(page)).to_have_text("desc 2")
    answer(page).get_by_role("button", name="Failed assert").click()
    expect(page.locator(".log-line")).to_have_text(["AIV-7✕ assert [ASSERT] k.cpp:3"])
    expect(page.locator(".log-line")).to_be_in_viewport()
    page.get_by_role("tab", name="Findings").click()
    page.get_by_role("tabpanel").get_by_role("button", name=re.compile("NaN.*AIV-6")).click()
    View(page).assert_arrived("[6, 2]")
