"""The two dictionaries in which a capture spells out its hashes and types."""

from dumpview.prof.formats.folder import Folder


def _entry(line: str) -> tuple[str, str]:
    key, name = line.split(":", 1)
    return key.strip(), name


class Names:
    """What a dictionary lacks is printed as its number."""

    def __init__(self, host: Folder | None) -> None:
        self._hashes = dict(host.lines("additional.hash_dic", _entry)) if host else {}
        self._types = dict(host.lines("additional.type_info_dic", _entry)) if host else {}
        if host and host.has("compact.task_track") and not self._types:
            host.tell(
                "problem", host.path / "data", "type_info_dic is missing, so kernels cannot be told from other tasks"
            )

    def of_hash(self, number: int) -> str:
        return self._hashes.get(key := str(number), key) if number else ""

    def of_type(self, level: int, number: int) -> str:
        return self._types.get(f"{level}_{number}") or str(number)
