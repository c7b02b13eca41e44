"""`export --against` and `export --assemble`."""

from collections.abc import Iterable, Iterator

from dumpview.api.export import default_format
from dumpview.api.source import Listener
from dumpview.io.writing import new_file, new_files
from dumpview.model.dtypes import Array
from dumpview.model.errors import OptionError
from dumpview.model.names import counted
from dumpview.render.export import arrays
from dumpview.tensors.whole import Whole


def export_wholes(wholes: Iterable[Whole], listener: Listener, *, output: str, to: str | None, force: bool) -> int:
    """Write all files or none, and return the number of tensors."""
    to = to or default_format(output)
    if to not in ("npy", "npz"):
        raise OptionError(f"an assembled tensor is written as npy or npz, and not as {to}")
    names, written = arrays.Names(None), []

    def named_arrays() -> Iterator[tuple[str, Array]]:
        for whole in wholes:
            name = names.unused(whole.key)
            written.append(name)
            for warning in whole.warnings:
                listener.say("warning", warning)
            yield name, whole.with_nan_in_holes()
            if whole.holes:
                mask = names.unused(f"{name}.covered")
                holes = f"no tile covers {counted(whole.holes, 'value')} of {name}"
                listener.say("warning", f"{holes}; these are NaN, and false in {mask}")
                yield mask, whole.covered

    with (new_file if to == "npz" else new_files)(output, force) as path:
        (arrays.write_npz if to == "npz" else arrays.write_npy)(path, named_arrays())
    return len(written)
