"""The option `--lang`, which can stand before or after any command."""

from typing import TypeVar

import click

from dumpview.messages import LANGUAGES, Text, choose_language

Command = TypeVar("Command", bound=click.Command)


def _choose(ctx: click.Context, _option: click.Parameter, name: str | None) -> None:
    if name:
        choose_language(name)
        ctx.find_root().call_on_close(lambda: choose_language(None))


_OPTION = click.Option(
    ["--lang"],
    type=click.Choice(LANGUAGES, case_sensitive=False),
    is_eager=True,
    expose_value=False,
    callback=_choose,
    help=Text("The language of messages. Default: DUMPVIEW_LANG, or else en."),
)


def with_language_option(command: Command) -> Command:
    if _OPTION not in command.params:
        command.params.append(_OPTION)
    for below in getattr(command, "commands", {}).values():
        with_language_option(below)
    return command
