from typing import Any

import click

from dumpview.cli import options, status
from dumpview.model.errors import InputError, OptionError


def _golden(reading: Any) -> Any:
    """The chosen tensors of a golden, if that is what the one path holds."""
    from dumpview.formats.golden.reader import open_golden
    from dumpview.model import dtypes

    as_type = reading._as_type
    golden = open_golden(reading.source.paths[0], None) if len(reading.source.paths) == 1 else None
    if not golden or (golden.is_raw and not as_type):
        return None
    batch = reading.prepare(golden.as_batch(as_type or dtypes.BYTES))
    if not len(batch):
        raise InputError(reading.selection.no_match())
    return [batch]


@click.command()
@options.paths
@options.output_format("auto", "grid", "heat")
@click.option("--slice", "slices", metavar="0:8,16:32", help="The part of each tensor to show, as in NumPy.")
@click.option("--png", type=click.Path(), metavar="FILE", help="Save a heat map instead. Needs matplotlib.")
@options.force
@options.viewing
@options.reading
def show(
    paths: tuple[str, ...], output_format: str, slices: str | None, png: str | None, force: bool, **chosen: Any
) -> int:
    """Look at one tensor, or at one desc across cores.

    A grid of values if that fits the window or goes to a pipe, and else a heat map. Input and filters are as for parse.
    PATH may also be a golden: --label picks a key, and a raw one needs --as.

    \b
    Examples:
      dumpview show dump.bin --desc 5
      dumpview show dump.bin --core AIC-0 --desc 1 --loop 0 --shape 32x48 --layout nz --slice :8,-8:
    """
    from dumpview.analysis.sheet import parse_slices, sheet_of
    from dumpview.api.source import Reading
    from dumpview.cli.reading import ConsoleListener, filters_of, source_of
    from dumpview.model.names import short_list
    from dumpview.output.terminal import Terminal
    from dumpview.render.show import terminal as render
    from dumpview.tensors.collect import checkpoint_names, collect_tensors
    from dumpview.tensors.shapes import parse_shape
    from dumpview.tensors.view import View

    source, listener = source_of(paths, chosen), ConsoleListener()
    view, cuts = View(parse_shape(chosen["shape"]), chosen["layout"], source.labels), parse_slices(slices)
    reading = Reading(source, filters_of(chosen), listener, must_match=True)
    rows, terminal = collect_tensors(_golden(reading) or reading), Terminal()
    if not rows.count.any():
        raise InputError("there are no values to show")
    if len(names := checkpoint_names(rows)) > 1 and not (chosen["desc"] or chosen["label"]):
        raise OptionError(f"pick one with --desc or --label: {short_list(names)}")
    sheet = sheet_of(rows, view, cuts)
    for warning in view.warnings():
        status.print_message("warning", warning)
    if png:
        from dumpview.io.writing import new_file
        from dumpview.render.show.picture import write_png

        with new_file(png, force) as path:
            write_png(path, sheet)
        status.print_message("note", f"wrote {png}")
    elif output_format == "grid" or (output_format == "auto" and render.fits_as_grid(terminal, sheet)):
        render.print_grid(terminal, sheet)
    else:
        render.print_heat_map(terminal, sheet)
    return listener.status
