"""Logs that are one long line: a tensor's values, or a host's text."""

from pathlib import Path

from measure import DUMPVIEW, best, report

_VALUES = "".join(f"{number / 8:f}, " for number in range(1000))
_SMALL_TENSOR = "DumpTensor: desc=1, addr=0, data_type=int32, position=UB, dump_size=1\n[1]\n"


def build(kind: str, megabytes: int, folder: Path) -> Path:
    path = folder / f"line-of-{kind}-{megabytes}.log"
    repeats = megabytes * 1_000_000 // len(_VALUES)
    with path.open("w") as file:
        file.write(_SMALL_TENSOR)
        if kind == "values":
            file.write(f"DumpTensor: desc=2, addr=0, data_type=float32, position=GM, dump_size={1000 * repeats + 1}\n[")
        file.writelines([_VALUES if kind == "values" else "x" * len(_VALUES)] * repeats)
        file.write("0.000000]\n")
    return path


def long_lines(folder: Path) -> None:
    for kind in ("values", "text"):
        once, tenfold = best(*([DUMPVIEW, "check", build(kind, size, folder)] for size in (20, 200)), rounds=1)
        report(f"a 20 MB line of {kind}: check", once)
        report("  ten times as long", tenfold, figure=tenfold.seconds / once.seconds, unit="x the time")
