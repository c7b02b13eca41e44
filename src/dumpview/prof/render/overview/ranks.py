"""The table of several ranks or devices, and the sentence that names the slow one."""

from typing import NamedTuple

from dumpview.model.names import short_list
from dumpview.output.quantities import duration
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal
from dumpview.prof.analysis.overview import Row
from dumpview.prof.analysis.overview.ranks import EVEN, NOISE, UNCLEAR, UNRELATED, are_alike
from dumpview.prof.render.overview.words import print_left_out

_COLUMNS = (
    Column("rank", right=True, optional=True),
    Column("NPU", right=True, optional=True),
    Column("span", right=True, spare=1),
    Column("computing", right=True),
    Column("communication", right=True),
    Column("waiting", right=True, optional=True),
    Column("idle", right=True),
    Column("collectives", right=True, optional=True, spare=2),
    Column("verdict", optional=True),
    Column("capture", least=24, spare=3, optional=True),
)


class Member(NamedTuple):
    overview: Row
    device: Row

    @property
    def name(self) -> str:
        rank, npu = self.overview["rank"], f"NPU {self.device['device']}"
        if rank is None:
            return f"{npu} of {self.overview['capture']}"
        return f"rank {rank}" if len(self.overview["devices"]) == 1 else f"{npu} of rank {rank}"


def members_of(overviews: list[Row]) -> list[Member]:
    """The slow ones first, and then those that wait least."""
    found = [Member(overview, device) for overview in overviews for device in overview["devices"] if device["span_us"]]
    if not any(member.device["slow"] for member in found):
        return found
    return sorted(found, key=lambda member: (not member.device["slow"], member.device["communication_us"]))


def _slow_sentence(members: list[Member], ranks: Row) -> str:
    slow = [member.name for member in members if member.device["slow"]]
    lead = duration(ranks["lead_us"])
    text = f"The slow {'one' if len(slow) == 1 else 'ones'} of {len(members):,}: {short_list(slow)}."
    if not members[0].device["collectives"]:
        return f"{text} It computes {lead} longer than the others."
    cause = "computing" if ranks["reason"] == "computing" else "idle, which points to its host"
    subject = "It spends" if len(slow) == 1 else "Each spends"
    return f"{text} The others wait {lead} longer in collectives. {subject} that time {cause}."


def verdict_sentence(members: list[Member], ranks: Row) -> str:
    if ranks["verdict"] == UNRELATED:
        return f"No device is named as slow, as these do not look like ranks of one run: {ranks['reason']}."
    if ranks["verdict"] == EVEN:
        return f"None of the {len(members):,} devices is slow: none lags by more than {NOISE:.0%} of the span."
    if ranks["verdict"] == UNCLEAR:
        return f"The {len(members):,} devices differ, but the times do not single out one that the others wait for."
    return _slow_sentence(members, ranks)


def _cells(member: Member, *, with_capture: bool, with_collectives: bool) -> list[Cell]:
    overview, device = member
    waiting = device["waiting_us"]
    return [
        *("" if number is None else str(number) for number in (overview["rank"], device["device"])),
        duration(device["span_us"]),
        duration(device["computing_us"]),
        duration(device["communication_us"] - (waiting or 0)),
        "" if waiting is None else duration(waiting),
        duration(device["idle_us"]),
        f"{device['collectives']:,}" if with_collectives else "",
        ("slow", "bold red") if device["slow"] else "",
        overview["capture"] if with_capture else "",
    ]


def print_ranks(terminal: Terminal, members: list[Member], top: int) -> None:
    with_capture = any(member.overview is not members[0].overview for member in members)
    differ = not are_alike([member.device["collectives"] for member in members])
    rows = (_cells(member, with_capture=with_capture, with_collectives=differ) for member in members[:top])
    print_table(terminal, _COLUMNS, rows)
    print_left_out(terminal, max(len(members) - top, 0))
    if differ and members[0].overview["ranks"]["verdict"] != UNRELATED:
        terminal.paragraph("They ran different numbers of collectives, as the stages of a pipeline do.")
