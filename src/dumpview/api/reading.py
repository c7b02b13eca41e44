"""Reading dumps from Python."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace

from dumpview.analysis.select import Selection
from dumpview.api.source import (
    Filters,
    GivenLabels,
    GivenSource,
    Listener,
    Reading,
    Source,
    binaries_in,
    kernel_in,
    labels_for,
    labels_in,
)
from dumpview.io.paths import STDIN
from dumpview.messages import COLON, Text
from dumpview.model.batch import Batch
from dumpview.model.chips import chip_named
from dumpview.model.errors import DamagedInputError, InputError, OptionError
from dumpview.model.ranges import Choice
from dumpview.model.records import Notice, Record, Tensor

Path = str | os.PathLike[str]


class Dump:
    """What `read` returns. Nothing is held in memory: each iteration reads the input again."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def __repr__(self) -> str:
        return f"<dumpview.Dump of {', '.join(self._source.paths)}>"

    def __iter__(self) -> Iterator[Record]:
        """Every record in order, problems and warnings among them."""
        for batch in Reading(self._source, {}, Listener()):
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
        filters = {"core": core, "desc": desc, "loop": loop, "launch": launch}
        filters.update(type="tensor", data_type=data_type, position=position, label=label)
        reading = Reading(self._source, filters, Listener())
        batches = raising_on_damage(reading) if strict else reading
        return (batch.tensors.record(row) for batch in batches for row in range(len(batch.tensors)))


def raising_on_damage(reading: Reading) -> Iterator[Batch]:
    """Every batch, and then `DamagedInputError` if there was a problem."""
    first: Notice | None = None
    for batch in reading:
        first = first or next((notice for notice in batch.notices() if notice.type == "problem"), None)
        yield batch
    if first:
        template = "{problem} (and {more} more)" if reading.problems > 1 else "{problem}"
        raise DamagedInputError(Text(template, problem=first.place + COLON + first.message, more=reading.problems - 1))


def existing_paths(path: Path | Iterable[Path]) -> tuple[str, ...]:
    paths = tuple(os.fspath(one) for one in ([path] if isinstance(path, str | os.PathLike) else path))
    for one in paths:
        if one != STDIN and not os.path.exists(one):
            raise InputError(one + COLON + Text("No such file or directory"))
    if not paths:
        raise InputError(Text("no input was named"))
    return paths


def read(
    path: Path | Iterable[Path],
    *,
    chip: str | None = None,
    op_type: str | None = None,
    labels: GivenLabels = None,
    source: GivenSource = None,
    binary: GivenSource = None,
    print_values: bool = False,
) -> Dump:
    """Open a file or folder, or several. `chip` (`a2`, `a3` or `950`) overrules the guess that names cube cores.

    `labels` is a labels file, or a dict of the same structure. The default is the `dumpview.toml` that lies with the
    input, if any; `{}` asks for no labels. `print_values` makes tensors of printf text such as `x[3]=1.5`.
    `source` names files or folders of the kernel's source, from which each tensor gets its `expression` and `location`.
    `binary` names the kernel's `.o`, a library that embeds it or a build folder, from which a crash gets its line.

    A missing path raises `InputError` here; input that holds no dump raises it on iteration.
    """
    paths = existing_paths(path)
    chip_named(chip)  # a wrong name is refused here, not on iteration
    known, kernel = labels_for(paths, labels), kernel_in(source)
    given = Source(paths=paths, chip=chip, op_type=op_type, labels=known, kernel=kernel, print_values=print_values)
    return Dump(with_binary(given, binary))


def with_binary(source: Source, binary: GivenSource) -> Source:
    return source if binary is None else replace(source, binaries=binaries_in(binary))


def source_of(dump: Dump | Path | Iterable[Path], labels: GivenLabels, source: GivenSource = None) -> Source:
    if not isinstance(dump, Dump):
        return read(dump, labels=labels, source=source)._source
    labelled = dump._source if labels is None else replace(dump._source, labels=labels_in(labels))
    return labelled if source is None else replace(labelled, kernel=kernel_in(source))


def known_filters(filters: Filters) -> Filters:
    names = [field.name for field in fields(Selection) if field.init and field.name != "type"]
    for name in filters:
        if name not in names:
            template = "{name!r} is not an option; the filters are {filters}"
            raise OptionError(Text(template, name=name, filters=", ".join(names)))
    return given_filters(**filters)


def given_filters(**filters: Choice) -> dict[str, Choice]:
    return {name: value for name, value in filters.items() if value is not None}
