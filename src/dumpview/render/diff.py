"""The report of `diff`: the verdict first, then the evidence, then how it was compared."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from dumpview.analysis.diff.result import Checkpoint, Difference, Result
from dumpview.analysis.diff.window import window_of
from dumpview.analysis.diff.worst import largest_errors
from dumpview.model.names import counted, place_name, plural, short_list
from dumpview.output.quantities import percent
from dumpview.output.terminal import Terminal, wrapped
from dumpview.render.check import print_finding
from dumpview.render.diff_json import print_json
from dumpview.render.diff_table import print_checkpoints, print_map
from dumpview.render.diff_values import print_largest, print_window

__all__ = ["print_json", "print_report"]

_MOST_CORRECT = 4
_MOST_ROWS = 40
_MOST_FAILURES = 5
_MOST_TOLERANCES = 12
_MATCHING_SO_FAR = "What was dumped matches"
_STYLES = {
    "EQUAL": "bold green",
    _MATCHING_SO_FAR: "bold",
    "DIFFERENT": "bold red",
    "CANNOT TELL": "bold yellow",
    "INCOMPLETE": "bold yellow",
}
OF_PLACE = ("cores", "loops", "descs", "rows", "columns")  # patterns that say least about the cause


def print_report(terminal: Terminal, result: Result, *, worst: int | None = None) -> None:
    """`worst` is how many of the largest errors to list."""
    wrong, points = result.first_wrong, result.checkpoints
    sources = len({point.source for point in points} - {None}) > 1
    if result.failures:
        _print_failures(terminal, result)
    if points:
        _print_headline(terminal, result, sources)
    if wrong and wrong.first:
        for text in _answer(result, wrong, wrong.first):
            terminal.paragraph(text, indent=2)
    for note in result.notes:
        terminal.paragraph(f"note: {note}", indent=2)
    if wrong and (window := window_of(wrong)):
        terminal.line()
        print_window(terminal, wrong, window)
    if points and worst:
        terminal.line()
        print_largest(terminal, largest_errors(result, worst), sources=sources)
    if points:
        _print_evidence(terminal, result, sources)


def _print_failures(terminal: Terminal, result: Result) -> None:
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


def _print_evidence(terminal: Terminal, result: Result, sources: bool) -> None:
    wrong, points = result.first_wrong, result.checkpoints
    shown = _shown(points, wrong)
    terminal.line()
    print_checkpoints(terminal, shown, sources=sources)
    if len(shown) < len(points):
        terminal.line(f"and {len(points) - len(shown):,} more; -f json lists them all")
    if wrong and wrong._picture:
        terminal.line()
        print_map(terminal, wrong, wrong._picture)
    for section in (_other_findings(shown, wrong), _inferred(shown), _tolerances(shown)):
        if lines := list(dict.fromkeys(section)):
            terminal.line()
            terminal.paragraph("\n".join(lines))


def _shown(points: list[Checkpoint], first: Checkpoint | None) -> list[Checkpoint]:
    if len(points) <= _MOST_ROWS:
        return points
    shown = ([point for point in points if point.first] or points)[:_MOST_ROWS]
    return shown if first is None or any(point is first for point in shown) else [*shown[:-1], first]


def _print_headline(terminal: Terminal, result: Result, sources: bool) -> None:
    wrong = result.first_wrong
    if wrong and (first := wrong.first):
        source = first.source if sources else None
        place = place_name(source, first.launch, first.core, first.desc, first.label or _key_of(first), first.loop)
        if first.kind == "unplaced":
            verdict, text = "CANNOT TELL", f"the values do not settle where {wrong.name} belongs"
        else:
            verdict, text = "DIFFERENT", f"first at {place or first.golden_key or 'the array'}"
    else:
        verdict = _MATCHING_SO_FAR if result.failures else "EQUAL"
        text = f"{counted(result.compared, 'value')} in {counted(len(result.checkpoints), 'checkpoint')}"
        if result.not_read and not result.failures:
            verdict, text = "INCOMPLETE", f"no difference in {text}"
        if result.mismatched:
            text += f"; {result.mismatched:,} are off, within the share allowed"
    opening, *rest = wrapped("; ".join([f"{verdict}: {text}", *_limits(result)]), terminal.size.columns)
    terminal.line("\n".join([terminal.styled(verdict, _STYLES[verdict]) + opening.removeprefix(verdict), *rest]))


def _limits(result: Result) -> Iterator[str]:
    """What the verdict does not cover."""
    yield from result.not_read[:_MOST_FAILURES]
    if len(result.not_read) > _MOST_FAILURES:
        yield f"and {len(result.not_read) - _MOST_FAILURES:,} more"
    partly = [
        f"{percent(point.coverage)} of {point.golden_key or 'the golden'}"
        for point in result.checkpoints
        if point.coverage is not None and point.coverage < 1 and point.compared
    ]
    if partly:
        yield f"covers only {short_list(list(dict.fromkeys(partly)))}"
    if result.shared_failures:
        yield "but every run failed, and dumpview check says how"
    left_out = []
    if result.unused_goldens == [_golden_name(None)]:
        left_out.append(_golden_name(None))
    elif goldens := result.unused_goldens:
        left_out.append(f"{plural(len(goldens), 'golden')} {short_list(goldens)}")
    if result.not_compared:
        left_out.append(short_list(result.not_compared))
    if left_out:
        yield f"not compared: {' and '.join(left_out)}"


def _answer(result: Result, wrong: Checkpoint, first: Difference) -> Iterator[str]:
    yield f"{_element(first)}: {first.message}" if first.kind == "value" else first.message
    for flaw in wrong._other_flaws:
        yield f"also: {flaw.message}"
    if wrong.patterns:
        yield f"pattern: {_patterns(wrong)}"
        yield from _causes(wrong)
    if result.origin:
        yield result.origin
    same_launch = (
        point for point in result.checkpoints if (point.source, point.launch) == (first.source, first.launch)
    )
    if clean := [point.name for point in same_launch if point.equal and point._flow < wrong._flow]:
        earlier = f" and {len(clean) - _MOST_CORRECT:,} earlier" if len(clean) > _MOST_CORRECT else ""
        yield f"correct before it: {', '.join(clean[-_MOST_CORRECT:])}{earlier}"


def _causes(point: Checkpoint) -> list[str]:
    telling = [pattern for pattern in point.patterns if pattern.name not in OF_PLACE] or point.patterns[:1]
    return [f"{pattern.name}: {pattern.cause}" for pattern in telling if pattern.cause]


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


def _other_findings(points: list[Checkpoint], first: Checkpoint | None) -> Iterator[str]:
    for point in points:
        if point is first:
            continue
        if point.patterns and not point.follows_from_first:
            yield f"{point.name}: {_patterns(point)}"
        for flaw in (point.first, *point._other_flaws):
            if flaw and flaw.kind in ("size", "unplaced"):
                yield f"{point.name}: {flaw.message}"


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
