"""The two dictionaries that give the names for a capture's hashes and types."""

from dumpview.prof.formats.folder import Folder


def _entry(line: str) -> tuple[str, str]:
    key, name = line.split(":", 1)
    return key.strip(), name


class Names:
    """What a dictionary lacks is printed as its number."""

    def __init__(self, host: Folder | None) -> None:
        self.unknown: dict[str, set[str]] = {"hash_dic": set(), "type_info_dic": set()}
        self._known = {name: dict(host.lines(f"additional.{name}", _entry)) if host else {} for name in self.unknown}

    def _look_up(self, dictionary: str, key: str, number: int) -> str:
        if (name := self._known[dictionary].get(key)) is None:
            self.unknown[dictionary].add(key)
        return str(number) if name is None else name

    def of_hash(self, number: int) -> str:
        return self._look_up("hash_dic", str(number), number) if number else ""

    def of_type(self, level: int, number: int) -> str:
        return self._look_up("type_info_dic", f"{level}_{number}", number)
