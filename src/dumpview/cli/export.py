from typing import Any

import click

from dumpview.cli import golden_options, options, status
from dumpview.cli.command import Command
from dumpview.messages import Text, plural


@click.command(cls=Command)
@options.paths
@options.OUTPUT.option(
    "-o",
    "--output",
    type=click.Path(),
    required=True,
    metavar="PATH",
    help=Text("Write into this folder, or to this file if the format is npz."),
)
@options.OUTPUT.option(
    "--to",
    type=options.choice(("npy", "npz", "csv", "tree")),
    help=Text(
        "Write this format. tree is the dump_data folder of the vendor's show_kernel_debug_data. "
        "The default is npz if the output's name ends in .npz, and npy otherwise."
    ),
)
@options.force
@golden_options.assembling(Text("Write each checkpoint as one tensor, with its tiles where they lie in this golden."))
@options.viewing
@options.reading
def export(paths: tuple[str, ...], to: str | None, output: str, force: bool, **given: Any) -> int:
    """Write the tensors to files.

    Each tensor gets a name such as AIV-0_desc5_loop2. In NumPy files, bfloat16 and the 8-bit and 4-bit floats become
    float32.

    Examples:
      dumpview export dump.bin --to npy -o tensors/
      dumpview export dump.bin --desc 1 --shape 32x48 --layout nz -o a.npz
      dumpview export dump.bin --against golden.npz -o whole.npz
    """
    from dumpview.api.export import export_tensors
    from dumpview.cli.reading import ConsoleListener, filters_of, source_of

    wants_whole = golden_options.wants_whole(given)
    source, listener = source_of(paths, given), ConsoleListener()
    if wants_whole:
        from dumpview.api.assembling import export_wholes, wholes

        assembled = wholes(source, given["goldens"], golden_options.diff_options_of(given), listener)
        count = export_wholes(assembled, listener, output=output, to=to, force=force)
        wrote = plural(
            count, "wrote 1 assembled tensor to {path}", "wrote {count:,} assembled tensors to {path}", path=output
        )
        status.print_message("note", wrote)
        return listener.status
    count = export_tensors(
        source,
        filters_of(given),
        listener,
        output=output,
        to=to,
        force=force,
        shape=given["shape"],
        layout=given["layout"],
    )
    status.print_message(
        "note", plural(count, "wrote 1 tensor to {path}", "wrote {count:,} tensors to {path}", path=output)
    )
    return listener.status
