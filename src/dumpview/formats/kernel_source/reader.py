"""From the paths that `--source` names to the kernel's dump calls."""

import os
from collections.abc import Sequence
from pathlib import Path

from dumpview.formats.kernel_source.calls import KernelSource
from dumpview.formats.kernel_source.files import SourceFile
from dumpview.formats.kernel_source.program import Program
from dumpview.io.limits import read_settings
from dumpview.io.os_errors import reason_of
from dumpview.io.paths import walk
from dumpview.messages import Text
from dumpview.model.errors import OptionError

_SUFFIXES = (".cpp", ".cc", ".cxx", ".c", ".h", ".hpp", ".hh", ".hxx", ".inc", ".inl", ".tpp", ".asc", ".cce")


def read_kernel_source(paths: Sequence[str]) -> KernelSource:
    try:
        distinct = {os.path.realpath(file): file for path in paths for file in _files_in(path)}
        files = [SourceFile(_shown(file), read_settings(file, Text("a source file"))) for file in distinct.values()]
    except OSError as error:
        raise OptionError(Text("--source {path}: {cause}", path=error.filename, cause=reason_of(error))) from None
    return KernelSource(Program(files), ", ".join(paths))


def _files_in(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    found = walk(path, enters=lambda folder: not (folder.name.startswith(".") or folder.is_symlink()))
    if files := [file.path for file in found if not file.error and file.path.lower().endswith(_SUFFIXES)]:
        return files
    template = "--source {path}: the folder has no file that ends in {suffixes}; name the file itself"
    raise OptionError(Text(template, path=path, suffixes=", ".join(_SUFFIXES)))


def _shown(file: str) -> str:
    """Return the path from the current folder if the file is below it, and otherwise the path as it was given."""
    path, here = Path(os.path.abspath(file)), Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else Path(file)).as_posix()
