"""Short spellings for lists of numbers and cores, in the form that the filters take."""

from collections.abc import Iterable
from itertools import groupby

from dumpview.records import core_rank

_MOST_SHOWN = 12


def _runs(numbers: Iterable[int]) -> list[str]:
    runs = []
    for _, pairs in groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        runs.append(f"{run[0]}..{run[-1]}" if len(run) > 1 else str(run[0]))
    return runs


def short_list(items: list[str]) -> str:
    more = len(items) - _MOST_SHOWN
    return ", ".join(items[:_MOST_SHOWN]) + (f" and {more} more" if more > 0 else "")


def number_list(numbers: Iterable[int]) -> str:
    """`0..3, 7`"""
    return short_list(_runs(numbers))


def core_list(cores: Iterable[str | None]) -> str:
    """`AIC-0, AIV-0..3`"""
    items: list[str] = []
    for kind, ranked in groupby(sorted(set(cores), key=core_rank), lambda core: core_rank(core)[0]):
        if kind < 2:
            items += [f"{('AIC', 'AIV')[kind]}-{run}" for run in _runs(core_rank(core)[1] for core in ranked)]
        else:
            items += sorted(core or "an unnamed core" for core in ranked)
    return short_list(items)


def counted(count: int, noun: str) -> str:
    """`1 core`, `2,048 values`"""
    return f"{count:,} {noun}{'s' * (count != 1)}"
