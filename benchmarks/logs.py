"""Reading logs: against the dumps that they were printed from, with prefixes, and when they are mostly text."""

import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from inputs import build
from measure import best, command, report

from dumpbuild import Printed, slot

# Log: the dump that it was printed from.
LOGS = {"float16.log": "float16", "float32.log": "float32", "small.log": "small", "small-chatty.log": "small"}
_MEGABYTES = (20, 200)
_RANKS = 8


def _time(number: int) -> bytes:
    return b"2026-03-02T10:%02d:%02d.%07dZ " % (number // 60_000 % 60, number // 1000 % 60, number % 1000 * 9973)


# What becomes of a line, given its number.
FORMS: dict[str, Callable[[int, bytes], bytes]] = {
    "torchrun": lambda number, line: b"[rank0]: " + line,
    "CI times": lambda number, line: _time(number) + line,
    "CI and torchrun": lambda number, line: _time(number) + b"[rank0]: " + line,
    "docker compose": lambda number, line: b"worker-1  | " + line,
    "kubectl": lambda number, line: b"[pod/trainer-7d4b9/main] " + line,
    "cat -n": lambda number, line: b"%6d\t%b" % (number, line),
    "CRLF": lambda number, line: line[:-1] + b"\r\n",
    "coloured compose": lambda number, line: b"\x1b[36mworker-1  | \x1b[0m" + line,
}
_HEAD = b"DumpHead: AIV-%d, CoreType=AIV, block_remain_len=0, block_initial_space=1048576, rsv=0, magic=5aa5bccd\n"
_TENSOR = b"DumpTensor: desc=1, addr=0x0, data_type=int32, position=UB, dump_size=2\n[1, 2]\n"
_HOSTS_LINES = (
    b"2026-03-02 10:00:01,%03d - trainer - INFO - step done, loss 0.4312, lr 3e-4, tokens/s 18234\n",
    b"[ 41%%] Building CXX object src/CMakeFiles/ops.dir/add_%d.cpp.o\n",
    b"tests/test_ops.py::test_add[shape%d-float16] PASSED\n",
)
# Each line of a log that is mostly text, given its number.
TEXTS: dict[str, Callable[[int], bytes]] = {
    "printf with heads": lambda n: b"tile %d row 7 sum 1.500000\n" % n if n % 20_000 else _HEAD % (n // 20_000 % 48),
    "printf with blocks": lambda n: b"[AIV Block %d/48] tile %d row 7 sum 1.500000\n" % (n // 500 % 48, n),
    "other programs": lambda n: _HOSTS_LINES[n % 3] % (n % 1000) if n % 20_000 else _TENSOR,
}


def _interleaved(lines: list[bytes]) -> Iterator[bytes]:
    """As many lines, from ranks that take turns at each line and are at different places in their tensors."""
    headers = [index for index, line in enumerate(lines) if line.startswith(b"Dump")]
    own = lines[: headers[len(headers) // _RANKS]]
    ranks = [[b""] * (37 * rank) + [b"[rank%d]: %b" % (rank, line) for line in own] for rank in range(_RANKS)]
    return itertools.chain.from_iterable(itertools.zip_longest(*ranks, fillvalue=b""))


def _start_of(log: Path, megabytes: int) -> list[bytes]:
    with log.open("rb") as file:
        data = file.read(megabytes * 1_000_000)
    return data[: data.rindex(b"DumpTensor")].splitlines(keepends=True)


def _stats_of(lines: Iterable[bytes]):
    with tempfile.NamedTemporaryFile() as file:
        file.writelines(lines)
        file.flush()
        return best(command("stats", Path(file.name)), clock="cpu")[0]


def logs(folder: Path) -> None:
    for name, origin in LOGS.items():
        log, dump = build(name, folder), build(origin, folder)
        binary, stats, parse = best(command("stats", dump), command("stats", log), command("parse", log))
        report(f"{name}: stats", stats, figure=stats.seconds / binary.seconds, unit="x stats of the binary")
        for words, cost in (("stats", stats), ("parse", parse)):
            report(f"{name}: {words}", cost, figure=log.stat().st_size / 1e6 / cost.seconds, unit="MB/s")


def prefixes(folder: Path) -> None:
    for name, megabytes in itertools.product(("float16.log", "small.log"), _MEGABYTES):
        lines = _start_of(build(name, folder), megabytes)
        plain = _stats_of(lines)
        report(f"{megabytes} MB of {name}: stats", plain)
        forms = {form: itertools.starmap(change, enumerate(lines)) for form, change in FORMS.items()}
        for form, changed in {**forms, f"{_RANKS} ranks in turn": _interleaved(lines)}.items():
            cost = _stats_of(changed)
            report(f"  {form}", cost, figure=cost.seconds / plain.seconds, unit="x the plain log")


def texts(folder: Path) -> None:
    for (name, line_at), count in itertools.product(TEXTS.items(), (100_000, 1_000_000)):
        cost = _stats_of(map(line_at, range(count)))
        report(f"{count:,} lines of {name}: stats", cost, figure=count / 1000 / cost.seconds, unit="thousand lines/s")


def _printed_values(form: str, calls: int, folder: Path) -> Path:
    """A workspace of so many printf calls, whose first argument counts up to 31 and whose others are floats."""
    path = folder / "printed.bin"
    floats = form.count("%f")
    record = Printed(form, (0,) * form.count("%d") + (0.0,) * floats).in_workspace()
    cells = np.tile(np.frombuffer(record, "<u8"), (calls, 1))
    cells[:, 2] = np.arange(calls) % 32
    last = 2 + form.count("%")
    cells[:, last - floats : last] = np.random.default_rng(0).normal(0, 10, (calls, floats)).astype("<f4").view("<u4")
    with path.open("wb") as file:
        for launch in np.split(cells, calls // 200_000):
            file.writelines(slot(core, [own.tobytes()], blocks=25) for core, own in enumerate(np.split(launch, 25)))
    return path


def print_values(folder: Path) -> None:
    for form, calls in itertools.product(("x[%d]=%f\n", "x: %f %f %f %f\n"), (200_000, 2_000_000)):
        with tempfile.TemporaryDirectory() as scratch:
            dump = _printed_values(form, calls, Path(scratch))
            plain, cost = best(command("stats", dump), command("stats --print-values", dump), clock="cpu")
        report(
            f"{calls:,} of {form.strip()}: --print-values", cost, figure=cost.seconds / plain.seconds, unit="x stats"
        )
