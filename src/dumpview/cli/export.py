from collections.abc import Iterator
from typing import Any

import click

from dumpview.cli import options, status


@click.command()
@options.paths
@click.option("--to", type=options.choice(("npy", "npz", "csv", "tree")), help="Default: npz for a .npz, else npy.")
@click.option("-o", "--output", type=click.Path(), required=True, help="A folder; for npz a file.")
@options.force
@options.viewing
@options.reading
def export(paths: tuple[str, ...], to: str | None, output: str, force: bool, **chosen: Any) -> int:
    """Write tensors as files.

    Each is named like AIV-0_desc5_loop2. bfloat16 and smaller floats become float32. `tree` is the dump_data folder of
    the vendor's show_kernel_debug_data. Input and filters are as for parse.

    \b
    Examples:
      dumpview export dump.bin --to npy -o tensors/
      dumpview export dump.bin --desc 1 --shape 32x48 --layout nz -o a.npz
    """
    from dataclasses import replace

    from dumpview.api.source import Reading
    from dumpview.cli.reading import ConsoleListener, filters_of, source_of
    from dumpview.io.writing import new_file, new_files
    from dumpview.model.errors import InputError
    from dumpview.model.names import counted
    from dumpview.model.records import Record, Tensor, Timestamp
    from dumpview.render.export import arrays as render
    from dumpview.render.export.vendor_tree import write_tree
    from dumpview.tensors.shapes import parse_shape
    from dumpview.tensors.view import View

    to = to or ("npz" if output.lower().endswith(".npz") else "npy")
    source, listener = source_of(paths, chosen), ConsoleListener()
    view = View(parse_shape(chosen["shape"]), chosen["layout"], source.labels)
    reading, tensors = Reading(source, filters_of(chosen), listener, must_match=True), 0

    def records() -> Iterator[Record]:
        nonlocal tensors
        stamped = False
        for batch in reading:
            tensors += len(batch.tensors)
            stamped |= any(isinstance(record, Timestamp) for _, record in batch.others)
            yield from replace(batch, tensors=view.apply(batch.tensors)[0]).records()
        if not tensors and not (stamped and to == "tree"):
            raise InputError("there are no tensors to export")
        for warning in view.warnings():
            status.print_message("warning", warning)

    with (new_file if to == "npz" else new_files)(output, force) as path:
        if to == "tree":
            write_tree(path, records())
        else:
            sole_source = source.paths[0] if len(source.paths) == 1 else None
            arrays = render.named_arrays((record for record in records() if isinstance(record, Tensor)), sole_source)
            {"npy": render.write_npy, "npz": render.write_npz, "csv": render.write_csv}[to](path, arrays)
    status.print_message("note", f"wrote {counted(tensors, 'tensor')} to {output}")
    return listener.status
