"""Small kernels with tilings drawn at random, clean or with one planted fault.

    random_kernels.py FIRST LAST [--log]          compare each seed's kernel; one line for each wrong answer
    random_kernels.py SEED --write FOLDER         write one kernel's dump and goldens, and print its truth

A kernel computes in its own precision, and a fault flows on into later checkpoints. Even seeds are clean. An oracle
that knows where every tile lies rejects a draw whose rounding nears the tolerance or whose fault is not far beyond it.
"""

import argparse
import itertools
import random
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[2] / "scripts"))  # for running this file without pytest

import dumpview
from dumpbuild import Dumped, workspace
from helpers import run

PADDING = -1
FIRST_CUBE_SLOT = 50
TYPES = {"float32": "f4", "float16": "f2", "bfloat16": ml_dtypes.bfloat16, "int8": "i1", "int32": "i4"}
RTOL = {"float32": 1e-5, "float16": 1e-3, "bfloat16": 1e-2, "int8": 0, "int32": 0}
NAMES = ["x", "hidden", "act", "tmp", "scores", "out", "y_ref", "res", "gate", "acc", "normed", "z"]
CUBE_BUFFERS = [("L1", "NZ"), ("L0A", "ZZ"), ("L0B", "ZN"), ("L0C", "NZ")]
SIMPLE_ORDERS = ("core by core", "round-robin")


class Unsuitable(Exception):
    """The values would not settle this draw's answer."""


def require(condition):
    if not condition:
        raise Unsuitable


def round_up(number, multiple):
    return -(-number // multiple) * multiple


def as_type(values, data_type):
    if data_type.startswith("int"):
        limits = np.iinfo(data_type)
        values = np.clip(np.rint(np.nan_to_num(values)), limits.min, limits.max)
    return values.astype(TYPES[data_type])


# What a kernel is.


@dataclass
class Checkpoint:
    key: str
    data_type: str
    step: str  # how it is computed
    desc: int = 0
    position: str = "UB"
    layout: str = "rows"
    golden: np.ndarray | None = None  # flat


@dataclass
class Kernel:
    shape: tuple = ()  # batches, rows, columns
    tile: tuple = ()  # the same for a whole tile
    tiling: str = "flat"
    order: str = "core by core"
    unit: str = "vector"
    cores: int = 1
    values: str = "normal"
    scale: float = 1
    row_padding: bool = False
    whole_buffer: bool = False
    leftovers: str = "zeros"
    sample: int = 0
    desc_per_loop: bool = False
    checkpoints: list = field(default_factory=list)  # in the order of dumping
    work: list = field(default_factory=list)  # per core, the cells of its tiles


class Tile(NamedTuple):
    """One dump. `cells` holds each dumped value's flat place in the golden, or PADDING."""

    core: str
    desc: int
    loop: int
    turn: int
    key: str
    cells: np.ndarray
    call: Dumped


# Tilings.


def draw_geometry(chance, kernel):
    batches = chance.choice([1, 1, 2, 3, 4, 6])
    rows, columns = chance.randint(12, 100 // batches + 12), chance.choice([32, 48, 64, 96, 128, 33, 50, 77, 100, 130])
    kernel.shape = (batches, rows, columns)
    if kernel.unit == "vector":
        kernel.tiling = chance.choice(["flat", "flat", "bands", "bands", "strips", "blocks", "blocks", "boxes"])
        height, width = chance.choice([2, 3, 4, 5, 8, 16]), chance.choice([16, 16, 24, 32, 20])
    else:
        kernel.tiling = chance.choice(["bands", "blocks", "blocks"])
        height, width = chance.choice([16, 32, 48]), chance.choice([16, 32, 48, 64])
    kernel.tile = {
        "flat": (1, 1, chance.choice([64, 128, 200, 256, 512, 1024])),
        "bands": (1, height, columns),
        "strips": (1, rows, width),
        "blocks": (1, height, width),
        "boxes": (2, height, width),
    }[kernel.tiling]
    require(kernel.tiling != "boxes" or batches > 1)
    kernel.row_padding = chance.random() < 0.7
    kernel.whole_buffer = chance.random() < 0.5
    kernel.leftovers = chance.choice(["random bytes", "zeros", "the previous tile"])
    if kernel.unit == "vector" and kernel.tiling == "flat" and chance.random() < 0.3:
        kernel.shape, kernel.tile = (batches, min(rows, 40 // batches), 256), (1, 1, chance.choice([256, 512]))
        kernel.sample = chance.choice([16, 32])
        require(np.prod(kernel.shape) % kernel.tile[2] == 0)


def cut(cells, tile, swizzled=False):
    """The tiles of a 3-D array, row by row, or column by column within each pair of rows."""
    corners = list(itertools.product(*(range(0, size, step) for size, step in zip(cells.shape, tile, strict=True))))
    depth, height, width = tile
    if swizzled:
        corners.sort(key=lambda corner: (corner[0], corner[1] // (2 * height), corner[2], corner[1]))
    return [cells[b : b + depth, r : r + height, c : c + width] for b, r, c in corners]


def deal(chance, kernel):
    cells = np.arange(np.prod(kernel.shape)).reshape(kernel.shape)
    cores, order = kernel.cores, kernel.order
    if kernel.tiling == "flat":
        cells = cells.reshape(1, 1, -1)
    if order == "uneven":  # the data is split first, so every core has a short last tile
        require(kernel.tiling in ("flat", "bands") and not kernel.sample)
        parts = np.array_split(cells.reshape(1, -1, cells.shape[2]), cores, axis=2 if kernel.tiling == "flat" else 1)
        return [cut(part, kernel.tile) for part in parts]
    require(order != "swizzled" or kernel.tiling in ("blocks", "boxes"))
    tiles = cut(cells, kernel.tile, swizzled=order == "swizzled")
    if order == "shuffled":
        chance.shuffle(tiles)
    if order == "core by core":
        return [[tiles[number] for number in part] for part in np.array_split(np.arange(len(tiles)), cores)]
    work = [[] for _ in range(cores)]
    for number, tile in enumerate(tiles):
        turn, core = divmod(number, cores)
        work[cores - 1 - core if order == "snake" and turn % 2 else core].append(tile)
    return work


def fractal_order(grid, layout, c0):
    rows, columns = grid.shape
    r, c = np.indices(grid.shape)
    if layout == "ZN":
        size = round_up(rows, c0) * round_up(columns, 16)
        index = (r // c0) * round_up(columns, 16) * c0 + c * c0 + r % c0
    else:
        size = round_up(rows, 16) * round_up(columns, c0)
        index = (c // c0) * round_up(rows, 16) * c0 + r * c0 + c % c0
    if layout == "ZZ":
        index = (r // 16) * 16 * round_up(columns, c0) + (c // c0) * 16 * c0 + (r % 16) * c0 + c % c0
    order = np.full(size, PADDING)
    order[index] = grid
    return order


def buffer_order(kernel, point, shape):
    """For each dumped value, which of the tile's values it is, or PADDING."""
    grid, per_block = np.arange(np.prod(shape)).reshape(shape), 32 // np.dtype(TYPES[point.data_type]).itemsize
    if kernel.sample:
        return grid.ravel()[: kernel.sample]
    if point.position == "GM":
        return grid.ravel()
    room = list(shape)
    if kernel.whole_buffer and point.step not in ("weights", "row mean"):
        is_half = kernel.unit == "MIX" and point.position == "UB"
        room = [kernel.tile[0], kernel.tile[1] // 2 if is_half else kernel.tile[1], kernel.tile[2]]
    if kernel.row_padding and point.layout == "rows":
        room[2] = round_up(room[2], per_block)
    whole = np.full(room, PADDING)
    whole[: shape[0], : shape[1], : shape[2]] = grid
    if point.layout == "rows":
        return whole.ravel()
    return fractal_order(whole[0], point.layout, 16 if point.position == "L0C" else per_block)


# Values, and the steps between checkpoints.


def draw_input(chance, rng, kernel, data_type):
    size = int(np.prod(kernel.shape))
    if kernel.values == "arange":
        require(data_type in ("float32", "int32") and size < 12_000)
        kernel.scale = size / 2
        return np.arange(size, dtype="f8")
    if data_type.startswith("int"):
        require(kernel.values in ("normal", "uniform", "post-ReLU"))
        kernel.scale = 30 if data_type == "int8" else 10_000
    else:
        kernel.scale = {"tiny": 2**-11 if data_type == "float16" else 2**-24, "large": 2**9}.get(kernel.values, 1)
    values = kernel.scale * (rng.uniform(0, 2, size) if kernel.values == "uniform" else rng.standard_normal(size))
    if kernel.values == "post-ReLU":
        values = np.maximum(values, 0)
    if kernel.values == "masked":
        _, row, column = np.indices(kernel.shape).reshape(3, -1)
        causal = chance.random() < 0.5 and kernel.order != "shuffled"
        masked = column > row + 16 if causal else rng.random(size) < 0.5
        values[masked] = chance.choice([-np.inf, -65504 if data_type == "float16" else -1e30])
    return as_type(values, data_type).astype("f8")


STEPS = {
    "scale": lambda x, scale, weights: x * 0.6,
    "affine": lambda x, scale, weights: 0.7 * scale - 1.3 * x,
    "relu": lambda x, scale, weights: np.maximum(1.25 * x - 0.2 * scale, 0),
    "tanh": lambda x, scale, weights: 2.5 * scale * np.tanh(x / (2 * scale)) - 0.4 * scale,
    "exp": lambda x, scale, weights: np.exp(x / 2),
    "weighted": lambda x, scale, weights: x * weights,
    "quantise": lambda x, scale, weights: np.clip(np.rint(x / scale * 32), -128, 127),
    "widen": lambda x, scale, weights: 3 * x + 7,
    "wrap": lambda x, scale, weights: (5 * x + 11) % 251 - 125,
}


def draw_steps(chance, kernel, first_type, count):
    """The step and the type of each checkpoint after the input."""
    if first_type.startswith("int"):
        return [("widen", "int32"), ("wrap", "int8"), ("widen", "int32")][:count]
    if kernel.values == "masked":
        return [("scale", first_type), ("exp", first_type), ("affine", "float32")][:count]
    floats = [first_type] * 3 + ["float32"]
    if kernel.values not in ("tiny", "arange"):
        floats += ["float16", "bfloat16"]
    steps = [(step, chance.choice(floats)) for step in chance.sample(["affine", "relu", "tanh", "weighted"], count)]
    if count == 1 and kernel.values != "arange" and chance.random() < 0.3:
        return [("quantise", "int8")]
    return steps


def draw_checkpoints(chance, kernel):
    first_type = chance.choice(["float32", "float32", "float16", "float16", "bfloat16", "int8", "int32"])
    steps = [("input", first_type), *draw_steps(chance, kernel, first_type, chance.randint(0, 3))]
    if kernel.tiling == "bands" and kernel.unit == "vector" and kernel.values != "masked" and chance.random() < 0.5:
        steps.insert(1, ("row mean", "float32"))
    if any(step == "weighted" for step, _ in steps) and not kernel.sample and chance.random() < 0.8:
        require(kernel.unit == "vector")
        steps.insert(0, ("weights", first_type))
    steps = steps[:4]
    descs = chance.sample(range(1, 400), len(steps))
    if kernel.desc_per_loop:
        descs = [100, 200, 300, 400]
    elif kernel.unit == "MIX":
        descs.sort()
    keys = chance.sample(NAMES, len(steps))
    kernel.checkpoints = [Checkpoint(keys[n], data_type, step, descs[n]) for n, (step, data_type) in enumerate(steps)]


def draw_positions(chance, kernel):
    points = kernel.checkpoints
    if kernel.unit == "cube":
        for point in points:
            has_l0c = point.data_type in ("float32", "int32")
            point.position, point.layout = chance.choice(CUBE_BUFFERS if has_l0c else CUBE_BUFFERS[:-1])
    elif kernel.unit == "MIX":
        require(len(points) > 1)
        for point in [points[0], *points[2:][-1:]]:
            point.position, point.layout = "L0C" if point.data_type in ("float32", "int32") else "L1", "NZ"
    elif kernel.tiling in ("flat", "bands") and points[-1].step != "row mean" and chance.random() < 0.4:
        points[-1].position = "GM"


def compute_goldens(chance, rng, kernel):
    columns, first = kernel.shape[2], next(point for point in kernel.checkpoints if point.step == "input")
    source = values = draw_input(chance, rng, kernel, first.data_type)
    weights = as_type(rng.uniform(0.5, 1.5, columns) * rng.choice([-1, 1], columns), first.data_type).astype("f8")
    for point in kernel.checkpoints:
        if point.step == "weights":
            point.golden = weights
        elif point.step == "row mean":
            point.golden = source.reshape(-1, columns).mean(1)
        elif point.step == "input":
            point.golden = source
        else:
            point.golden = values = STEPS[point.step](values, kernel.scale, np.resize(weights, values.size))
    return weights


def draw_kernel(chance, rng):
    kernel = Kernel(
        unit=chance.choice(["vector"] * 4 + ["cube", "MIX"]),
        order=chance.choice([*SIMPLE_ORDERS, "uneven", "uneven", "snake", "swizzled", "swizzled", "shuffled"]),
        cores=chance.choice([1, 2, 3, 4, 4, 5, 6, 8]),
        values=chance.choice(["normal", "normal", "uniform", "post-ReLU", "tiny", "large", "masked", "arange"]),
        desc_per_loop=chance.random() < 0.15,
    )
    draw_geometry(chance, kernel)
    kernel.work = deal(chance, kernel)
    require(all(kernel.work) and 3 <= sum(map(len, kernel.work)) <= 64)
    draw_checkpoints(chance, kernel)
    draw_positions(chance, kernel)
    return kernel, compute_goldens(chance, rng, kernel)


# Faults.


def one_value(values, previous, rng):
    values, index = values.copy(), rng.choice(np.flatnonzero(np.abs(values) < 30_000))
    values.flat[index] -= np.copysign(3 * typical(values) + 2 * abs(values.flat[index]), values.flat[index])
    return values


def lost_tail(values, previous, rng):
    width = values.shape[2]
    return np.where(np.arange(width) < (width - 1) // 8 * 8, values, 0)


def half_stale(values, previous, rng):
    return np.where(np.arange(values.size).reshape(values.shape) < values.size // 2, values, previous)


def transposed(values, previous, rng):
    require(values.shape[1] == values.shape[2] > 1)
    return values.transpose(0, 2, 1)


VALUE_FAULTS = {
    "one value": one_value,
    "garbage": lambda values, previous, rng: rng.standard_normal(values.shape) * typical(values) * 1.5,
    "zeros": lambda values, previous, rng: np.zeros_like(values),
    "stale": lambda values, previous, rng: previous,
    "half stale": half_stale,
    "factor": lambda values, previous, rng: values * 2,
    "uncleared": lambda values, previous, rng: values + previous,
    "lost tail": lost_tail,
    "transposed": transposed,
}
NEED_A_PREVIOUS_TILE = ("stale", "half stale", "uncleared")
FAULTS = [*VALUE_FAULTS, "wrong offset", "wrong address", "swapped", "never dumped"]
WIDER_SCOPES = {
    "core": ("garbage", "zeros", "stale", "half stale", "factor", "uncleared", "lost tail"),
    "everywhere": ("garbage", "zeros", "factor", "uncleared", "lost tail"),
}


@dataclass
class Fault:
    name: str
    scope: str
    point: Checkpoint
    core: int  # of the kernel's `work`
    turn: int
    half: int  # which vector core of a MIX kernel

    def hits(self, point, core, turn, half):
        if point is not self.point or (self.name in NEED_A_PREVIOUS_TILE and turn == 0):
            return False
        on_core = core == self.core and half in (None, self.half)
        return {"tile": on_core and turn == self.turn, "core": on_core, "everywhere": True}[self.scope]


def draw_fault(chance, kernel, name):
    scope = chance.choice(["tile", "tile", *(scope for scope, names in WIDER_SCOPES.items() if name in names)])
    points, core = kernel.checkpoints, chance.randrange(kernel.cores)
    point, turn = chance.choice(points), chance.randrange(len(kernel.work[core]))
    require(sum(map(len, kernel.work)) >= 6 and (scope != "core" or kernel.cores >= 3))
    if scope == "everywhere":  # an earlier checkpoint gives the places, and only one golden is left unclaimed
        point = points[-1]
        require(point.step in STEPS)
    if name in ("wrong offset", "swapped"):
        point = next(point for point in points if point.step == "input")
    if point.step in ("weights", "row mean"):
        require(name in ("garbage", "zeros", "factor") and scope == "tile" and kernel.cores >= 3)
    fault = Fault(name, scope, point, core, 0 if point.step == "weights" else turn, chance.randrange(2))
    require(is_determined(kernel, fault))
    return fault


def is_determined(kernel, fault):
    if fault.name == "wrong address":  # the lowest address is taken for the golden's start
        return fault.point.position == "GM" and kernel.work[fault.core][fault.turn].min() > 0
    if fault.name == "wrong offset":
        return kernel.order != "shuffled" and not kernel.sample
    if fault.name == "swapped":
        return kernel.order in SIMPLE_ORDERS and sum(map(len, kernel.work)) >= 12 and kernel.unit != "MIX"
    return fault.name != "never dumped" or not kernel.sample


def draw_misreads(chance, kernel, fault):
    """By core and turn, the cells that are loaded in place of the right ones."""
    if not fault or fault.name not in ("wrong offset", "swapped"):
        return {}
    cells = kernel.work[fault.core][fault.turn]
    if fault.name == "wrong offset":
        moved = cells + chance.choice([-16, -8, 1, 8, 16])
        require(moved.min() >= 0 and moved.max() < fault.point.golden.size)
        return {(fault.core, fault.turn): moved}
    core = chance.randrange(kernel.cores)
    turn = chance.randrange(len(kernel.work[core]))
    other = kernel.work[core][turn]
    require(other is not cells and other.shape == cells.shape)
    return {(fault.core, fault.turn): other, (core, turn): cells}


# Running a kernel.


class Simulation:
    def __init__(self, kernel, weights, rng, fault=None, misreads=None):
        self.kernel, self.weights, self.rng = kernel, weights, rng
        self.fault, self.misreads = fault, misreads or {}
        self.tiles, self.struck = [], []
        self._loops, self._previous, self._buffers = Counter(), {}, {}
        for core, tiles in enumerate(kernel.work):
            self._run_core(core, tiles)

    def _run_core(self, core, tiles):
        kernel, weights, columns = self.kernel, self.weights, self.kernel.shape[2]
        for (turn, cells), point in itertools.product(enumerate(tiles), kernel.checkpoints):
            if point.step == "weights":
                if turn == 0:
                    row = np.arange(columns).reshape(1, 1, -1)
                    weights = self._dump(point, core, turn, row, weights[row]).ravel()
            elif point.step == "input":
                loaded = self.misreads.get((core, turn), cells)
                values = self._dump(point, core, turn, cells, point.golden[loaded])
            elif point.step == "row mean":
                self._dump(point, core, turn, cells[None, :, :, 0] // columns, values.astype("f4").mean(2)[None])
            else:
                result = STEPS[point.step](values.astype("f4"), kernel.scale, weights[cells % columns].astype("f4"))
                values = self._dump(point, core, turn, cells, result)

    def _dump(self, point, core, turn, cells, values):
        """Dump a tile, or its two halves, and return what the kernel goes on with."""
        if self.kernel.unit != "MIX" or point.position != "UB":
            return self._dump_part(point, core, turn, cells, values, half=None)
        require(cells.shape[1] > 1)
        halves = zip(np.array_split(cells, 2, axis=1), np.array_split(values, 2, axis=1), strict=True)
        return np.hstack([self._dump_part(point, core, turn, *part, half=half) for half, part in enumerate(halves)])

    def _dump_part(self, point, core, turn, cells, values, half):
        name = f"AIV-{core if half is None else 2 * core + half}" if point.layout == "rows" else f"AIC-{core}"
        fault = self.fault.name if self.fault and self.fault.hits(point, core, turn, half) else None
        if fault in VALUE_FAULTS:
            values = self._spoil(values, self._previous.get((name, point.key)))
        values = as_type(values, point.data_type)
        self._previous[name, point.key] = values.astype("f8")
        if fault != "never dumped":
            self._record(point, name, turn, cells, values, moved=fault == "wrong address")
            if fault or (point.step == "input" and (core, turn) in self.misreads):
                self.struck.append(self.tiles[-1])
        return values.astype("f8")

    def _spoil(self, values, previous):
        require(np.any(np.abs(values) < 30_000))
        if self.fault.name in NEED_A_PREVIOUS_TILE:
            require(np.unique(previous).size >= 8)
            previous = np.resize(previous, values.shape)
        return VALUE_FAULTS[self.fault.name](values, previous, self.rng)

    def _record(self, point, core, turn, cells, values, moved):
        order = buffer_order(self.kernel, point, cells.shape)
        stored = self._leftovers(self._buffers.get((core, point.key)), order.size, values.dtype)
        stored[order != PADDING] = values.ravel()[order[order != PADDING]]
        self._buffers[core, point.key] = stored
        desc = point.desc + turn if self.kernel.desc_per_loop else point.desc
        address = 256 * (turn % 2)
        if point.position == "GM":
            address = 0x400000 + int(cells.flat[0]) * values.itemsize + (32 if moved else 0)
        call = Dumped(desc, stored, position=point.position, addr=address)
        placed = np.where(order == PADDING, PADDING, cells.ravel()[order])
        self.tiles.append(Tile(core, desc, self._loops[core, desc], turn, point.key, placed, call))
        self._loops[core, desc] += 1

    def _leftovers(self, previous, count, dtype):
        if self.kernel.leftovers == "random bytes":
            return np.frombuffer(self.rng.bytes(count * dtype.itemsize), dtype).copy()
        if self.kernel.leftovers == "the previous tile" and previous is not None:
            return np.resize(previous, count)
        return np.zeros(count, dtype)


def image(calls):
    """A workspace with slots just large enough, from each core's calls by its name."""
    slots = {int(core[4:]) + (FIRST_CUBE_SLOT if "AIC" in core else 0): dumped for core, dumped in calls.items()}
    most = max(sum(call.values.nbytes + 64 for call in dumped) for dumped in slots.values())
    return workspace(slots, 1 << (most + 2048).bit_length(), mix=len({core[:3] for core in calls}) > 1)


# The oracle, which knows where every tile lies.


def typical(values):
    """The median size of the values that are neither zero nor a mask."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0) & (values > -30_000)])
    return float(np.median(sizes)) if sizes.size else 0.0


class Oracle:
    def __init__(self, kernel, goldens):
        self._goldens = {key: golden.astype("f8").ravel() for key, golden in goldens.items()}
        self._allowed, inherited = {}, 0
        for point in kernel.checkpoints:
            rtol, golden = RTOL[point.data_type], self._goldens[point.key]
            if point.step in STEPS and rtol:
                rtol = inherited = max(rtol, inherited)
            sizes = np.where(np.isfinite(golden), np.abs(golden), 0)
            self._allowed[point.key] = np.maximum(rtol * (4 * typical(golden) + sizes), 1e-300)

    def errors(self, tile):
        """Each dumped value's error in tolerances; 0 for padding."""
        with np.errstate(all="ignore"):
            actual, expected = tile.call.values.astype("f8"), self._goldens[tile.key][tile.cells]
            errors = np.nan_to_num(np.abs(actual - expected) / self._allowed[tile.key][tile.cells], nan=np.inf)
        return np.where((tile.cells == PADDING) | (actual == expected), 0, errors)


def truth_of(simulation, oracle, goldens):
    """What `first` must hold."""
    fault = simulation.fault
    if fault.name == "never dumped":
        return {"golden_key": fault.point.key, "kind": "missing"}
    require(simulation.struck)
    tile = min(simulation.struck, key=lambda tile: (tile.turn, int(tile.core[4:])))
    truth = {"core": tile.core, "desc": tile.desc, "loop": tile.loop, "golden_key": tile.key}
    if fault.point.step != "row mean":
        require(np.unique(fault.point.golden[tile.cells[tile.cells != PADDING]]).size >= 12)
    if fault.name == "wrong address":
        return truth
    errors = oracle.errors(tile)
    require(np.count_nonzero(errors > 8) >= (1 if fault.name == "one value" else 2))
    if fault.name == "one value":
        coordinates = np.unravel_index(tile.cells[errors.argmax()], goldens[tile.key].shape)
        truth |= {"index": int(errors.argmax()), "golden_coordinates": [int(n) for n in coordinates]}
    return truth


# A case: the files, and the right answer.


@dataclass
class Case:
    description: str
    dump: bytes
    goldens: dict
    raw: bool  # the goldens are files without type or shape
    fits_log: bool  # six decimals keep enough of the values
    dumped_keys: set
    first: dict | None  # None for a clean run
    fault: str | None
    tiles: list
    oracle: Oracle

    def write(self, folder, as_log=False):
        """Returns the paths of the dump and of the goldens."""
        folder.mkdir(parents=True, exist_ok=True)
        dump, golden = folder / "dump.bin", folder / ("golden" if self.raw else "golden.npz")
        dump.write_bytes(self.dump)
        if as_log:
            text = run("parse", dump, "-f", "cann").raw
            dump = folder / "dump.log"
            dump.write_bytes(text)
        if self.raw:
            golden.mkdir(exist_ok=True)
            for key, values in self.goldens.items():
                (golden / f"{key}.bin").write_bytes(values.tobytes())
        else:
            np.savez(golden, **self.goldens)
        return dump, golden


def stored_goldens(chance, rng, kernel, fault):
    """The goldens as a script would save them, and whether as raw files."""
    batches, rows, columns = kernel.shape
    shapes = [(batches * rows * columns,), (batches * rows, columns), kernel.shape, kernel.shape]
    shape = chance.choice([*shapes, (2, batches // 2, rows, columns) if batches % 2 == 0 else (1, *kernel.shape)])
    types = {point.data_type for point in kernel.checkpoints}
    raw = len(shape) == 1 and len(types) == 1 and kernel.unit != "MIX" and chance.random() < 0.7
    wide, goldens = chance.choice(["f4", "f4", "f8"]), {}
    for point in kernel.checkpoints:
        own_type = raw or point.data_type.startswith("int")
        values = as_type(point.golden, point.data_type) if own_type else point.golden.astype(wide)
        goldens[point.key] = values.reshape({"weights": -1, "row mean": shape[:-1] or -1}.get(point.step, shape))
    if not fault or fault.scope != "everywhere":
        for key in chance.sample(["bias", "mask_ref", "dy"], chance.randint(0, 2)):
            unused = rng.standard_normal(chance.choice([shape, (columns,), (7, 9)])) * kernel.scale
            goldens[key] = as_type(unused, kernel.checkpoints[0].data_type if raw else "float32")
    return goldens, raw


def describe(kernel, goldens, raw, fault):
    points = ", ".join(
        f"{p.desc}={p.key}{list(goldens[p.key].shape)} {p.step} {p.data_type} {p.position} {p.layout}"
        for p in kernel.checkpoints
    )
    features = {
        "rows padded": kernel.row_padding,
        "whole buffers": kernel.whole_buffer,
        f"padding of {kernel.leftovers}": True,
        f"first {kernel.sample} of each tile": kernel.sample,
        "desc per loop": kernel.desc_per_loop,
        "raw goldens": raw,
    }
    tiling = f"{kernel.tiling} {list(kernel.tile)} of {list(kernel.shape)}, {kernel.order}"
    planted = f"{fault.name} in {fault.point.key} ({fault.scope})" if fault else "clean"
    words = ", ".join(feature for feature, present in features.items() if present)
    return f"{planted}; {kernel.values} values, {tiling} on {kernel.cores} {kernel.unit}, {words}; {points}"


def _attempt(chance, fault_name):
    rng = np.random.default_rng(chance.getrandbits(32))
    kernel, weights = draw_kernel(chance, rng)
    fault = draw_fault(chance, kernel, fault_name) if fault_name else None
    misreads = draw_misreads(chance, kernel, fault)
    goldens, raw = stored_goldens(chance, rng, kernel, fault)
    oracle, simulation = Oracle(kernel, goldens), Simulation(kernel, weights, rng, fault, misreads)
    first = truth_of(simulation, oracle, goldens) if fault else None
    clean = Simulation(kernel, weights, rng) if fault else simulation
    require(all(oracle.errors(tile).max() <= 0.6 for tile in clean.tiles))
    calls = defaultdict(list)
    for tile in simulation.tiles:
        calls[tile.core].append(tile.call)
    return Case(
        description=describe(kernel, goldens, raw, fault),
        dump=image(calls),
        goldens=goldens,
        raw=raw,
        fits_log=kernel.values != "tiny",
        dumped_keys={point.key for point in kernel.checkpoints},
        first=first,
        fault=fault_name,
        tiles=simulation.tiles,
        oracle=oracle,
    )


def draw(seed):
    """A clean kernel for an even seed; the odd seeds take the faults in turn."""
    chance = random.Random(seed)
    fault_name = FAULTS[seed // 2 % len(FAULTS)] if seed % 2 else None
    while True:
        try:
            with np.errstate(all="ignore"):
                return _attempt(chance, fault_name)
        except Unsuitable:
            continue


def lies_over_the_hole(case, first):
    """Whether the first difference is padding on a place that no tile covers, which the notes say is compared."""
    own = [tile for tile in case.tiles if tile.key == first.golden_key]
    tile = next(tile for tile in own if (tile.core, tile.desc, tile.loop) == (first.core, first.desc, first.loop))
    return tile.cells[first.index] == PADDING and not any(first.golden_index in other.cells for other in own)


def shortfall(case, folder, as_log=False):
    """What is wrong with dumpview's answer, as a kind and a sentence, or None."""
    result = dumpview.compare(*case.write(folder, as_log))
    first = result.first
    said = result.verdict + (f" at {first.core} desc {first.desc} loop {first.loop}: {first.message}" if first else "")
    if result.verdict == "CANNOT TELL":
        return "cannot tell", said
    if not case.first:
        if not result.equal:
            return "blamed" if result.verdict == "DIFFERENT" else "incomplete", said
        compared = {row.golden_key for row in result.tensors if row.compared}
        return None if compared == case.dumped_keys else ("not compared", f"{case.dumped_keys - compared}")
    if result.equal:
        return "passed", f"expected {case.first}"
    found = {key: getattr(first, key) for key in case.first}
    if case.fault == "never dumped" and (
        first.kind == "size" or (first.kind == "value" and lies_over_the_hole(case, first))
    ):
        found["kind"] = "missing"
    if "golden_coordinates" in found:
        found["golden_coordinates"] = list(first.golden_coordinates or [first.golden_index])
    is_verdict_right = result.verdict == "DIFFERENT" or case.fault == "never dumped"
    return None if found == case.first and is_verdict_right else ("elsewhere", f"expected {case.first}, found {said}")


def check_seeds(seeds, as_log):
    kinds = Counter()
    for seed in seeds:
        case = draw(seed)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                problem = shortfall(case, Path(scratch), as_log and case.fits_log)
            except Exception as error:  # one crash must not hide the other seeds
                problem = "raised", repr(error)
        if problem:
            kinds[problem[0]] += 1
            print(f"{seed}: {problem[0]}: {case.description} => {problem[1]}", flush=True)
    print(f"{len(seeds) - kinds.total()} of {len(seeds)} right; {dict(kinds)}")
    return 1 if kinds else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int, nargs="?")
    parser.add_argument("--log", action="store_true", help="compare the console text of each dump instead")
    parser.add_argument("--write", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    if not options.write:
        return check_seeds(range(options.first, (options.last or options.first) + 1), options.log)
    case = draw(options.first)
    print(case.description, f"first: {case.first}", *case.write(options.write, options.log), sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
