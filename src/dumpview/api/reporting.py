"""Writing a report from Python."""

import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from dumpview.analysis.select import Selection
from dumpview.api.comparing import sides_of
from dumpview.api.diff_options import DiffOptions
from dumpview.api.report import Request, write_report
from dumpview.api.source import GivenLabels, GivenSource, Listener
from dumpview.api.stepping import GivenRules

_AGAINST = ("core", "desc", "loop", "launch")


def report(
    actual: Any,
    expected: Any = None,
    *,
    output: str | os.PathLike[str] = "report.html",
    full: bool = False,
    steps: bool = False,
    rules: GivenRules = None,
    allow: str | Sequence[str] = (),
    as_type: str | None = None,
    labels: GivenLabels = None,
    source: GivenSource = None,
    binary: GivenSource = None,
    print_values: bool = False,
    **options: Any,
) -> Path:
    """`dumpview report`: write the page, and give its path. The sides and the other options are those of `compare`.

    A file that is already there is replaced only with `force`. Damaged input is told on the page, unless `strict`.
    """
    filters = {field.name: options.pop(field.name, None) for field in fields(Selection) if field.init}
    against = {name: options.pop(f"against_{name}", None) for name in _AGAINST}
    diff_options = DiffOptions(
        filters={name: value for name, value in filters.items() if value is not None},
        allow=allow,
        against={name: value for name, value in against.items() if value is not None},
        **options,
    )
    sides = sides_of(
        actual,
        expected,
        diff_options,
        as_type=as_type,
        labels=labels,
        kernel=source,
        binary=binary,
        print_values=print_values,
    )
    request = Request(
        source=sides.source,
        others=sides.others,
        in_memory=sides.in_memory,
        options=diff_options,
        full=full,
        rules=rules or ([] if steps else None),
    )
    write_report(request, output, Listener())
    return Path(output)
