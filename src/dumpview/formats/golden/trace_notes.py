"""The sentences that say what a trace lacks. The file keeps their templates, so that `diff` can translate them."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from dumpview.messages import Text

_TEMPLATES = {
    "exit": "The script called sys.exit({code}), so the trace has only the steps before that.",
    "failure": "The script failed with {error}, so the trace has only the steps before that.",
    "lost step": "The budget of {mib:g} MiB left out 1 step, at {places}. A larger {option} keeps more.",
    "lost steps": "The budget of {mib:g} MiB left out {count:,} steps, at {places}. A larger {option} keeps more.",
    "compiled": "The script uses torch.compile, so the expressions inside its functions were not recorded.",
    "no source": (
        "The expressions of {name} were not recorded, "
        "because its source is missing, has changed, or is given to a compiler."
    ),
    "long call": "Only the first {most} values inside one call to PyTorch were kept.",
    "large call": "The steps inside a call of {name} were not recorded, because its arrays are too large.",
    "not recorded": "Some values could not be recorded ({error}).",
    "device": "Tensors on the device {device} were left out.",
}


def trace_note(kind: str, **values: str | float) -> Text:
    return Text(_TEMPLATES[kind], **values)


def stored_notes(notes: Sequence[str]) -> dict[str, Any]:
    """Return the entries for the index of a trace."""
    templates = [[note.template, note.values] if isinstance(note, Text) else None for note in notes]
    return {"notes": list(notes), "note_templates": templates}


def translatable_notes(notes: list[Any], templates: list[Any]) -> tuple[str, ...]:
    """A template from a file is used only if it is one of ours. Any other note stays plain text."""
    return tuple(
        Text(stored[0], **stored[1]) if stored and stored[0] in _TEMPLATES.values() else str(note)
        for note, stored in zip_longest(notes, templates[: len(notes)])
    )
