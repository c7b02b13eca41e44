"""Every message of the kernel-dump commands is a template, and every template has its translation."""

import ast
import pickle
import re
from collections import defaultdict
from string import Formatter

import polib
import pytest
from rich.cells import cell_len

import update_catalogue
from dumpview.messages import OR, SEMICOLON, Text, joined, translated, values
from dumpview.model.errors import InputError
from dumpview.output.terminal import wrapped

ENTRIES = [entry for path in sorted(update_catalogue.CATALOGUE.glob("*.po")) for entry in polib.pofile(str(path))]
IN_ENGLISH = (
    *("prof/", "pti/", "cli/prof.py", "cli/pti.py"),
    *("__init__.py", "numtext/", "model/html.py"),  # for programmers
    *("api/recipe.py", "render/recipe.py", "tensors/tile_entries.py", "render/show/picture.py"),  # written to files
    *("render/parse/descriptions.py", "render/parse/tensor_text.py", "formats/log/faults/__init__.py"),  # the vendor's
)
# Starts of the strings that look like sentences in other modules: the vendor's words, keys, styles and comments.
KEPT = (
    *("timeout or trap", "Failed to check", "out of bounds", "The error from", "The extend", "See all", "Remain block"),
    *("overflow report of", "core by core", "to and fro", "bold ", "NOT PINNED", "FAILED: some", "import sys"),
    "{} of {} values differ",  # in a repr
)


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


def test_a_template_has_one_translation():
    translations = defaultdict(set)
    for entry in ENTRIES:
        for template in filter(None, (entry.msgid, entry.msgid_plural)):
            translations[template].add(entry.msgstr or entry.msgstr_plural[0])
    assert {template: found for template, found in translations.items() if len(found) > 1} == {}


def sentences_in(tree):
    """The string literals of three or more words that are no templates, docstrings, patterns or reprs."""
    passed = {literal for group in update_catalogue.templates_in(tree) for literal in group}
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            passed.add(node.value)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "AssertionError":
            passed.update(node.args)
        elif isinstance(node, ast.JoinedStr | ast.Constant) and node not in passed:
            parts = getattr(node, "values", [node])
            passed.update(parts)
            text = "".join(str(part.value) if isinstance(part, ast.Constant) else "{}" for part in parts)
            is_text = not isinstance(getattr(node, "value", ""), bytes) and not re.search(r"^<|\\[sdw(\[]|\(\?", text)
            if is_text and re.search(r"[a-z]{2},? ([a-z]+|\{\}),? [a-z]{2}|[a-z]{2} [a-z]{2,} \{\}", text):
                yield text


def test_every_sentence_in_the_source_is_a_template():
    modules = [(name, tree) for name, tree in update_catalogue.modules() if not name.startswith(IN_ENGLISH)]
    assert [(name, text) for name, tree in modules for text in sentences_in(tree) if not text.startswith(KEPT)] == []
    assert list(sentences_in(ast.parse('say(f"core {core} is missing"); say(Text("it is fine"))'))) == [
        "core {} is missing"
    ]


def test_a_space_stays_only_beside_latin_letters():
    assert translated(joined([values(1), Text("a tensor"), "x"], OR), "zh") == "1 个值或一个张量或 x"
    assert translated(Text("core {core}", core="我的 核"), "zh") == "核我的 核"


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
