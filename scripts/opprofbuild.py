"""Build what `msprof op` and its simulator write, for tests and samples. All numbers are made up.

write(folder, Kernel("add", 12.0, [Core(0, "vector0", 10.0, {"mte2": 0.9})]).files())
"""

import json
import math
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from dumpview.prof.formats.opprof import visualize

SIDE_PIPES = {
    "aic": ("cube", "scalar", "mte1", "mte2", "mte3", "fixpipe"),
    "aiv": ("vec", "scalar", "mte2", "mte3"),
}
PIPES_ON_310P = {"aic": ("vec", "cube", "scalar", "mte1", "mte2", "mte3")}
SIMULATED_MHZ = 1800


class Core(NamedTuple):
    block: int
    unit: str  # cube0, vector0 or vector1
    time: float  # in microseconds
    pipes: dict[str, float] = {}  # noqa: RUF012  # shares of the core's own time, by the names in the CSV files
    conflicts: dict[str, float] = {}  # noqa: RUF012  # likewise: bankgroup, bank, resc, mte; on a 950 stu, ldu, sfu


def _csv(rows: list[dict[str, Any]], closing: str = ",") -> bytes:
    def cell(value: Any) -> str:
        if value is None:
            return "NA"
        return f"{value:f}" if isinstance(value, float) else str(value)

    lines = [list(rows[0]), *([cell(value) for value in row.values()] for row in rows)]
    return "".join(",".join(line) + closing + "\n" for line in lines).encode()


def block(kind: int, document: Any) -> bytes:
    """One block of visualize_data.bin."""
    payload = json.dumps(document).encode()
    padding = -len(payload) % 4
    header = visualize.HEADER.build(
        length=len(payload) + padding, type=kind, padding=padding, version=visualize.MARK, mark=visualize.MARK
    )
    path = bytes(visualize.SOURCE_PATH_SIZE) if kind == visualize.SOURCE else b""
    return header + path + payload + bytes(padding)


@dataclass
class Kernel:
    """A launch on a device."""

    name: str
    duration: float
    cores: list[Core]
    chip: str = "910B"  # or 310P or 950
    device: int = 0
    clock: int | None = 1800
    rated_clock: int = 1800

    @property
    def op_type(self) -> str:
        sides = {core.unit[:-1] for core in self.cores}
        if self.chip == "310P":
            return "AiCore"
        return "mix" if len(sides) > 1 else sides.pop()

    def _basic(self) -> dict[str, Any]:
        vectors = sum(core.unit.startswith("vector") for core in self.cores)
        return {
            "Op Name": self.name,
            "Op Type": self.op_type,
            "Task Duration(us)": float(self.duration),
            "Block Dim": len({core.block for core in self.cores}),
            **({} if self.chip == "310P" else {"Mix Block Dim": vectors if self.op_type == "mix" else None}),
            "Device Id": self.device,
            "Pid": 4100,
            "Current Freq": self.clock,
            "Rated Freq": self.rated_clock,
        }

    def _ratio(self, core: Core, share: float) -> float:
        by_task = self.op_type == "mix" and self.chip != "950"
        return share * core.time / math.floor(self.duration) if by_task else float(share)

    def _pipe_cells(self, core: Core, side: str) -> dict[str, float]:
        cells = {}
        for pipe in (PIPES_ON_310P if self.chip == "310P" else SIDE_PIPES)[side]:
            cells[f"{pipe}_time(us)"] = float(core.pipes.get(pipe, 0) * core.time)
            cells[f"{pipe}_ratio"] = self._ratio(core, core.pipes.get(pipe, 0))
        return cells

    def _conflict_cells(self, core: Core, side: str) -> dict[str, float]:
        if side == "aic" and self.chip != "310P":
            return {}
        causes = ("stu", "ldu", "sfu") if self.chip == "950" else ("total", "bankgroup", "bank", "resc", "mte")
        shares = {"total": sum(core.conflicts.values()), **core.conflicts}
        return {f"vec_{cause}_cflt_ratio": self._ratio(core, shares.get(cause, 0)) for cause in causes}

    def _table(self, cells_of: Any) -> bytes:
        rows, is_310p = [], self.chip == "310P"
        for core in self.cores:
            row: dict[str, Any] = {} if is_310p else {"block_id": core.block, "sub_block_id": core.unit}
            own = "aic" if is_310p or core.unit.startswith("cube") else "aiv"
            for side in PIPES_ON_310P if is_310p else SIDE_PIPES:
                cycles = round(core.time * (self.clock or self.rated_clock))
                cells = {"time(us)": float(core.time), "total_cycles": cycles, **cells_of(core, side)}
                row |= {f"{side}_{name}": value if side == own else None for name, value in cells.items()}
            rows.append(row)
        return _csv(rows)

    def files(self, stamp: str = "") -> dict[str, bytes]:
        """`stamp`, such as `_20260115093000123`, ends the names when a run has several launches."""
        return {
            f"OpBasicInfo{stamp}.csv": _csv([self._basic()]),
            f"PipeUtilization{stamp}.csv": self._table(self._pipe_cells),
            f"ResourceConflictRatio{stamp}.csv": self._table(self._conflict_cells),
        }


class Executed(NamedTuple):
    """One execution of an instruction."""

    name: str
    address: int
    pipe: str
    start: float
    duration: float
    stack: tuple[str, ...] = ()  # `path:line`, innermost first; empty without -g


@dataclass
class Simulation:
    cores: dict[str, list[Executed]] = field(default_factory=dict)  # by names such as core0.veccore0

    @staticmethod
    def _costs(runs: list[Executed]) -> dict[str, Any]:
        time = float(sum(run.duration for run in runs))
        return {"call_count": len(runs), "cycles": round(time * SIMULATED_MHZ), "running_time(us)": round(time, 2)}

    def _tables(self, runs: list[Executed]) -> dict[str, bytes]:
        instructions = [
            {"instr": first.name, "addr": first.address, "pipe": first.pipe}
            | self._costs([run for run in runs if run.address == first.address])
            | {"detail": '"XD:X0=0,XN:X1=0,"'}
            for first in {run.address: run for run in runs}.values()
        ]
        places = dict.fromkeys(place for run in runs for place in run.stack)
        lines = [{"code": place} | self._costs([run for run in runs if place in run.stack]) for place in places]
        instructions.sort(key=itemgetter("cycles"), reverse=True)
        lines.sort(key=itemgetter("cycles"), reverse=True)
        no_lines = b"code,call_count,cycles,running_time(us)\n"
        return {"instr": _csv(instructions, ""), "code": _csv(lines, "") if lines else no_lines}

    def trace(self, core: str | None = None) -> dict[str, Any]:
        """Of one core, or the joint one."""
        events: list[dict[str, Any]] = []
        for name in [core] if core else self.cores:
            pipes = list(dict.fromkeys(run.pipe for run in self.cores[name]))
            if core:
                events += [
                    {"ph": "M", "name": "process_name", "pid": pid, "tid": 0, "args": {"name": pipe}}
                    for pid, pipe in enumerate(pipes)
                ]
            for run in self.cores[name]:
                lane = {"pid": pipes.index(run.pipe), "tid": 0} if core else {"pid": name, "tid": run.pipe}
                times = {"ts": round(run.start, 4), "dur": round(run.duration, 4)}
                events.append({"ph": "X", "name": run.name, **times, **lane, "args": {"pc_addr": hex(run.address)}})
        return {"displayTimeUnit": "ns", "profilingType": "op", "schemaVersion": 1, "traceEvents": events}

    def files(self) -> dict[str, bytes]:
        files: dict[str, bytes] = {}
        for core, runs in self.cores.items():
            files |= {f"simulator/{core}/{core}_{kind}_exe.csv": data for kind, data in self._tables(runs).items()}
            files[f"simulator/{core}/trace.json"] = json.dumps(self.trace(core), separators=(",", ":")).encode()
        return files


def write(folder: Path, files: dict[str, bytes]) -> Path:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def _add(times: list[float], pipes: dict[str, float], bank_group: float) -> Kernel:
    cores = [
        Core(
            block,
            "vector0",
            time,
            {pipe: share + 0.004 * (block * 3 % 5) for pipe, share in pipes.items()},
            {"bankgroup": bank_group, "bank": 0.004},
        )
        for block, time in enumerate(times)
    ]
    return Kernel("add_custom", max(times) + 1.4, cores)


def _simulated_add(tiles: int) -> list[Executed]:
    """One buffer, so each tile is copied in, added and copied out before the next."""
    toolkit = "/usr/local/Ascend/ascend-toolkit/latest/tikcpp/tikcfw/impl"
    copy, add = f"{toolkit}/kernel_operator_data_copy_impl.h", f"{toolkit}/kernel_operator_vec_binary_impl.h"
    source, runs = "/src/add_custom.cpp", [Executed("LD_XD_XN_IMM", 0x1000, "SCALAR", 2.0, 0.3)]
    for tile in range(tiles):
        at = 2.3 + 2 * tile
        runs += [
            Executed("MOV_OUT_TO_UB", 0x1040, "MTE2", at, 1.1, (f"{copy}:52", f"{source}:41", f"{source}:30")),
            Executed("WAIT_FLAG", 0x1060, "VECTOR", at, 1.1, (f"{source}:47", f"{source}:31")),
            Executed("VADD", 0x1080, "VECTOR", at + 1.1, 0.3, (f"{add}:28", f"{source}:49", f"{source}:31")),
            Executed("MOV_UB_TO_OUT", 0x10C0, "MTE3", at + 1.4, 0.6, (f"{copy}:87", f"{source}:56", f"{source}:32")),
        ]
    return runs


def examples() -> dict[str, bytes]:
    """A vector kernel whose last block takes the whole tail, the same after tuning, and a simulation of it."""
    before = _add(
        [41.2, 41.5, 40.9, 41.3, 41.1, 41.6, 41.0, 72.4],
        {"vec": 0.24, "scalar": 0.09, "mte2": 0.43, "mte3": 0.21},
        0.07,
    )
    after = _add(
        [22.6, 22.9, 22.4, 22.8, 22.5, 23.0, 22.7, 22.3],
        {"vec": 0.35, "scalar": 0.16, "mte2": 0.88, "mte3": 0.42},
        0.01,
    )
    simulated = Simulation({"core0.veccore0": _simulated_add(4), "core1.veccore0": _simulated_add(4)})
    folders = {"before": before.files(), "after": after.files(), "simulated": simulated.files()}
    return {f"{folder}/{name}": data for folder, files in folders.items() for name, data in files.items()}
