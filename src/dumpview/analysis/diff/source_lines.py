"""The lines of the kernel and of the script that a comparison points to."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from dumpview.analysis.diff.outcome import Judged, Line, Outcome
from dumpview.analysis.diff.patterns.earlier import earlier_step, step_name
from dumpview.analysis.diff.result import Checkpoint
from dumpview.formats.golden.reader import Golden
from dumpview.messages import Text, joined
from dumpview.model.steps import Step
from dumpview.model.verdict import Verdict

if TYPE_CHECKING:
    from dumpview.formats.kernel_source.calls import KernelSource

_MOST_SUGGESTED = 3  # steps to dump; each one halves what is left
_NO_COMPUTATION = re.compile(
    r"rand|fromfile|load|arange|linspace|zeros|ones|^[\w.]+\.(astype|to|float|half)\([\w.]*\)$"
)
_OTHER_INPUTS = Text(
    "no checkpoint equals a step of the script, so the kernel may have run on other inputs. A script with no "
    "random seed writes new inputs each time. Run dumpview trace first, and then the kernel"
)
_STILL_TELLING = ("cores", "loops", "descs", "rows", "columns", "tail", "factor", "offset")  # beside `earlier_step`


def kernel_lines(point: Checkpoint, kernel: "KernelSource | None") -> list[Line]:
    """Return the calls that can have dumped it."""
    calls = (call for desc in point.descs for call in (kernel.calls(desc) if kernel else ()))
    return list(dict.fromkeys(Line(call.location, call.line_text) for call in calls))


def add_steps(outcome: Outcome, goldens: Golden) -> None:
    """Say what the other goldens tell about the first wrong checkpoint."""
    if not (wrong := outcome.first_wrong):
        return
    if goldens.has_steps and len(wrong.pairing.members) > 1 and _is_unrelated(outcome):
        outcome.notes.append(_OTHER_INPUTS)
    if pattern := earlier_step(wrong, goldens):
        patterns = [one for one in wrong.point.patterns if one.name in _STILL_TELLING]
        wrong.point.patterns = sorted([pattern, *patterns], key=lambda one: one.name != "tail")
    if wrong.is_bracketed:
        outcome.between = list(dict.fromkeys(Line(one.location, one.line_text) for one in _between(outcome, goldens)))


def _is_unrelated(outcome: Outcome) -> bool:
    return all(point.verdict == Verdict.CANNOT_TELL for point in outcome.checkpoints)


def _step_of(judged: Judged) -> Step | None:
    return judged.golden.step if judged.golden else None


def _between(outcome: Outcome, goldens: Golden) -> Iterator[Step]:
    """Yield the steps after those that are right, up to the first one that is known to be wrong."""
    up_to = next((step.order for one in outcome.judged if one.flaws and (step := _step_of(one))), -1)
    right = {step.order for one in outcome.right_before_first if (step := _step_of(one))}
    after = max((order for order in right if order < up_to), default=-1)
    steps = (one.step for one in goldens.tensors.values() if one.step and one.step.order not in right)
    steps = (step for step in steps if step.text != step.name)  # a function's arguments are no work
    # In a loop, each step also follows the later ones of the turn before.
    return (step for step in steps if step.order <= up_to and (step.order > after or step.stacked > 1))


def what_to_dump(wrong: Judged, goldens: Golden) -> Text:
    """Return the next thing to do about a wrong output."""
    result = _step_of(wrong)
    named = [(key, one.step) for key, one in goldens.tensors.items() if one.step and one.step is not result]
    computed = [
        (key, step) for key, step in named if step.inside or (step.name and not _NO_COMPUTATION.search(step.text))
    ]
    earlier = [(key, step) for key, step in computed if result and step.order < result.order]
    if not earlier:
        return Text(
            "to find the step, call DumpTensor after the copy in, half way through the computation, and before the "
            "copy out. Then run your data script with `dumpview trace`, and give diff the log, the golden and the trace"
        )
    count = min(len(earlier), _MOST_SUGGESTED)
    picked = dict.fromkeys(earlier[len(earlier) * (number + 1) // (count + 1)] for number in range(count))
    template = (
        "to find the step, call DumpTensor on the kernel's result, and on the tensors that correspond to {steps}. "
        "Then give diff the log instead of the output file"
    )
    return Text(template, steps=joined([step_name(*one) for one in picked]))
