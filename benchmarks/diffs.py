"""`check`, `diff` and `report` on full workspaces."""

import subprocess
import sys
from pathlib import Path

import tilings
from inputs import build
from measure import Cost, best, command, report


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
