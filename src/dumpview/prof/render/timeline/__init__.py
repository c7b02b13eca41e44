"""An export's timelines: which files there are, and which switch draws what."""

from collections.abc import Collection
from pathlib import Path

from dumpview.prof.analysis.profile import Profile
from dumpview.prof.sampling.registry import LAYERS

_OF_THE_HOST = ("cann", "msproftx", "device_tx")
_OF_A_DEVICE = ("ascend", "overlap_analyse", "freq", "step_trace", "communication")
SWITCHES = (*_OF_THE_HOST, *_OF_A_DEVICE, *(name for name, layer in LAYERS.items() if layer.timeline))
EXCERPTS = {"step_trace": ["step_trace"], "msprof_tx": ["msproftx", "device_tx"]}


def write_timelines(folder: Path, stamp: str, profile: Profile, switches: Collection[str], relative_time: bool) -> None:
    """An excerpt is written only if it has events."""
    # These load Polars, which a command that only reads the switches must not wait for.
    from dumpview.prof.render.timeline.files import write_timeline
    from dumpview.prof.render.timeline.layout import Layout, earliest_time

    origin = earliest_time(profile) if relative_time else None
    write_timeline(folder / f"msprof_{stamp}.json", Layout(profile, origin), switches, even_empty=True)
    for name, own_switches in EXCERPTS.items():
        write_timeline(folder / f"{name}_{stamp}.json", Layout(profile, origin), own_switches, even_empty=False)
