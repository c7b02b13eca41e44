"""What the page's source must keep to, checked without a browser."""

import re
from collections import Counter

from dumpview.analysis.check.findings import ERRORS, INCOMPLETE, NOTES
from dumpview.render.report.findings import KIND_TEMPLATES
from dumpview.render.report.labels import LABEL_TEMPLATES
from helpers import ROOT

SCRIPTS = "\n".join(path.read_text("utf-8") for path in (ROOT / "src/dumpview/viewer").rglob("*.js"))


def test_the_script_uses_each_label_with_its_values_and_no_other():
    """The labels are in the catalogue, so `test_messages.py` asks for their translations."""
    calls = re.findall(r"(?<!function )\bsay\(\s*([^,)]*)(?=(.*))", SCRIPTS)
    assert {key for key, _ in calls} == {f'"{key}"' for key in LABEL_TEMPLATES}
    for key, rest in calls:
        assert all(name in rest for name in re.findall(r"\{(\w+)\}", LABEL_TEMPLATES[key.strip('"')])), key


def test_every_kind_of_finding_has_a_title():
    assert set(KIND_TEMPLATES) == {*ERRORS, *NOTES, INCOMPLETE}


def test_no_two_scripts_declare_one_name():
    """They share one scope, where a second function would silently replace the first."""
    names = Counter(re.findall(r"^(?:async )?(?:function\*?|class|const|let) (\w+)", SCRIPTS, re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []
