"""The report of `diff`: the verdict first, then the evidence, then how it was compared."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from dumpview.analysis.diff.difference import Difference
from dumpview.analysis.diff.golden.placement import golden_name
from dumpview.analysis.diff.outcome import Judged, Line, Outcome
from dumpview.analysis.diff.pairing import Claim
from dumpview.analysis.diff.patterns.causes import Pattern
from dumpview.analysis.diff.patterns.earlier import step_name
from dumpview.analysis.diff.result import Checkpoint
from dumpview.analysis.diff.worst import largest_errors, window_of
from dumpview.messages import AND, COLON, SEMICOLON, Text, joined, plural, translated, values
from dumpview.model.names import place_name, short_list, short_location
from dumpview.model.verdict import Verdict
from dumpview.output.quantities import percent
from dumpview.output.terminal import Terminal, cell_width, wrapped
from dumpview.render.check import VERDICT_STYLES, print_finding
from dumpview.render.diff_json import print_json
from dumpview.render.diff_table import print_checkpoints, print_map
from dumpview.render.diff_values import print_largest, print_window

__all__ = ["print_json", "print_report"]

_MOST_CORRECT = 4
_MOST_ROWS = 40
_MOST_FAILURES = 5
_MOST_LINES = 6
_MOST_TOLERANCES = 12
_MATCHING_SO_FAR = Text("What was dumped matches")
OF_PLACE = ("cores", "loops", "descs", "rows", "columns")  # patterns that say least about the cause
_EXPLAIN_THE_REST = ("earlier_step", "alignment")  # the patterns after them are only their signs


def print_report(terminal: Terminal, result: Outcome, *, worst: int | None = None) -> None:
    """`worst` is how many of the largest errors to list."""
    points, sources = result.checkpoints, _has_several_sources(result)
    if result.failures:
        print_failures(terminal, result)
    if points:
        print_headline(terminal, result, what_was_compared(result), verdict_limits(result))
    print_answer(terminal, result)
    if points and worst:
        terminal.line()
        print_largest(terminal, largest_errors(result, worst), sources=sources)
    if points:
        _print_evidence(terminal, result, sources)


def what_was_compared(result: Outcome) -> Text:
    count, total = len(result.checkpoints), values(result.compared)
    compared = plural(count, "{values} in 1 checkpoint", "{values} in {count:,} checkpoints", values=total)
    if result.failures or result.verdict_of_values.passes:
        return compared
    return Text("no difference in {compared}", compared=compared)


def _has_several_sources(result: Outcome) -> bool:
    return len({point.source for point in result.checkpoints} - {None}) > 1


def print_answer(terminal: Terminal, result: Outcome, *, with_flow: bool = True) -> None:
    """The first wrong value, its pattern and its surroundings. `with_flow` adds how the other checkpoints fare."""
    wrong = result.first_wrong
    for text in (*_answer(wrong), *(flow_around(result, wrong) if with_flow else ())) if wrong else ():
        terminal.paragraph(text, indent=2)
    for note in result.notes:
        terminal.paragraph(Text("note: {note}", note=note), indent=2)
    if wrong:
        _print_lines(terminal, result, wrong)
    if wrong and (window := window_of(wrong)):
        terminal.line()
        print_window(terminal, wrong, window)


def failure_counts(result: Outcome) -> Text:
    failures = result.failures
    asserts = sum(found.kind == "assert" for found in failures)
    listed = [plural(asserts, "1 failed assert", "{count:,} failed asserts")] * bool(asserts)
    if faults := len(failures) - asserts:
        listed.insert(failures[0].kind == "assert", plural(faults, "1 fault", "{count:,} faults"))
    return joined(listed, AND)


def print_failures(terminal: Terminal, result: Outcome) -> None:
    failures = result.failures
    terminal.line(joined([terminal.styled(Verdict.FAILED.word, "bold red"), failure_counts(result)], COLON))
    sources = {found.source for found in failures} | {point.source for point in result.checkpoints}
    for found in failures[:_MOST_FAILURES]:
        print_finding(terminal, found, with_source=len(sources - {None}) > 1)
    if len(failures) > _MOST_FAILURES:
        terminal.line("\n" + _more(len(failures) - _MOST_FAILURES))
    terminal.line()


def _more(count: int) -> Text:
    return Text("and {count:,} more; -f json lists them all", count=count)


def _print_evidence(terminal: Terminal, result: Outcome, sources: bool) -> None:
    wrong, points = result.first_wrong, result.judged
    shown = _shown(points, wrong)
    rows = [one.point for one in shown]
    terminal.line()
    print_checkpoints(terminal, rows, sources=sources)
    if len(shown) < len(points):
        terminal.line(_more(len(points) - len(shown)))
    if wrong and wrong.picture:
        terminal.line()
        print_map(terminal, wrong.point, wrong.picture)
    for section in (_other_findings(shown, wrong), _inferred(rows), _tolerances(rows)):
        if lines := list(dict.fromkeys(section)):
            terminal.line()
            terminal.paragraph(joined(lines, "\n"))


def _shown(points: list[Judged], first: Judged | None) -> list[Judged]:
    if len(points) <= _MOST_ROWS:
        return points
    shown = ([point for point in points if point.flaws] or points)[:_MOST_ROWS]
    return shown if first is None or any(point is first for point in shown) else [*shown[:-1], first]


def headline(result: Outcome, text: str) -> list[str]:
    """Return the verdict's word, and the clauses after it. `text` says what was compared, for when nothing is wrong."""
    verdict, wrong = result.verdict_of_values, result.first_wrong
    word = verdict.word
    if wrong and (first := wrong.point.first) and verdict is not Verdict.INCOMPLETE:
        place = difference_place(first, first.source if _has_several_sources(result) else None)
        template = "first at {place}" if verdict is Verdict.DIFFERENT else "the first unclear place is {place}"
        text = Text(template, place=place or first.golden_key or Text("the array"))
        if wrong.is_bracketed:
            text = _bracket(result, wrong)
    elif result.failures:
        word = _MATCHING_SO_FAR
    if result.mismatched and verdict.passes:
        return [word, text, Text("{count:,} are wrong, which --share or --standard allows", count=result.mismatched)]
    return [word, text]


def print_headline(terminal: Terminal, result: Outcome, text: str, limits: Iterable[str]) -> None:
    (word, text, *more), verdict = headline(result, text), result.verdict_of_values
    opening, *rest = wrapped(joined([joined([word, text], COLON), *more, *limits], SEMICOLON), terminal.size.columns)
    style, length = "bold" if word is _MATCHING_SO_FAR else VERDICT_STYLES[verdict], len(translated(word))
    terminal.line("\n".join([terminal.styled(opening[:length], style) + opening[length:], *rest]))


def difference_place(first: Difference, source: str | None = None) -> str:
    name = joined(filter(None, [first.label or _key_of(first), short_location(first.location)]))
    return place_name(None if source == name else source, first.launch, first.core, first.desc, name, first.loop)


def _bracket(result: Outcome, wrong: Judged) -> Text:
    """`right up to centred (norm.cpp:11), wrong from rstdLocal (norm.cpp:14) on`"""
    is_known, right = wrong.point.verdict == Verdict.DIFFERENT, result.right_before_first
    rest = Text("wrong from {name} on" if is_known else "unclear from {name} on", name=_name_and_line(wrong.point))
    return Text("right up to {name}, {rest}", name=_name_and_line(right[-1].point), rest=rest) if right else rest


def _name_and_line(point: Checkpoint) -> str:
    return f"{point.label} (" + short_location(point.location) + ")" if point.label and point.location else point.name


def lines_around(result: Outcome, wrong: Judged) -> tuple[list[Line], list[Line]]:
    """Return the kernel's calls that dump the last right checkpoint, and what the script does up to the wrong one."""
    right = result.right_before_first[-1].kernel_lines if wrong.is_bracketed and result.right_before_first else []
    return right, result.between or [line for line in [wrong.script_line] if line]


def _print_lines(terminal: Terminal, result: Outcome, wrong: Judged) -> None:
    right, script = lines_around(result, wrong)
    parts = {Text("right"): right, Text("wrong" if right else "kernel"): wrong.kernel_lines, Text("script"): script}
    if any(parts.values()):
        terminal.line()
    widths = {title: cell_width(translated(title)) for title in parts}
    for title, lines in parts.items():
        margin = title + " " * (max(widths.values()) - widths[title] + 2)
        for line in lines[:_MOST_LINES]:
            terminal.paragraph(margin + f"{line.location}  {line.text}", indent=2)
        if (more := len(lines) - _MOST_LINES) > 0:
            rest = Text("and {count:,} more lines, up to {location}", count=more, location=lines[-1].location)
            terminal.paragraph(margin + rest, indent=2)


def verdict_limits(result: Outcome) -> Iterator[str]:
    """What the verdict does not cover."""
    yield from result.not_read[:_MOST_FAILURES]
    if len(result.not_read) > _MOST_FAILURES:
        yield Text("and {count:,} more", count=len(result.not_read) - _MOST_FAILURES)
    partly = [
        Text("{share} of {golden}", share=percent(point.coverage), golden=point.golden_key or golden_name(None))
        for point in (one.point for one in result.judged if one.is_partly_covered)
        if point.coverage and point.verdict != Verdict.CANNOT_TELL
    ]
    if partly:
        yield Text("covers only {shares}", shares=short_list(list(dict.fromkeys(partly))))
    left_out: list[str] = []
    if result.unused_goldens == [golden_name(None)]:
        left_out.append(golden_name(None))
    elif goldens := result.unused_goldens:
        left_out.append(plural(len(goldens), "golden {keys}", "goldens {keys}", keys=short_list(goldens)))
    if result.not_compared:
        left_out.append(short_list(result.not_compared))
    if left_out:
        yield Text("not compared: {names}", names=joined(left_out, AND))


def first_difference(wrong: Judged) -> Iterator[str]:
    point, first = wrong.point, wrong.flaws[0].difference
    if wrong.is_bracketed:
        yield Text("first at {place}", place=difference_place(first))
    if first.kind == "value" and wrong.golden and wrong.golden.step and not wrong.golden.is_result:
        is_guessed = wrong.is_bracketed and wrong.golden.claim is Claim.STEP
        template = (
            "it was compared with {step}, because it resembles that step" if is_guessed else "it should equal {step}"
        )
        yield Text(template, step=step_name(first.golden_key, wrong.golden.step))
    if first.kind == "value":
        yield joined([_element(first), first.message], COLON)
    elif point.verdict == Verdict.INCOMPLETE:
        loop = first.loop if first.kind == "missing" else None
        place = place_name(None, first.launch, first.core if loop is not None else None, first.desc, first.label, loop)
        yield joined([place, first.message], COLON) if place else first.message
    else:
        yield first.message


def _answer(wrong: Judged) -> Iterator[str]:
    point = wrong.point
    yield from first_difference(wrong)
    for flaw in wrong.other_flaws:
        yield Text("also: {message}", message=flaw.message)
    if point.patterns:
        yield Text("pattern: {patterns}", patterns=pattern_list(point))
        yield from (joined([pattern.name, pattern.cause or ""], COLON) for pattern in telling_patterns(point))


def flow_around(result: Outcome, wrong: Judged) -> Iterator[str]:
    if result.origin:
        yield result.origin
    if wrong.point.verdict != Verdict.INCOMPLETE and (
        clean := [right.point.name for right in result.right_before_first]
    ):
        names, earlier = joined(clean[-_MOST_CORRECT:]), len(clean) - _MOST_CORRECT
        template = "correct before it: {names} and {count:,} earlier" if earlier > 0 else "correct before it: {names}"
        yield Text(template, names=names, count=earlier)


def telling_patterns(point: Checkpoint) -> list[Pattern]:
    """Return the patterns whose usual cause is worth giving."""
    telling = [pattern for pattern in point.patterns if pattern.name not in OF_PLACE] or point.patterns[:1]
    count = next((at + 1 for at, pattern in enumerate(telling) if pattern.name in _EXPLAIN_THE_REST), None)
    return [pattern for pattern in telling[:count] if pattern.cause]


def _element(first: Difference) -> str:
    template = "element {index} as dumped, {place} in its shape" if first.coordinates else "element {index}"
    parts = [Text(template, index=first.index, place=list(first.coordinates or ()))]
    if first.golden_index is not None:
        place = list(first.golden_coordinates or [first.golden_index])
        parts.append(Text("in {golden} {place}", golden=step_name(first.golden_key or None, None), place=place))
    return joined(parts)


def pattern_list(point: Checkpoint) -> str:
    return joined((pattern.message for pattern in point.patterns), SEMICOLON)


def _other_findings(shown: list[Judged], first: Judged | None) -> Iterator[str]:
    for judged in shown:
        point = judged.point
        if judged is first:
            continue
        if point.patterns and not point.follows_from_first:
            yield joined([point.name, pattern_list(point)], COLON)
        for flaw in judged.flaws:
            if flaw.difference.kind in ("size", "unplaced"):
                yield joined([point.name, flaw.difference.message], COLON)


def _inferred(points: list[Checkpoint]) -> Iterator[str]:
    """`desc 118 = centred, 3 rows of 777 (+7 padding) per tile, 100% covered`"""
    for point in points:
        if not point.placement and not point.guesses:
            continue
        parts = [point.name + " = " + (point.golden_key or golden_name(None))]
        if point.placement:
            parts.append(point.placement)
        if point.coverage is not None and point.compared:
            parts.append(Text("{share} covered", share=percent(point.coverage)))
        yield joined([joined(parts), *(Text("a guess: {guess}", guess=guess) for guess in point.guesses)], SEMICOLON)


def _tolerances(points: list[Checkpoint]) -> Iterator[str]:
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for point in sorted(points, key=lambda point: point.equal) if len(points) > _MOST_TOLERANCES else points:
        if point.tolerance:
            names[point.tolerance][point.name] = None
    for tolerance in list(names)[:_MOST_TOLERANCES]:
        yield Text("tolerance of {names}: {tolerance}", names=short_list(list(names[tolerance])), tolerance=tolerance)
    if len(names) > _MOST_TOLERANCES:
        yield Text("-f json gives the tolerances of the others")


def _key_of(first: Difference) -> str | None:
    """The golden's key, where it says more than the desc does."""
    key = first.golden_key
    return key if key and first.desc is not None and str(first.desc) not in key else None
