"""Reading dumps from Python."""

import os
from collections.abc import Iterable, Iterator

from dumpview.analysis.select import Choice, Selection
from dumpview.batch import Batch
from dumpview.chips import chip_named
from dumpview.errors import DamagedInputError, InputError
from dumpview.formats.inputs import STDIN, Inputs
from dumpview.formats.options import ReadOptions
from dumpview.records import Notice, Record, Tensor

Path = str | os.PathLike[str]


class Dump:
    """What `read` returns. Nothing is held in memory: each iteration reads the input again."""

    def __init__(self, paths: list[str], chip: str | None, op_type: str | None) -> None:
        self._paths, self._chip, self._op_type = paths, chip_named(chip), op_type

    def __repr__(self) -> str:
        return f"<dumpview.Dump of {', '.join(self._paths)}>"

    def _batches(self, selection: Selection) -> Iterator[Batch]:
        options = ReadOptions(self._chip, self._op_type, selection.wants_core)
        return map(selection.apply, Inputs(self._paths, options))

    def __iter__(self) -> Iterator[Record]:
        """Every record in order, problems and warnings among them."""
        for batch in self._batches(Selection()):
            yield from batch.records()

    def tensors(
        self,
        *,
        core: Choice = None,
        desc: Choice = None,
        loop: Choice = None,
        launch: Choice = None,
        data_type: Choice = None,
        position: Choice = None,
        label: Choice = None,
        strict: bool = True,
    ) -> Iterator[Tensor]:
        """The tensors that pass the filters: each a value as on the command line, a number, a range or a list.

        After the last one, `DamagedInputError` is raised if part of the input was lost, unless `strict` is false.
        """
        return self._tensors(Selection(core, desc, loop, launch, "tensor", data_type, position, label), strict)

    def _tensors(self, selection: Selection, strict: bool) -> Iterator[Tensor]:
        first: Notice | None = None
        count = 0
        for batch in self._batches(selection):
            problems = [notice for notice in batch.notices() if notice.type == "problem"]
            first = first or next(iter(problems), None)
            count += len(problems)
            yield from map(batch.tensors.record, range(len(batch.tensors)))
        if first and strict:
            raise DamagedInputError(f"{first.place}: {first.message}" + f" (and {count - 1} more)" * (count > 1))


def read(path: Path | Iterable[Path], *, chip: str | None = None, op_type: str | None = None) -> Dump:
    """Open a file or folder, or several. `chip` (`a2`, `a3` or `950`) overrules the guess that names cube cores.

    A missing path raises `InputError` here; input that holds no dump raises it on iteration.
    """
    paths = [os.fspath(one) for one in ([path] if isinstance(path, str | os.PathLike) else path)]
    for one in paths:
        if one != STDIN and not os.path.exists(one):
            raise InputError(f"{one}: No such file or directory")
    if not paths:
        raise InputError("no input was named")
    return Dump(paths, chip, op_type)
