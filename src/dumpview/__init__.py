"""Read Ascend C kernel dumps. The names in `__all__` are the public API; every submodule but `pti` is private."""

from dumpview.model.version import VERSION

__version__ = VERSION

TYPE_CHECKING = False  # importing `typing` would widen the time in which Ctrl-C gives a traceback

if TYPE_CHECKING:
    from dumpview.analysis.diff.difference import Difference
    from dumpview.analysis.diff.result import Checkpoint
    from dumpview.api.capturing import capture
    from dumpview.api.comparing import Comparison, assert_matches, compare
    from dumpview.api.inspecting import Findings, Statistics, check, stats
    from dumpview.api.reading import Dump, read
    from dumpview.api.reporting import report
    from dumpview.api.stepping import Steps, steps
    from dumpview.api.tracing import Trace, trace
    from dumpview.model.errors import DamagedInputError, DumpviewError, InputError, OptionError
    from dumpview.model.records import Fault, Head, Message, Notice, Record, Tensor, Timestamp

__all__ = [
    "Checkpoint",
    "Comparison",
    "DamagedInputError",
    "Difference",
    "Dump",
    "DumpviewError",
    "Fault",
    "Findings",
    "Head",
    "InputError",
    "Message",
    "Notice",
    "OptionError",
    "Record",
    "Statistics",
    "Steps",
    "Tensor",
    "Timestamp",
    "Trace",
    "assert_matches",
    "capture",
    "check",
    "compare",
    "read",
    "report",
    "stats",
    "steps",
    "trace",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Resolved on first use: the command line imports this package and must not wait for NumPy.
        if name in __all__:
            from importlib import import_module

            for home in (
                "model.errors",
                "model.records",
                "api.reading",
                "api.comparing",
                "api.inspecting",
                "api.reporting",
                "api.tracing",
                "api.capturing",
                "api.stepping",
            ):
                module = import_module(f"dumpview.{home}")
                if hasattr(module, name):
                    return getattr(module, name)
        raise AttributeError(f"module 'dumpview' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
