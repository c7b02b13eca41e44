"""Calls that were never left, in words. Threads and processes of which the same is true share a sentence."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from dumpview.model.names import counted, short_list
from dumpview.output.quantities import duration
from dumpview.output.terminal import Terminal, one_line
from dumpview.pti.analysis.activity import Activity
from dumpview.pti.analysis.open_calls import AT_END, RECENT, STANDING, UNKNOWN, Row
from dumpview.pti.formats.process import BEFORE_ALL

_VERDICTS = {
    STANDING: "It had stood for {} when last seen. If the program hangs, this is where.",
    AT_END: "It had been open for at least {} when the recording ended cleanly, so the program ended during it.",
    UNKNOWN: "It had stood for at least {}, but the rest of the recording is lost, so it may have returned.",
    RECENT: "It had been open for {} when last seen, which is too short to tell a hang from a call that returned.",
}
_GAP = "Callback records were lost after it was entered, so it may have returned."


class _Finding(NamedTuple):
    source: str  # of the first process that it names
    headline: str
    details: str


def _grouped(rows: list[Row], *keys: str) -> list[list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[repr([row[key] for key in keys]), row.get("stood_us") is None].append(row)
    return list(groups.values())


def _who(rows: list[Row]) -> str:
    # Ranks on different machines can have the same process id.
    pids = [str(pid) for _, pid in dict.fromkeys((row["source"], row["processId"]) for row in rows)]
    if len(pids) > 1:
        return f"{len(pids):,} processes ({short_list(pids)})"
    threads = [str(row["threadId"]) for row in rows if "threadId" in row]
    if not threads:
        return f"process {pids[0]}"
    return f"process {pids[0]}, {'thread' if len(threads) == 1 else 'threads'} {short_list(threads)}"


def _verdict(rows: list[Row]) -> str:
    if rows[0]["stood_us"] is None:
        return _GAP
    shortest, longest = (duration(pick(row["stood_us"] for row in rows)) for pick in (min, max))
    return _VERDICTS[rows[0]["state"]].format(shortest if shortest == longest else f"{shortest} to {longest}")


def _surroundings(row: Row) -> Iterator[str]:
    if row["collective_number"]:
        yield f"It is call {row['collective_number']:,} of this collective in the recording."
    if row["outer_calls"]:
        yield f"It was called inside {' > '.join(row['outer_calls'])}."
    if row["inner_calls"]:
        yield f"Inside it, the thread had last entered {' > '.join(row['inner_calls'])}."
    if row["previous_call"]:
        yield f"The call before it was {row['previous_call']}, which returned."


def _whereabouts(row: Row) -> str:
    if row["last_call"] is None:
        return "No calls were recorded there, so this is not certain."
    entered = f"Recorded calls of it: {row['times_entered']:,}."
    where = f"Open: {', '.join(row['open_calls'])}." if row["open_calls"] else f"Last call: {row['last_call']}."
    return f"{entered} {where} {'Ended cleanly.' if row['ended'] else 'Killed or still running.'}"


def _in_calls(open_calls: list[Row]) -> Iterator[_Finding]:
    alike = ("name", "state", "collective_number", "outer_calls", "inner_calls", "previous_call")
    for rows in _grouped(open_calls, *alike):
        details = " ".join([_verdict(rows), *_surroundings(rows[0])])
        yield _Finding(rows[0]["source"], f"{rows[0]['name']} was entered and never left: {_who(rows)}", details)


def _elsewhere(not_in_collective: list[Row]) -> Iterator[_Finding]:
    for rows in _grouped(not_in_collective, "name", "ended", "times_entered", "open_calls", "last_call"):
        yield _Finding(rows[0]["source"], f"Not in {rows[0]['name']}: {_who(rows)}", _whereabouts(rows[0]))


def print_open_calls(terminal: Terminal, stats: Row, top: int) -> None:
    for findings in (list(_in_calls(stats["open_calls"])), list(_elsewhere(stats["not_in_collective"]))):
        for _, headline, details in findings[:top]:
            terminal.paragraph(one_line(headline))
            terminal.paragraph(one_line(details), indent=2)
        if len(findings) > top:
            terminal.line(f"and {counted(len(findings) - top, 'more finding')}; see --top")


def warn_of_open_calls(activity: Activity) -> None:
    """For the commands whose output has no room for them."""
    by_source = {process.source: process for process in activity.processes}
    for source, headline, details in (*_in_calls(activity.open_calls), *_elsewhere(activity.not_in_collective)):
        by_source[source].report("warning", f"{headline}. {details}", at=BEFORE_ALL)
