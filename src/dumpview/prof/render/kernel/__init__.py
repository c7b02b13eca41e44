"""`prof kernel` as text or JSON."""

from dumpview.output import json_out
from dumpview.output.terminal import Terminal
from dumpview.prof.analysis.kernel.verdict import Verdict
from dumpview.prof.render.kernel.as_json import as_json
from dumpview.prof.render.kernel.launch import print_launch
from dumpview.prof.render.kernel.overview import print_overview

_MOST_IN_FULL = 3


def print_verdicts(terminal: Terminal, verdicts: list[Verdict], output_format: str, top: int) -> None:
    if output_format == "json":
        json_out.write(terminal, json_out.document(as_json(verdict, top) for verdict in verdicts))
    elif len(verdicts) > _MOST_IN_FULL:
        print_overview(terminal, verdicts, top)
    else:
        for number, verdict in enumerate(verdicts):
            if number:
                terminal.line()
            print_launch(terminal, verdict, top)
