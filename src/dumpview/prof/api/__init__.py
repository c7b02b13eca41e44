"""Where the steps of `prof` are wired together, and all that its commands may use of them."""

from dumpview.prof.analysis.changes import NOT_COMPARED
from dumpview.prof.analysis.overview import View
from dumpview.prof.analysis.steps import IterationId
from dumpview.prof.analysis.timings import Choice
from dumpview.prof.api.batch import Batching, Outcome
from dumpview.prof.api.comparing import compare_runs
from dumpview.prof.api.exporting import ExportOptions, export
from dumpview.prof.api.kernels import judge_kernels
from dumpview.prof.api.runs import summarise

__all__ = [
    "NOT_COMPARED",
    "Batching",
    "Choice",
    "ExportOptions",
    "IterationId",
    "Outcome",
    "View",
    "compare_runs",
    "export",
    "judge_kernels",
    "summarise",
]
