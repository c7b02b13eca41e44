"""A launch as a JSON object."""

from typing import Any

from dumpview.prof.analysis.kernel.costs import costs
from dumpview.prof.analysis.kernel.verdict import Verdict
from dumpview.prof.formats.opprof.launch import PREFIXES, Core


def _core(core: Core) -> dict[str, Any]:
    return {
        "block": core.block,
        "unit": core.unit,
        "side": core.side,
        "time_us": core.time,
        "pipes": {f"{PREFIXES[core.side]}_{pipe}": share for pipe, share in core.shares.items()},
        "instructions": core.executed,
    }


def as_json(verdict: Verdict, top: int) -> dict[str, Any]:
    launch, busiest, traffic = verdict.launch, verdict.busiest, verdict.traffic
    return {
        "path": launch.path,
        "name": launch.name,
        "op_type": launch.op_type,
        "simulated": launch.simulated,
        "damaged": launch.damaged,
        "chip": launch.chip,
        "device": launch.device,
        "duration_us": launch.duration,
        "least_duration_us": launch.least_duration if launch.duration is None else None,
        "block_dim": launch.block_dim,
        "mix_block_dim": launch.mix_block_dim,
        "clock_mhz": launch.clock,
        "rated_clock_mhz": launch.rated_clock,
        "bound": verdict.bound,
        "busiest_pipe": busiest.name if busiest else None,
        "busiest_share": busiest.share if busiest else None,
        "spread": verdict.spread,
        "waves": verdict.waves,
        "read_bytes_per_s": traffic.read if traffic else None,
        "written_bytes_per_s": traffic.written if traffic else None,
        "overhead_us": verdict.overhead,
        "conflict_share": verdict.conflicts,
        "findings": [finding._asdict() for finding in verdict.findings],
        "roofline": launch.roofline,
        "advice": [{"text": text, "blocks": blocks} for text, blocks in launch.advice.items()],
        "cores": [_core(core) for core in launch.cores],
        **{key: [cost._asdict() for cost in listed[:top]] for key, listed in costs(launch)._asdict().items()},
    }
