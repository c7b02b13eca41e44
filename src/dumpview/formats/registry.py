"""The formats of input. A new one is a folder whose `__init__.py` defines a `Format`, and an entry here."""

from dumpview.formats import golden, log, notebook, opdump, own_json, ring, workspace
from dumpview.io.compression import COMPRESSIONS

FORMATS = (
    workspace.FORMAT,
    ring.FORMAT,
    opdump.FORMAT,
    log.FORMAT,
    notebook.FORMAT,
    own_json.FORMAT,
)
ANY_TEXT = log.FORMAT  # what a text is taken for when nothing in it tells
ARRAYS = golden.FORMAT  # no dump, so it is read only where there is none


def looked_for() -> str:
    *others, last = (entry.looked_for for entry in (*FORMATS, ARRAYS))
    compressions = ", ".join(compression.name for compression in COMPRESSIONS)
    return f"looked for {', '.join(others)} and {last}, each plain or in {compressions}, tar or zip"
