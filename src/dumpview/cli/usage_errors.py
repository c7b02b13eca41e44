"""Wrong usage, in the user's language. The kinds of click's errors are stable, but their wording is not."""

import sys
from collections.abc import Iterable

import click

from dumpview.cli import status
from dumpview.cli.help import usage
from dumpview.messages import OR, Text, joined
from dumpview.output.terminal import Terminal


def print_usage_error(error: click.UsageError, ctx: click.Context) -> None:
    Terminal(sys.stderr).line(usage(ctx))
    status.print_message("error", _message(error, ctx))
    status.print_message("hint", Text("run `{command} --help` for help", command=ctx.command_path))


def with_suggestions(message: str, names: Iterable[str]) -> str:
    if names := sorted(names):
        return Text("{message}. Did you mean {names}?", message=message, names=joined(names, OR))
    return message


def _message(error: click.UsageError, ctx: click.Context) -> str:
    if isinstance(error, click.NoSuchOption):
        message = Text("there is no option {name}", name=error.option_name)
        return with_suggestions(message, error.possibilities or ())
    if isinstance(error, click.BadOptionUsage):
        name = error.option_name
        flags = [one for one in ctx.command.get_params(ctx) if isinstance(one, click.Option) and one.is_flag]
        is_flag = any(name in flag.opts + flag.secondary_opts for flag in flags)
        return Text("{name} takes no value" if is_flag else "{name} needs a value", name=name)
    if not isinstance(error, click.BadParameter) or not (param := error.param):
        return error.message
    is_option = isinstance(param, click.Option)
    name = param.opts[-1] if is_option else param.human_readable_name.strip("-. ").split()[0]
    if isinstance(error, click.MissingParameter):
        return Text("the option {name} is missing" if is_option else "the argument {name} is missing", name=name)
    reason = error.message if isinstance(error.message, Text) else _what_is_allowed(param)
    return Text("invalid value for {name}: {reason}", name=name, reason=reason)


def _what_is_allowed(param: click.Parameter) -> str:
    kind = param.type
    if isinstance(kind, click.Choice):
        return Text("it must be one of {choices}", choices=joined(kind.choices))
    if isinstance(kind, click.Path):
        return Text("there is no permission to read this path")
    number = Text("a number" if isinstance(kind, click.types.FloatParamType) else "an integer")
    if not isinstance(kind, click.IntRange | click.FloatRange):
        return Text("it must be {number}", number=number)
    if kind.max is None:
        return Text("it must be {number} of at least {least}", number=number, least=kind.min)
    return Text("it must be {number} from {least} to {most:.0f}", number=number, least=kind.min, most=kind.max)
