"""Launches with no kernels. msPTI returns success even when it cannot reach the device."""

import re

import numpy as np

from dumpview.model.dtypes import Array
from dumpview.model.joins import NO_ROW, SortedKeys
from dumpview.model.names import counted
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Process

_LAUNCH = re.compile("launch_?kernel|kernel_?launch", re.IGNORECASE)
_COLLECTIVE = re.compile("hcom|hccl", re.IGNORECASE)
_PATIENCE_NS, _PATIENCE_FLUSHES = 5 * 10**9, 3  # kernel records come late


def _launch_times(process: Process) -> Array:
    """One launch can have a record of each kind, so the kind that has most of them counts."""
    is_launch = np.array([bool(_LAUNCH.search(text)) for text in process.texts])
    is_operator = np.array([not _COLLECTIVE.match(text) for text in process.texts])
    api, nodes, runtime, callbacks, collectives = (
        process.tables[kind]
        for kind in (schemas.API, schemas.NODE_API, schemas.RUNTIME_API, schemas.CALLBACK, schemas.COMMUNICATION)
    )
    found = [callbacks["timestamp"][is_launch[callbacks["name"]] & (callbacks["callbackSite"] == schemas.ENTER)]]
    of_collectives = SortedKeys(collectives["correlationId"]).first(api["correlationId"]) != NO_ROW
    found.append(api["start"][is_operator[api["name"]] & ~of_collectives])
    if not len(collectives["at"]):  # these two kinds do not tell a collective's launch by its id
        found += [nodes["start"][is_operator[nodes["name"]]], runtime["start"][is_launch[runtime["name"]]]]
    return max(found, key=len)


def _may_still_come(process: Process, launch_times: Array) -> bool:
    if process.ended:
        return False
    last = max(process.alive, *(int(times.max(initial=0)) for times in process.columns("end", "timestamp")))
    first = int(launch_times.min(initial=last, where=launch_times > 0))
    return last - first < max(_PATIENCE_NS, _PATIENCE_FLUSHES * process.flush_ns)


def report_silence(process: Process) -> None:
    kinds = process.settings.kinds
    if len(process.tables[schemas.KERNEL]["at"]) or (kinds is not None and schemas.KERNEL not in kinds):
        return
    if not len(times := _launch_times(process)) or _may_still_come(process, times):
        return
    message = (
        f"it has {counted(len(times), 'launch call')} but no kernel record; msPTI reports no error when there is "
        "no device, the chip is unsupported or the driver refuses, or, before CANN 9.1, when it was not preloaded"
    )
    if kinds is None:
        message += "; it may also be that kernel records were not switched on"
    if any(notice.type == "problem" for notice in process.notices):
        message += "; they may also be among the records that were lost"
    process.report("warning", message)
