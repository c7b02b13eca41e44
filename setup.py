"""Builds the compiled core where that is possible. Everything else is in pyproject.toml."""

import os
import sys
import sysconfig
from glob import glob
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# One wheel serves every CPython from 3.11 on, which is when the buffer protocol joined the limited API.
LIMITED_API = (
    sys.version_info >= (3, 11)
    and sys.implementation.name == "cpython"
    and not sysconfig.get_config_var("Py_GIL_DISABLED")
)
# A user's install does without the core if it must. A wheel that is built for others must not.
REQUIRED = "1" in (os.environ.get("CIBUILDWHEEL"), os.environ.get("DUMPVIEW_REQUIRE_COMPILED"))


class BuildCore(build_ext):
    def build_extension(self, ext: Extension) -> None:
        # What an earlier build left must not stand in for one that fails.
        Path(self.get_ext_fullpath(ext.name)).unlink(missing_ok=True)
        if self.compiler.compiler_type != "msvc":
            # A fused multiply-add rounds differently, and GCC would use it on aarch64.
            ext.extra_compile_args = ["-std=gnu11", "-O3", "-g0", "-ffp-contract=off"]
            ext.libraries = ["m"]
        super().build_extension(ext)


core = Extension(
    "dumpview.numtext._speedups",
    sources=sorted(glob("src/dumpview/numtext/c/*.c")),
    define_macros=[("Py_LIMITED_API", "0x030B0000")] if LIMITED_API else [],
    py_limited_api=LIMITED_API,
    optional=not REQUIRED,
)
setup(
    ext_modules=[core],
    cmdclass={"build_ext": BuildCore},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if LIMITED_API else {},
)
