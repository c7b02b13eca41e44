"""Take the READMEs' pictures of a report: `python scripts/make_screenshot.py [FOLDER]`.

It writes `report.png` and `report.zh.png`, by default into `docs`. It needs Playwright and Chromium.
"""

import io
import os
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import dumpview

ROOT = Path(__file__).resolve().parent.parent
WINDOW = {"width": 1280, "height": 1240}
PICTURES = {"en": "report.png", "zh": "report.zh.png"}


def screenshot(report: Path, language: str) -> bytes:
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(viewport=WINDOW)
        page.goto(f"{report.as_uri()}#language={language}")
        for drawn in (".tile-map", ".tensor-caption"):  # they are unpacked after the verdict
            page.wait_for_selector(drawn)
        return page.screenshot()


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve() if sys.argv[1:] else ROOT / "docs"
    os.chdir(ROOT / "samples/attention")  # the page names its inputs as they were given
    with tempfile.TemporaryDirectory() as scratch:
        report = dumpview.report("dump.bin.gz", "golden.npz", output=Path(scratch) / "report.html")
        for language, name in PICTURES.items():
            picture = Image.open(io.BytesIO(screenshot(report, language)))
            picture.quantize(256, Image.Quantize.FASTOCTREE).save(folder / name, optimize=True)
