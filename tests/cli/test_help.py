"""`--help`, and the reference page that is made from it."""

import re

import click
import pytest

import make_options_reference as reference
from dumpview.cli.options import FILTERS
from helpers import SAMPLES, run

CONTEXTS = {ctx.command_path: ctx for ctx in reference.contexts()}


def options_under(heading, text):
    return re.findall(r"^  (?:-\w, )?(--[a-z-]+)", text.split(f"\n{heading}:\n")[1].split("\n\n")[0], re.M)


def test_the_reference_page_is_current():
    """`python scripts/make_options_reference.py` mends this."""
    assert reference.PAGE.read_text("utf-8") == reference.page()


def test_the_reference_has_a_heading_for_each_command():
    headings = re.findall("^## dumpview (.*)", reference.page(), re.M)
    assert {"parse", "diff", "prof", "prof export", "pti record"} < set(headings) and len(headings) == 20


@pytest.mark.parametrize("command", CONTEXTS)
def test_help_fits_80_columns_and_shows_every_option(command):
    done, ctx = run(*command.split()[1:], "-h"), CONTEXTS[command]
    assert done.status == 0 and max(map(len, done.out.splitlines())) <= 80
    assert "\nExamples:\n  " in done.out
    for option in ctx.command.get_params(ctx):
        if isinstance(option, click.Option) and not option.hidden:
            assert len(re.findall(rf"^  (-\w, )?{option.opts[-1]}\b(?!-)", done.out, re.M)) == 1
            assert option.is_flag or option.synopsis.split()[-1] != option.opts[-1]


def test_the_options_of_diff_are_grouped():
    text = run("diff", "--help").out
    assert options_under("Tolerance", text) == ["--rtol", "--atol", "--share", "--standard"]
    assert options_under("Output", text) == ["--format", "--worst", "--save-labels", "--force"]


def test_the_help_of_type_lists_what_the_filter_takes():
    refusal = run("parse", SAMPLES / "dump.bin", "--type", "wrong").err
    for name in ("head", "tensor", "print", "assert", "fault", "timestamp"):
        assert name in refusal and name in FILTERS["type"]


@pytest.mark.parametrize("words", [[], ["prof"], ["--lang", "en"]])
def test_without_a_command_the_help_is_an_error(words):
    done = run(*words)
    assert (done.status, done.out) == (2, "") and "\nCommands:\n" in done.err
