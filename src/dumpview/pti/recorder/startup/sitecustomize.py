"""`pti record` puts this folder on PYTHONPATH, so that each Python of the traced program starts a recording."""

import os
import sys
from importlib import machinery, util


def _load(spec: "machinery.ModuleSpec | None") -> None:
    if spec and spec.loader:
        sys.modules[spec.name] = module = util.module_from_spec(spec)
        spec.loader.exec_module(module)


_HERE = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
if "DUMPVIEW_PTI_PLAN" in os.environ:
    _load(util.spec_from_file_location("_dumpview_session", os.path.join(os.path.dirname(_HERE), "session.py")))
    sys.modules["_dumpview_session"].start_from_environment()
# This file hides the environment's own, which must still run.
_load(machinery.PathFinder.find_spec("sitecustomize"))
