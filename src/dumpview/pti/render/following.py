"""`pti stats --follow`: tables that are redrawn in a window, or one snapshot after another."""

import os
import time

from dumpview.output import json_out
from dumpview.output.screen import Draft, Screen
from dumpview.output.terminal import Size, Terminal, wrapped
from dumpview.pti.analysis.stats import Row
from dumpview.pti.formats.growing import Progress, Report
from dumpview.pti.render.stats import print_stats

_MOST_REMARKS = 3
_USUAL_HEIGHT = 24


class Snapshots:
    """For a pipe or a file, and for JSON. Nothing is said twice in a row."""

    def __init__(self, terminal: Terminal, output_format: str, top: int, report: Report) -> None:
        self._terminal, self._format, self._top, self.report = terminal, output_format, top, report
        self._printed = b""
        self._standing: set[str] = set()  # waits, and silent recordings, that have been told

    def update(self, stats: Row, progress: Progress) -> None:
        if progress.records:
            self.finish(stats, progress)

    def show(self, progress: Progress, remarks: list[str]) -> None:
        standing = {**{wait: wait for wait in progress.waits}, **progress.silences}
        for subject, text in standing.items():
            if subject not in self._standing:
                self.report("note", text)
        self._standing = set(standing)

    def close(self) -> None:
        pass

    def finish(self, stats: Row, progress: Progress) -> None:
        draft = Draft(self._terminal)
        if self._format == "json":
            json_out.write(draft, json_out.lines([stats]))
        else:
            print_stats(draft, stats, self._format, self._top)
        if draft.data == self._printed:
            return
        if self._printed and self._format != "json":
            self._terminal.line(f"\n==== {time.strftime('%H:%M:%S')}, {progress.counts} ====\n")
        self._printed = bytes(draft.data)
        self._terminal.write(self._printed)
        self._terminal.flush()


class Window:
    """The tables get the lines that the remarks and the status line leave."""

    def __init__(self, terminal: Terminal, top: int, report: Report) -> None:
        self._terminal, self._top, self._print_message = terminal, top, report
        self._held: list[tuple[str, str]] = []  # levels and messages, until the window is given back
        self._screen = Screen(terminal)
        self._stats: Row | None = None
        self._fitted: dict[Size, list[bytes]] = {}

    @staticmethod
    def suits(terminal: Terminal) -> bool:
        return terminal.interactive and os.environ.get("TERM") != "dumb"

    def report(self, level: str, text: str) -> None:
        self._held.append((level, text))

    def print_held_messages(self) -> None:
        for level, text in self._held:
            self._print_message(level, text)

    def update(self, stats: Row, progress: Progress) -> None:
        self._stats, self._fitted = stats, {}

    def _tables(self, top: int) -> list[bytes]:
        draft = Draft(self._terminal)
        if self._stats:
            print_stats(draft, self._stats, "table", top)
        return draft.lines

    def _fit(self, height: int) -> list[bytes]:
        """Each table gives up rows first, and then the last tables go."""
        for top in range(min(self._top, max(height, 1)), 0, -1):
            if len(lines := self._tables(top)) <= height:
                return lines
        kept = lines[: max(height - 1, 0)]
        if b"" in kept:  # no table is left with only its titles
            kept = lines[: max(index for index, line in enumerate(lines[:height]) if not line)]
        return [*kept, b"The rest needs a taller window."][:height]

    def _foot(self, progress: Progress, remarks: list[str]) -> list[bytes]:
        draft = Draft(self._terminal)
        remarks = [*progress.waits, *remarks, *(text for _, text in reversed(self._held)), *progress.silences.values()]
        for remark in remarks[:_MOST_REMARKS]:
            draft.paragraph(remark)
        if len(remarks) > _MOST_REMARKS:
            draft.line(f"and {len(remarks) - _MOST_REMARKS:,} more")
        status = progress.counts
        if progress.processes:
            status += f", no new data for {progress.quiet:.0f} s" if progress.quiet >= 1 else ", new data just now"
        for line in wrapped(status, draft.size.columns):
            draft.line(draft.styled(line, "reverse"))
        return draft.lines

    def show(self, progress: Progress, remarks: list[str]) -> None:
        size = self._terminal.size
        height = max((size.lines or _USUAL_HEIGHT) - 1, 1)  # the cursor rests on the last line
        foot = self._foot(progress, remarks)[-height:]
        room = Size(size.columns, height - len(foot) - 1)
        if room not in self._fitted:
            self._fitted = {room: self._fit(max(height - len(foot) - 1, 0))}
        tables = self._fitted[room]
        self._screen.draw([*tables, b"", *foot] if tables else foot)

    def close(self) -> None:
        self._screen.close()

    def finish(self, stats: Row, progress: Progress) -> None:
        print_stats(self._terminal, stats, "table", self._top)
