"""What every command has in common: `--lang` and `--help`."""

import sys
from typing import Any

import click

from dumpview.cli import status
from dumpview.cli.help import Heading, Option, print_help
from dumpview.cli.usage_errors import with_suggestions
from dumpview.messages import LANGUAGES, Text, choose_language
from dumpview.output.terminal import Terminal

GENERAL = Heading(Text("General options"))


def _show_help(ctx: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted and not ctx.resilient_parsing:
        print_help(Terminal(), ctx)
        ctx.exit()


_LANGUAGE = Option(
    ["--lang"],
    heading=GENERAL,
    type=click.Choice(LANGUAGES, case_sensitive=False),
    is_eager=True,
    expose_value=False,
    help=Text("Show messages in English or Chinese. The default is $DUMPVIEW_LANG, or else en."),
)
_HELP = Option(
    ["-h", "--help"],
    heading=GENERAL,
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_help,
    help=Text("Show this help and exit."),
)


class Command(click.Command):
    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self.params, _LANGUAGE, _HELP]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        self.choose_language_in(args, after_arguments=ctx.allow_interspersed_args)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            error.ctx = error.ctx or ctx  # click leaves it out when an option lacks its value
            raise

    def choose_language_in(self, args: list[str], *, after_arguments: bool) -> None:
        """Look ahead for `--lang`, so that it holds for the help and for errors wherever it stands."""
        if any(word.startswith("--lang") for word in args):
            lenient = click.Context(
                self, resilient_parsing=True, ignore_unknown_options=True, allow_interspersed_args=after_arguments
            )
            given, _, _ = self.make_parser(lenient).parse_args(list(args))
            if (name := str(given.get("lang")).lower()) in LANGUAGES:
                choose_language(name)


class Group(Command, click.Group):
    command_class = Command

    def __init__(self, **settings: Any) -> None:
        super().__init__(invoke_without_command=True, subcommand_metavar="COMMAND [ARGS]...", **settings)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if not ctx.resilient_parsing and not self.get_command(ctx, args[0]):
            ctx.fail(self.unknown_command(ctx, args[0]))
        return super().resolve_command(ctx, args)

    def unknown_command(self, ctx: click.Context, name: str) -> str:
        from difflib import get_close_matches

        similar = get_close_matches(name, self.list_commands(ctx))
        return with_suggestions(Text("there is no command {name!r}", name=name), similar)

    def invoke(self, ctx: click.Context) -> Any:
        code = super().invoke(ctx)
        if ctx.invoked_subcommand:
            return code
        print_help(Terminal(sys.stderr), ctx)
        return status.UNUSABLE
