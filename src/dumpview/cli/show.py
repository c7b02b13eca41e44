from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import click

from dumpview.cli import golden_options, options, status
from dumpview.cli.command import Command
from dumpview.messages import Text


class _Output(NamedTuple):
    format: str
    png: str | None
    force: bool


@click.command(cls=Command)
@options.paths
@options.output_format(
    "auto",
    "grid",
    "heat",
    help=Text(
        "grid prints the values, and heat draws a heat map. auto prints the values if they fit the window or go to a "
        "pipe, and draws a heat map otherwise."
    ),
)
@options.OUTPUT.option(
    "--slice", "slices", metavar="SLICE", help=Text("Show only a part of each tensor, such as 0:8,16:32, as in NumPy.")
)
@options.OUTPUT.option(
    "--png",
    type=click.Path(),
    metavar="FILE",
    help=Text("Save a heat map as a picture instead. This needs matplotlib."),
)
@options.force
@golden_options.assembling(
    Text("Show the actual values, the expected values and the errors. GOLDEN is anything that diff takes as EXPECTED.")
)
@golden_options.tolerance
@options.viewing
@options.reading
def show(
    paths: tuple[str, ...], output_format: str, slices: str | None, png: str | None, force: bool, **given: Any
) -> int:
    """Show one tensor, or one checkpoint across cores, as values or as a heat map.

    PATH can also be a golden. Choose one of its arrays with --label, and give the data type of a raw file with --as.

    Examples:
      dumpview show dump.bin --desc 5
      dumpview show dump.bin --desc 5 --against golden.npz
      dumpview show dump.bin --desc 1 --shape 32x48 --layout nz --slice :8,-8:
    """
    from dumpview.api.show import matrix_to_show
    from dumpview.cli.reading import ConsoleListener, filters_of, source_of

    wants_whole, output = golden_options.wants_whole(given), _Output(output_format, png, force)
    source, listener = source_of(paths, given), ConsoleListener()
    if not wants_whole:
        shape, layout = given["shape"], given["layout"]
        _draw(matrix_to_show(source, filters_of(given), listener, shape=shape, layout=layout, slices=slices), output)
        return listener.status

    from dumpview.api.show import sides_to_show, whole_to_show

    arguments = source, given["goldens"], golden_options.diff_options_of(given), listener
    if given["assemble"]:
        _draw(whole_to_show(*arguments, slices=slices), output)
    else:
        _draw_sides(sides_to_show(*arguments, slices=slices), output)
    return listener.status


def _draw(matrix: Any, output: _Output) -> None:
    from dumpview.output.terminal import Terminal
    from dumpview.render.show import grid, heat_map

    terminal = Terminal()
    if output.png:
        from dumpview.render.show.picture import write_png

        _save(partial(write_png, matrix=matrix), output.png, output.force)
    elif output.format == "grid" or (output.format == "auto" and grid.fits_as_grid(terminal, matrix)):
        grid.print_grid(terminal, matrix)
    else:
        heat_map.print_heat_map(terminal, matrix)


def _draw_sides(sides: Any, output: _Output) -> None:
    from dumpview.output.terminal import Terminal
    from dumpview.render.show import against, picture

    terminal = Terminal()
    if output.png:
        _save(partial(picture.write_png_against, sides=sides), output.png, output.force)
    elif output.format == "grid" or (output.format == "auto" and against.fits_as_grids(terminal, sides)):
        against.print_grids(terminal, sides)
    else:
        against.print_heat_maps(terminal, sides)


def _save(write: Callable[[Any], None], png: str, force: bool) -> None:
    from dumpview.io.writing import new_file

    with new_file(png, force) as path:
        write(path)
    status.print_message("note", Text("wrote {path}", path=png))
