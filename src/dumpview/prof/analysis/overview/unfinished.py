"""Tasks that started and have no end, and what can have caused that."""

from dumpview.prof.analysis.overview.rows import Row, microseconds
from dumpview.prof.analysis.timings import Timing
from dumpview.prof.runs import Unfinished

NEVER_ENDED, CUT_OFF, END_LOST = CAUSES = ("never_ended", "cut_off", "end_lost")
_MOST_LISTED = 100


def _cause(task: Unfinished, longest: float | None) -> str:
    if task.followed_at is not None:  # a stream runs its tasks one after another
        return END_LOST
    if task.watched is not None and longest is not None and task.watched <= longest:
        return CUT_OFF
    return NEVER_ENDED


def unfinished_tasks(tasks: list[Unfinished], timings: list[Timing]) -> Row:
    """The gravest come first."""
    longest: dict[str | None, float] = {}
    for timing in timings if tasks else ():
        longest[timing.operator.name] = max(longest.get(timing.operator.name, 0), timing.durations[-1])

    def gravity(task: Unfinished) -> tuple[int, bool, int]:
        return CAUSES.index(_cause(task, longest.get(task.name))), not task.is_kernel, task.start

    rows = [
        {
            "name": task.name,
            "type": task.type,
            "is_kernel": task.is_kernel,
            "stream": task.stream,
            "task": task.task,
            "cause": _cause(task, longest.get(task.name)),
            "watched_us": microseconds(task.watched),
            "longest_us": microseconds(longest.get(task.name)),
        }
        for task in sorted(tasks, key=gravity)[:_MOST_LISTED]
    ]
    return {"unfinished": rows, "unfinished_left_out": len(tasks) - len(rows)}
