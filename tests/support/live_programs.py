"""Runs Python programs that use monitors and hooks, against the stand-in for msPTI."""

import os
import subprocess
import sys
import textwrap

from helpers import PROGRAM

# `npu` gives up the GIL during a call, and `npu_with_gil` keeps it.
PRELUDE = """\
import ctypes, os, signal, sys, threading, time
from dumpview import pti
MSPTI = os.environ["ASCEND_HOME_PATH"] + "/lib64/libmspti.so"
npu, npu_with_gil = ctypes.CDLL(MSPTI, use_errno=True), ctypes.PyDLL(MSPTI)
def launch(*names):
    for name in names: npu_with_gil.aclrtLaunchKernel(name.encode())
"""


def run_live(code, folder, cann, *, record=None, status=0, **variables):
    """`record` has the options of `pti record -o out`, to run it under that."""
    (folder / "train.py").write_text(PRELUDE + textwrap.dedent(code), "utf-8")
    environment = {**os.environ, **cann}
    if record is None:
        lead, environment["LD_PRELOAD"] = [], f"{cann['ASCEND_HOME_PATH']}/lib64/libmspti.so"
    else:
        lead = [*PROGRAM, "pti", "record", "-o", "out", *record.split(), "--"]
    command = [*lead, sys.executable, "train.py"]
    done = subprocess.run(
        command, cwd=folder, env={**environment, **variables}, capture_output=True, encoding="utf-8", timeout=60
    )
    assert done.returncode == status, done.stderr
    return done
