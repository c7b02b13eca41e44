"""visualize_data.bin: a run of blocks, each with a header and a JSON document about the launch."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson
from construct import Int8ul, Int64ul

from dumpview.io.layout import Layout
from dumpview.prof.formats.opprof.launch import (
    CUBE,
    MALFORMED,
    VECTOR,
    Core,
    Instruction,
    Reading,
    SourceLine,
    address,
    number,
    whole,
    why_malformed,
)
from dumpview.prof.formats.opprof.simulator import Activity, activities, core_named, set_cores
from dumpview.prof.formats.packed import CapturePath

HEADER = Layout("length" / Int64ul, "type" / Int8ul, "padding" / Int8ul, "version" / Int8ul, "mark" / Int8ul)
MARK = 0x5A
SOURCE_PATH_SIZE = 4096  # follows the header of a source file, and is not counted in its length
SOURCE, TIMELINE, LINES, INSTRUCTIONS, KERNEL, LOAD_CHART, LOAD_TABLE, MEMORY_MAP, MEMORY_TABLES = range(1, 10)
BALANCE, ROOFLINE = 12, 13
_WANTED = {*range(TIMELINE, MEMORY_TABLES + 1), BALANCE, ROOFLINE}
_LONGEST = 1 << 40


class Block(NamedTuple):
    type: int
    offset: int
    document: Any


def starts_block(data: bytes, offset: int = 0) -> bool:
    if len(data) - offset < HEADER.size:
        return False
    header = HEADER.read(data, offset)
    return bool(header.mark == MARK and header.padding < 4 and header.padding <= header.length < _LONGEST)


def read_blocks(path: CapturePath, reading: Reading) -> list[Block]:
    """Those of the types that we use."""
    data, offset, blocks = reading.read(path) or b"", 0, []
    while offset < len(data):
        if not starts_block(data, offset):
            reading.problem(path, f"byte {offset}: no block starts here, so the rest is left out")
            break
        header = HEADER.read(data, offset)
        start = offset + HEADER.size + (SOURCE_PATH_SIZE if header.type == SOURCE else 0)
        end = start + header.length
        if end > len(data):
            reading.problem(path, f"byte {offset}: the file ends {end - len(data):,} bytes before this block does")
            break
        if header.type in _WANTED:
            try:
                blocks.append(Block(header.type, offset, orjson.loads(data[start : end - header.padding])))
            except ValueError as error:
                reading.problem(path, f"byte {offset}: the block of type {header.type} is no JSON ({error})")
        offset = end
    return blocks


_UNIT_IN_TITLE = re.compile(r"(cube|vector)(?: ?core)? ?([0-9]?)")
_PIPES = {"MTE1": "mte1", "MTE2": "mte2", "MTE3": "mte3", "FIXP": "fixpipe", "SCALAR": "scalar"}
_CUBE_ONLY = ("mte1", "fixpipe")
_CAUSES = {
    "Vector Bank Group Conflict Block": "bankgroup",
    "Vector Bank Conflict Block": "bank",
    "Vector VALU Resource Conflict Block": "resc",
    "Vector MTE Urgent Request Block": "mte",
}


def _unit(title: str) -> str | None:
    """From `Cube0 Duration`, `Pipe Vector Core1` or `vector0`."""
    match = _UNIT_IN_TITLE.search(title.lower())
    return f"{match[1]}{match[2] or 0}" if match else None


def _block(value: Any) -> int:
    if (block := whole(number(value))) is None:
        raise ValueError("a block has no number")
    return block


def _per_core(cores: list[str], entry: Any) -> Iterator[tuple[str, int, int]]:
    """The core, its executions and its cycles."""
    columns = [entry["Instructions Executed"], entry["Cycles"]]
    calls, cycles = (column if isinstance(column, list) else [column] for column in columns)
    for name, own_calls, own_cycles in zip(cores, calls, cycles, strict=False):
        if (core := core_named(name)) and (count := whole(number(own_calls))):
            yield core.name, count, int(number(own_cycles) or 0)


class _Blocks:
    def __init__(self, reading: Reading) -> None:
        self._launch = reading.launch
        self._cores: dict[tuple[int, str], Core] = {}
        self._cycle_times: dict[str, float] = {}  # by the core's name
        self._simulated_cores: set[str] = set()
        self._traced: dict[str, Activity] = {}

    def _core(self, block: Any, title: str) -> Core | None:
        """A block with one core may leave it unnamed, or name it otherwise."""
        at = _block(block)
        sole = "core" if (self._launch.op_type or "").lower() not in (CUBE, VECTOR) else f"{self._launch.op_type}0"
        unit = _unit(title)
        return self._cores.get((at, unit or sole)) or self._cores.get((at, "core"))

    def _advise(self, advice: Any, block: Any = None) -> None:
        for line in advice.splitlines() if isinstance(advice, str) else advice or []:
            if text := re.sub(r"^[0-9]+\) *", "", line.strip()):
                concerned = self._launch.advice.setdefault(text, [])
                if block is not None and _block(block) not in concerned:
                    concerned.append(_block(block))

    def kernel(self, document: Any) -> None:
        launch = self._launch
        launch.name, launch.op_type, launch.chip = (
            str(document[key]) if document.get(key) else None for key in ("name", "op_type", "soc")
        )
        launch.duration = number(document.get("duration")) or None  # a failed run writes 0
        launch.block_dim = whole(number(document.get("block_dim")))
        launch.mix_block_dim = whole(number(document.get("mix_block_dim")))
        launch.device = whole(number(document.get("device_id")))
        launch.clock, launch.rated_clock = number(document.get("cur_freq")), number(document.get("rated_freq"))
        for key in ("block_detail", "mix_block_detail"):
            for row in (document.get(key) or {}).get("row") or []:
                self._add_cores(document[key]["head_name"], row["value"])

    def _add_cores(self, titles: list[str], values: list[Any]) -> None:
        side = (self._launch.op_type or "").lower()
        sole = f"{side}0" if side in (CUBE, VECTOR) else "core"
        for title, value in zip(titles, values, strict=True):
            if "duration" in title.lower() and (time := number(value)) is not None:
                core = Core(_block(values[0]), _unit(title) or sole, time)
                self._cores[core.block, core.unit] = core

    def memory_map(self, document: Any) -> None:
        for entry in document["core_memory_map"]:
            self._advise(entry.get("advice"), entry["core_no"])
            for key, pipe in (("Cube", "mac"), ("Vector", "vec"), ("Vector1", "vec")):
                core, load = self._core(entry["core_no"], key), entry.get(key) or {}
                cycles, total = number(load.get("cycle")), number(load.get("total_cycles"))
                if core and core.time and total and cycles is not None:
                    self._cycle_times[core.name] = core.time / total
                    core.busy[pipe] = cycles * core.time / total

    def memory_tables(self, document: Any) -> None:
        for entry in document["table_per_block"]:
            self._advise(entry.get("advice"), entry["block_id"])
            for table in entry["table_detail"]:
                if table["table_name"].startswith("Pipe") and (
                    core := self._core(entry["block_id"], table["table_name"])
                ):
                    self._add_pipes(core, table)

    def _add_pipes(self, core: Core, table: Any) -> None:
        for row in table["row"]:
            cells = dict(zip(table["header_name"][1:], row["value"], strict=False))
            pipe, rate = _PIPES.get(row["name"].upper()), number(cells.get("active rate(%)"))
            if not pipe or (core.side == VECTOR and pipe in _CUBE_ONLY):
                continue
            # The cycles come first, as a rate over 100% is written as 0.
            if core.name in self._cycle_times and (cycles := number(cells.get("cycle"))) is not None:
                core.busy[pipe] = cycles * self._cycle_times[core.name]
            elif core.time and rate is not None:
                core.busy[pipe] = rate / 100 * core.time

    def load_table(self, document: Any) -> None:
        for entry in document["subblock_detail"]:
            core, name = self._core(entry["block_id"], entry["block_type"]), entry["name"]
            if name not in _CAUSES or not core or core.name not in self._cycle_times:
                continue
            if (cycles := number(entry["value"])) is not None:
                core.stall_causes[_CAUSES[name]] = cycles * self._cycle_times[core.name]
                core.stalled = sum(core.stall_causes.values())

    def roofline(self, document: Any) -> None:
        advice = document.get("advice") or ""
        self._launch.roofline = (advice if isinstance(advice, str) else "; ".join(advice)).strip() or None

    def timeline(self, document: Any) -> None:
        self._traced = activities(document)

    def lines(self, document: Any) -> None:
        self._simulated_cores.update(document["Cores"])
        for file in document["Files"] or []:
            for entry in file["Lines"]:
                for core, calls, cycles in _per_core(document["Cores"], entry):
                    self._launch.lines.append(SourceLine(core, f"{file['Source']}:{entry['Line']}", calls, cycles))

    def instructions(self, document: Any) -> None:
        self._simulated_cores.update(document["Cores"])
        for entry in document["Instructions"]:
            where, name = address(str(entry["Address"])), entry["Source"].strip().partition(" ")[0]
            for core, calls, cycles in _per_core(document["Cores"], entry):
                self._launch.instructions.append(
                    Instruction(core, where, name, str(entry["Pipe"]), calls, cycles, None)
                )

    def read(self, path: CapturePath, reading: Reading) -> None:
        found = read_blocks(path, reading)
        on_device = any(block.type >= KERNEL for block in found)
        # In the order in which they build on each other.
        readers = {
            KERNEL: self.kernel,
            MEMORY_MAP: self.memory_map,
            MEMORY_TABLES: self.memory_tables,
            LOAD_TABLE: self.load_table,
            LOAD_CHART: None,
            BALANCE: None,
            ROOFLINE: self.roofline,
        }
        if not on_device:
            readers = {TIMELINE: self.timeline, LINES: self.lines, INSTRUCTIONS: self.instructions}
        for kind, reader in readers.items():
            for block in (block for block in found if block.type == kind):
                try:
                    if reader:
                        reader(block.document)
                    if kind != ROOFLINE:
                        self._advise(block.document.get("advice"))
                except MALFORMED as error:
                    reading.problem(path, f"byte {block.offset}: in the block of type {kind}, {why_malformed(error)}")
        self._launch.cores = [self._cores[key] for key in sorted(self._cores)]
        if found and not on_device:
            self._launch.simulated = True
            set_cores(self._launch, self._simulated_cores, self._traced)


def read_visualize_data(path: CapturePath, reading: Reading) -> None:
    _Blocks(reading).read(path, reading)
