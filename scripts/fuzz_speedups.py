"""Fuzz the compiled core under AddressSanitizer and UndefinedBehaviorSanitizer: `fuzz_speedups.py SECONDS [SEED]`

This builds a sanitized copy of the package outside the checkout, and runs `tests/numtext/fuzzer.py` on that copy.
It needs GCC on Linux.
"""

import os
import random
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FLAGS = [
    *("-std=gnu11", "-O1", "-g", "-ffp-contract=off", "-fno-omit-frame-pointer", "-fPIC", "-shared"),
    *("-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"),
    f"-I{sysconfig.get_path('include')}",
]
PLANTED = """
int read_past(const char *data, int size) { return data[size + 1]; }
int overflow(const char *data, int size) { return 2147483647 + size; }
"""
PLANTED_REPORTS = {"read_past": "heap-buffer-overflow", "overflow": "signed integer overflow"}


def compile_sanitized(sources: list[Path], library: Path) -> None:
    subprocess.run(["gcc", *FLAGS, *sources, "-o", library, "-lm"], check=True)


def environment(folder: Path) -> dict[str, str]:
    # ASan has to find C++'s exceptions at the start, or it aborts when NumPy throws one.
    runtimes = [
        subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so.6")
    ]
    return {
        **os.environ,
        "LD_PRELOAD": " ".join(runtimes),
        # Python does not free everything at exit, and a hostile count should end in MemoryError.
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:max_allocation_size_mb=256:malloc_context_size=2",
        "UBSAN_OPTIONS": "print_stacktrace=1",
        "PYTHONMALLOC": "malloc",  # Python's own allocator would hide overruns of small objects
        "PYTHONPATH": os.pathsep.join(map(str, (folder, ROOT / "scripts", ROOT / "tests/support"))),
        "DUMPVIEW_PURE": "0",
        "OPENBLAS_NUM_THREADS": "1",
    }


def prove_the_sanitizers_work(folder: Path, env: dict[str, str]) -> None:
    source, library = folder / "planted.c", folder / "planted.so"
    source.write_text(PLANTED)
    compile_sanitized([source], library)
    for function, expected in PLANTED_REPORTS.items():
        call = f"import ctypes; ctypes.CDLL({str(library)!r}).{function}(bytes(9), 9)"
        done = subprocess.run([sys.executable, "-c", call], env=env, capture_output=True, text=True)
        if done.returncode == 0 or expected not in done.stderr:
            sys.exit(f"the sanitizers missed a planted {expected}\n{done.stderr}")


def main(seconds: str, seed: str = "") -> None:
    seed = seed or str(random.randrange(1 << 32))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        numtext = (
            shutil.copytree(ROOT / "src/dumpview", folder / "dumpview", ignore=shutil.ignore_patterns("*.so"))
            / "numtext"
        )
        compile_sanitized(sorted(numtext.glob("c/*.c")), numtext / "_speedups.so")
        env = environment(folder)
        prove_the_sanitizers_work(folder, env)
        fuzzer = [sys.executable, "-X", "faulthandler", ROOT / "tests/numtext/fuzzer.py", seconds, seed, folder]
        if subprocess.run(fuzzer, env=env).returncode:
            if (folder / "input").exists():
                print(
                    "The last input is kept as",
                    shutil.copy(folder / "input", tempfile.mkdtemp(prefix="dumpview-fuzz-")),
                )
            sys.exit(f"To repeat this: python scripts/fuzz_speedups.py {seconds} {seed}")


if __name__ == "__main__":
    main(*sys.argv[1:])
