"""A real browser, and reports opened in it."""

import shutil

import pytest

from helpers import run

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
        contexts.append(browser.new_context(**{"viewport": {"width": 1280, "height": 800}, **options}))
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
