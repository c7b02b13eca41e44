from typing import Any

import click

from dumpview.cli import options, status


@click.command()
@options.paths
@options.output_format("auto", "grid", "heat")
@click.option("--slice", "slices", metavar="0:8,16:32", help="The part of each tensor to show, as in NumPy.")
@click.option("--png", type=click.Path(), metavar="FILE", help="Save a heat map instead. Needs matplotlib.")
@options.force
@options.viewing
@options.reading
def show(
    paths: tuple[str, ...], output_format: str, slices: str | None, png: str | None, force: bool, **given: Any
) -> int:
    """Look at one tensor, or at one desc across cores.

    A grid of values if that fits the window or goes to a pipe, and else a heat map. Input and filters are as for parse.
    PATH may also be a golden: --label picks a key, and a raw one needs --as.

    \b
    Examples:
      dumpview show dump.bin --desc 5
      dumpview show dump.bin --core AIC-0 --desc 1 --loop 0 --shape 32x48 --layout nz --slice :8,-8:
    """
    from dumpview.api.show import matrix_to_show
    from dumpview.cli.reading import ConsoleListener, filters_of, source_of
    from dumpview.output.terminal import Terminal
    from dumpview.render.show import grid, heat_map

    source, listener, terminal = source_of(paths, given), ConsoleListener(), Terminal()
    matrix = matrix_to_show(
        source, filters_of(given), listener, shape=given["shape"], layout=given["layout"], slices=slices
    )
    if png:
        from dumpview.io.writing import new_file
        from dumpview.render.show.picture import write_png

        with new_file(png, force) as path:
            write_png(path, matrix)
        status.print_message("note", f"wrote {png}")
    elif output_format == "grid" or (output_format == "auto" and grid.fits_as_grid(terminal, matrix)):
        grid.print_grid(terminal, matrix)
    else:
        heat_map.print_heat_map(terminal, matrix)
    return listener.status
