"""The report of `diff`: the verdict first, then the evidence, then how it was compared."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from dumpview.analysis.diff.difference import Difference
from dumpview.analysis.diff.outcome import Judged, Outcome
from dumpview.analysis.diff.pairing import Claim
from dumpview.analysis.diff.patterns.earlier import step_name
from dumpview.analysis.diff.result import Checkpoint
from dumpview.analysis.diff.worst import largest_errors, window_of
from dumpview.messages import Text
from dumpview.model.names import counted, place_name, plural, short_list, short_location
from dumpview.model.verdict import Verdict
from dumpview.output.quantities import percent
from dumpview.output.terminal import Terminal, wrapped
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
_MATCHING_SO_FAR = "What was dumped matches"
OF_PLACE = ("cores", "loops", "descs", "rows", "columns")  # patterns that say least about the cause
_EXPLAIN_THE_REST = ("earlier_step", "alignment")  # the patterns after them are only their signs


def print_report(terminal: Terminal, result: Outcome, *, worst: int | None = None) -> None:
    """`worst` is how many of the largest errors to list."""
    points, sources = result.checkpoints, _has_several_sources(result)
    if result.failures:
        print_failures(terminal, result)
    if points:
        compared = f"{counted(result.compared, 'value')} in {counted(len(points), 'checkpoint')}"
        is_whole = result.failures or result.verdict_of_values.passes
        print_headline(terminal, result, compared if is_whole else f"no difference in {compared}", _limits(result))
    print_answer(terminal, result)
    if points and worst:
        terminal.line()
        print_largest(terminal, largest_errors(result, worst), sources=sources)
    if points:
        _print_evidence(terminal, result, sources)


def _has_several_sources(result: Outcome) -> bool:
    return len({point.source for point in result.checkpoints} - {None}) > 1


def print_answer(terminal: Terminal, result: Outcome, *, with_flow: bool = True) -> None:
    """The first wrong value, its pattern and its surroundings. `with_flow` adds how the other checkpoints fare."""
    wrong = result.first_wrong
    for text in (*_answer(wrong), *(_flow(result, wrong) if with_flow else ())) if wrong else ():
        terminal.paragraph(text, indent=2)
    for note in result.notes:
        terminal.paragraph(f"note: {note}", indent=2)
    if wrong:
        _print_lines(terminal, result, wrong)
    if wrong and (window := window_of(wrong)):
        terminal.line()
        print_window(terminal, wrong, window)


def print_failures(terminal: Terminal, result: Outcome) -> None:
    failures = result.failures
    kinds = Counter("failed assert" if found.kind == "assert" else "fault" for found in failures)
    listed = " and ".join(counted(count, kind) for kind, count in kinds.items())
    terminal.line(f"{terminal.styled('FAILED', 'bold red')}: {listed}")
    sources = {found.source for found in failures} | {point.source for point in result.checkpoints}
    for found in failures[:_MOST_FAILURES]:
        print_finding(terminal, found, with_source=len(sources - {None}) > 1)
    if len(failures) > _MOST_FAILURES:
        terminal.line(f"\nand {len(failures) - _MOST_FAILURES:,} more; -f json lists them all")
    terminal.line()


def _print_evidence(terminal: Terminal, result: Outcome, sources: bool) -> None:
    wrong, points = result.first_wrong, result.judged
    shown = _shown(points, wrong)
    rows = [one.point for one in shown]
    terminal.line()
    print_checkpoints(terminal, rows, sources=sources)
    if len(shown) < len(points):
        terminal.line(f"and {len(points) - len(shown):,} more; -f json lists them all")
    if wrong and wrong.picture:
        terminal.line()
        print_map(terminal, wrong.point, wrong.picture)
    for section in (_other_findings(shown, wrong), _inferred(rows), _tolerances(rows)):
        if lines := list(dict.fromkeys(section)):
            terminal.line()
            terminal.paragraph("\n".join(lines))


def _shown(points: list[Judged], first: Judged | None) -> list[Judged]:
    if len(points) <= _MOST_ROWS:
        return points
    shown = ([point for point in points if point.flaws] or points)[:_MOST_ROWS]
    return shown if first is None or any(point is first for point in shown) else [*shown[:-1], first]


def print_headline(terminal: Terminal, result: Outcome, text: str, limits: Iterable[str]) -> None:
    """`text` says what was compared, for when nothing is wrong."""
    verdict, wrong = result.verdict_of_values, result.first_wrong
    word = verdict.value
    if wrong and (first := wrong.point.first) and verdict is not Verdict.INCOMPLETE:
        place = _place(first, first.source if _has_several_sources(result) else None)
        opening = "first" if verdict is Verdict.DIFFERENT else "the doubt is"
        text = (
            _bracket(result, wrong)
            if wrong.is_bracketed
            else f"{opening} at {place or first.golden_key or 'the array'}"
        )
    elif result.failures:
        word = _MATCHING_SO_FAR
    if result.mismatched and verdict.passes:
        text += f"; {result.mismatched:,} are off, within the share allowed"
    opening, *rest = wrapped("; ".join([f"{word}: {text}", *limits]), terminal.size.columns)
    style = "bold" if word == _MATCHING_SO_FAR else VERDICT_STYLES[verdict]
    terminal.line("\n".join([terminal.styled(word, style) + opening.removeprefix(word), *rest]))


def _place(first: Difference, source: str | None = None) -> str:
    name = ", ".join(filter(None, [first.label or _key_of(first), short_location(first.location)]))
    return place_name(None if source == name else source, first.launch, first.core, first.desc, name, first.loop)


def _bracket(result: Outcome, wrong: Judged) -> Text:
    """`right up to centred (norm.cpp:11), wrong from rstdLocal (norm.cpp:14) on`"""
    is_known, right = wrong.point.verdict == Verdict.DIFFERENT, result.right_before_first
    rest = Text("wrong from {name} on" if is_known else "in doubt from {name} on", name=_name_and_line(wrong.point))
    return Text("right up to {name}, {rest}", name=_name_and_line(right[-1].point), rest=rest) if right else rest


def _name_and_line(point: Checkpoint) -> str:
    return f"{point.label} ({short_location(point.location)})" if point.label and point.location else point.name


def _print_lines(terminal: Terminal, result: Outcome, wrong: Judged) -> None:
    """The kernel's calls around the fault, and what the script does there."""
    right = result.right_before_first[-1].kernel_lines if wrong.is_bracketed and result.right_before_first else []
    script = result.between or [line for line in [wrong.script_line] if line]
    parts = {"right": right, "wrong" if right else "kernel": wrong.kernel_lines, "script": script}
    if any(parts.values()):
        terminal.line()
    for title, lines in parts.items():
        for line in lines[:_MOST_LINES]:
            terminal.paragraph(f"{title:6}  {line.location}  {line.text}", indent=2)
        if len(lines) > _MOST_LINES:
            terminal.line(f"  {title:6}  and {len(lines) - _MOST_LINES:,} more lines, up to {lines[-1].location}")


def _limits(result: Outcome) -> Iterator[str]:
    """What the verdict does not cover."""
    yield from result.not_read[:_MOST_FAILURES]
    if len(result.not_read) > _MOST_FAILURES:
        yield f"and {len(result.not_read) - _MOST_FAILURES:,} more"
    partly = [
        f"{percent(point.coverage)} of {point.golden_key or 'the golden'}"
        for point in (one.point for one in result.judged if one.is_partly_covered)
        if point.coverage and point.verdict != Verdict.CANNOT_TELL
    ]
    if partly:
        yield f"covers only {short_list(list(dict.fromkeys(partly)))}"
    left_out = []
    if result.unused_goldens == [_golden_name(None)]:
        left_out.append(_golden_name(None))
    elif goldens := result.unused_goldens:
        left_out.append(f"{plural(len(goldens), 'golden')} {short_list(goldens)}")
    if result.not_compared:
        left_out.append(short_list(result.not_compared))
    if left_out:
        yield f"not compared: {' and '.join(left_out)}"


def _answer(wrong: Judged) -> Iterator[str]:
    point, first = wrong.point, wrong.flaws[0].difference
    if wrong.is_bracketed:
        yield f"first at {_place(first)}"
    if first.kind == "value" and wrong.golden and wrong.golden.step and not wrong.golden.is_result:
        is_guessed = wrong.is_bracketed and wrong.golden.claim is Claim.STEP
        template = "it is taken for {step}, which it resembles" if is_guessed else "it should equal {step}"
        yield Text(template, step=step_name(first.golden_key, wrong.golden.step))
    if first.kind == "value":
        yield f"{_element(first)}: {first.message}"
    elif point.verdict == Verdict.INCOMPLETE:
        loop = first.loop if first.kind == "missing" else None
        place = place_name(None, first.launch, first.core if loop is not None else None, first.desc, first.label, loop)
        yield f"{place}: {first.message}" if place else first.message
    else:
        yield first.message
    for flaw in wrong.other_flaws:
        yield f"also: {flaw.message}"
    if point.patterns:
        yield f"pattern: {_patterns(point)}"
        yield from _causes(point)


def _flow(result: Outcome, wrong: Judged) -> Iterator[str]:
    if result.origin:
        yield result.origin
    if wrong.point.verdict != Verdict.INCOMPLETE and (
        clean := [right.point.name for right in result.right_before_first]
    ):
        earlier = f" and {len(clean) - _MOST_CORRECT:,} earlier" if len(clean) > _MOST_CORRECT else ""
        yield f"correct before it: {', '.join(clean[-_MOST_CORRECT:])}{earlier}"


def _causes(point: Checkpoint) -> list[str]:
    telling = [pattern for pattern in point.patterns if pattern.name not in OF_PLACE] or point.patterns[:1]
    count = next((at + 1 for at, pattern in enumerate(telling) if pattern.name in _EXPLAIN_THE_REST), None)
    return [f"{pattern.name}: {pattern.cause}" for pattern in telling[:count] if pattern.cause]


def _element(first: Difference) -> str:
    where = f"element {first.index}"
    if first.coordinates:
        where += f" as dumped, {list(first.coordinates)} in its shape"
    if first.golden_index is not None:
        where += f", in {_golden_name(first.golden_key)} {list(first.golden_coordinates or [first.golden_index])}"
    return where


def _golden_name(key: str | None) -> str:
    return f"the golden {key}" if key else "the golden"


def _patterns(point: Checkpoint) -> str:
    return "; ".join(pattern.message for pattern in point.patterns)


def _other_findings(shown: list[Judged], first: Judged | None) -> Iterator[str]:
    for judged in shown:
        point = judged.point
        if judged is first:
            continue
        if point.patterns and not point.follows_from_first:
            yield f"{point.name}: {_patterns(point)}"
        for flaw in judged.flaws:
            if flaw.difference.kind in ("size", "unplaced"):
                yield f"{point.name}: {flaw.difference.message}"


def _inferred(points: list[Checkpoint]) -> Iterator[str]:
    """`desc 118 = centred, 3 rows of 777 (+7 padding) a tile, 100% covered`"""
    for point in points:
        if not point.placement and not point.guesses:
            continue
        parts = [f"{point.name} = {point.golden_key or 'the golden'}"]
        if point.placement:
            parts.append(point.placement)
        if point.coverage is not None and point.compared:
            parts.append(f"{percent(point.coverage)} covered")
        yield "; ".join([", ".join(parts), *(f"a guess: {guess}" for guess in point.guesses)])


def _tolerances(points: list[Checkpoint]) -> Iterator[str]:
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for point in sorted(points, key=lambda point: point.equal) if len(points) > _MOST_TOLERANCES else points:
        if point.tolerance:
            names[point.tolerance][point.name] = None
    for tolerance in list(names)[:_MOST_TOLERANCES]:
        yield f"tolerance of {short_list(list(names[tolerance]))}: {tolerance}"
    if len(names) > _MOST_TOLERANCES:
        yield "-f json gives the tolerances of the others"


def _key_of(first: Difference) -> str | None:
    """The golden's key, where it says more than the desc does."""
    key = first.golden_key
    return key if key and first.desc is not None and str(first.desc) not in key else None
