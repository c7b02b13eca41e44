"""One launch in full: the verdict first, and then what it rests on.

Cores are drawn by pipes: a row of bars for each of a few, or a chart with a column for each of many blocks.
"""

import textwrap
from collections import Counter

from dumpview.model.names import counted, number_list, plural, short_list
from dumpview.output.quantities import duration
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal, one_line
from dumpview.prof.analysis.kernel import Verdict
from dumpview.prof.analysis.kernel.bound import BOUND_SHARE
from dumpview.prof.analysis.kernel.cores import cores_by_side, is_idle, slowest_time, time_of
from dumpview.prof.analysis.kernel.costs import InstructionCost, LineCost, costs
from dumpview.prof.analysis.kernel.findings import NOTABLE, SEVERE, UNKNOWN, Finding, reaches, whole_percent
from dumpview.prof.formats.opprof.launch import PIPES, Core, Launch
from dumpview.prof.render import print_left_out

_MOST_ROWS = 16
_USUAL_WIDTH = 80
_HOT = "bold red"
_HEIGHTS, _DIGITS = "▁▂▃▄▅▆▇█", "0123456789"
_EIGHTHS = " ▏▎▍▌▋▊▉"
_LABEL_WIDTH, _RANGE_WIDTH = 10, 22
_TICK = 5  # blocks between two numbers above the chart


def _pipes_of(cores: list[Core]) -> list[str]:
    return [pipe for pipe in PIPES if any(pipe in core.shares for core in cores)]


def _style(share: float) -> str:
    return _HOT if reaches(share, BOUND_SHARE) else ""


class _Picture:
    def __init__(self, terminal: Terminal, launch: Launch) -> None:
        self._terminal = terminal
        self._slowest = launch.least_duration or 0.0  # a core without a trace may be the slowest
        self._columns = terminal.size.columns or _USUAL_WIDTH

    def _bar(self, share: float, width: int) -> str:
        if not self._terminal.unicode:
            return ("#" * round(min(share, 1) * width)).ljust(width, ".")
        full, eighths = divmod(round(min(share, 1) * width * 8), 8)
        return ("█" * full + _EIGHTHS[eighths].strip()).ljust(width, "·")

    def _share_cell(self, core: Core, pipe: str, width: int) -> Cell:
        if (share := core.shares.get(pipe)) is None:
            return "-"
        style = "dim" if is_idle(core, self._slowest) else _style(share)
        return f"{whole_percent(share):>4} {self._bar(share, width)}".rstrip(), style

    def print_rows(self, cores: list[Core]) -> None:
        pipes = _pipes_of(cores)
        width = min((self._columns - 26 - 7 * len(pipes)) // (len(pipes) + 1), 12)
        time_width, pipe_width = max(width, 4), 2 if 0 < width < 2 else max(width, 0)
        columns = [Column("core"), Column("time", right=True), Column("", spare=1)]
        rows: list[list[Cell]] = [
            [
                core.name,
                duration(core.time),
                self._bar(time_of(core) / self._slowest, time_width) if core.time else "",
                *(self._share_cell(core, pipe, pipe_width) for pipe in pipes),
            ]
            for core in cores
        ]
        print_table(self._terminal, columns + [Column(f"{pipe:>4}") for pipe in pipes], rows)

    def _mark(self, share: float) -> str:
        marks = _HEIGHTS if self._terminal.unicode else _DIGITS
        return marks[min(int(share * len(marks) + 1e-5), len(marks) - 1)]

    def _chart_cell(self, core: Core | None, pipe: str | None, width: int) -> str:
        """Without a pipe, the core's time."""
        if core is None or core.time is None or (pipe and pipe not in core.shares):
            return " " * width
        if is_idle(core, self._slowest):
            return ".".ljust(width)
        share = core.shares[pipe] if pipe else core.time / self._slowest
        mark = self._mark(share) * max(width - 1, 1) if self._terminal.unicode else self._mark(share)
        return self._terminal.styled(mark.ljust(width), _style(share) if pipe else "cyan")

    def _range(self, cores: list[Core], pipe: str | None) -> str:
        if pipe:
            shares = [core.shares[pipe] for core in cores if pipe in core.shares and not is_idle(core, self._slowest)]
            ends = [whole_percent(end(shares)) for end in (min, max) if shares]
        else:
            times = [core.time for core in cores if core.time is not None]
            ends = [duration(end(times)) for end in (min, max) if times]
        return " to ".join(dict.fromkeys(ends))

    def print_chart(self, cores: list[Core]) -> None:
        """Of one unit, such as `vector0`."""
        band_width = max(self._columns - _LABEL_WIDTH - _RANGE_WIDTH, 2 * _TICK)
        width = max(min(band_width // len(cores), 3), 1)
        for start in range(0, len(cores), band_width):
            band = cores[start : start + band_width]
            ticks = "".join(str(core.block).ljust(_TICK * width) for core in band[::_TICK])
            self._terminal.line(self._terminal.styled(f"{band[0].unit:<{_LABEL_WIDTH}}{ticks.rstrip()}", "bold"))
            for pipe in [None, *_pipes_of(cores)]:
                cells = "".join(self._chart_cell(core, pipe, width) for core in band)
                label = f"  {pipe or 'time'}"
                self._terminal.line(f"{label:<{_LABEL_WIDTH}}{cells} {self._range(band, pipe)}".rstrip())


def _print_cores(terminal: Terminal, launch: Launch) -> None:
    """A side that is all but idle is left out, as its shares of next to no time would mislead."""
    picture, slowest = _Picture(terminal, launch), slowest_time(launch)
    if not slowest:
        return
    sides = [[core for core in cores if core.time is not None] for cores in cores_by_side(launch).values()]
    working = [cores for cores in sides if not all(is_idle(core, slowest) for core in cores)]
    is_chart = sum(map(len, working)) > _MOST_ROWS
    for cores in working:
        if is_chart:
            for unit in sorted({core.unit for core in cores}):
                terminal.line()
                picture.print_chart([core for core in cores if core.unit == unit])
        else:
            terminal.line()
            picture.print_rows(cores)
    terminal.paragraph(_legend(terminal, launch, is_chart))


def _legend(terminal: Terminal, launch: Launch, is_chart: bool) -> str:
    legend = "A pipe's share is of its core's own time."
    if is_chart:
        scale = f"{_HEIGHTS[0]} is next to none and {_HEIGHTS[-1]} all" if terminal.unicode else "digits are tenths"
        legend = (
            f"A column is a block; {scale}, and . is an all but idle core. Time is against the slowest core. {legend}"
        )
    if launch.simulated:
        legend += " Waiting instructions do not count as busy."
    if untimed := [core.name for core in launch.cores if core.time is None]:
        legend += f" Not shown, for want of a time: {short_list(untimed)}."
    return legend


_STYLES = {SEVERE: "bold red", NOTABLE: "bold yellow", UNKNOWN: "dim"}
_TOPIC_WIDTH = 11
_COST_COLUMNS = (
    Column("time", right=True, optional=True),
    Column("cycles", right=True),
    Column("calls", right=True, spare=1),
    Column("per call", right=True, spare=3),
    Column("cores", right=True, spare=2),
)


def _title(verdict: Verdict) -> str:
    launch = verdict.launch
    facts = [launch.op_type, launch.chip, None if launch.device is None else f"NPU {launch.device}"]
    if launch.block_dim:
        facts.insert(1, counted(launch.block_dim, "block"))
    if launch.simulated:
        facts += ["simulated", counted(len(launch.cores), "core")]
    time = "an unknown time"
    if launch.duration is not None:
        time = duration(launch.duration)
    elif launch.least_duration:
        time = f"at least {duration(launch.least_duration)}"
    known = ", ".join(filter(None, facts))
    return f"{verdict.kernel if launch.name else 'The kernel'} takes {time}" + (f" ({known})" if known else "")


def _lines(text: str, terminal: Terminal, indent: int) -> list[str]:
    if (columns := terminal.size.columns) is None:
        return [one_line(text)]
    # A number stays with its unit.
    lines = textwrap.wrap(one_line(text).replace(" us", "\0us"), max(columns - indent, 20), break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines]


def _print_findings(terminal: Terminal, findings: list[Finding]) -> None:
    previous, rules = None, set()
    for finding in findings:
        lines = _lines(finding.text, terminal, _TOPIC_WIDTH)
        if finding.rule and finding.rule not in rules:
            rules.add(finding.rule)
            lines += [terminal.styled(line, "dim") for line in _lines(f"({finding.rule})", terminal, _TOPIC_WIDTH)]
        topic = "" if finding.topic == previous else finding.topic
        margin = terminal.styled(topic.ljust(_TOPIC_WIDTH), _STYLES.get(finding.level, "bold"))
        for line in lines:
            terminal.line(margin + line)
            margin = " " * _TOPIC_WIDTH
        previous = finding.topic


def _print_advice(terminal: Terminal, launch: Launch, top: int) -> None:
    if not launch.advice:
        return
    terminal.line()
    terminal.paragraph("The profiler's own advice, which takes in idle cores and tiny differences:")
    advice = list(launch.advice.items())
    for text, blocks in advice[:top]:
        where = f" ({plural(len(blocks), 'block')} {number_list(blocks)})" if blocks else ""
        terminal.paragraph(f'"{one_line(text)}"{where}', indent=2)
    print_left_out(terminal, len(advice) - top)


def _cost_cells(cost: InstructionCost | LineCost) -> list[str]:
    per_call = f"{cost.cycles / cost.calls:,.0f}" if cost.calls else "-"
    return [
        duration(cost.time_us) if cost.time_us else "",
        f"{cost.cycles:,}",
        f"{cost.calls:,}",
        per_call,
        str(cost.cores),
    ]


def _print_instructions(terminal: Terminal, title: str, listed: list[InstructionCost], top: int) -> None:
    if listed:
        terminal.line()
        columns = [Column(title, least=16), Column("pipe", least=8), Column("address"), *_COST_COLUMNS]
        print_table(terminal, columns, ([one.name, one.pipe, one.address, *_cost_cells(one)] for one in listed[:top]))
        print_left_out(terminal, len(listed) - top)


def _print_lines(terminal: Terminal, title: str, listed: list[LineCost], top: int) -> None:
    if not listed:
        return
    # The end of a path says most, so the folders are left out unless two files have one name.
    files = Counter(path.rpartition("/")[2] for path in {one.line.rpartition(":")[0] for one in listed})
    rows = []
    for one in listed[:top]:
        short = one.line.rpartition("/")[2]
        rows.append([short if files[short.rpartition(":")[0]] == 1 else one.line, *_cost_cells(one)])
    terminal.line()
    print_table(terminal, [Column(title), *_COST_COLUMNS], rows)
    print_left_out(terminal, len(listed) - top)


def _print_costs(terminal: Terminal, launch: Launch, top: int) -> None:
    found = costs(launch)
    _print_instructions(terminal, "work", found.work, top)
    _print_instructions(terminal, "waiting", found.waiting, top)
    if launch.instructions:
        terminal.paragraph(
            "A time is that of the slowest core, and cycles are summed over the cores. Instructions overlap; do not "
            "add up the rows."
        )
    _print_lines(terminal, "your line", found.own_lines, top)
    _print_lines(terminal, "toolkit's line", found.toolkit_lines, top)
    if launch.lines:
        terminal.paragraph("A line includes its waiting and what is inlined into it; do not add up the rows.")
    else:
        terminal.line()
        why = (
            "the kernel was built without -g"
            if launch.lacks_debug_info
            else "they need -g, and the *_code_exe.csv files"
        )
        terminal.paragraph(f"There are no source lines: {why}.")


def print_launch(terminal: Terminal, verdict: Verdict, top: int) -> None:
    launch = verdict.launch
    for line in _lines(_title(verdict), terminal, 0):
        terminal.line(terminal.styled(line, "bold"))
    terminal.line(terminal.styled(one_line(launch.path), "dim"))
    if launch.damaged:
        terminal.paragraph("Some of its files are damaged; what follows rests on the rest.")
    terminal.line()
    _print_findings(terminal, verdict.findings)
    _print_cores(terminal, launch)
    _print_advice(terminal, launch, top)
    if launch.simulated:
        _print_costs(terminal, launch, top)
