"""The CSV files that `msprof op` writes on a device."""

import math
import re
from collections import defaultdict

from dumpview.io.text import decode_file
from dumpview.prof.formats.opprof.launch import PIPES, PREFIXES, Core, Launch, Reading, whole
from dumpview.prof.formats.opprof.table import Row, Table
from dumpview.prof.formats.packed import CapturePath

BASIC, PIPE_USE, CONFLICTS, MEMORY = "OpBasicInfo", "PipeUtilization", "ResourceConflictRatio", "Memory"
METRICS = (BASIC, PIPE_USE, CONFLICTS, MEMORY, "ArithmeticUtilization", "L2Cache", "MemoryL0", "MemoryUB")
_CORE_COLUMNS = ("block_id", "aic_", "aiv_")
_UNIT = re.compile(r"(cube|vector)[0-9]")
_CAUSES_ON_950 = ("stu", "ldu", "sfu")
_CAUSES = ("bankgroup", "bank", "resc", "mte", *_CAUSES_ON_950)
_LEAST_EXACT_RATIO = 0.001  # six decimals leave it three digits


def _read_basic(path: CapturePath, reading: Reading) -> None:
    launch = reading.launch
    for index, row in enumerate(Table(path, reading, ("op name", "task duration")).rows()):
        if index:
            row.problem("the file describes one launch, so this further row is left out")
            continue
        launch.name = row.text("op name") or None
        launch.op_type = row.text("op type") or None
        launch.duration = row.number("task duration(us)") or None
        launch.block_dim = whole(row.number("block dim"))
        launch.mix_block_dim = whole(row.number("mix block dim"))
        launch.device = whole(row.number("device id"))
        launch.clock = row.number("current freq")
        launch.rated_clock = row.number("rated freq")


def read_notes(folder: CapturePath, reading: Reading) -> None:
    """dump/op_basic_info.txt, which names the chip."""
    path, launch = folder / "dump" / "op_basic_info.txt", reading.launch
    if path.is_file() and (data := reading.read(path)):
        notes = dict(re.findall(r"^(.+?)=(.*)$", decode_file(data), re.M))
        launch.chip = launch.chip or notes.get("Run Soc Version")
        launch.name = launch.name or notes.get("Op Name")


def _rows_by_core(path: CapturePath, reading: Reading) -> dict[tuple[int, str], Row]:
    rows: dict[tuple[int, str], Row] = {}
    for index, row in enumerate(Table(path, reading, _CORE_COLUMNS).rows()):
        block = whole(row.number("block_id")) if "block_id" in row.cells else index
        unit = row.text("sub_block_id").lower()
        if "sub_block_id" not in row.cells and "aiv_time(us)" not in row.cells:
            unit = "core"
        elif not _UNIT.fullmatch(unit):
            block = None
        if block is None:
            row.problem("its block_id and sub_block_id name no core, so it is left out")
        elif rows.setdefault((block, unit), row) is not row:
            row.problem(f"block {block} has a second row for {unit}, which is left out")
    return rows


class _CoreRows:
    """One core's row in each of the files."""

    def __init__(self, core: Core, rows: dict[str, Row]) -> None:
        self._core, self._rows = core, rows
        self._prefix = PREFIXES[core.side]

    def _number(self, metric: str, column: str) -> float | None:
        return self._rows[metric].number(f"{self._prefix}_{column}") if metric in self._rows else None

    def _numbers(self, metric: str, columns: dict[str, str]) -> dict[str, float]:
        values = {key: self._number(metric, column) for key, column in columns.items()}
        return {key: value for key, value in values.items() if value is not None}

    def _pipes(self, ending: str) -> dict[str, float]:
        return self._numbers(PIPE_USE, {pipe: f"{'cube' if pipe == 'mac' else pipe}_{ending}" for pipe in PIPES})

    def _bytes(self, *columns: str) -> float | None:
        """From the first of these columns that has a value."""
        sizes = (self._rows[MEMORY].number(f"{column}_datas(kb)") for column in columns if MEMORY in self._rows)
        return next((1024 * size for size in sizes if size is not None), None)

    def _denominator(self, launch: Launch, ratios: dict[str, float], is_mixed: bool) -> float | None:
        """The time that this core's ratios are shares of: its own, or in most mixed kernels the task's."""
        core = self._core
        if not is_mixed:
            return core.time
        pipe = max(ratios, key=lambda pipe: ratios[pipe], default="")
        if pipe in core.busy and ratios[pipe] >= _LEAST_EXACT_RATIO:
            return core.busy[pipe] / ratios[pipe]
        columns = self._rows[CONFLICTS].cells if CONFLICTS in self._rows else {}
        if "950" in (launch.chip or "") or "aiv_vec_stu_cflt_ratio" in columns:
            return core.time
        return math.floor(launch.duration) if launch.duration else None

    def fill(self, launch: Launch, is_mixed: bool) -> None:
        core = self._core
        times = (self._number(metric, "time(us)") for metric in self._rows)
        core.time = next((time for time in times if time is not None), None)
        core.busy = self._pipes("time(us)")
        core.read = self._bytes("read_main_memory", "gm_to_ub", "gm_to_l1")
        core.written = self._bytes("write_main_memory", "ub_to_gm", "l0c_to_gm")
        core.copies_in = self._number(MEMORY, "mte2_instructions")
        ratios = self._pipes("ratio")
        if not (denominator := self._denominator(launch, ratios, is_mixed)):
            return
        core.busy = {pipe: ratio * denominator for pipe, ratio in ratios.items()} | core.busy
        causes = self._numbers(CONFLICTS, {cause: f"vec_{cause}_cflt_ratio" for cause in _CAUSES})
        core.stall_causes = {cause: ratio * denominator for cause, ratio in causes.items()}
        if (total := self._number(CONFLICTS, "vec_total_cflt_ratio")) is not None:
            core.stalled = total * denominator
        elif causes:
            core.stalled = sum(core.stall_causes.values())
        if MEMORY in self._rows and core.time:
            usage = self._rows[MEMORY].number(f"gm_to_{'ub' if self._prefix == 'aiv' else 'l1'}_bw_usage_rate(%)")
            core.copy_in_usage = None if usage is None else usage / 100 * denominator / core.time


def read_tables(files: dict[str, CapturePath], reading: Reading) -> None:
    """`files` go by the names in `METRICS`."""
    launch = reading.launch
    launch.metrics = set(files)
    if BASIC in files:
        _read_basic(files[BASIC], reading)
    rows: dict[tuple[int, str], dict[str, Row]] = defaultdict(dict)
    listed = {
        metric: _rows_by_core(files[metric], reading) for metric in METRICS if metric in files and metric != BASIC
    }
    for metric, by_core in listed.items():
        for key, row in by_core.items():
            rows[key][metric] = row
    for metric, by_core in listed.items():
        if by_core and len(by_core) < len(rows):
            reading.problem(
                files[metric], f"it has rows for {len(by_core)} of the {len(rows)} cores in the other files"
            )
    launch.cores = [Core(*key) for key in sorted(rows)]
    is_mixed = (launch.op_type or "").lower() == "mix" or len({core.side for core in launch.cores}) > 1
    for core in launch.cores:
        _CoreRows(core, rows[core.block, core.unit]).fill(launch, is_mixed)
