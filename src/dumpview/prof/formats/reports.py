"""`--reports FILE`: which layers the timeline gets."""

import json
from collections.abc import Sequence
from difflib import get_close_matches

from dumpview.io.limits import read_settings
from dumpview.model.errors import OptionError

_EXAMPLE = 'write {"json_process": {"ascend": true, "cann": false}}'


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


def read_reports(path: str, switches: Sequence[str]) -> list[str]:
    """The switches that are on."""
    on = set()
    for name, value in _read_json_process(path).items():
        if (switch := "communication" if name == "hccl" else name) not in switches:
            near = get_close_matches(name.lower(), [*switches, "hccl"], 1)
            hint = f"did you mean {near[0]}?" if near else f"there are {', '.join(switches)}"
            raise OptionError(f"{path}: the switch {name!r} is unknown; {hint}")
        if not isinstance(value, bool):
            raise OptionError(f"{path}: the switch {name!r} is {json.dumps(value)}, but must be true or false")
        if value:
            on.add(switch)
    return [switch for switch in switches if switch in on]
