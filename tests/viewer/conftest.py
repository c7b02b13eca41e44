"""A real browser, and reports opened in it."""

import shutil

import numpy as np
import pytest

from dumpbuild import Dumped
from helpers import run
from random_kernels import image

_BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="the report's page is tested with Playwright")
    program = next(filter(None, map(shutil.which, _BROWSERS)), None)
    if not program:
        pytest.skip("the report's page needs a browser: install chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def open_report(browser, tmp_path):
    """Run `dumpview report` with these arguments and give the open page. Keywords go to the browser's context.

    Any error in the page, and any request, fails the test.
    """
    contexts, complaints = [], []

    def open_page(*args, fragment="", **options):
        path = tmp_path / f"report-{len(contexts)}.html"
        done = run("report", *args, "-o", path)
        assert done.status in (0, 3), done.err
        contexts.append(browser.new_context(**{"viewport": {"width": 1366, "height": 768}, **options}))
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)

        def on_request(request):
            if request.url.partition("#")[0] != path.as_uri():
                complaints.append(f"a request for {request.url}")

        page.on("request", on_request)
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("console", lambda message: complaints.append(message.text) if message.type == "error" else None)
        page.goto(path.as_uri() + fragment)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not complaints


@pytest.fixture
def show(open_report, tmp_path):
    """Deal the tiles out to the cores, `loops` to each, and open the report."""

    from report_page import View  # it needs Playwright, which the other tests here do not

    def show_tiles(tiles, golden=None, *args, loops=1, **options):
        calls = {}
        for number, tile in enumerate(tiles):
            calls.setdefault(f"AIV-{number // loops}", []).append(tile if isinstance(tile, Dumped) else Dumped(1, tile))
        paths = [tmp_path / "dump.bin"]
        paths[0].write_bytes(image(calls))
        if golden is not None:
            paths.append(tmp_path / "golden.npy")
            np.save(paths[1], golden)
        return View(open_report(*paths, *args, **options))

    return show_tiles


@pytest.fixture
def log(tmp_path):
    from report_page import head

    def write(*of_each_core, name="run.log"):
        path = tmp_path / name
        path.write_text("".join(head(core) + text for core, text in enumerate(of_each_core)), encoding="utf-8")
        return path

    return write
