"""Every message of the kernel-dump commands is a template, and every template has its translation."""

import pickle
import re
from string import Formatter

import polib
import pytest
from rich.cells import cell_len

import update_catalogue
from dumpview.messages import SEMICOLON, Text, joined, translated, values
from dumpview.model.errors import InputError
from dumpview.output.terminal import wrapped

ENTRIES = [entry for path in sorted(update_catalogue.CATALOGUE.glob("*.po")) for entry in polib.pofile(str(path))]


def fields(template):
    return {(name, spec, conversion) for _, name, spec, conversion in Formatter().parse(template) if name is not None}


def test_the_catalogue_has_each_template_once_and_no_other():
    """`python scripts/update_catalogue.py` mends this."""
    assert sorted((entry.msgid, entry.msgid_plural) for entry in ENTRIES) == sorted(update_catalogue.templates())


def test_every_message_has_a_translation():
    assert [entry.msgid for entry in ENTRIES if not entry.translated()] == []


def test_a_translation_has_the_values_and_the_options_of_its_template():
    for entry in filter(polib.POEntry.translated, ENTRIES):
        english, chinese = entry.msgid_plural or entry.msgid, entry.msgstr or entry.msgstr_plural[0]
        assert fields(chinese) == fields(english), english
        assert set(re.findall(r"--[a-z-]*[a-z]", chinese)) == set(re.findall(r"--[a-z-]*[a-z]", english)), english


def test_parts_stay_translatable_in_sums_lists_errors_and_copies():
    text = joined([values(1), "x " + values(2048), Text("{error}", error=InputError(values(3)))], SEMICOLON)
    assert text == "1 value; x 2,048 values; 3 values"
    assert translated(pickle.loads(pickle.dumps(text)), "zh") == "1 个值；x 2,048 个值；3 个值"


def test_text_from_a_dump_is_neither_translated_nor_a_template():
    assert translated(Text("core {core}", core="error"), "zh") == "核 error"
    assert translated(Text("core {core}", core="{core.__class__}"), "zh") == "核 {core.__class__}"


@pytest.mark.parametrize("width", range(20, 41, 5))
def test_chinese_is_wrapped_by_cells_and_no_line_starts_with_a_comma(width):
    text = "第一个错误值在（AIV-3，desc 200）；它之前的检查点都正确，请检查 norm.cpp:14 这一行。" * 3
    lines = wrapped(text, width)
    assert all(width - 13 <= cell_len(line) <= width for line in lines[:-1])
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert not any(line.strip()[0] in "，；。）" or line[-1] == "（" for line in lines)
