"""CANN operator dumps."""

from dumpview.formats.base import Format, OpenFile, Reader
from dumpview.formats.opdump.header import VERSION_2
from dumpview.messages import Text

_VERSION_1 = b"\x0a\x031.0"
_NANO = b"\x5a" * 4
_ELF = b"\x7fELF"
_ELF_CORE = (b"\x04\0", b"\0\x04")  # e_type, in either byte order
_TENSOR_OR_TIME = (b"\x10", b"\x1a", b"\x22")  # the keys of header fields 2 to 4


def _opens_with_length(opening: bytes) -> bool:
    """A u64 above 0 and below 4 GiB, which text never is."""
    return any(opening[:4]) and opening[4:8] == bytes(4)


def _opens_container(opening: bytes) -> bool:
    # Any length passes, so that a wrong one is reported as damage; only text, which has no NUL, is ruled out.
    return (opening[8:13] == VERSION_2 or _is_nearly_version_2(opening)) and 0 in opening[:8]


def _is_nearly_version_2(opening: bytes) -> bool:
    """But for one byte that was changed, lost or added."""
    if VERSION_2 in (opening[7:12], opening[9:14]):
        return True
    if not _opens_with_length(opening) or _opens_version_1(opening):
        return False
    found = opening[8:]
    same = max(count for count in range(len(VERSION_2)) if found.startswith(VERSION_2[:count]))
    changed = found[same + 1 :].startswith(VERSION_2[same + 1 :])
    lost = found[same:].startswith(VERSION_2[same + 1 :])
    added = found[same + 1 :].startswith(VERSION_2[same:])
    return changed or lost or added


def _unread_variant(opening: bytes) -> str | None:
    """What to tell the user about a relative of the container that we know but do not read."""
    # A workspace also opens with such a number, but has its core count at offset 8.
    if _opens_with_length(opening) and opening[8:12] == _NANO and opening[12:16] != _NANO:
        return Text('it is a "nano" operator dump, a variant that dumpview does not read')
    if _opens_version_1(opening):
        return Text("it is a version 1 operator dump, a variant that dumpview does not read")
    if opening.startswith(_ELF) and opening[16:18] in _ELF_CORE:
        return Text(
            "it is an ELF core file, such as aic_err_detail_dump writes, and dumpview does not read those; "
            "use aic_err_norm_dump to get operator dumps"
        )
    return None


def _opens_version_1(opening: bytes) -> bool:
    if opening.startswith(_VERSION_1):
        return opening[5:6] in _TENSOR_OR_TIME
    return opening[8:13] == _VERSION_1 and _opens_with_length(opening)


def _open_reader(opened: OpenFile) -> Reader:
    from dumpview.formats.opdump.reader import ContainerReader

    return ContainerReader(opened)


FORMAT = Format(
    looked_for=Text("an operator dump"),
    open_reader=_open_reader,
    opens=_opens_container,
    unread_variant=_unread_variant,
)
