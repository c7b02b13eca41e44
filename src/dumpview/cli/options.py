"""The arguments and options that several commands share."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from dumpview.cli.completion import complete_core
from dumpview.model.chips import CHIPS

Command = TypeVar("Command", bound=Callable[..., Any])

FILTERS = {
    "core": "Cores: AIV-0, aiv0, AIV-0..3, or AIC for all cube cores.",
    "desc": "Descs: 5, 100..199 or 0x10029.",
    "loop": "Which dumps of each desc on a core, from 0.",
    "launch": "Launches, from 0.",
    "type": "Records of a type: head, tensor, print, assert, timestamp ...",
    "data_type": "Tensors of a type: float16 or half, bfloat16, int32 ...",
    "position": "Tensors at a position: GM, UB, L1, L0C ...",
    "label": "Tensors whose label fits a glob, such as 'input.*'.",
}


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def choice(words: Sequence[str]) -> Any:
    return click.Choice(words, case_sensitive=False)


def completer(filter_name: str) -> Any:
    return complete_core if filter_name == "core" else None


def output_format(*formats: str) -> Callable[[Command], Command]:
    return click.option(
        "-f",
        "--format",
        "output_format",
        type=choice(formats),
        default=formats[0],
        show_default=True,
        help="What to print.",
    )


PATH = click.Path(readable=False, allow_dash=True)
paths = click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
reading = stacked(
    *(
        click.option(
            f"--{name.replace('_', '-')}",
            name,
            multiple=True,
            metavar="LIST",
            help=text,
            shell_complete=completer(name),
        )
        for name, text in FILTERS.items()
    ),
    click.option(
        "--labels",
        type=click.Path(),
        metavar="FILE",
        help="A TOML file that names descs and their tiles, or none. Default: dumpview.toml beside the input.",
    ),
    click.option(
        "--source",
        multiple=True,
        type=click.Path(readable=False),
        metavar="PATH",
        help="A file or folder of the kernel's source, which gives each desc a name and a line. It can repeat.",
    ),
    click.option("--as", "as_type", metavar="TYPE", help="Read the selected tensors' bytes as this type."),
    click.option("--print-values", is_flag=True, help="Make tensors of printf text such as x[3]=1.5 or x: 1 2 3."),
    click.option("--chip", type=choice(list(CHIPS)), help="The chip, if the guess from the slots is wrong."),
)
binary = click.option(
    "--binary",
    multiple=True,
    type=click.Path(readable=False),
    metavar="PATH",
    help="The kernel's .o, a library that embeds it, or a build folder, which gives a crash its source line.",
)
viewing = stacked(
    click.option("--shape", metavar="32x48", help="Each tensor's shape, or else their whole's; one size may be -1."),
    click.option(
        "--layout", type=choice(("nz", "zz", "zn", "nd")), help="The fractal order to undo; nd keeps the stored order."
    ),
)
allow = click.option(
    "--allow",
    multiple=True,
    metavar="KIND[:DESCS]",
    help="Accept a kind of finding, everywhere or at some descs or labels: incomplete, assert, nan, inf:100..199 ...",
)
force = click.option("--force", is_flag=True, help="Replace files that are already there.")
top = click.option(
    "--top", type=click.IntRange(1), default=10, show_default=True, metavar="N", help="Rows of each table."
)


def trace_output(required: bool) -> Callable[[Command], Command]:
    text = "Write a Chrome trace, for Perfetto."
    return stacked(
        click.option("-o", "--output", type=click.Path(), required=required, metavar="FILE", help=text), force
    )
