"""Which file of one run goes with which file of another."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

from dumpview.io.paths import is_archive
from dumpview.messages import SEMICOLON, Text, joined, plural

_PACKED = re.compile(r"\.(gz|xz|bz2|zst)$")
_TIME = re.compile(r"\d{4}[-_]\d\d[-_]\d\d(?:[-_T ]\d\d(?:[-_:.]?\d\d){1,2})?|\d{8,}(?:[-_T]\d{6}(?!\d))?")
# A number that counts something is no process id, however long it is.
_PROCESS_ID = re.compile(r"((?:rank|device|dev|npu|step|iter|epoch|layer|core|block)[-_]?\d+)|pid[-_=]?\d+|\d{4,}")
_TASK_AND_STREAM = re.compile(r"(?:\.[0-9*]+){1,2}\.\*$")  # an operator dump's name ends in these and its time


class Side(NamedTuple):
    paths: Sequence[str]  # as the user named them
    sources: list[str]  # the dumps found there, in order

    @property
    def names_its_files(self) -> bool:
        return set(self.sources) <= set(self.paths)

    def relative_names(self) -> dict[str, str]:
        """Each source's path below the folder that was named, or else below the one that holds them all."""
        root = os.path.join(self.paths[0], "") if len(self.paths) == 1 else None
        if root is None or not all(os.path.join(source, "").startswith(root) for source in self.sources):
            return self.names_below_shared_folder()
        return {source: source[len(root) :] or "." for source in self.sources}

    def names_below_shared_folder(self) -> dict[str, str]:
        folders = [source.split(os.sep)[:-1] for source in self.sources]
        shared = takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))
        root = "".join(names[0] + os.sep for names in shared)
        return {source: source[len(root) :] or "." for source in self.sources}


class Partners(NamedTuple):
    of_expected: dict[str, str]  # the actual source of each expected one that has a partner
    notes: list[str]


def _without_packing(name: str) -> str:
    return _PACKED.sub("", name)


def _without_times(name: str) -> str:
    return _TIME.sub("*", _without_packing(name))


def _without_ids(name: str) -> str:
    masked = _PROCESS_ID.sub(lambda match: match[1] or "*", _without_times(name))
    return _TASK_AND_STREAM.sub(".*", masked)


def _without_suffix(name: str) -> str:
    return re.sub(r"\.[A-Za-z]+$", "", _without_ids(name))


# From the strictest to the loosest: what is stable in a name, and what was left out of it.
_STABLE_PARTS: list[tuple[Callable[[str], str], str | None]] = [
    (str, None),
    (_without_packing, None),
    (_without_times, Text("dates and times")),
    (_without_ids, Text("times and ids")),
    (_without_suffix, Text("times, ids and suffixes")),
]


def pair_sources(actual: Side, expected: Side) -> Partners:
    if _paired_by_the_user(actual, expected):
        return Partners(dict(zip(expected.sources, actual.sources, strict=True)), [])
    ours, theirs = actual.relative_names(), expected.relative_names()
    if set(ours.values()).isdisjoint(theirs.values()) and any(map(is_archive, (*actual.paths, *expected.paths))):
        # An archive usually holds the folder that was packed, and not only what was in it.
        ours, theirs = actual.names_below_shared_folder(), expected.names_below_shared_folder()
    partners = Partners({}, [])
    for stable_part, left_out in _STABLE_PARTS:
        pairs, guessed = _with_equal(stable_part, ours, theirs)
        if pairs and left_out:
            our, their = pairs[0]
            note = plural(
                len(pairs),
                "1 file was paired by name, ignoring {left_out}: {ours} with {theirs}",
                "{count:,} files were paired by name, ignoring {left_out}: {ours} with {theirs}",
                left_out=left_out,
                ours=ours[our],
                theirs=theirs[their],
            )
            guess = Text("files with the same remaining name were paired in order, which is a guess")
            partners.notes.append(joined([note, guess], SEMICOLON) if guessed else note)
        for our, their in pairs:
            partners.of_expected[their] = our
            del ours[our], theirs[their]
    if _only_named_otherwise(ours, theirs) and not partners.of_expected:
        (our,), (their,) = ours, theirs
        template = "{ours} is compared with {theirs}, as each is the only dump on its side"
        return Partners({their: our}, [Text(template, ours=our, theirs=their)])
    return partners


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) or is_archive(path)


def _paired_by_the_user(actual: Side, expected: Side) -> bool:
    if len(actual.sources) != len(expected.sources):
        return False
    if len(actual.sources) == 1:
        return not all(map(_is_folder, (*actual.paths, *expected.paths))) or actual.names_its_files
    return actual.names_its_files and expected.names_its_files


def _only_named_otherwise(ours: dict[str, str], theirs: dict[str, str]) -> bool:
    """`bad.bin` goes with `good.bin`, but `rank0.bin` does not go with `rank1.bin`."""
    names = [*ours.values(), *theirs.values()]
    return len(ours) == len(theirs) == 1 and len({re.sub(r"\d+", "", name) for name in names}) == 2


def _with_equal(
    stable_part: Callable[[str], str], ours: dict[str, str], theirs: dict[str, str]
) -> tuple[list[tuple[str, str]], bool]:
    """The pairs of sources whose names have equal stable parts, and whether several had the same."""
    groups: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, names in enumerate((ours, theirs)):
        for source, name in names.items():
            groups[stable_part(name)][side].append(source)
    shared = [(our, their) for our, their in groups.values() if our and their]
    pairs = [pair for our, their in shared for pair in zip(our, their, strict=False)]
    return pairs, any(len(our) > 1 or len(their) > 1 for our, their in shared)
