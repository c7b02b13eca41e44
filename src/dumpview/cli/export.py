from typing import Any

import click

from dumpview.cli import golden_options, options, status


@click.command()
@options.paths
@click.option("--to", type=options.choice(("npy", "npz", "csv", "tree")), help="Default: npz for a .npz, else npy.")
@click.option("-o", "--output", type=click.Path(), required=True, help="A folder; for npz a file.")
@golden_options.assembling("Write each checkpoint as one tensor, with its tiles where they lie in this golden.")
@options.force
@options.viewing
@options.reading
def export(paths: tuple[str, ...], to: str | None, output: str, force: bool, **given: Any) -> int:
    """Write tensors as files.

    Each is named like AIV-0_desc5_loop2. bfloat16 and smaller floats become float32. `tree` is the dump_data folder of
    the vendor's show_kernel_debug_data. Input and filters are as for parse.

    \b
    Examples:
      dumpview export dump.bin --to npy -o tensors/
      dumpview export dump.bin --desc 1 --shape 32x48 --layout nz -o a.npz
      dumpview export dump.bin --against golden.npz -o whole.npz
    """
    from dumpview.api.export import export_tensors
    from dumpview.cli.reading import ConsoleListener, filters_of, source_of
    from dumpview.model.names import counted

    wants_whole = golden_options.wants_whole(given)
    source, listener = source_of(paths, given), ConsoleListener()
    if wants_whole:
        from dumpview.api.assembling import export_wholes, wholes

        assembled = wholes(source, given["goldens"], golden_options.diff_options_of(given), listener)
        count = export_wholes(assembled, listener, output=output, to=to, force=force)
        status.print_message("note", f"wrote {counted(count, 'assembled tensor')} to {output}")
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
    status.print_message("note", f"wrote {counted(count, 'tensor')} to {output}")
    return listener.status
