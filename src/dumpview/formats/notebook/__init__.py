"""Jupyter notebooks. What their cells printed is a log; their sources are never read."""

import re

from dumpview.formats.base import Format, OpenFile, Reader
from dumpview.messages import Text

# Quotes within a JSON string are escaped, so these match only real keys.
_OPENING = rb'(?:\xef\xbb\xbf)?\s*\{\s*"'
_FIRST_KEY = rb'(?:cells"\s*:\s*\[|nbformat(?:_minor)?"\s*:|metadata"\s*:\s*\{\s*"(?:kernelspec|widgets|colab)")'
_ANY_KEY = rb'"(?:cell|output)_type"\s*:\s*"|"nbformat"\s*:\s*\d|"kernelspec"\s*:\s*\{'
_JSON_LINE = rb'\s*(?:".*|[][{}],?\s*)$'


def _opens_notebook(text: bytes) -> bool:
    """Also one that has lost its start, whose sources would otherwise pass for a log."""
    if re.match(_OPENING + _FIRST_KEY, text):
        return True
    if not re.search(_ANY_KEY, text):
        return False
    lines = text.splitlines()[1:]
    return 10 * sum(bool(re.match(_JSON_LINE, line)) for line in lines) >= 8 * len(lines)


def _open_reader(opened: OpenFile) -> Reader:
    from dumpview.formats.notebook.reader import NotebookReader

    return NotebookReader(opened)


FORMAT = Format(looked_for=Text("a notebook"), open_reader=_open_reader, opens_text=_opens_notebook)
