"""Speed and memory, as ratios within one run: `python benchmarks/run.py [SUITE]...`"""

import compileall
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "scripts"))

import tilings  # noqa: E402
from goldens import goldens  # noqa: E402
from growth import growth  # noqa: E402
from inputs import build  # noqa: E402
from long_lines import long_lines  # noqa: E402
from measure import Cost, best, command, report  # noqa: E402
from prof import prof  # noqa: E402
from recording import recording  # noqa: E402
from rules import rules  # noqa: E402
from speed import COMMANDS, count_values, fallback, logs, rings, speed  # noqa: E402
from tracing import trace  # noqa: E402
from unused_steps import unused_steps  # noqa: E402

import dumpview  # noqa: E402

# Input: the one whose time per value it is held against.
NEAREST = {
    "bfloat16": "float16",
    "int32": "float32",
    "shaped": "float16",
    "mixed": "float16",
}


def variety(folder: Path) -> None:
    paths = {name: build(name, folder) for name in {*NEAREST, *NEAREST.values()}}
    values = {name: count_values(path) for name, path in paths.items()}
    for words in COMMANDS:
        costs = dict(zip(paths, best(*(command(words, path) for path in paths.values())), strict=True))
        per_value = {name: cost.seconds / values[name] for name, cost in costs.items()}
        for name, nearest in NEAREST.items():
            report(f"{name}: {words}", costs[name], figure=per_value[name] / per_value[nearest], unit=f"x {nearest}")


def finding(folder: Path) -> None:
    for name in ("float16", "float32", "small"):
        path, other = build(name, folder), build(f"{name}-wrong", folder)
        works = {
            "check": command("check", path),
            "diff, equal": command("diff", path, path),
            "diff, all wrong": command("diff", other, path),
        }
        stats, *costs = best(command("stats", path), *works.values())
        for work, cost in zip(works, costs, strict=True):
            report(f"{name}: {work}", cost, figure=cost.seconds / stats.seconds, unit="x stats")


def _placing(folder: Path, tiling: str, loops: int) -> tuple[Cost, dict[str, Cost]]:
    """The cost of `stats`, and of `diff` against the right and the wrong golden."""
    files = tilings.build(tiling, loops, folder)
    clean, wrong = command("diff", files.dump, files.golden), command("diff", files.dump, files.other_golden)
    for work, status in ((clean, 0), (wrong, 1)):  # a quick wrong verdict must not count
        if subprocess.run(work, stdout=subprocess.DEVNULL).returncode != status:
            sys.exit(f"{work} did not exit with {status}")
    stats, *costs = best(command("stats", files.dump), clean, wrong)
    return stats, dict(zip(("clean", "all wrong"), costs, strict=True))


def inference(folder: Path) -> None:
    for name, tiling in tilings.TILINGS.items():
        stats, full = _placing(folder, name, tiling.loops)
        _, tenth = _placing(folder, name, tiling.loops // 10)
        for work, cost in full.items():
            growth = cost.seconds / tenth[work].seconds
            report(f"{name}: diff, {work}", cost, figure=cost.seconds / stats.seconds, unit="x stats")
            report("  a tenth of the tiles", tenth[work], figure=growth, unit="x as quick")


def reports(folder: Path) -> None:
    page = folder / "report.html"
    cases: dict[str, list[Path]] = {}
    for name, tiling in tilings.TILINGS.items():
        files = tilings.build(name, tiling.loops, folder)
        cases |= {f"{name}, clean": [files.dump, files.golden], f"{name}, all wrong": [files.dump, files.other_golden]}
    for work, paths in cases.items():
        diff, cost = best(command("diff", *paths), command("report --force -o", page, *paths))
        unit = f"x diff, {page.stat().st_size / 1e6:.1f} MB"
        report(f"{work}: report", cost, figure=cost.seconds / diff.seconds, unit=unit)


def memory(folder: Path) -> None:
    """These commands start no other process, so the peak of one is the whole."""
    for name in ("float16", "float32", "small", "printf", "float32.log", "small-chatty.log"):
        times = 4 if name.endswith(".log") else 10
        small, large = build(name, folder), build(f"{name}-x{times}", folder)
        for words in COMMANDS:
            once, more = best(command(words, small), command(words, large), rounds=1)
            report(f"{name} x{times}: {words}", more, figure=more.mib / once.mib, unit="x the memory of one")


def pti(folder: Path) -> None:
    (one,) = best(command("pti stats", build("pti-1", folder)))
    report("a million records: pti stats", one)
    works = {
        "pti stats": command("pti stats", build("pti-10", folder)),
        "with a filter": command("pti stats --external-id 5..", build("pti-10", folder)),
        "with callbacks": command("pti stats", build("pti-10-callbacks", folder)),
    }
    for work, cost in zip(works, best(*works.values(), rounds=1), strict=True):
        report(f"ten million records: {work}", cost, figure=cost.seconds / one.seconds, unit="x a million")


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


SUITES = {
    suite.__name__: suite
    for suite in (
        speed,
        fallback,
        rings,
        variety,
        finding,
        inference,
        goldens,
        reports,
        trace,
        rules,
        unused_steps,
        logs,
        long_lines,
        memory,
        prof,
        pti,
        recording,
        start,
        growth,
    )
}

if __name__ == "__main__":
    compileall.compile_dir(Path(dumpview.__file__).parent, quiet=1)  # as an install does
    with tempfile.TemporaryDirectory() as scratch:
        for suite in sys.argv[1:] or SUITES:
            print(f"\n{suite}")
            SUITES[suite](Path(os.environ.get("INPUTS", scratch)))  # INPUTS keeps them between runs
