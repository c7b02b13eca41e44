"""The options that say how a dump lies in its golden, which `diff`, `show` and `export` share."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import click

from dumpview.cli import options

if TYPE_CHECKING:
    from dumpview.api.diff_options import DiffOptions

_STRIDES = {
    "core-stride": "Elements from one core's first tile to the next core's.",
    "loop-stride": "Elements from one tile of a core to its next.",
    "row-stride": "The golden's row length, if shaped tiles are blocks of it.",
    "offset": "The element of the golden at which the first tile starts.",
}


def _number(text: str) -> int:
    return int(text, 16 if "x" in text.lower() else 10)


golden_type = click.option("--golden-type", metavar="TYPE", help="The type of a raw golden, if it is not the dump's.")
tolerance = options.stacked(
    click.option("--rtol", type=float, help="Relative tolerance. Default: what rounding in the dumped types explains."),
    click.option(
        "--atol", type=float, help="Absolute tolerance. Default: what the noise of the errors earns; 0 for integers."
    ),
)
placing = options.stacked(
    click.option(
        "--place",
        type=options.choice(("auto", "order", "address")),
        default="auto",
        help="How tiles lie in the golden. Default: auto, which finds them by their values.",
    ),
    click.option("--base", type=_number, metavar="ADDR", help="The golden's GM address. Default: the lowest dumped."),
    *(click.option(f"--{name}", type=_number, metavar="N", help=text) for name, text in _STRIDES.items()),
)


def assembling(against_help: str) -> Callable[[options.Command], options.Command]:
    return options.stacked(
        click.option("--against", "goldens", multiple=True, type=click.Path(), metavar="GOLDEN", help=against_help),
        click.option(
            "--assemble", is_flag=True, help="Put the tiles together, as --against, a labels file or --place says."
        ),
        golden_type,
        placing,
    )


def diff_options_of(given: Mapping[str, Any]) -> "DiffOptions":
    from dumpview.api.diff_options import DiffOptions
    from dumpview.cli.reading import filters_of

    used = {name: value for name, value in given.items() if value != ()}
    return DiffOptions.of({**used, "may_map": True}, filters_of(given))


def wants_whole(given: Mapping[str, Any]) -> bool:
    """Refuses the options that would otherwise be ignored."""
    needs_golden = ("golden_type", "rtol", "atol")
    if not given["goldens"] and (unused := [name for name in needs_golden if given.get(name) is not None]):
        raise click.UsageError(f"--{unused[0].replace('_', '-')} needs --against")
    if given["goldens"] or given["assemble"]:
        return True
    if given["place"] != "auto" or any(given[name.replace("-", "_")] is not None for name in ("base", *_STRIDES)):
        raise click.UsageError("placing tiles needs --assemble or --against")
    return False
