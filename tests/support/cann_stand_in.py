"""Builds a stand-in for CANN: msPTI, a runtime, and programs that are linked against the runtime alone."""

import os
import subprocess
from pathlib import Path

SOURCES = Path(__file__).parents[1] / "pti"


def compile_library(source, target, *flags):
    subprocess.run(["cc", "-shared", "-fPIC", "-pthread", "-o", target, source, *flags, "-ldl"], check=True)


def compile_program(home, source, target, compiler="cc"):
    runtime = [f"-L{home}/lib64", f"-Wl,-rpath,{home}/lib64", "-lascendcl"]
    subprocess.run([compiler, "-pthread", "-o", target, SOURCES / "stand_in" / source, *runtime, "-ldl"], check=True)


def build_cann(home, *flags):
    """Gives the environment in which to record."""
    (home / "lib64").mkdir()
    compile_library(SOURCES / "mspti_stand_in.c", home / "lib64/libmspti.so", *flags)
    compile_library(SOURCES / "stand_in/runtime.c", home / "lib64/libascendcl.so")
    compile_library("-xc", home / "lib64/libascendalog.so", os.devnull)  # empty, as only its loading matters
    return {"ASCEND_HOME_PATH": str(home), "XDG_CACHE_HOME": str(home / "cache")}
