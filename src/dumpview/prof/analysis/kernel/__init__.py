"""What the launches that `msprof op` profiled come to."""

from dumpview.prof.analysis.kernel.run import run_of_launches

__all__ = ["run_of_launches"]
