"""The docs' commands and Python examples run, and a `console` block shows what they really print.

A command that is meant to fail ends in `# exit N`. `text` blocks need msPTI or an install, and are run by
`test_pti_record.py` and `scripts/check_installs.py`.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import make_picture
from helpers import ROOT, SAMPLES, run

PAGES = [*ROOT.glob("README*.md"), *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|console|python)\n(.*?)^```", re.M | re.S)
WITH_EXAMPLES = [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))]
ENV = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "COLUMNS": "100", "LC_ALL": "C.UTF-8"}


def steps(kind, block):
    """Each command with the output shown for it, if any."""
    if kind == "sh":
        return [(line, None) for line in block.splitlines()]
    return [tuple(step.split("\n", 1)) for step in re.split(r"^\$ ", block, flags=re.M)[1:]]


@pytest.mark.long
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples(page, tmp_path):
    shutil.copytree(SAMPLES, tmp_path / "samples")
    folder, env = tmp_path, {**os.environ, **ENV}
    for kind, block in BLOCK.findall(page.read_text("utf-8")):
        if kind == "python":
            subprocess.run([sys.executable, "-c", block], cwd=tmp_path, env=env, check=True, capture_output=True)
            continue
        for line, shown in steps(kind, block):
            if line.startswith("cd "):
                folder /= line[3:]
            elif line.startswith("make "):  # CI runs these; here they would run this test again
                assert f"\n{line.split()[1]}:" in (ROOT / "Makefile").read_text()
            elif "jq " not in line or shutil.which("jq"):
                done = subprocess.run(
                    ["bash", "-o", "pipefail", "-c", line],
                    cwd=folder,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                )
                status = re.search(r"# exit (\d+)$", line)
                assert done.returncode == (int(status[1]) if status else 0), (line, done.stderr)
                assert shown is None or done.stdout.decode() == shown, line


def test_the_command_reference_shows_what_is_printed():
    """The quick counterpart of `test_examples`."""
    blocks = [
        block for kind, block in BLOCK.findall((ROOT / "docs/commands.md").read_text("utf-8")) if kind == "console"
    ]
    for line, shown in (step for block in blocks for step in steps("console", block)):
        words = line.replace("samples/", f"{SAMPLES}/").split()[1:]
        assert run(*words, env=ENV).out == shown, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.long
def test_the_picture_is_what_diff_prints_today():
    assert make_picture.picture() == (ROOT / "docs/diff.svg").read_text("utf-8")
