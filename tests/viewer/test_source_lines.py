"""The lines of the kernel and of the script, on the report's page."""

import shutil

import pytest

from helpers import SAMPLES, spawn

expect = pytest.importorskip("playwright.sync_api", reason="the report's page is tested with Playwright").expect
pytestmark = pytest.mark.long

MARKUP = "</script><img src=x onerror=alert(1)><b>bold</b>"
CALL = "DumpTensor(rmsLocal, 3, ROWS);"
STEP = "rms = np.sqrt(squares.mean(axis=-1, keepdims=True) + 1e-6)"


def test_the_lines_stand_beside_each_checkpoint_as_text(open_report, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES / "rms_norm", tmp_path / "project"))
    call, step = CALL.replace("ROWS", f'sizeof("{MARKUP}")'), f"{STEP}  # {MARKUP}"
    for name, old, new in (("op_kernel/rms_norm.cpp", CALL, call), ("scripts/gen_data.py", STEP, step)):
        path = tmp_path / "project" / name
        path.write_text(path.read_text().replace(old, new))
    assert spawn("trace", "scripts/gen_data.py").status == 0

    page = open_report("run.log", "output/golden.bin", "steps.npz", "--source", "op_kernel")
    checkpoint = page.locator("section[aria-labelledby=checkpoint]")
    for part in (page.locator(".answer"), checkpoint):
        expect(part).to_contain_text(f"op_kernel/rms_norm.cpp:53 {call}")
        expect(part).to_contain_text(f"scripts/gen_data.py:13 {step}")
    expect(page.locator("img, code b")).to_have_count(0)

    page.keyboard.press("k")
    expect(checkpoint).to_contain_text("op_kernel/rms_norm.cpp:47 DumpTensor(squareLocal, 2, TILE);")
    expect(checkpoint).to_contain_text("scripts/gen_data.py:12 squares = wide * wide")
