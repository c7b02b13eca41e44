"""Speed and memory, as ratios within one run: `python benchmarks/run.py [SUITE]...`"""

import compileall
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "scripts"))

from inputs import build  # noqa: E402
from measure import DUMPVIEW, best, report  # noqa: E402

import dumpview  # noqa: E402

# Input: the speed-up over the C baseline that each command is meant to reach.
SPEED_UPS = {
    "float16": {"parse": 8, "parse -f jsonl": 6, "stats": 13},
    "float32": {"parse": 5, "parse -f jsonl": 4, "stats": None},
    "small": {"parse": 3.5, "parse -f jsonl": None, "stats": 6},
    "printf": {"parse": 0.35},
}
# Input: the one whose time per value it is held against.
NEAREST = {
    "bfloat16": "float16",
    "int32": "float32",
    "shaped": "float16",
    "mixed": "float16",
    "ring": "float16",
    "ring-small": "small",
}


def command(words: str, *paths: Path) -> list[object]:
    return [DUMPVIEW, *words.split(), *paths]


def speed(folder: Path) -> None:
    baseline = folder / "baseline"
    subprocess.run(["cc", "-O2", "-o", baseline, HERE / "baseline.c", "-lm"], check=True)
    for name, targets in SPEED_UPS.items():
        path = build(name, folder)
        plain, *ours = best([baseline, path], *(command(words, path) for words in targets))
        report(f"{name}: C baseline", plain, 1, "x the baseline", None)
        for (words, target), cost in zip(targets.items(), ours, strict=True):
            report(f"{name}: {words}", cost, plain.seconds / cost.seconds, "x the baseline", target)


def variety(folder: Path) -> None:
    paths = {name: build(name, folder) for name in {*NEAREST, *NEAREST.values()}}
    values = {name: sum(t.dump_size for t in dumpview.read(path).tensors()) for name, path in paths.items()}
    for words in ("parse", "parse -f jsonl", "stats"):
        costs = dict(zip(paths, best(*(command(words, path) for path in paths.values())), strict=True))
        for name, nearest in NEAREST.items():
            ratio = costs[name].seconds / values[name] / (costs[nearest].seconds / values[nearest])
            report(f"{name}: {words}", costs[name], ratio, f"x {nearest}", 2, at_most=True)


def finding(folder: Path) -> None:
    for name in ("float16", "float32", "small"):
        path, other = build(name, folder), build(f"{name}-wrong", folder)
        works = {
            "check": (command("check", path), 1.5),
            "diff, equal": (command("diff", path, path), 4),
            "diff, all wrong": (command("diff", other, path), 4),
        }
        stats, *costs = best(command("stats", path), *(line for line, _ in works.values()))
        for (work, (_, target)), cost in zip(works.items(), costs, strict=True):
            report(f"{name}: {work}", cost, cost.seconds / stats.seconds, "x stats", target, at_most=True)


def logs(folder: Path) -> None:
    for name in ("float32.log", "float16.log", "small.log"):
        path = build(name, folder)
        for words, cost in zip(("parse", "stats"), best(command("parse", path), command("stats", path)), strict=True):
            report(f"{name}: {words}", cost, path.stat().st_size / 1e6 / cost.seconds, "MB/s", 30)


def memory(folder: Path) -> None:
    for name in ("float16", "small", "float32.log"):
        for words in ("parse", "stats"):
            once, tenfold = best(*(command(words, build(n, folder)) for n in (name, f"{name}-x10")), rounds=1)
            report(
                f"{name}, ten times as much: {words}",
                tenfold,
                tenfold.mib / once.mib,
                "x the memory",
                1.1,
                True,
            )


def prof(folder: Path) -> None:
    small, large = (build(f"prof-{operators}", folder) for operators in (100_000, 1_000_000))
    for words in ("prof export", "prof export --type=db", "prof summary"):
        with tempfile.TemporaryDirectory() as scratch:
            into = ["--into", scratch] * ("export" in words)
            once, tenfold = best(*([*command(words, path), *into] for path in (small, large)), rounds=1)
        report(f"100,000 operators: {words}", once, once.seconds, "s", 10 if words == "prof export" else None, True)
        report(f"ten times as many: {words}", tenfold, tenfold.seconds / once.seconds, "x the time", 11, True)


def pti(folder: Path) -> None:
    (cost,) = best(command("pti stats", build("pti", folder)))
    report("a million records: pti stats", cost, cost.seconds, "s", 3, at_most=True)


def start(folder: Path) -> None:
    works = {
        "parse of a small dump": (command("parse", HERE.parent / "samples/dump.bin"), 2.2),
        "parse of a small bfloat16 dump": (command("parse", HERE.parent / "samples/matmul.bin.gz"), 2.2),
        "parse --core AIV-47 of 48 full slots": (
            command("parse --core AIV-47", build("float16", folder)),
            None,
        ),
        "--help": (command("--help"), 1),
    }
    numpy, *costs = best([sys.executable, "-c", "import numpy"], *(line for line, _ in works.values()), rounds=20)
    for (work, (_, target)), cost in zip(works.items(), costs, strict=True):
        report(work, cost, cost.seconds / numpy.seconds, "x import numpy", target, at_most=True)


SUITES = {suite.__name__: suite for suite in (speed, variety, finding, logs, memory, prof, pti, start)}

if __name__ == "__main__":
    compileall.compile_dir(Path(dumpview.__file__).parent, quiet=1)  # as an install does
    with tempfile.TemporaryDirectory() as scratch:
        for suite in sys.argv[1:] or SUITES:
            print(f"\n{suite}")
            SUITES[suite](Path(os.environ.get("INPUTS", scratch)))  # INPUTS keeps them between runs
