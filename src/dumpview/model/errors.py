"""The errors that reach a user as a message, never as a traceback."""

from collections.abc import Iterable

from dumpview.messages import Text


class DumpviewError(Exception):
    """Base of every error that dumpview raises on purpose."""


class InputError(DumpviewError):
    """An input cannot be read at all: it is missing, empty, or holds no dump."""


class NoDumpError(InputError):
    """A file is readable, but is none of ours. In a folder it is passed over."""


class OtherContentError(NoDumpError):
    """A file without a dump is known for what it is, which is worth saying even if it lies in a folder."""


class UnopenedError(NoDumpError):
    """A file may hold a dump, but is packed or locked in a way that we cannot open."""


class DamagedInputError(DumpviewError):
    """Part of an input was lost. Everything readable has been handed out before this is raised."""


class OptionError(DumpviewError, ValueError):
    """A filter, type name or other argument makes no sense."""


class RecordingError(DumpviewError):
    """msPTI activity cannot be recorded here, or a call into msPTI failed."""


def not_one_of(option: str, value: str, choices: Iterable[str]) -> OptionError:
    template = "{option}: {value!r} is not one of {choices}"
    return OptionError(Text(template, option=option, value=value, choices=", ".join(choices)))
