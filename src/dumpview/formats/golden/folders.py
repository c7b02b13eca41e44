"""A first look at files: which of those in a folder hold arrays."""

import os
import re

from dumpview.formats.golden.signatures import opens_arrays
from dumpview.formats.golden.table import opens_table
from dumpview.io.compression import without_compression_suffix
from dumpview.io.paths import File, opening_of
from dumpview.io.text import is_text
from dumpview.model.errors import InputError, NoDumpError

_ELF = b"\x7fELF"
_CONTAINER_SUFFIXES = (".npy", ".npz", ".safetensors", ".pt", ".pth")
_RAW_SUFFIXES = (".bin", ".raw", ".dat")
_TABLE_SUFFIXES = (".txt", ".csv", ".tsv")
_NEVER_VALUES = (".pyc", ".png", ".jpg", ".pdf", ".html", ".db")
_NUMBERS = re.compile(rb"(?:[-+0-9.,;eE\s\[\]]|nan|inf)+")


def _suffix(file: File) -> str:
    return os.path.splitext(without_compression_suffix(file.name.lower()))[1]


def named_as_container(file: File) -> bool:
    return _suffix(file) in _CONTAINER_SUFFIXES


def is_container(file: File) -> bool:
    """Also true of one that is broken, so that reading it tells what is wrong."""
    try:
        return named_as_container(file) or opens_arrays(opening_of(file))
    except InputError:
        return False


def may_hold_values(file: File) -> bool:
    """Return whether a file that is not read as an array could be one: unknown bytes, or text that is all numbers."""
    if os.path.basename(file.name).startswith(".") or _suffix(file) in _NEVER_VALUES or file.error:
        return False
    opening = opening_of(file)
    if is_text(opening):
        return bool(_NUMBERS.fullmatch(opening)) or opens_table(opening)
    return bool(opening) and not opening.startswith(_ELF)


def is_table_file(file: File) -> bool:
    return _suffix(file) in _TABLE_SUFFIXES and may_hold_values(file) and opens_table(opening_of(file))


def is_array_file(file: File) -> bool:
    """Raw numbers have no signature, so the name has to help."""
    if os.path.basename(file.name).startswith("."):
        return False
    if (file.error and not isinstance(file.error, NoDumpError)) or is_container(file):
        return True
    if _suffix(file) not in ("", *_RAW_SUFFIXES):
        return False
    try:
        opening = opening_of(file)
    except InputError:
        return True  # reading it tells what is wrong
    if not opening:
        return bool(_suffix(file))  # an empty file with no suffix is a marker
    return not opening.startswith(_ELF) and not is_text(opening)
