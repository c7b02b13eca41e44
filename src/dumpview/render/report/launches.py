"""The names of launches on the page."""

from collections.abc import Iterable

from dumpview.messages import joined

Launch = tuple[str | None, int | None]  # with its source


def launch_names(launches: Iterable[Launch]) -> dict[Launch, str]:
    """Name each by its source and by its number, but only where the launches differ in these."""
    every = list(dict.fromkeys(launches))
    has_sources, has_numbers = (len({launch[part] for launch in every} - {None}) > 1 for part in (0, 1))
    names: dict[Launch, str] = {}
    for source, number in every:
        parts = [source if has_sources else None, f"launch {number}" if has_numbers and number is not None else None]
        names[source, number] = joined(filter(None, parts))
    return names
