"""The verdict and the facts below it, in the sentences that `diff`, `steps` and `check` print."""

from collections.abc import Iterable

from dumpview.analysis.diff.outcome import Judged, Line, Outcome
from dumpview.analysis.report.contents import Contents
from dumpview.messages import COLON, SEMICOLON, Text, joined
from dumpview.model.verdict import Verdict
from dumpview.render import check, diff, steps
from dumpview.render.report.packing import Json, words

_NO_GOLDEN = Text("Nothing was compared, so the values may still be wrong. Give a golden to find out.")


def fact(term: Text, lines: Iterable[str | None], *, look: str = "", target: Json | None = None) -> list[Json]:
    """Return one fact, or none if there is nothing to say."""
    said = [line for line in lines if line]
    return [{"term": words(term), "text": words(joined(said, "\n")), "look": look, "target": target}] if said else []


def source_facts(kernel: Iterable[Line], script: Iterable[Line | None]) -> list[Json]:
    parts = ((Text("Kernel source"), kernel), (Text("Script source"), script))
    return [
        one for term, lines in parts for one in fact(term, ("  ".join(line) for line in lines if line), look="code")
    ]


def difference_facts(wrong: Judged, target: Json | None, *, with_place: bool = False) -> list[Json]:
    point, first = wrong.point, wrong.flaws[0].difference
    term = Text("Difference" if point.verdict == Verdict.DIFFERENT else "Reason")
    place = diff.difference_place(first) if with_place and point.verdict != Verdict.INCOMPLETE else None
    lines = [place, *diff.first_difference(wrong)]
    facts = fact(Text("First wrong value") if first.kind == "value" else term, lines, target=target)
    if point.follows_from_first:  # it has no cause of its own
        return facts
    return [
        *facts,
        *fact(Text("Also"), (flaw.message for flaw in wrong.other_flaws)),
        *fact(Text("Pattern"), [diff.pattern_list(point)]),
        *fact(Text("Cause"), (pattern.cause for pattern in diff.telling_patterns(point)), look="strong"),
    ]


def verdict_data(contents: Contents, first: Json | None) -> Json:
    """`first` is the target of the link to the first difference."""
    result, verdict = contents.result, contents.verdict
    if result:
        headline, facts = _of_comparison(contents, result, first)
    else:
        assert contents.checked is not None
        headline = check.summary(contents.checked)
        facts = fact(Text("Limits"), [_NO_GOLDEN] if contents.checked.tensors and verdict is not Verdict.FAILED else [])
    return {"word": verdict.value, "title": words(verdict.word), "headline": words(headline), "facts": facts}


def _of_comparison(contents: Contents, result: Outcome, first: Json | None) -> tuple[str, list[Json]]:
    flow, facts = contents.steps, []
    word, *clauses = diff.headline(result, steps.what_holds(flow) if flow else diff.what_was_compared(result))
    headline = joined(clauses, SEMICOLON)
    if result.failures:
        facts += fact(Text("Comparison"), [joined([word, headline], COLON)] if result.judged else [], look="strong")
        headline = diff.failure_counts(result)
    if wrong := result.first_wrong:
        right, script = diff.lines_around(result, wrong)
        facts += difference_facts(wrong, first)
        facts += fact(Text("Rule"), [wrong.point.rule])
        facts += source_facts([*right, *wrong.kernel_lines], script)
        facts += fact(Text("Guess"), wrong.point.guesses)
        facts += fact(Text("Data flow"), diff.flow_around(result, wrong))
    limits = [*result.not_read, *steps.warnings_of(flow)] if flow else diff.verdict_limits(result)
    return headline, facts + fact(Text("Limits"), limits)
