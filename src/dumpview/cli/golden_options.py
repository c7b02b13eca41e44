"""The options that say how a dump lies in its golden, which `diff`, `show` and `export` share."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import click

from dumpview.cli import options
from dumpview.cli.help import Function, Heading
from dumpview.messages import Text

if TYPE_CHECKING:
    from dumpview.api.diff_options import DiffOptions

COMPARING = Heading(Text("What to compare with"))
TOLERANCE = Heading(Text("Tolerance"), Text("A value is right if |actual - expected| <= atol + rtol * |expected|."))
_PLACING = Heading(
    Text("How tiles lie in the golden"),
    Text(
        "For example, --core-stride 6144 --loop-stride 512 says that each core handles 6144 elements, 512 in each "
        "loop. Without these options, dumpview finds each tile in the golden by its values."
    ),
)

_STRIDES = {
    "core-stride": Text("The first tiles of two successive cores start N elements apart."),
    "loop-stride": Text("Two successive tiles of one core start N elements apart."),
    "row-stride": Text("The golden is a matrix with N elements in each row, and each tile is a block of it."),
    "offset": Text("The first tile starts at element N of the golden."),
}


def _number(text: str) -> int:
    return int(text, 16 if "x" in text.lower() else 10)


golden_type = COMPARING.option(
    "--golden-type",
    metavar="TYPE",
    help=Text("Read a raw golden file as this data type, such as float32. The default is the data type of the dump."),
)
tolerance = options.stacked(
    TOLERANCE.option(
        "--rtol",
        type=float,
        metavar="NUMBER",
        help=Text(
            "Set the relative tolerance. The default is 1e-5 for float32, 1e-3 for float16 and 1e-2 for bfloat16. "
            "It can be larger if the golden or an earlier checkpoint has a less precise data type."
        ),
    ),
    TOLERANCE.option(
        "--atol",
        type=float,
        metavar="NUMBER",
        help=Text(
            "Set the absolute tolerance. The default is 0 for integers. For floats, it is estimated from the size of "
            "the expected values and from their rounding errors."
        ),
    ),
)
placing = options.stacked(
    _PLACING.option(
        "--place",
        type=options.choice(("auto", "order", "address")),
        default="auto",
        help=Text(
            "auto finds the tiles by their values. order puts them one after another, core by core. "
            "address uses their GM addresses."
        ),
    ),
    _PLACING.option(
        "--base",
        type=_number,
        metavar="ADDR",
        help=Text(
            "Place the tiles by their GM addresses, with the golden starting at ADDR, such as 0x1000. "
            "The default for --place address is the lowest dumped address."
        ),
    ),
    *(_PLACING.option(f"--{name}", type=_number, metavar="N", help=text) for name, text in _STRIDES.items()),
)


def assembling(against_help: str) -> Callable[[Function], Function]:
    return options.stacked(
        COMPARING.option("--against", "goldens", multiple=True, type=click.Path(), metavar="GOLDEN", help=against_help),
        golden_type,
        _PLACING.option(
            "--assemble",
            is_flag=True,
            help=Text(
                "Join the tiles of a checkpoint into one tensor. Their places come from --against, from a labels "
                "file, or from --place and the strides."
            ),
        ),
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
        raise click.UsageError(Text("{option} needs --against", option=f"--{unused[0].replace('_', '-')}"))
    if given["goldens"] or given["assemble"]:
        return True
    if given["place"] != "auto" or any(given[name.replace("-", "_")] is not None for name in ("base", *_STRIDES)):
        raise click.UsageError(Text("an option that places tiles needs --assemble or --against"))
    return False
