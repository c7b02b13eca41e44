"""The docs' examples run and show what they really print, links lead somewhere, and both languages agree.

`scripts/update_docs.py` says which blocks are run, and refreshes their output. The `text` blocks on msPTI are run by
the tests in `pti/`.
"""

import re

import pytest

import make_picture
from helpers import ROOT
from update_docs import BLOCK, PAGES, RUN_KINDS, ExampleError, commands, refreshed

MANUAL = ROOT / "docs/manual"
TWINS = {ROOT / "README.md": ROOT / "README.zh.md"} | {page: MANUAL / "zh" / page.name for page in MANUAL.glob("*.md")}
IN_CHINESE = "export DUMPVIEW_LANG=zh"


def name(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page):
    return BLOCK.findall(page.read_text("utf-8"))


def examples(page):
    """Each command without its output, and the whole of any other block."""
    found = []
    for kind, block in blocks(page):
        found += [line for line, _ in commands(kind, block)] if kind in ("sh", "console") else [block]
    return found


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=name(page), marks=() if page.parent == ROOT else pytest.mark.long)
        for page in PAGES
        if any(kind in RUN_KINDS for kind, _ in blocks(page))
    ],
)
def test_examples_show_what_is_printed(page):
    text = page.read_text("utf-8")
    assert refreshed(text) == text, "run scripts/update_docs.py, and check that the prose still fits"


def test_old_output_is_replaced_and_cut_where_the_page_cuts_it():
    page = "Text.\n\n```console\n$ export WORD=b\n$ printf 'a\\n\\n%s\\n\\nc\\n' $WORD\n{}$ echo d\n{}```\n"
    assert refreshed(page.format("old\n\nold\n\n...\n", "")) == page.format("a\n\nb\n\n...\n", "d\n")


def test_an_example_with_another_exit_status_fails():
    with pytest.raises(ExampleError, match="exit status 0, not 1"):
        refreshed("```sh\ntrue   # exit 1\n```\n")


@pytest.mark.parametrize("english", sorted(TWINS), ids=name)
def test_a_chinese_page_has_the_examples_and_sections_of_its_twin(english):
    pages = english, TWINS[english]
    chinese = examples(pages[1])
    assert chinese.index(IN_CHINESE) < min(n for n, line in enumerate(chinese) if line.startswith("dumpview "))
    chinese.remove(IN_CHINESE)
    assert chinese == examples(english)
    levels = [re.findall(r"^#+ ", BLOCK.sub("", page.read_text("utf-8")), re.M) for page in pages]
    assert levels[0] == levels[1]


def test_every_chinese_page_has_a_twin():
    assert set((MANUAL / "zh").iterdir()) <= set(TWINS.values())


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md", ROOT / "tests/data/README.md"], ids=name)
def test_links_lead_somewhere(page):
    broken = []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text("utf-8"))):
        path = page.parent / target if target else page
        if not path.exists() or (anchor and anchor not in anchors(path)):
            broken.append(f"{target}#{anchor}")
    assert not broken


def anchors(page):
    titles = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.M)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("readme", ["README.md", "README.zh.md"])
def test_the_readme_names_every_page_and_only_real_make_targets(readme):
    text = (ROOT / readme).read_text("utf-8")
    manual = MANUAL / "zh" if "zh" in readme else MANUAL
    pages = [*manual.glob("*.md"), *(ROOT / "docs/reference").glob("*.md")]
    assert [name(page) for page in pages if f"({name(page)})" not in text] == []
    targets = set(re.findall(r"`make ([\w-]+)`", text))
    assert {"test", "test-all"} <= targets <= set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M))


@pytest.mark.long
@pytest.mark.parametrize("language", make_picture.PICTURES)
def test_the_picture_is_what_diff_prints(language):
    assert make_picture.picture(language) == make_picture.PICTURES[language].read_text("utf-8")
