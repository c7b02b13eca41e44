"""Numbers to text, and text to numbers.

The loops that touch every value exist twice: as plain Python in `reference/`, and as C in `c/`, with the same names,
arguments and results. `loops` is the compiled module if it was built, unless DUMPVIEW_PURE is set.
"""

import os
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING


def _compiled_core_loads() -> bool:
    try:
        import_module("dumpview.numtext._speedups")
    except ImportError:
        return False
    return True


PURE_REQUESTED = os.environ.get("DUMPVIEW_PURE", "") not in ("", "0")
COMPILED = not PURE_REQUESTED and _compiled_core_loads()

if TYPE_CHECKING:
    from dumpview.numtext import reference as loops
else:

    def __getattr__(name: str) -> ModuleType:
        """Loads `loops` on first use, because `--version` has no need of NumPy, which the reference imports."""
        if name != "loops":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module("dumpview.numtext._speedups" if COMPILED else "dumpview.numtext.reference")


__all__ = ["COMPILED", "PURE_REQUESTED", "loops"]
