"""`--reports FILE`: which layers the timeline gets."""

import json
from collections.abc import Sequence
from difflib import get_close_matches

from dumpview.io.limits import read_settings
from dumpview.model.errors import OptionError
from dumpview.prof.formats.notices import Report

_EXAMPLE = 'write {"json_process": {"ascend": true, "cann": false}}'
_ALIKE = 0.75  # one wrong letter in four
_ALIASES = {"hccl": "communication"}
_NOT_DRAWN = ("os_runtime_api", "ccu", "biu_perf", "ub", "block_detail")  # in the vendor's current sample


def _read_json_process(path: str) -> dict[str, object]:
    try:
        document = json.loads(read_settings(path, "--reports"))
    except OptionError:
        raise
    except OSError as error:
        raise OptionError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise OptionError(f"{path}: this is no JSON ({error}); {_EXAMPLE}") from None
    if isinstance(document, dict) and (unknown := document.keys() - {"json_process"}):
        raise OptionError(f"{path}: the key {min(unknown)!r} is unknown; {_EXAMPLE}")
    if not isinstance(document, dict) or not isinstance(document.get("json_process"), dict):
        raise OptionError(f"{path}: it has no object json_process; {_EXAMPLE}")
    return dict(document["json_process"])


def read_reports(path: str, switches: Sequence[str], report: Report) -> list[str]:
    """The switches that are on. The vendor adds more with its releases, so only a likely slip is an error."""
    on = []
    for name, value in _read_json_process(path).items():
        if not isinstance(value, bool):
            raise OptionError(f"{path}: the switch {name!r} is {json.dumps(value)}, but must be true or false")
        known = [*switches, *_ALIASES, *_NOT_DRAWN]
        if name not in known and value and (near := get_close_matches(name.lower(), known, 1, _ALIKE)):
            raise OptionError(f"{path}: the switch {name!r} is unknown; did you mean {near[0]}?")
        if value:
            on.append(_ALIASES.get(name, name))
    if not_drawn := [name for name in on if name not in switches]:
        level = "note" if set(not_drawn) <= set(_NOT_DRAWN) else "warning"
        report(level, f"{path}: these layers are not drawn, as dumpview cannot read them: {', '.join(not_drawn)}")
    return [switch for switch in switches if switch in on]
