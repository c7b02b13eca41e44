"""From the paths that a user names to captures, each once and with a name of its own."""

import os
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dumpview.model.errors import InputError
from dumpview.model.names import cut_to_bytes
from dumpview.prof.api.messages import Message
from dumpview.prof.formats.packed import CapturePath, open_folder
from dumpview.prof.formats.search import Search, real_path

_LONGEST_NAME = 200  # bytes


class Found(NamedTuple):
    path: CapturePath
    top: CapturePath  # the folder or archive that was named
    name: str  # for labels and for folders

    @property
    def below_top(self) -> Path:
        return Path(str(self.path)).relative_to(str(self.top))


class Inputs(NamedTuple):
    captures: list[Found]
    faults: list[Message]  # about what may have held more


def _name(path: Path, parts: int) -> str:
    return cut_to_bytes(re.sub(r"[^\w.+-]|^[.-]|\.$", "_", "_".join(path.parts[1:][-parts:])) or "_", _LONGEST_NAME)


def _clashing(names: dict[Path, str]) -> list[Path]:
    counts = Counter(name.casefold() for name in names.values())  # some file systems ignore case
    return [path for path, name in names.items() if counts[name.casefold()] > 1]


def unique_names(paths: Sequence[Path]) -> dict[Path, str]:
    """Each folder's name, with as many of its parents in front as tell it from the others. Order plays no part."""
    names = {path: _name(path, 1) for path in paths}
    for parts in range(2, max((len(path.parts) for path in paths), default=0)):
        names.update({path: _name(path, parts) for path in _clashing(names)})
    while clashing := _clashing(names):
        for number, path in enumerate(sorted(clashing)):
            names[path] = f"{_name(path, 1)}-{zlib.crc32(os.fsencode(path) + names[path].encode(), number):08x}"
    return names


def find_inputs(paths: Sequence[str]) -> Inputs:
    """In the order of `paths`. One that cannot be read does not stop the others."""
    found: dict[Path, Found] = {}
    faults: list[Message] = []
    for path in dict.fromkeys(paths):
        try:
            opened = open_folder(path)
            faults += [Message("problem", loss) for loss in opened.losses]
            search = Search(opened.top)
        except InputError as error:
            faults.append(Message("error", str(error)))
            continue
        faults += [Message("problem", problem) for problem in search.problems]
        if not search.captures:
            where = "looked for host/ or device_N/ in it, and in all folders below"
            faults.append(Message("error", f"{opened.top}: no capture here; {where}"))
        for capture in search.captures:
            found.setdefault(real_path(capture), Found(capture, opened.top, capture.name))
    names = unique_names(list(found))
    return Inputs([capture._replace(name=names[real]) for real, capture in found.items()], list(dict.fromkeys(faults)))
