"""What `pti record` adds to a launch, against the same C program over the stand-in for msPTI with no subscriber.

The figure includes the stand-in's own making of records, which it does only for a subscriber, and the writing of the
file up to the end of the process. It says nothing of what the real library and a driver cost.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from measure import DUMPVIEW, Clock, Cost, best, report

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))

from cann_stand_in import build_cann, compile_program

LAUNCHES = 1_000_000
ROUNDS = 3
API_AND_KERNEL_BYTES, ENTER_AND_EXIT_BYTES = 48 + 56, 2 * 40


def _cost_of_launches(lead: list[object], program: Path, clock: Clock) -> Cost:
    """Without what the process takes to start and to stop."""
    commands = [[*lead, program, "launch", count] for count in (LAUNCHES, 1)]
    many, one = best(*commands, rounds=ROUNDS, clock=clock, statuses=(0,))
    return Cost(many.seconds - one.seconds, many.mib)


def _check_and_remove(run: Path, launch_bytes: int) -> None:
    """A recorder that is quick because it loses records must not count."""
    written = sum(path.stat().st_size for path in run.iterdir())
    if written < ROUNDS * LAUNCHES * launch_bytes:
        sys.exit(f"{written} bytes are too few for {ROUNDS} runs of {LAUNCHES} launches")
    shutil.rmtree(run)


def recording(folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        home = Path(scratch)
        program, run = home / "program", home / "run"
        variables = {**build_cann(home, "-O2"), "STAND_IN_QUICK": "1"}
        compile_program(home, "program.c", program)
        env = [shutil.which("env"), *(f"{name}={value}" for name, value in variables.items())]
        works = {"pti record": API_AND_KERNEL_BYTES}
        works["pti record --callbacks runtime"] = API_AND_KERNEL_BYTES + ENTER_AND_EXIT_BYTES
        for clock in ("wall", "cpu"):
            bare = _cost_of_launches([*env, f"LD_PRELOAD={home}/lib64/libmspti.so"], program, clock)
            report(f"a million launches, {clock} time", bare)
            for work, launch_bytes in works.items():
                cost = _cost_of_launches([*env, DUMPVIEW, *work.split(), "-o", run, "--"], program, clock)
                _check_and_remove(run, launch_bytes)
                added = (cost.seconds - bare.seconds) / LAUNCHES * 1e6
                report(f"  {work}", cost, figure=added, unit="us more for each launch")
