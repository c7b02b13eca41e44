"""A run that crashed or failed an assert is not equal to anything, though all that it dumped before may be right."""

from collections.abc import Sequence

from dumpview.analysis.check.findings import Finding
from dumpview.analysis.diff.result import Result


def add_failures(result: Result, of_each_run: Sequence[list[Finding]]) -> None:
    """Runs that all fail do not differ in that, as with a dump and the log of the same run."""
    for findings in of_each_run:
        result.notes += [found.message.partition("\n")[0] for found in findings if found.severity != "error"]
    errors = [[found for found in findings if found.severity == "error"] for findings in of_each_run]
    if len(errors) > 1 and all(errors):
        result.shared_failures = errors[0]
    else:
        result.failures = [found for findings in errors for found in findings]
