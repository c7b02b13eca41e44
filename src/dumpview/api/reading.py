"""Reading dumps from Python."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

from dumpview.analysis.prepare import Feed
from dumpview.analysis.select import Selection
from dumpview.formats.inputs import Inputs
from dumpview.formats.options import ReadOptions
from dumpview.io.paths import STDIN
from dumpview.model.batch import Batch
from dumpview.model.chips import chip_named
from dumpview.model.dtypes import DataType
from dumpview.model.errors import DamagedInputError, InputError
from dumpview.model.ranges import Choice
from dumpview.model.records import Notice, Record, Tensor
from dumpview.tensors.labels import Labels

Path = str | os.PathLike[str]


class Dump:
    """What `read` returns. Nothing is held in memory: each iteration reads the input again."""

    def __init__(self, paths: list[str], options: ReadOptions, labels: Labels) -> None:
        self._paths, self._options, self._labels = paths, options, labels

    def __repr__(self) -> str:
        return f"<dumpview.Dump of {', '.join(self._paths)}>"

    def _at(self, path: Path) -> "Dump":
        """Another input, read in the same way."""
        return Dump(_existing(path), self._options, self._labels)

    def _labelled(self, labels: Path) -> "Dump":
        return Dump(self._paths, self._options, Labels(os.fspath(labels)))

    def _batches(
        self, selection: Selection, strict: bool, as_type: DataType | None = None, turns: bool = False
    ) -> Iterator[Batch]:
        inputs = Inputs(self._paths, replace(self._options, wants_core=selection.wants_core))
        first: Notice | None = None
        count = 0
        for batch in map(Feed(selection, self._labels, as_type, turns).apply, inputs):
            problems = [notice for notice in batch.notices() if notice.type == "problem"]
            first = first or next(iter(problems), None)
            count += len(problems)
            yield batch
        if first and strict:
            raise DamagedInputError(f"{first.place}: {first.message}" + f" (and {count - 1} more)" * (count > 1))

    def __iter__(self) -> Iterator[Record]:
        """Every record in order, problems and warnings among them."""
        for batch in self._batches(Selection(), strict=False):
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
        batches = self._batches(Selection(core, desc, loop, launch, "tensor", data_type, position, label), strict)
        return (batch.tensors.record(row) for batch in batches for row in range(len(batch.tensors)))


def _existing(path: Path | Iterable[Path]) -> list[str]:
    paths = [os.fspath(one) for one in ([path] if isinstance(path, str | os.PathLike) else path)]
    for one in paths:
        if one != STDIN and not os.path.exists(one):
            raise InputError(f"{one}: No such file or directory")
    if not paths:
        raise InputError("no input was named")
    return paths


def read(
    path: Path | Iterable[Path], *, chip: str | None = None, op_type: str | None = None, labels: Path | None = None
) -> Dump:
    """Open a file or folder, or several. `chip` (`a2`, `a3` or `950`) overrules the guess that names cube cores.

    A missing path raises `InputError` here; input that holds no dump raises it on iteration.
    """
    return Dump(_existing(path), ReadOptions(chip_named(chip), op_type), Labels(os.fspath(labels) if labels else None))
