"""The arguments and options that several commands share, and the headings under which `--help` shows them."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from dumpview.cli.completion import complete_core
from dumpview.cli.help import Function, Heading
from dumpview.messages import Text
from dumpview.model.chips import CHIPS

OUTPUT = Heading(Text("Output"))
VERDICT = Heading(Text("What counts as a failure"))
SHAPE = Heading(Text("Shape and layout"))
FILTERING = Heading(
    Text("Filters"),
    Text(
        "For example, --core AIV-0,AIV-2 --desc 5 keeps desc 5 on two cores. Separate the values of a LIST with "
        "commas, or repeat the option. A record must match every filter that you give."
    ),
)
INPUT = Heading(
    Text("Input"),
    Text(
        "The input can be binary dumps, console logs, operator dumps, dumpview's own output, or folders and archives "
        "of them. Give - for standard input. With no path, dumpview reads what is piped in, or else ./dump.bin."
    ),
)

FILTERS = {
    "core": Text("Keep these cores, such as AIV-0, aiv0 or AIV-0..3. AIC means all cube cores."),
    "desc": Text("Keep these descs, such as 5, 100..199 or 0x10029."),
    "loop": Text("Keep these loops, such as 0 or 2..5. Loop 0 is the first dump of a desc on a core."),
    "launch": Text("Keep these launches of the kernel. The first is 0."),
    "type": Text("Keep these types of record: head, tensor, print, assert, fault or timestamp."),
    "data_type": Text("Keep tensors of these data types, such as float16 (or half), bfloat16 or int32."),
    "position": Text("Keep tensors at these positions, such as GM, UB, L1 or L0C."),
    "label": Text("Keep tensors whose label matches a pattern, such as 'input.*'."),
}


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[Function], Function]:
    def apply(command: Function) -> Function:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def choice(words: Sequence[str]) -> Any:
    return click.Choice(words, case_sensitive=False)


def completer(filter_name: str) -> Any:
    return complete_core if filter_name == "core" else None


def output_format(
    *formats: str, help: str = Text("Print the result in this format.")
) -> Callable[[Function], Function]:
    return OUTPUT.option("-f", "--format", "output_format", type=choice(formats), default=formats[0], help=help)


PATH = click.Path(readable=False, allow_dash=True)
paths = click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
reading = stacked(
    *(
        FILTERING.option(
            f"--{name.replace('_', '-')}",
            name,
            multiple=True,
            metavar="LIST",
            help=text,
            shell_complete=completer(name),
        )
        for name, text in FILTERS.items()
    ),
    INPUT.option(
        "--labels",
        type=click.Path(),
        metavar="FILE",
        help=Text(
            "Read this labels file, which names the descs and describes their tiles. The default is dumpview.toml "
            "beside the input; --labels none ignores that file."
        ),
    ),
    INPUT.option(
        "--source",
        multiple=True,
        type=click.Path(readable=False),
        metavar="PATH",
        help=Text(
            "Read the kernel's source from this file or folder, to show the name and the line of each desc. "
            "You can repeat this option."
        ),
    ),
    INPUT.option(
        "--as",
        "as_type",
        metavar="TYPE",
        help=Text("Read the bytes of the selected tensors as this data type, such as float16."),
    ),
    INPUT.option(
        "--print-values", is_flag=True, help=Text("Read printf text such as 'x[3]=1.500000' or 'x: 1 2 3' as tensors.")
    ),
    INPUT.option(
        "--chip",
        type=choice(list(CHIPS)),
        help=Text("Name the chip that wrote the dump. By default, dumpview guesses it from the slots in use."),
    ),
)
binary = INPUT.option(
    "--binary",
    multiple=True,
    type=click.Path(readable=False),
    metavar="PATH",
    help=Text(
        "Find the source line of a crash in the kernel's .o file, in a library that contains it, or in a build folder. "
        "You can repeat this option."
    ),
)
viewing = stacked(
    SHAPE.option(
        "--shape",
        metavar="SHAPE",
        help=Text(
            "Give each tensor a shape, such as 32x48 or 32x-1. A size of -1 is calculated from the others. "
            "Where tiles are joined into one tensor, you can give the shape of that tensor instead."
        ),
    ),
    SHAPE.option(
        "--layout",
        type=choice(("nz", "zz", "zn", "nd")),
        help=Text("Convert the tensors from this fractal layout to row-major order. nd keeps the stored order."),
    ),
)
allow = VERDICT.option(
    "--allow",
    multiple=True,
    metavar="KIND[:DESCS]",
    help=Text(
        "Accept a kind of finding, such as incomplete, assert or fault. check also accepts its other kinds, such as "
        "nan, or inf:100..199 for these descs only. You can repeat this option."
    ),
)
force = OUTPUT.option("--force", is_flag=True, help=Text("Replace output files that already exist."))
top = OUTPUT.option(
    "--top", type=click.IntRange(1), default=10, metavar="N", help=Text("Show at most N rows in each table.")
)


def trace_output(required: bool) -> Callable[[Function], Function]:
    text = Text("Write the timeline to this file in Chrome's trace format, which Perfetto opens.")
    return stacked(
        OUTPUT.option("-o", "--output", type=click.Path(), required=required, metavar="FILE", help=text), force
    )
