"""The CPU time of reading and printing: against the C baseline, and of one form of a dump against another."""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import measure
import numpy as np
from inputs import CORES, build
from measure import ROUNDS, Cost, command, report

import dumpview
from dumpbuild import MIB, Dumped, Printed, Stamped, slot
from dumpview import numtext

HERE = Path(__file__).resolve().parent
COMMANDS = ("parse", "parse -f jsonl", "stats")
PRINTF_COMMANDS = ("parse", "parse -f cann", "parse -f jsonl")
TENSOR_INPUTS = ("float16", "float32", "small")
AGAINST_BASELINE = {**dict.fromkeys(TENSOR_INPUTS, COMMANDS), "printf": PRINTF_COMMANDS}
# Wrapped rings: the workspace with tensors of the same size.
RINGS = {"ring": "medium", "ring-small": "small"}
# Input: the one whose time per value it is held against.
NEAREST = {
    "bfloat16": "float16",
    "int32": "float32",
    "shaped": "float16",
    "mixed": "float16",
}
# What a kernel prints in one turn of its loop.
LOOPS = {
    "formats": lambda n: [Printed("tile %d at %p\n", (n, 64 * n)), Printed("%f ", (n / 7,)), Printed("done\n")],
    "strings": lambda n: [Printed("%s: tile %d sum %f\n", (("CopyIn", "Compute", "CopyOut")[n % 3], n, n / 7))],
    "widths": lambda n: [Printed("%5d %.3f %08x\n", (n, n / 7, n))],
    "tensors": lambda n: [Printed("tile %d\n", (n,)), Dumped(1, np.arange(8, dtype="f4") / 7 + n)],
    "stamps": lambda n: [Stamped(n % 5, 100 * n)],
}
best = partial(measure.best, clock="cpu")


def _baseline(folder: Path) -> Path:
    program = folder / "baseline"
    subprocess.run(["cc", "-O2", "-o", program, HERE / "baseline.c", "-lm"], check=True)
    return program


def _report_speed_ups(name: str, baseline: Cost, costs: dict[str, Cost]) -> None:
    report(f"{name}: C baseline", baseline)
    for work, cost in costs.items():
        report(f"{name}: {work}", cost, figure=baseline.seconds / cost.seconds, unit="x the baseline")


def speed(folder: Path) -> None:
    if not numtext.COMPILED:
        sys.exit("the compiled core is not in use; see dumpview --version")
    baseline = _baseline(folder)
    for name, commands in AGAINST_BASELINE.items():
        # The baseline has no start-up, so its time for one launch scales to any number.
        (plain,) = best([baseline, build(name, folder)], rounds=min(ROUNDS, 2))
        for launches, sized in ((1, name), (4, f"{name}-x4"), (10, f"{name}-x10")):
            costs = best(*(command(words, build(sized, folder)) for words in commands))
            scaled = plain._replace(seconds=launches * plain.seconds)
            _report_speed_ups(sized, scaled, dict(zip(commands, costs, strict=True)))


def _loop_input(name: str, folder: Path) -> Path:
    path = folder / f"loop-{name}"
    if not path.exists():
        turns = b"".join(call.in_workspace() for n in range(200) for call in LOOPS[name](n))
        path.write_bytes(b"".join(slot(core, [turns] * (MIB // len(turns)), blocks=CORES) for core in range(CORES)))
    return path


def messages(folder: Path) -> None:
    """Other output of a kernel, against as many bytes of one plain `printf`."""
    for words in ("parse", "parse -f jsonl"):
        paths = [build("printf", folder), *(_loop_input(name, folder) for name in LOOPS)]
        plain, *costs = best(*(command(words, path) for path in paths))
        for name, cost in zip(LOOPS, costs, strict=True):
            report(f"{name}: {words}", cost, figure=cost.seconds / plain.seconds, unit="x plain printf")


def fallback(folder: Path) -> None:
    """One launch is enough here, where start-up hides nothing."""
    baseline, pure = _baseline(folder), [shutil.which("env"), "DUMPVIEW_PURE=1"]
    for name in TENSOR_INPUTS:
        path = build(name, folder)
        works = {f"{words}, fallback": pure + command(words, path) for words in COMMANDS}
        plain, *costs = best([baseline, path], *works.values(), rounds=min(ROUNDS, 2))
        _report_speed_ups(name, plain, dict(zip(works, costs, strict=True)))


def count_values(path: Path) -> int:
    return sum(tensor.dump_size for tensor in dumpview.read(path).tensors())


def rings(folder: Path) -> None:
    """The ratios are per value, because a ring's records have longer heads, and so fewer fit."""
    for name, nearest in RINGS.items():
        ring, workspace = build(name, folder), build(nearest, folder)
        share = count_values(ring) / count_values(workspace)
        for words in COMMANDS:
            cost, other = best(command(words, ring), command(words, workspace))
            report(f"{name}: {words}", cost, figure=cost.seconds / other.seconds / share, unit="x a workspace")


def variety(folder: Path) -> None:
    paths = {name: build(name, folder) for name in {*NEAREST, *NEAREST.values()}}
    values = {name: count_values(path) for name, path in paths.items()}
    for words in COMMANDS:
        costs = dict(zip(paths, best(*(command(words, path) for path in paths.values())), strict=True))
        per_value = {name: cost.seconds / values[name] for name, cost in costs.items()}
        for name, nearest in NEAREST.items():
            report(f"{name}: {words}", costs[name], figure=per_value[name] / per_value[nearest], unit=f"x {nearest}")


def memory(folder: Path) -> None:
    """These commands start no other process, so the peak of one is the whole."""
    for name in ("float16", "float32", "small", "printf", "float32.log", "small-chatty.log"):
        times = 4 if name.endswith(".log") else 10
        small, large = build(name, folder), build(f"{name}-x{times}", folder)
        for words in COMMANDS:
            once, more = best(command(words, small), command(words, large), rounds=1)
            report(f"{name} x{times}: {words}", more, figure=more.mib / once.mib, unit="x the memory of one")


def start(folder: Path) -> None:
    works = {
        "parse of a small dump": command("parse", HERE.parent / "samples/dump.bin"),
        "parse of a small bfloat16 dump": command("parse", HERE.parent / "samples/matmul.bin.gz"),
        "parse --core AIV-47 of 48 full slots": command("parse --core AIV-47", build("float16", folder)),
        "--help": command("--help"),
    }
    numpy, *costs = best([sys.executable, "-c", "import numpy"], *works.values(), rounds=20)
    for work, cost in zip(works, costs, strict=True):
        report(work, cost, figure=cost.seconds / numpy.seconds, unit="x import numpy")
