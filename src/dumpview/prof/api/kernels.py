"""`prof kernel`: find the launches that `msprof op` profiled, and judge each."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import NamedTuple

from dumpview.formats import other_content
from dumpview.io.paths import STDIN, is_archive
from dumpview.model.errors import InputError, OptionError
from dumpview.model.names import short_list
from dumpview.prof.analysis.kernel import Verdict, judge
from dumpview.prof.analysis.kernel.run import plain_names
from dumpview.prof.formats.notices import Report
from dumpview.prof.formats.opprof import find_launches
from dumpview.prof.formats.opprof.launch import Launch
from dumpview.prof.formats.packed import open_folder


class _Found(NamedTuple):
    source: str
    launch: Launch
    files: frozenset[str]


def _nothing_here(path: str) -> str:
    if hint := other_content.hint_for(path, own=other_content.KERNEL_PROFILES):
        return f"{path}: no launch of msprof op here; {hint}"
    where = "looked for OpBasicInfo.csv, PipeUtilization.csv, visualize_data.bin and the simulator's core folders"
    return f"{path}: no launch of msprof op can be read here; {where}"


def _launches_at(path: str, report: Report) -> list[Launch]:
    if path != STDIN and not os.path.exists(path):
        raise InputError(f"{path}: No such file or directory")
    if os.path.isfile(path) and not is_archive(path):
        return find_launches(Path(path), report)
    top, losses = open_folder(path)  # a pipe can only hold an archive
    for loss in losses:
        report("problem", loss)
    return find_launches(top, report)


def _each_once(found: list[_Found]) -> list[_Found]:
    """A launch that was read from no other files than another one is part of it."""
    covered: set[str] = set()
    kept: set[int] = set()
    for index in sorted(range(len(found)), key=lambda index: -len(found[index].files)):
        if not found[index].files <= covered:
            covered |= found[index].files
            kept.add(index)
    return [found[index] for index in sorted(kept)]


def judge_kernels(paths: Sequence[str], names: Sequence[str], report: Report) -> tuple[list[Verdict], bool]:
    """Return the verdicts, and whether anything is damaged. A bad path does not stop the others.

    `names` are globs for a kernel's symbol, with or without its hash.
    """
    found, report_once = [], cache(report)  # several paths may lead to one file
    for path in dict.fromkeys(paths):
        try:
            if not (launches := _launches_at(path, report_once)):
                raise InputError(_nothing_here(path))
            found += [_Found(path, launch, frozenset(map(os.path.realpath, launch.files))) for launch in launches]
        except InputError as error:
            report_once("error", str(error))
    found = _each_once(found)
    kernels = plain_names([one.launch for one in found])
    verdicts = [
        judge(one.launch, source=one.source, kernel=kernel)
        for one, kernel in zip(found, kernels, strict=True)
        if not names or any(fnmatchcase(name, glob) for name in (kernel, one.launch.name or "") for glob in names)
    ]
    if found and not verdicts:
        raise OptionError(f"--name {', '.join(names)} fits no kernel; there are {short_list(sorted(set(kernels)))}")
    return verdicts, report_once.cache_info().currsize > 0
