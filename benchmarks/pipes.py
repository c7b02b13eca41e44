"""A log from a pipe or in gzip, against the plain log."""

import shlex
import subprocess
from pathlib import Path

from inputs import build
from measure import DUMPVIEW, best, command, report

USUAL_BYTES = 20_000_000


def _start_of(log: Path, size: int) -> Path:
    """Write the whole tensors in the log's first bytes, and beside them their `.gz`."""
    path = log.with_suffix(f".{size}.log")
    if not Path(f"{path}.gz").exists():
        with log.open("rb") as file:
            path.write_bytes(file.read(size).rpartition(b"DumpTensor")[0])
        subprocess.run(["gzip", "-1", "--keep", path], check=True)
    return path


def _shell(line: str) -> list[object]:
    return ["/bin/sh", "-c", line]


def pipes(folder: Path) -> None:
    for name in ("float16.log", "small.log"):
        for size in (USUAL_BYTES, 10 * USUAL_BYTES):
            log = _start_of(build(name, folder), size)
            quoted, stats = shlex.quote(str(log)), f"{shlex.quote(DUMPVIEW)} stats"
            plain, gunzip, packed, piped = best(
                command("stats", log),
                _shell(f"gunzip -c {quoted}.gz"),
                _shell(f"{stats} {quoted}.gz"),
                _shell(f"cat {quoted} | {stats} -"),
                clock="cpu",
            )
            work, both = f"{name}, {size // 10**6} MB", plain.seconds + gunzip.seconds
            report(f"{work}: gzip", packed, figure=packed.seconds / both, unit="x the plain log plus gunzip")
            report(f"{work}: pipe", piped, figure=piped.seconds / plain.seconds, unit="x the plain log")
