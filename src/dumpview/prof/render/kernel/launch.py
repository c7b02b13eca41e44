"""One launch in full: the verdict first, and then what it rests on."""

import textwrap
from collections import Counter
from collections.abc import Sequence

from dumpview.model.names import counted, number_list, plural
from dumpview.output.quantities import duration
from dumpview.output.tables import Column, print_table
from dumpview.output.terminal import Terminal, one_line
from dumpview.prof.analysis.kernel import Verdict
from dumpview.prof.analysis.kernel.costs import InstructionCost, LineCost, costs
from dumpview.prof.analysis.kernel.findings import NOTABLE, SEVERE, UNKNOWN, Finding
from dumpview.prof.formats.opprof.launch import Launch
from dumpview.prof.render.kernel.picture import print_cores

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


def _print_left_out(terminal: Terminal, listed: Sequence[object], top: int) -> None:
    if len(listed) > top:
        terminal.line(f"and {len(listed) - top:,} more; see --top")


def _print_advice(terminal: Terminal, launch: Launch, top: int) -> None:
    if not launch.advice:
        return
    terminal.line()
    terminal.paragraph("The profiler's own advice, which takes in idle cores and tiny differences:")
    advice = list(launch.advice.items())
    for text, blocks in advice[:top]:
        where = f" ({plural(len(blocks), 'block')} {number_list(blocks)})" if blocks else ""
        terminal.paragraph(f'"{one_line(text)}"{where}', indent=2)
    _print_left_out(terminal, advice, top)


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
        _print_left_out(terminal, listed, top)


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
    _print_left_out(terminal, listed, top)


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
    print_cores(terminal, launch)
    _print_advice(terminal, launch, top)
    if launch.simulated:
        _print_costs(terminal, launch, top)
