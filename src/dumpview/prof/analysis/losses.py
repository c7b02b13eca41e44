"""What one part of a capture shows to be missing from another."""

from dumpview.model.names import number_list
from dumpview.prof.analysis.host import Host
from dumpview.prof.formats.capture import Capture
from dumpview.prof.formats.folder import Folder
from dumpview.prof.formats.names import Names


def report_losses(capture: Capture, names: Names, host: Host | None, task_counts: dict[int, int]) -> None:
    """`task_counts` lacks the devices whose logs we cannot read."""
    used = {kind.device for kind in host.queued.kinds if kind.operator} if host else set()
    if capture.device_numbers and (lost := used - capture.device_numbers):
        capture.report(
            "problem", capture.path, f"kernels were queued on device {number_list(lost)}, which has no folder"
        )
    for folder in capture.devices:
        if folder.device in used:
            _report_device_losses(folder, task_counts.get(folder.device or 0))
    if capture.host and host:
        _report_host_losses(capture.host, names, host, any(task_counts.values()))
    for folder in capture.folders:
        if folder.skipped:
            folder.report("note", folder.path / "data", f"skipped, as we do not read them: {', '.join(folder.skipped)}")


def _report_device_losses(folder: Folder, task_count: int | None) -> None:
    if task_count == 0:
        folder.report("problem", folder.path, "the host queued kernels here, but no task is logged to its end")
    elif folder.sample.text("ai_core_profiling") == "on" and not _has_pmu(folder):
        folder.report("warning", folder.path, "the PMU was on, but there are no records of it")


def _has_pmu(folder: Folder) -> bool:
    return folder.has("ffts_profile.data") or folder.has("aicore.data")


def _report_host_losses(folder: Folder, names: Names, host: Host, any_ran: bool) -> None:
    data = folder.path / "data"
    if any_ran and not folder.has("compact.task_track"):
        folder.report(
            "problem", data, "task_track is missing, so no task is known as an operator, and all count as idle"
        )
    if host.queued.kinds and not folder.has("api_event.data"):
        folder.report("problem", data, "api_event is missing, and with it the calls and the operators' details")
    elif (
        host.detailed and any(kind.operator for kind in host.queued.kinds) and not folder.has("compact.node_basic_info")
    ):
        folder.report("warning", data, "there is no node_basic_info, so block counts and PMU times are 0")
    for dictionary, keys in names.unknown.items():
        if keys:
            level = "warning" if folder.has(f"additional.{dictionary}") else "problem"
            folder.report(level, data, f"names that {dictionary} lacks, and that stand as numbers: {len(keys):,}")
