"""The text of `--help`. It is laid out here, because click can neither group options nor wrap Chinese."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import click

from dumpview.messages import Text
from dumpview.output.terminal import Terminal, wrapped

Function = TypeVar("Function", bound=Callable[..., Any])

_WIDTH = 80
_LONGEST_NAME = 22  # the help of a longer name starts on the next line


class Heading(NamedTuple):
    """A group of options. The groups of a command are shown in the order of their first options."""

    title: str
    note: str = ""

    def option(self, *names: str, **settings: Any) -> Callable[[Function], Function]:
        return click.option(*names, cls=Option, heading=self, **settings)


class Option(click.Option):
    def __init__(self, names: Sequence[str], *, heading: Heading, help: str = "", **settings: Any) -> None:
        super().__init__(names, help=help, **settings)
        self.heading = heading
        self._help = help  # click's copy is no longer a `Text`
        self._default = None if self.is_flag else settings.get("default")

    @property
    def synopsis(self) -> str:
        """Such as `-f, --format text|json`."""
        value = "|".join(self.type.choices) if isinstance(self.type, click.Choice) else self.metavar
        return f"{', '.join(self.opts + self.secondary_opts)} {value or ''}".rstrip()

    @property
    def description(self) -> str:
        if self.required:
            return Text("{help} This option is required.", help=self._help)
        if self._default is not None:
            return Text("{help} The default is {value}.", help=self._help, value=self._default)
        return self._help


def paragraphs_of(docstring: str | None) -> tuple[list[str], list[str]]:
    """Split a command's docstring into its paragraphs, each of which is a template, and its example lines."""
    prose, _, examples = inspect.cleandoc(docstring or "").partition("\n\nExamples:\n")
    return [Text(" ".join(paragraph.split())) for paragraph in prose.split("\n\n")], examples.splitlines()


def grouped_options(ctx: click.Context) -> dict[Heading, list[Option]]:
    groups: dict[Heading, list[Option]] = {}
    for option in ctx.command.get_params(ctx):
        if isinstance(option, Option) and not option.hidden:
            groups.setdefault(option.heading, []).append(option)
    return groups


def subcommands(ctx: click.Context) -> dict[str, click.Command]:
    group = ctx.command
    if not isinstance(group, click.Group):
        return {}
    return {name: command for name in group.list_commands(ctx) if (command := group.get_command(ctx, name))}


def synopsis(ctx: click.Context) -> str:
    return " ".join([ctx.command_path, *ctx.command.collect_usage_pieces(ctx)])


def usage(ctx: click.Context) -> str:
    return Text("Usage: {synopsis}", synopsis=synopsis(ctx))


def print_help(terminal: Terminal, ctx: click.Context) -> None:
    for line in _lines(ctx, min(terminal.size.columns or _WIDTH, _WIDTH)):
        terminal.line(line)
    terminal.flush()


def _lines(ctx: click.Context, width: int) -> Iterator[str]:
    paragraphs, examples = paragraphs_of(ctx.command.help)
    yield usage(ctx)
    for paragraph in paragraphs:
        yield from ("", *_block(paragraph, 2, width))
    if commands := subcommands(ctx):
        yield from ("", Text("Commands:"))
        for name, command in commands.items():
            yield from _row(name, paragraphs_of(command.help)[0][0], max(map(len, commands)), width)
    yield from ("", Text("Examples:"), *examples)
    groups = grouped_options(ctx)
    name_width = max(len(one.synopsis) for group in groups.values() for one in group)
    for heading, options in groups.items():
        yield from ("", Text("{title}:", title=heading.title))
        if heading.note:
            yield from _block(heading.note, 2, width)
        for option in options:
            yield from _row(option.synopsis, option.description, min(name_width, _LONGEST_NAME), width)


def _row(name: str, text: str, name_width: int, width: int) -> list[str]:
    first, *rest = _block(text, name_width + 4, width)
    if len(name) > name_width:
        return [f"  {name}", first, *rest]
    return [f"  {name:{name_width}}  {first.lstrip()}", *rest]


def _block(text: str, indent: int, width: int) -> list[str]:
    return [" " * indent + line.lstrip() for line in wrapped(text, width - indent)]
