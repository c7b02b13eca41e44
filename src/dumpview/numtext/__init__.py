"""Numbers to text, and text to numbers.

The loops that touch every value exist twice: as plain Python in `reference/`, and as C in `c/`, with the same names,
arguments and results. `loops` is the compiled module if it was built, unless DUMPVIEW_PURE is set.
"""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING or os.environ.get("DUMPVIEW_PURE", "") not in ("", "0"):
    from dumpview.numtext import reference as loops
else:
    try:
        import dumpview.numtext._speedups as loops
    except ImportError:
        from dumpview.numtext import reference as loops

__all__ = ["loops"]
