"""The page in Chinese, and the switch between the languages."""

import re

import numpy as np
import pytest

from dumpbuild import Dumped, Stamped, workspace
from dumpview.messages import catalogue
from dumpview.render.report import budget
from helpers import SAMPLES, run
from report_page import ATTENTION, CRASH, View, expect, headline, normal, tile
from stepwise import add, dump_of, stale

pytestmark = pytest.mark.long

# All that a reader can meet, but for the dump's own lines and the lines of source.
_TEXTS = """() => {
    const copy = document.body.cloneNode(true);
    const quoted = "script, noscript, code, .log-line:not(.left-out), .inputs";
    for (const element of copy.querySelectorAll(quoted)) element.remove();
    const walker = document.createTreeWalker(copy, NodeFilter.SHOW_TEXT), texts = [];
    while (walker.nextNode()) texts.push(walker.currentNode.data);
    for (const name of ["title", "aria-label", "placeholder"]) {
        for (const element of copy.querySelectorAll(`[${name}]`)) texts.push(element.getAttribute(name));
    }
    return texts;
}"""
# Options, paths, names from the code, and what the samples' kernels say and call their tensors.
_NAMES = re.compile(
    r"--[\w-]+( \w+)?|\[ASSERT\].*|\S*[/\\]\S*|\w*[_\d]\w*|\w+\.\w+|\w*[a-z][A-Z]\w*|[A-Z]{2,}|\bsum\b", re.ASCII
)
# Chinese keeps some English terms, such as "golden".
_TERMS = {"english", *re.findall("[a-z]+", re.sub(r"\{.*?\}", " ", " ".join(catalogue("zh").values())).lower())}


def english_in(page):
    """Go through all tabs and checkpoints, and return the texts that have English words."""
    texts = []
    for tab in page.get_by_role("tab").all():
        tab.click()
        for step in page.locator(".step").all() or [tab]:
            step.click()
            expect(page.get_by_role("tabpanel")).not_to_contain_text("正在解压")
            texts += page.evaluate(_TEXTS)
    page.keyboard.press("?")
    texts += page.evaluate(_TEXTS)
    return {text for text in texts if set(re.findall("[a-z]{3,}", _NAMES.sub(" ", text).lower())) - _TERMS}


def inputs_of(case, put, log, folder):
    golden = normal(8, 64)
    np.save(folder / "golden.npy", golden)
    whole = workspace({core: [Dumped(1, golden[core]), Stamped(1, 100), Stamped(2, 300 + core)] for core in range(8)})
    return {
        "different": lambda: ATTENTION,
        "tail": lambda: (SAMPLES / "tail_bug/dump.bin", SAMPLES / "tail_bug/golden.npz"),
        "no golden": lambda: (SAMPLES / "softmax.bin",),
        "crash": lambda: (log(tile(1, 2) + CRASH),),
        "incomplete": lambda: (put(whole[: 2 * 4096]), folder / "golden.npy"),
        "damaged": lambda: (put(whole[: 4096 + 200]),),
        "cannot tell": lambda: (put(workspace({0: [Dumped(1, normal(100) + 9)] * 3})), folder / "golden.npy"),
        "time stamps": lambda: (put(whole), folder / "golden.npy"),
        "steps": lambda: (dump_of(add, name=folder / "dump.bin", faults={(1, 3, 2): stale}), "--steps"),
    }[case]()


@pytest.mark.parametrize(
    "case", ["different", "tail", "no golden", "crash", "incomplete", "damaged", "cannot tell", "time stamps", "steps"]
)
def test_the_chinese_page_has_no_english_prose(open_report, put, log, tmp_path, case):
    assert english_in(open_report(*inputs_of(case, put, log, tmp_path), locale="zh-CN")) == set()


def test_nor_has_a_page_that_leaves_much_out(open_report, monkeypatch):
    monkeypatch.setattr(budget, "MOST_BYTES", 60_000)
    page = open_report(*ATTENTION, locale="zh-CN")
    expect(page.locator(".tensor-notes")).not_to_be_empty()
    assert english_in(page) == set()
    page.keyboard.press("Escape")
    page.keyboard.press("l")
    assert len(english_in(page)) > 50


def test_a_report_that_was_made_in_chinese_opens_in_chinese(open_report):
    page = open_report(*ATTENTION, "--lang", "zh", locale="en-US")
    first_line = run("diff", *ATTENTION, "--lang", "zh", env={"COLUMNS": "1000"}).out.partition("；")[0]
    expect(headline(page)).to_have_text("✕ " + first_line.replace("：", " ", 1))
    page.get_by_role("button", name="English").click()
    expect(headline(page)).to_contain_text("DIFFERENT first")


def test_switching_the_language_keeps_the_place_in_a_tensor(open_report):
    view = View(open_report(*ATTENTION))
    view.page.keyboard.press("j")
    view.page.get_by_text("How it was compared").click()
    view.root.get_by_role("checkbox").uncheck()
    cell, sight = view.press("w", "ArrowDown")["coordinates"], view.in_sight()
    top = view.canvas("actual").bounding_box()["y"]
    view.page.keyboard.press("l")
    expect(view.root).to_contain_text("期望值")
    view.assert_arrived(cell)
    assert (view.in_sight(), view.canvas("actual").bounding_box()["y"]) == (sight, pytest.approx(top, abs=2))
    expect(view.root.get_by_role("checkbox")).not_to_be_checked()
    expect(view.page.locator("details")).to_have_attribute("open", "")


def test_switching_the_language_keeps_the_place_in_the_messages(open_report, log):
    page = open_report(log("".join(f"step {step}\n" for step in range(5000))))
    page.locator(".log").evaluate("log => { log.scrollTop = 22 * 3000; }")
    expect(page.locator(".log-line").first).to_contain_text("step 3000")
    page.keyboard.press("l")
    expect(page.get_by_role("status")).to_contain_text("行")
    expect(page.locator(".log-line").first).to_contain_text("step 3000")
