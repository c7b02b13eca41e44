"""The report's page, through what a reader does and sees."""

import re

import numpy as np
import pytest

from report_page import ATTENTION, CRASH, answer, chosen_checkpoint, expect, tile
from stepwise import add, dump_of, stale

pytestmark = pytest.mark.long


def test_opens_on_the_answer(open_report):
    page = open_report(*ATTENTION)
    expect(page.get_by_role("heading", level=1)).to_have_text("✕ DIFFERENT first at core AIV-5, desc 20 (p), loop 2")
    expect(answer(page)).to_contain_text("[3, 56, 0]")
    expect(page.get_by_role("navigation").get_by_role("button")).to_contain_text(
        [re.compile(r"✓desc 10 \(s\)Equal"), re.compile("✕desc 20.*First wrong.*2.27%"), re.compile("↳desc 30")]
    )


def test_a_crash_is_never_equal(open_report, log, tmp_path):
    np.save(tmp_path / "golden.npy", np.array([1, 2], "f4"))
    page = open_report(log(tile(1, 2) + CRASH), tmp_path / "golden.npy")
    expect(page.get_by_role("heading", level=1)).to_contain_text("FAILED")
    expect(answer(page).locator(".finding")).to_contain_text("Crash or fault")
    expect(answer(page).locator("dd").first).to_contain_text("2 values in 1 checkpoint")
    expect(answer(page)).not_to_contain_text("EQUAL")


def test_the_map_leads_to_a_tile_by_key_and_by_mouse(open_report):
    page = open_report(*ATTENTION)
    tiles = page.get_by_role("application", name="Tiles by core and loop")
    tiles.focus()
    expect(page.locator(".readout")).to_have_text(re.compile(r"core AIV-5 · loop 2 · [\d.]+% wrong"))
    for key in ("ArrowLeft", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".readout")).to_have_text("core AIV-4 · loop 1 · no wrong value")
    expect(page.get_by_text("AIV-4", exact=True)).to_be_visible()
    tiles.click(position={"x": 70, "y": 25})
    expect(page.get_by_text("AIV-0", exact=True)).to_be_visible()


def test_keys_change_the_view_and_the_link_restores_it(open_report):
    page = open_report(*ATTENTION)
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("the next or the previous checkpoint")
    for key in ("Escape", "j", "t", "l"):
        page.keyboard.press(key)
    page.wait_for_url(re.compile("language=zh"))
    page.reload()
    expect(chosen_checkpoint(page)).to_have_text("desc 30 (o)")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.get_by_role("button", name="0.0102").click()
    expect(chosen_checkpoint(page)).to_have_text("desc 20 (p)")


def test_follows_the_browser_and_fits_a_narrow_window(open_report):
    narrow = {"width": 380, "height": 700}
    page = open_report(
        *ATTENTION, locale="zh-CN", color_scheme="dark", viewport=narrow, fragment="#checkpoint=99&tab=x"
    )
    for words in ("不一致", "第一个错误值", "错误规律"):
        expect(answer(page)).to_contain_text(words)
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    expect(page.locator(".tile-map")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= narrow["width"]


def test_with_no_golden_shows_statistics_and_the_outlier(open_report, log):
    page = open_report(log(*(tile(*(range(6000, 9001, 200) if core == 6 else [1, 2] * 8)) for core in range(8))))
    expect(answer(page)).to_contain_text("the values may still be wrong")
    expect(page.locator(".figures")).to_contain_text("Number of values128Min1Max9000")
    page.get_by_role("button", name="core AIV-6, loop 0").click()
    expect(page.get_by_text("AIV-6", exact=True)).to_be_visible()


def test_searches_a_long_log_by_words_and_core(open_report, log):
    page = open_report(log(*("".join(f"Step {step} of {core}\n" for step in range(5000)) for core in range(2))))
    expect(page.get_by_role("status")).to_have_text("Lines: 10,000 of 10,000")
    page.locator(".log").press("End")
    expect(page.get_by_text("Step 4999 of 1")).to_be_in_viewport()
    assert page.locator(".log-line").count() <= 100
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("step 4321 ")
    page.get_by_role("combobox", name="Core").select_option("AIV-1")
    page.wait_for_url(re.compile("core=AIV-1"))
    page.reload()
    expect(page.locator(".log-line")).to_have_text(["AIV-1Step 4321 of 1"])


def test_text_from_a_dump_stays_text(open_report, log):
    markup = "</script><img src=x> {0} $& {{data}}"
    page = open_report(log(f"{markup}\n[ASSERT] {markup}\n", name="<b>{1}.log"), fragment="#search=<img")
    expect(answer(page)).to_contain_text(markup)
    expect(page.get_by_role("banner")).to_contain_text("<b>{1}.log")
    expect(page.locator(".log-line")).to_contain_text([markup, markup])
    expect(page.locator("img, b")).to_have_count(0)


def test_draws_the_time_stamps(open_report, log):
    stamp = "descId is {}, rsv is 0, timeStamp is {}, pcPtr is 0.\n".format
    page = open_report(log(*(stamp(70000, 1000) + stamp(70001, 1000 + cycles) for cycles in (100, 300))))
    page.get_by_role("tab", name="Time stamps").click()
    # 200 and 300 cycles at 50 MHz
    expect(page.get_by_role("row").last.get_by_role("cell")).to_contain_text(
        ["→", "AIV-0..1", "2", "2 µs", "4 µs", "6 µs", "AIV-1"]
    )
    page.get_by_role("img", name="Time stamps").hover(position={"x": 100, "y": 30})
    expect(page.locator(".readout")).to_have_text(re.compile("AIV-0 .* 2 µs · 100 cycles"))


def test_a_report_of_steps_shows_the_rule_and_the_broken_tile(open_report, tmp_path):
    page = open_report(dump_of(add, name=tmp_path / "dump.bin", faults={(1, 3, 2): stale}), "--steps")
    page.get_by_text("d3 = d1 + d2").first.wait_for()
    page.get_by_text("first at core AIV-1, desc 3, loop 2").first.wait_for()
