"""Record msPTI activity from Python. The names in `__all__` are public; every submodule is private."""

from dumpview.model.errors import RecordingError
from dumpview.pti.api import Recording, record

__all__ = ["Recording", "RecordingError", "record"]
