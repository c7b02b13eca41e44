"""The old place of `formats/other_content.py`."""

from dumpview.formats.other_content import *  # noqa: F403
