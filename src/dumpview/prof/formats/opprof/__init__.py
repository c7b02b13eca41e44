"""What `msprof op` and its simulator write: the `OPPROF_*` folders."""

from dumpview.prof.formats.opprof.launch import Core, Launch
from dumpview.prof.formats.opprof.search import find_launches

__all__ = ["Core", "Launch", "find_launches"]
