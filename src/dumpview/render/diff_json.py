"""The result of `diff` as JSON."""

from dataclasses import fields
from functools import cache
from typing import Any

from dumpview.analysis.diff.difference import Difference
from dumpview.analysis.diff.outcome import Outcome
from dumpview.analysis.diff.patterns.causes import Pattern
from dumpview.analysis.diff.result import Checkpoint
from dumpview.analysis.diff.worst import LargeError, largest_errors
from dumpview.output import json_out
from dumpview.output.terminal import Terminal
from dumpview.render.check import finding_row


@cache
def _keys(kind: Any) -> list[str]:
    return [field.name for field in fields(kind)]


def _public_fields(found: Difference | Checkpoint) -> dict[str, Any]:
    kind: Any = type(found)
    return {name: json_out.number(getattr(found, name)) for name in _keys(kind)}


def difference_row(first: Difference | None) -> dict[str, Any] | None:
    return _public_fields(first) if first else None


def pattern_rows(patterns: list[Pattern]) -> list[dict[str, Any]]:
    return [pattern._asdict() | {"cause": pattern.cause} for pattern in patterns]


def _row(point: Checkpoint) -> dict[str, Any]:
    patterns = pattern_rows(point.patterns)
    return _public_fields(point) | {"equal": point.equal, "first": difference_row(point.first), "patterns": patterns}


def _error_row(error: LargeError) -> dict[str, Any]:
    return {name: json_out.number(value) for name, value in vars(error).items()}


def print_json(terminal: Terminal, result: Outcome, *, worst: int | None = None) -> None:
    document = {
        "verdict": result.verdict.value,
        "equal": result.equal,
        "complete": result.complete,
        "compared": result.compared,
        "mismatched": result.mismatched,
        "first": difference_row(result.first),
        "last_right": result.last_right,
        "failures": [finding_row(found) for found in result.failures],
        "origin": result.origin,
        "not_compared": {"goldens": result.unused_goldens, "checkpoints": result.not_compared},
        "tensors": map(_row, result.checkpoints),
        "notes": result.notes,
    }
    if worst:
        document["worst"] = map(_error_row, largest_errors(result, worst))
    json_out.write(terminal, json_out.document(document))
