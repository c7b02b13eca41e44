"""Speed and memory, as ratios within one run: `python benchmarks/run.py [SUITE]...`"""

import compileall
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import dumpview

# Each file, with the suites that are functions in it.
FILES = {
    "speed": ("speed", "messages", "fallback", "rings", "variety", "memory", "start"),
    "logs": ("logs", "prefixes", "texts", "print_values"),
    "long_lines": ("long_lines",),
    "pipes": ("pipes",),
    "tables": ("tables", "records", "files", "exports"),
    "diffs": ("finding", "inference", "reports"),
    "growth": ("growth",),
    "goldens": ("goldens",),
    "tracing": ("trace",),
    "rules": ("rules",),
    "unused_steps": ("unused_steps",),
    "prof": ("prof", "prof_reading"),
    "pti": ("pti",),
    "recording": ("recording",),
}
SUITES = {suite: file for file, suites in FILES.items() for suite in suites}

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))
    compileall.compile_dir(Path(dumpview.__file__).parent, quiet=1)  # as an install does
    with tempfile.TemporaryDirectory() as scratch:
        for suite in sys.argv[1:] or SUITES:
            print(f"\n{suite}")
            inputs = Path(os.environ.get("INPUTS", scratch))  # INPUTS keeps them between runs
            getattr(import_module(SUITES[suite]), suite)(inputs)
