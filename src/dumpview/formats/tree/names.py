"""The names in a tree, and what they say."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dumpview.io.paths import File

TYPES_FILE = "index_dtype.json"
RECORDS_FILE = "dumpview_records.json"  # ours: the records as `parse -f json` gives them, but without values
VALUES_KEY, SIZE_KEY = "values_file", "values_dumped"  # what a tensor has there instead
STAMP_HEADER = ("打点标识", "Cycle", "Cycle间隔", "PC指针")

_LOOP = r"_loop_(?P<loop>[0-9]{1,15})\.(?:bin|txt)"
_SLOT_TENSOR = r"index_(?P<index>[^/]+)/core_(?P=folder)_index_(?P=index)" + _LOOP
_RING_TENSOR = r"asc_kernel_data_(?P<kind>[a-z]*)_(?P=folder)_index_(?P<index>[^/]+)" + _LOOP
_STAMPS = r"time_stamp_core_(?P=folder)\.csv"
_MEMBERS = [re.compile(rf"(?<=/)(?P<folder>[^/]+)/{name}$") for name in (_SLOT_TENSOR, _RING_TENSOR, _STAMPS)]


class Member(NamedTuple):
    file: File
    name: str  # its path below the top of the tree
    folder: str  # a workspace's slot, or a ring's physical core
    checkpoint: str | None  # the index, which is the desc or the label; None for time stamps
    loop: int
    ring_kind: str | None  # `aic` or `aiv`


class Tree(NamedTuple):
    top: str
    members: list[Member]
    descriptions: dict[str, File]  # those of `TYPES_FILE` and `RECORDS_FILE` that it has


def _member(file: File) -> Member | None:
    if not file.in_folder or not file.path.endswith((".bin", ".txt", ".csv")):
        return None
    path = os.path.abspath(file.path).replace(os.sep, "/")
    for pattern in _MEMBERS:
        if match := pattern.search(path):
            parts = match.groupdict()
            loop = int(parts.get("loop", 0))
            return Member(file, match[0], parts["folder"], parts.get("index"), loop, ring_kind=parts.get("kind"))
    return None


def find_trees(files: Sequence[File]) -> list[Tree]:
    """Among the files of a folder, which may hold several trees or be a part of one."""
    trees: dict[str, Tree] = {}
    for member in filter(None, map(_member, files)):
        steps_up = [os.pardir] * (member.name.count("/") + 1)
        top = os.path.normpath(os.path.join(member.file.path, *steps_up))
        trees.setdefault(top, Tree(top, [], {})).members.append(member)
    for file in files:
        folder, name = os.path.split(file.path)
        if name in (TYPES_FILE, RECORDS_FILE) and (tree := trees.get(os.path.normpath(folder))):
            tree.descriptions[name] = file
    return list(trees.values())


def files_outside(trees: list[Tree], files: Iterable[File]) -> list[File]:
    inside = {member.file for tree in trees for member in tree.members}
    inside.update(file for tree in trees for file in tree.descriptions.values())
    return [file for file in files if file not in inside]
