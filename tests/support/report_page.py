"""Inputs for the report's page, and reading what it shows."""

import base64
import re

import numpy as np
import pytest

from helpers import SAMPLES

expect = pytest.importorskip("playwright.sync_api", reason="the report's page is tested with Playwright").expect

ATTENTION = (SAMPLES / "attention/dump.bin.gz", SAMPLES / "attention/golden.npz")
CRASH = (
    "[ERROR] RUNTIME(1,a):2026-01-01-00:00:00.000.000 [device_error_proc.cc:1]1 ProcessStarsCoreErrorInfo:"
    "The error from device(chipId:0, dieId:0), serial number is 1, there is an aivec error exception, core id is 3, "
    "error code = 0x800000, dump info: pc start: 0x1000, current: 0x1040\n"
)
_RECORD_TEXTS = """() => {
    const { fillText } = CanvasRenderingContext2D.prototype;
    window.written = [];
    CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
        written.push([this.canvas.closest("figure")?.dataset.panel, text]);
        fillText.call(this, text, ...rest);
    };
}"""
_PIXELS = """async canvas => {
    await new Promise(requestAnimationFrame);
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const reader = new FileReader();
    await new Promise(done => { reader.onload = done; reader.readAsDataURL(new Blob([data])); });
    return [canvas.width, reader.result.split(",")[1]];
}"""
_READOUT = """async () => {
    await new Promise(requestAnimationFrame);
    return Array.from(document.querySelectorAll(".tensor-readout dd"), dd => [dd.dataset.field, dd.textContent]);
}"""
NAN_PINK, INFINITY_BLUE = (255, 138, 216), (184, 240, 255)


class View:
    def __init__(self, page):
        self.page, self.root = page, page.locator(".tensor-view")
        self.caption, self.legend = self.root.locator(".tensor-caption"), self.root.locator(".tensor-legend")
        expect(self.caption).to_be_visible()

    def settle(self):
        self.page.evaluate("() => new Promise(requestAnimationFrame)")

    def press(self, *keys):
        self.root.get_by_role("application").evaluate("picture => picture.focus({preventScroll: true})")
        for key in keys:
            self.page.keyboard.press(key)
        return self.readout()

    def click(self, name):
        self.root.get_by_role("button", name=name, exact=True).click()
        return self.readout()

    def readout(self):
        return dict(self.page.evaluate(_READOUT))

    def canvas(self, panel):
        return self.root.locator(f"[data-panel={panel}] canvas")

    def point(self, panel, x, y):
        self.canvas(panel).hover(position={"x": float(x), "y": float(y)})
        return self.readout()

    def point_at(self, row, column, *, of):
        """While the whole slice shows and fills the panel."""
        box = self.canvas("actual").bounding_box()
        return self.point("actual", (column + 0.5) / of[1] * box["width"], (row + 0.5) / of[0] * box["height"])

    def picture(self, panel):
        width, pixels = self.canvas(panel).evaluate(_PIXELS)
        return np.frombuffer(base64.b64decode(pixels), "u1").reshape(-1, width, 4)[..., :3].astype(int)

    def numbers_drawn(self, *keys):
        """The panel and the text of all that these keys make the page write into its pictures."""
        self.page.evaluate(_RECORD_TEXTS)
        self.press(*keys)
        return self.page.evaluate("written")

    def assert_arrived(self, coordinates):
        """The cursor is on this cell, and both it and its values are in the window."""
        expect(self.root.locator("[data-field=coordinates]")).to_have_text(coordinates)
        expect(self.root.locator(".tensor-cursor").first).to_be_in_viewport(ratio=0.5)  # it can overlap the edge
        expect(self.root.locator(".tensor-readout")).to_be_in_viewport(ratio=0.99)

    def in_sight(self):
        """The first and last row, and the first and last column."""
        self.settle()
        return [int(n) for n in re.search(r"(\d+)–(\d+)\D+(\d+)–(\d+)", self.caption.inner_text()).groups()]


def head(core):
    return (
        f"DumpHead: AIV-{core}, CoreType=AIV, block dim=8, total_block_num=8, block_remain_len=1000, "
        "block_initial_space=1048576, rsv=0, magic=5aa5bccd\n"
    )


def tile(*values):
    numbers = ", ".join(f"{value:.6f}" for value in values)
    return f"DumpTensor: desc=1, addr=0, data_type=float32, position=UB, dump_size={len(values)}\n[{numbers}]\n"


def normal(*shape, dtype="f4"):
    return np.random.default_rng(0).normal(size=shape).astype(dtype)


def is_orange(picture):
    return picture[..., 0] - picture[..., 2] > 80


def count_of(colour, picture):
    return np.count_nonzero((picture == colour).all(axis=-1))


def answer(page):
    return page.locator(".answer")


def chosen_checkpoint(page):
    return page.get_by_role("heading", level=2)


def headline(page):
    return page.get_by_role("heading", level=1)
