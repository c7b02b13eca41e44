"""Write docs/reference/options.md from the commands themselves, so that it says what `--help` says."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from dumpview.cli.help import Heading, Option, grouped_options, paragraphs_of, subcommands, synopsis
from dumpview.cli.main import cli

PAGE = Path(__file__).resolve().parents[1] / "docs/reference/options.md"
INTRODUCTION = """\
# Options

This page lists every command and option. `dumpview COMMAND --help` shows the same text with examples, and
`--lang zh` shows it in Chinese. Options that mean the same in several commands are described once, under
[Shared options](#shared-options).

`python scripts/make_options_reference.py` generates this page, so make changes in `src/dumpview/cli/`."""
# Markdown would take some of these for emphasis, formulas or the edge of a cell.
CODE = re.compile(r"(`[^`]*`)|'([^']*[*=:][^']*)'(?!\w)|(\|actual.*\||(?<!\w)--[a-z-]*[a-z]|\$\w+|\w+\*(?:\.csv)?)")

Shared = dict[Heading, dict[str, Option]]


def contexts(ctx: click.Context | None = None) -> Iterator[click.Context]:
    """One for the program, and one for each command at any depth."""
    ctx = ctx or click.Context(cli, info_name="dumpview")
    yield ctx
    for name, command in subcommands(ctx).items():
        yield from contexts(click.Context(command, ctx, name))


def markdown(text: str) -> str:
    return CODE.sub(lambda match: match[1] or f"`{match[2] or match[3]}`", text)


def row(option: Option) -> str:
    cells = f"`{option.synopsis}`", markdown(option.description)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def table(options: Iterable[Option]) -> str:
    return "\n".join(["| Option | Meaning |", "|---|---|", *map(row, options)])


def shared_options() -> Shared:
    """Those that several commands have under one heading, and all with the same text."""
    uses = defaultdict(list)
    for ctx in contexts():
        for heading, options in grouped_options(ctx).items():
            for option in options:
                uses[heading, option.opts[-1]].append(option)
    shared: Shared = defaultdict(dict)
    for (heading, name), options in uses.items():
        if len(options) > 1 and len(set(map(row, options))) == 1:
            shared[heading][name] = options[0]
    return dict(shared)


def command_blocks(ctx: click.Context, shared: Shared) -> Iterator[str]:
    yield f"## {ctx.command_path}"
    yield f"`{synopsis(ctx)}`"
    yield from map(markdown, paragraphs_of(ctx.command.help)[0])
    if names := subcommands(ctx):
        yield "Commands: " + ", ".join(link(name, f"{ctx.command_path} {name}") for name in names) + "."
    links = []
    for heading, options in grouped_options(ctx).items():
        common = [option.opts[-1] for option in options if option.opts[-1] in shared.get(heading, ())]
        if own := [option for option in options if option.opts[-1] not in common]:
            yield f"**{heading.title}**"
            yield table(own)
        if common:
            some = "" if len(common) == len(shared[heading]) else f" ({markdown(', '.join(common))})"
            links.append(link(heading.title, heading.title) + some)
    yield f"Shared options: {', '.join(links)}."


def link(text: str, title: str) -> str:
    return f"[{text}](#{title.lower().replace(' ', '-')})"


def page() -> str:
    shared = shared_options()
    blocks = [INTRODUCTION, *(block for ctx in contexts() for block in command_blocks(ctx, shared))]
    blocks += ["## Shared options", "A command that has only some options of a group names them after its link."]
    for heading, options in shared.items():
        blocks += [f"### {heading.title}", markdown(heading.note), table(options.values())]
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
