"""The table of a device's steps."""

from dumpview.model.names import counted
from dumpview.output.quantities import duration, short_number
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal
from dumpview.prof.analysis.overview import Row
from dumpview.prof.render.overview.words import print_left_out, spread_text

_MOST_MODELS = 8
_COLUMNS = (
    Column("model", right=True, optional=True),
    Column("step", right=True),
    Column("length", right=True),
    Column("computing", right=True, optional=True),
    Column("communication", right=True, optional=True, usual="0 us"),
    Column("waiting", right=True, optional=True, spare=1),
    Column("idle", right=True, optional=True),
    Column("gap before", right=True, optional=True, spare=2),
    Column("unusual", optional=True),
)


def _sentence(model: Row) -> str:
    owner = "The program marked" if model["model"] is None else f"Model {model['model']} ran"
    text = f"{owner} {counted(model['count'], 'step')} with a median of {duration(model['median_us'])}"
    if model["spread"] is None:
        return f"{text}, too few to call any unusual."
    extremes = f"{duration(model['min_us'])} to {duration(model['max_us'])}, spread {spread_text(model['spread'])}"
    verb = "are" if model["unusual"] > 1 else "is"
    return f"{text} ({extremes}); {format(model['unusual'], ',') if model['unusual'] else 'none'} {verb} unusual."


def _cells(step: Row, with_model: bool) -> list[Cell]:
    communication = step["communication_us"] - step["waiting_us"] if step["waiting_us"] else step["communication_us"]
    times = [step["duration_us"], step["computing_us"], communication, step["waiting_us"], step["idle_us"]]
    return [
        str(step["model"]) if with_model and step["model"] is not None else "",
        str(step["step"]),
        *("" if time is None else duration(time) for time in [*times, step["gap_us"]]),
        (f"{short_number(step['times_median'], 3)}x median", "yellow") if step["unusual"] else "",
    ]


def print_steps(terminal: Terminal, device: Row) -> None:
    models = device["models"]
    terminal.line()
    if device["steps_skipped"]:
        terminal.paragraph(f"--skip left out {counted(device['steps_skipped'], 'step')}.")
    elif not models:
        terminal.paragraph(
            "No steps are recorded here. A capture has them if it ran a model as a graph, or if the program marked "
            "them, as step() of PyTorch's profiler does."
        )
    for model in models[:_MOST_MODELS]:
        terminal.paragraph(_sentence(model))
    if len(models) > _MOST_MODELS:
        terminal.line(f"and {counted(len(models) - _MOST_MODELS, 'more model')}; see -f json")
    if device["steps"]:
        terminal.line()
    print_table(terminal, _COLUMNS, (_cells(step, len(models) > 1) for step in device["steps"]))
    print_left_out(terminal, device["steps_left_out"])
