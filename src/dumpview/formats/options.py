"""What the user can tell the readers."""

from collections.abc import Callable
from dataclasses import dataclass

from dumpview.model.chips import Chip
from dumpview.model.dtypes import DataType


@dataclass(frozen=True)
class ReadOptions:
    chip: Chip | None = None
    op_type: str | None = None
    raw_type: DataType | None = None  # for a file that is nothing but numbers
    wants_core: Callable[[str | None], bool] = lambda core: True  # a hint: other cores need not be read
    on_progress: Callable[[int], None] = lambda count: None  # told of each count of bytes passed
    on_passed_over: Callable[[str], None] = lambda summary: None  # hears what a folder held that was not read
