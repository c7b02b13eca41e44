"""The kernels that the runtime saves in a crash folder. They are what was really loaded."""

import os
from collections.abc import Sequence

from dumpview.io.paths import STDIN, File, files_beside, list_files

_CRASH_FOLDER = os.path.join("extra-info", "data-dump")


def saved_kernels(paths: Sequence[str]) -> list[File]:
    """Those within the inputs, beside them, or in a crash folder that lies beside them."""
    files: list[File] = []
    for path in paths:
        if path == STDIN or not (os.path.isfile(path) or os.path.isdir(path)):
            continue
        files += list_files(path)
        if os.path.isfile(path):
            files += files_beside(File(path, in_folder=False))
            if os.path.isdir(folder := os.path.join(os.path.dirname(path), _CRASH_FOLDER)):
                files += list_files(folder)
    # An object elsewhere may be of any build.
    with_dumps = {os.path.dirname(file.path) for file in files if "exception_info." in os.path.basename(file.path)}
    saved = {
        os.path.abspath(file.path): file
        for file in files
        if file.path.endswith(".o")
        and (_CRASH_FOLDER in os.path.abspath(file.path) or os.path.dirname(file.path) in with_dumps)
    }
    return list(saved.values())
