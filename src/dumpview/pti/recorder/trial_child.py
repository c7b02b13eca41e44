"""A script that tries msPTI out, since loading it can abort a process. It imports nothing of ours."""

import ctypes
import json
import os
import sys
from typing import Any

ANSWER = "dumpview trial: "


def _try_out(library: str, recorder: str, kinds: list[int], callbacks: bool) -> dict[str, Any]:
    preloaded = hasattr(ctypes.CDLL(None), "dumpview_preloaded")
    handle, ignore = ctypes.c_void_p(), ctypes.CFUNCTYPE(None)(lambda: None)
    try:
        mspti = ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
        ctypes.CDLL(recorder)
        subscribed = mspti.msptiSubscribe(ctypes.byref(handle), ignore, None)
        results = [(kind, mspti.msptiActivityEnable(kind)) for kind in kinds if not subscribed]
        called_back = mspti.msptiEnableCallback(1, handle, 1, 1) if callbacks else 0
    except (OSError, AttributeError) as error:
        return {"error": str(error)}
    return {"preloaded": preloaded, "subscribed": subscribed, "kinds": results, "callbacks": called_back}


if __name__ == "__main__":
    print(f"\n{ANSWER}{json.dumps(_try_out(**json.loads(sys.argv[1])))}", flush=True)
    os._exit(0)
