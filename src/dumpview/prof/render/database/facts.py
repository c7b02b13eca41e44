"""The small tables that say what was captured, and what the codes mean."""

from dumpview.prof.analysis.profile import Profile
from dumpview.prof.formats import codes
from dumpview.prof.render.database.writer import KEY, Table, Writer

_SCHEMA_VERSION = {"MAJOR": "1", "MINOR": "2", "MICRO": "0"}
_NO_RANK = -1
_ENUMS = {
    "API_TYPE": codes.LEVELS,
    "MODULE": codes.MODULES,
    "HCCL_DATA_TYPE": codes.HCCL_DATA_TYPES,
    "HCCL_LINK_TYPE": codes.LINKS,
    "HCCL_TRANSPORT_TYPE": codes.TRANSPORTS,
    "HCCL_RDMA_TYPE": codes.RDMA_TYPES,
    "MEMCPY_OPERATION": codes.MEMCPY_KINDS,
    "MSTX_EVENT_TYPE": codes.MARK_EVENTS,
    "OVERLAP_ANALYSIS_TYPE": codes.OVERLAP_TYPES,
}


def _ranks(profile: Profile) -> list[tuple[int, int]]:
    """Each device's own rank, or else the capture's, with its number."""
    rank = profile.capture.rank
    default = _NO_RANK if rank is None else rank
    stated = [(device.folder.info.integer("rank_id", _NO_RANK), device.number) for device in profile.devices]
    return [(own if own >= 0 else default, number) for own, number in stated]


def write_facts(writer: Writer, profile: Profile) -> None:
    main = profile.capture.main
    writer.add_rows(Table("SESSION_TIME_INFO(startTimeNs, endTimeNs)"), [(main.begin, profile.end)])
    chips = [(device.number, device.folder.chip.name) for device in profile.devices]
    writer.add_rows(Table("NPU_INFO(id, name TEXT)"), chips)
    host = (main.info.text("hostUid") or "0", main.info.text("hostname"))
    writer.add_rows(Table("HOST_INFO(hostUid TEXT, hostName TEXT)"), [host])
    writer.add_rows(Table("RANK_DEVICE_MAP(rankId, deviceId)"), _ranks(profile))
    versions = [(f"SCHEMA_VERSION_{part}", number) for part, number in _SCHEMA_VERSION.items()]
    versions.append(("SCHEMA_VERSION", ".".join(_SCHEMA_VERSION.values())))
    writer.add_rows(Table("META_DATA(name TEXT, value TEXT)"), versions)
    for name, names in _ENUMS.items():
        writer.add_rows(Table(f"ENUM_{name}(id {KEY}, name TEXT)"), names.items())
