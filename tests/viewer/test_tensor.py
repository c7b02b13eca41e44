"""The report's tensor view, through what a reader does and sees. Expected values come from NumPy."""

import re

import ml_dtypes
import numpy as np
import pytest

from dumpbuild import Dumped
from dumpview.render.report import budget
from report_page import INFINITY_BLUE, NAN_PINK, View, count_of, expect, is_orange, normal

pytestmark = pytest.mark.long


def bits(value):
    return f"0x{int(np.asarray(value).view(f'u{value.itemsize}')):0{2 * value.itemsize}x}"


def assert_reads(text, value):
    number, pattern = text.split()
    assert pattern == f"({bits(value)})"
    if value.dtype.kind in "iub":
        assert number == str(value)
    else:
        wide = np.float64 if value.itemsize == 8 else np.float32
        np.testing.assert_equal(wide(number), wide(value))


@pytest.fixture
def three_errors(show):
    """Four cores with two loops each, and one tile for half a slice."""
    golden = normal(4, 32, 48)
    actual = golden.copy()
    actual[1, 4, 7] += 1
    actual[2, 3, 40] += 50
    actual[3, 31, 47] -= 2
    return show(actual.reshape(8, -1), golden, loops=2), actual, golden


def test_buttons_and_keys_jump_to_errors_across_slices(three_errors):
    view, actual, golden = three_errors
    first = view.click("First error")
    assert (first["coordinates"], first["core"], first["loop"]) == ("[1, 4, 7]", "AIV-1", "0")
    assert (first["index"], first["state"]) == (str(4 * 48 + 7), "Wrong")
    assert_reads(first["actual"], actual[1, 4, 7])
    assert_reads(first["expected"], golden[1, 4, 7])
    assert float(first["error"]) == pytest.approx(1, rel=1e-5)
    assert view.click("Next error")["coordinates"] == "[2, 3, 40]"
    assert [view.press(key)["coordinates"] for key in "nnpwf"] == [
        "[3, 31, 47]",
        "[1, 4, 7]",
        "[3, 31, 47]",
        "[2, 3, 40]",
        "[1, 4, 7]",
    ]
    assert view.click("Worst error")["coordinates"] == "[2, 3, 40]"
    expect(view.root.get_by_label("Axis 0")).to_have_value("2")
    top, bottom, left, right = view.in_sight()
    assert top <= 3 <= bottom < 16 and 32 < left <= 40 <= right


def test_pointing_and_the_cursor_read_the_chosen_slice(three_errors):
    view, actual, _ = three_errors
    view.root.get_by_label("Axis 0").fill("0")
    expect(view.root).to_contain_text("Wrong values in this slice: 0 of 3")
    assert not is_orange(view.picture("error")).any()
    read = view.point_at(17, 30, of=(32, 48))
    assert (read["coordinates"], read["core"], read["loop"], read["index"]) == ("[0, 17, 30]", "AIV-0", "1", "78")
    assert read["state"] == "Within the tolerance"
    view.page.mouse.down()
    view.page.mouse.up()
    read = view.press("ArrowDown", "ArrowLeft", "]", "]")
    assert read["coordinates"] == "[2, 18, 29]"
    assert_reads(read["actual"], actual[2, 18, 29])


def test_zoom_and_pan_are_shared_and_kept_in_the_link(three_errors):
    view, _, _ = three_errors
    before = view.point("actual", 100, 200)["coordinates"]
    view.page.mouse.wheel(0, -400)
    expect(view.caption).not_to_contain_text("columns 0–47")
    assert [view.point(panel, 100, 200)["coordinates"] for panel in ("actual", "expected", "error")] == [before] * 3
    view.page.mouse.down()
    box = view.canvas("error").bounding_box()
    view.page.mouse.move(box["x"] + 40, box["y"] + 110)
    view.page.mouse.up()
    assert view.point("actual", 40, 110)["coordinates"] == before
    left = view.in_sight()[2]
    cursor = view.press("Shift+ArrowRight")
    zoomed = view.in_sight()
    assert zoomed[2] > left
    view.page.mouse.move(0, 0)
    view.page.wait_for_timeout(500)  # the link follows after a pause
    view.page.reload()
    assert (View(view.page).in_sight(), view.readout()) == (zoomed, cursor)
    view.press("0")
    assert view.in_sight() == [0, 31, 0, 47]


def test_cells_show_their_numbers_when_zoomed_in(three_errors):
    view, actual, golden = three_errors
    written = view.numbers_drawn("f")
    top, bottom, left, right = view.in_sight()
    for panel, values in ("actual", actual), ("expected", golden):
        seen = values[1, top : bottom + 1, left : right + 1].ravel()
        numbers = [float(text) for name, text in written if name == panel]
        np.testing.assert_allclose(numbers[-seen.size :], seen, rtol=1e-3)
    assert ["error", "AIV-1 loop 0"] in written


@pytest.mark.parametrize("shape", [(1 << 17, 16), (1 << 21,)])
def test_one_wrong_value_in_millions_is_visible(show, shape):
    golden = np.resize(normal(4099, dtype="f2"), shape)
    actual = golden.copy()
    cell = 1_234_567
    actual.flat[cell] += 0.25
    view = show(actual.reshape(8, -1), golden, "--place", "order")
    orange = is_orange(view.picture("error"))
    ys, xs = np.nonzero(orange)
    assert ys.size > 100 and np.ptp(ys) < 30 and np.ptp(xs) < 50
    assert ys.mean() / len(orange) == pytest.approx(cell / golden.size, abs=0.01)
    coordinates = str([int(n) for n in np.unravel_index(cell, shape)])
    view.press("ArrowUp")
    assert view.press("n")["coordinates"] == coordinates
    assert ("wrapped into rows of 1024" in view.caption.inner_text()) == (len(shape) == 1)


def _edges(name):
    dtype = np.dtype(getattr(ml_dtypes, name, name))
    if dtype.kind == "b":
        return np.array([True, False, True, True])
    if dtype.kind in "iu":
        return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).max - 2, 1], dtype)
    facts = ml_dtypes.finfo(dtype)
    return np.array([facts.min, facts.smallest_subnormal, -0.0, 0.3, np.nan, -np.inf], dtype)


def test_every_type_reads_exactly(show):
    names = ["float16", "bfloat16", "float32", "float64", "float8_e5m2", "float8_e4m3fn", "bool"]
    names += [f"{sign}int{width}" for sign in ("", "u") for width in (8, 16, 32, 64)]
    tiles = [Dumped(desc, np.resize(_edges(name), 32)) for desc, name in enumerate(names)]
    view = show(tiles, loops=len(tiles))
    for name in names:
        expect(view.root.locator("figcaption")).to_have_text(f"Values {name}")
        view.press(*["ArrowLeft"] * 6)  # from the first NaN, if there is one
        for value in _edges(name):
            assert_reads(view.readout()["actual"], value)
            view.page.keyboard.press("ArrowRight")
        view.page.keyboard.press("j")


def test_the_error_of_64_bit_integers_is_exact(show):
    golden = np.arange(64) + 2**62
    actual = golden.copy()
    actual[9] -= 1
    view = show([actual], golden)
    read = view.click("First error")
    assert_reads(read["actual"], actual[9])
    assert_reads(read["expected"], golden[9])
    assert read["error"] == "-1"
    assert is_orange(view.picture("error")).any()


def test_with_no_golden_the_values_stand_alone_and_non_finite_ones_are_marked(show):
    values = normal(16, 64)
    values[0, 5], values[9, 60], values[12, 1] = np.nan, -np.inf, -77
    view = show(values, loops=4)
    expect(view.root.locator("figure")).to_have_count(1)
    expect(view.legend).to_contain_text("NaNInfinity")
    picture = view.picture("actual")
    assert count_of(NAN_PINK, picture) > 50 and count_of(INFINITY_BLUE, picture) > 50
    assert view.click("First NaN or inf")["coordinates"] == "[0, 5]"
    read = view.click("Next NaN or inf")
    assert (read["core"], read["loop"], read["actual"]) == ("AIV-2", "1", "-inf (0xff800000)")
    assert view.click("Largest value")["coordinates"] == "[12, 1]"


def test_the_picture_stays_under_the_mouse_when_the_readout_gets_shorter(show):
    golden = normal(16, 30)
    view = show(golden[:12].reshape(3, -1), golden)
    view.page.evaluate("scrollTo(0, document.documentElement.scrollHeight)")
    view.point_at(6, 3, of=golden.shape)
    view.page.evaluate("scrollTo(0, document.documentElement.scrollHeight)")
    box = view.canvas("actual").bounding_box()
    view.page.mouse.move(box["x"] + 5, box["y"] + box["height"] - 5)
    assert view.readout()["state"] == "Not dumped"
    assert view.canvas("actual").bounding_box() == box


def test_a_hole_has_no_actual_value_and_cut_padding_is_counted(show):
    golden = normal(16, 30)
    view = show(np.pad(golden, [(0, 0), (0, 2)])[:12].reshape(3, -1), golden)
    expect(view.legend).to_contain_text("Not dumped")
    expect(view.caption).to_contain_text("(values: 24)")
    assert view.point_at(6, 3, of=golden.shape)["index"] == str(2 * 32 + 3)
    hole = view.point_at(14, 3, of=golden.shape)
    assert set(hole) == {"coordinates", "expected", "state"} and hole["state"] == "Not dumped"
    assert_reads(hole["expected"], golden[14, 3])
    expect(view.root.get_by_role("button", name="First error")).to_be_disabled()


def test_an_overview_says_so_and_gives_no_number_of_another_cell(show, monkeypatch):
    monkeypatch.setattr(budget, "MOST_BYTES", 400_000)
    golden = normal(512, 512)
    actual = golden.copy()
    actual[300, 11] = 9
    view = show(actual.reshape(32, -1), golden, loops=4)
    expect(view.root).to_contain_text("only an overview")
    assert_reads(view.click("First error")["actual"], actual[300, 11])
    assert_reads(view.press("ArrowRight")["expected"], golden[300, 12])
    view.click("Show all")
    read = view.point_at(500, 200, of=golden.shape)
    assert (read["actual"], read["expected"], read["core"]) == ("Not kept", "Not kept", "AIV-7")
    assert "error" not in read


def test_a_narrow_dark_window_in_chinese(show):
    golden = normal(32, 32)
    actual = golden.copy()
    actual[5, 5] = 8
    options = {"viewport": {"width": 420, "height": 800}, "color_scheme": "dark", "locale": "zh-CN"}
    view = show(actual.reshape(2, -1), golden, **options)
    boxes = [view.canvas(panel).bounding_box() for panel in ("actual", "expected", "error")]
    assert boxes[0]["y"] < boxes[1]["y"] < boxes[2]["y"]
    assert all(box["x"] + box["width"] <= 420 for box in boxes)
    assert np.median(view.picture("error")) < 80
    assert view.click("误差最大处")["state"] == "错误"


def test_choosing_a_tile_elsewhere_on_the_page_shows_it(show):
    values = normal(64, 128)
    values[42] *= 1e6
    view = show(values, loops=8)
    view.page.get_by_role("button", name=re.compile("AIV-5.*2")).first.click()
    expect(view.root.locator("[data-field=coordinates]")).to_have_text("[42, 0]")
    assert (view.readout()["core"], view.readout()["loop"]) == ("AIV-5", "2")
