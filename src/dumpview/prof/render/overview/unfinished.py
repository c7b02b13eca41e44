"""Tasks that started and have no end."""

from dumpview.model.names import counted, short_list
from dumpview.output.quantities import duration
from dumpview.output.terminal import Terminal
from dumpview.prof.analysis.overview import Row
from dumpview.prof.analysis.overview.unfinished import CUT_OFF, END_LOST
from dumpview.prof.render.overview.words import device_name

_MOST_SHOWN = 5


def _explanation(task: Row) -> str:
    watched, longest = duration(task["watched_us"]), duration(task["longest_us"])
    if task["cause"] == CUT_OFF:
        return f"The capture stopped {watched} later and other launches took up to {longest}, so it may be sound."
    causes = "It hung or crashed" if task["is_kernel"] else "It may have been waiting for another stream or rank"
    text = f"{causes}, or the capture stopped while it ran."
    if task["watched_us"]:
        text += f" The capture went on for {watched} after its start."
    if task["longest_us"] is not None:
        text += f" Its other launches took at most {longest}."
    return text


def _sentence(task: Row, place: str) -> str:
    noun = "kernel" if task["is_kernel"] else "task"
    subject = f"The {noun} {task['name']}" if task["name"] else f"A {noun} of type {task['type']}"
    where = f"{place}, stream {task['stream']}, task {task['task']}"
    return f"{subject} started and never ended ({where}). {_explanation(task)}"


def print_unfinished(terminal: Terminal, overviews: list[Row]) -> None:
    """Of all captures, kernels first. Those whose streams went on are left for `lost_ends`."""
    found = [
        (task, device_name(device) + (f" of {overview['capture']}" if len(overviews) > 1 else ""))
        for overview in overviews
        for device in overview["devices"]
        for task in device["unfinished"]
        if task["cause"] != END_LOST
    ]
    found.sort(key=lambda pair: (pair[0]["cause"] == CUT_OFF, not pair[0]["is_kernel"]))
    for task, place in found[:_MOST_SHOWN]:
        terminal.paragraph(_sentence(task, place))
    if len(found) > _MOST_SHOWN:
        is_cut = any(device["unfinished_left_out"] for overview in overviews for device in overview["devices"])
        terminal.line(f"and {'at least ' if is_cut else ''}{len(found) - _MOST_SHOWN:,} more; see -f json")
    if found:
        terminal.line()


def lost_ends(device: Row) -> list[str]:
    lost = [task for task in device["unfinished"] if task["cause"] == END_LOST]
    if not lost:
        return []
    names = short_list(list(dict.fromkeys(task["name"] or task["type"] for task in lost)))
    count = counted(len(lost) + device["unfinished_left_out"], "task")
    return [
        f"The end of {count} is missing ({names}). Later tasks of the same stream finished, so this is no hang: "
        "the log was lost or the task was aborted. The table leaves such launches out."
    ]
