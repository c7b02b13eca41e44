"""What the page's source must keep to, checked without a browser."""

import re
from collections import Counter

from dumpview.analysis.check import fault_causes
from dumpview.analysis.check.findings import ERRORS, INCOMPLETE, NOTES
from dumpview.analysis.diff.patterns.causes import CAUSES
from helpers import ROOT

VIEWER = ROOT / "src/dumpview/viewer"


def source(name):
    return (VIEWER / name).read_text(encoding="utf-8")


def test_every_usual_cause_has_its_chinese():
    of_faults = {cause for causes in fault_causes._CAUSES.values() for cause in causes.values()}
    english = {cause.removesuffix(".") for cause in CAUSES.values()} | of_faults | {fault_causes._NO_REPORT}
    assert set(re.findall(r'^  "(.+)":\s', source("page/causes_zh.js"), re.MULTILINE)) == english


def test_every_kind_of_finding_has_its_words():
    keys = set(re.findall(r"^  (\w+): \[", source("page/texts.js"), re.MULTILINE))
    assert {f"kind_{kind}" for kind in (*ERRORS, *NOTES, INCOMPLETE)} | {f"count_{kind}" for kind in ERRORS} <= keys


def test_no_two_scripts_declare_one_name():
    """They share one scope, where a second function would silently replace the first."""
    scripts = "\n".join(source(path) for path in VIEWER.rglob("*.js"))
    names = Counter(re.findall(r"^(?:async )?(?:function\*?|class|const|let) (\w+)", scripts, re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []
