"""Take the READMEs' picture of a report, `docs/report.png`: `python scripts/make_screenshot.py [FILE]`.

It needs Playwright and Chromium.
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
WINDOW = {"width": 1280, "height": 1280}


def screenshot(report: Path) -> bytes:
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(viewport=WINDOW)
        page.goto(report.as_uri())
        page.wait_for_selector("canvas")
        page.wait_for_timeout(2000)  # the tensor is unpacked and drawn after the verdict
        return page.screenshot()


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve() if sys.argv[1:] else ROOT / "docs/report.png"
    os.chdir(ROOT / "samples/attention")  # the page names its inputs as they were given
    with tempfile.TemporaryDirectory() as scratch:
        picture = screenshot(dumpview.report("dump.bin.gz", "golden.npz", output=Path(scratch) / "report.html"))
    Image.open(io.BytesIO(picture)).quantize(256, Image.Quantize.FASTOCTREE).save(target, optimize=True)
