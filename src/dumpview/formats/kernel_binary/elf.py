"""The functions and the line tables of one linked kernel. pyelftools parses them, and only this file knows of it."""

import io
import posixpath
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from elftools.dwarf.descriptions import describe_form_class
from elftools.elf.elffile import ELFFile

from dumpview.formats.kernel_binary.images import UnusableBinaryError
from dumpview.messages import Text

_MOST_UNPACKED = 1 << 28  # bytes of compressed sections
_CALLS_PER_BYTE = 100  # sound files need about a tenth of that
_INLINED = "DW_TAG_inlined_subroutine"


class Function(NamedTuple):
    name: str
    start: int
    end: int
    is_global: bool


class Frame(NamedTuple):
    file: str
    line: int  # 0 if the compiler gave none
    call: str | None  # the inlined function that this line calls


class _TooMuchWork(BaseException):
    """It is no `Exception`, so that no handler of the parser's swallows it."""


@contextmanager
def _parsing(size: int) -> Iterator[None]:
    """pyelftools trusts the counts in a file, so a damaged one can make it raise anything or loop for hours."""
    calls_left = 100_000 + _CALLS_PER_BYTE * size

    def count(*_: Any) -> None:
        nonlocal calls_left
        calls_left -= 1
        if calls_left < 0:
            raise _TooMuchWork

    earlier = sys.gettrace()
    sys.settrace(count)
    try:
        yield
    except UnusableBinaryError:
        raise
    except (Exception, _TooMuchWork):
        raise UnusableBinaryError(Text("it is damaged: its symbols or line tables cannot be read")) from None
    finally:
        sys.settrace(earlier)


class KernelElf:
    def __init__(self, data: bytes) -> None:
        with _parsing(len(data)):
            self._elf: Any = ELFFile(io.BytesIO(data))
            sections = list(self._elf.iter_sections())
            stored = [section for section in sections if section["sh_type"] != "SHT_NOBITS"]
            claimed = sum(section["sh_size"] for section in sections if section.name.startswith(".debug"))
            unpacked = sum(section.data_size for section in stored if section.compressed)
            if claimed > len(data) or any(section["sh_offset"] + section["sh_size"] > len(data) for section in stored):
                raise UnusableBinaryError(Text("it is cut off or damaged"))
            if unpacked > _MOST_UNPACKED or any(section.name.startswith(".zdebug") for section in sections):
                raise UnusableBinaryError(Text("its compressed sections are too large, or of an old kind"))
            self._size = len(data) + unpacked
            self.functions = [
                function
                for table in sections
                if table["sh_type"] == "SHT_SYMTAB"
                for function in self._functions(table)
            ]
            self.code = b"".join(section.data() for section in stored if section.name == ".text")
            self.has_lines = {".debug_info", ".debug_line"} <= {section.name for section in stored}
            self._dwarf: Any = None
        if not self.functions:
            raise UnusableBinaryError(Text("it has no symbols; give the file as it was before strip"))

    def _functions(self, table: Any) -> Iterator[Function]:
        symbols = [one for one in table.iter_symbols() if one["st_info"]["type"] == "STT_FUNC"]
        symbols = sorted((one for one in symbols if isinstance(one["st_shndx"], int)), key=lambda one: -one["st_value"])
        later = last_start = sys.maxsize
        for symbol in symbols:
            start = symbol["st_value"]
            later, last_start = (later if start == last_start else last_start), start
            end = start + symbol["st_size"]
            if end == start:  # it reaches to the next function
                section = self._elf.get_section(symbol["st_shndx"])
                end = min(later, section["sh_addr"] + section["sh_size"])
            yield Function(symbol.name, start, end, symbol["st_info"]["bind"] == "STB_GLOBAL")

    def frames(self, address: int) -> list[Frame]:
        """Return the address's own line, and then each line that it was inlined into."""
        if not self.has_lines:
            return []
        with _parsing(self._size):
            self._dwarf = self._dwarf or self._elf.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
            found = [frames for unit in self._dwarf.iter_CUs() if (frames := _Unit(unit).frames(address))]
        # The linker moves the tables of code that it dropped to address 0, where they overlap the real ones.
        return found[0] if len(found) == 1 else []


class _Unit:
    def __init__(self, unit: Any) -> None:
        self._unit, self._top = unit, unit.get_top_DIE()
        self._program = unit.dwarfinfo.line_program_for_CU(unit)

    def frames(self, address: int) -> list[Frame]:
        rows = list(self._rows_at(address))
        if len(rows) != 1:
            return []
        frames = [Frame(self._path(rows[0].file), rows[0].line, None)]
        for inlined in reversed(self._inlined_at(address)):
            file, line = _value(inlined, "DW_AT_call_file"), _value(inlined, "DW_AT_call_line") or 0
            frames.append(Frame("", 0, None) if file is None else Frame(self._path(file), int(line), _name_of(inlined)))
        return frames

    def _rows_at(self, address: int) -> Iterator[Any]:
        """A row holds until the next row's address."""
        row = None
        for entry in self._program.get_entries() if self._program else ():
            if entry.state:
                if row and row.address <= address < entry.state.address:
                    yield row
                row = None if entry.state.end_sequence else entry.state

    def _inlined_at(self, address: int) -> list[Any]:
        """Return them from the outermost inwards, which is their order in the file."""
        return [one for one in self._unit.iter_DIEs() if one.tag == _INLINED and self._covers(one, address)]

    def _covers(self, entry: Any, address: int) -> bool:
        if (offset := _value(entry, "DW_AT_ranges")) is not None:
            return any(start <= address < end for start, end in self._ranges(offset))
        low, high = _value(entry, "DW_AT_low_pc"), entry.attributes.get("DW_AT_high_pc")
        if low is None or high is None:
            return False
        is_length = describe_form_class(high.form) == "constant"
        return bool(low <= address < high.value + (low if is_length else 0))

    def _ranges(self, offset: int) -> Iterator[tuple[int, int]]:
        base = _value(self._top, "DW_AT_low_pc") or 0
        for entry in self._unit.dwarfinfo.range_lists().get_range_list_at_offset(offset, cu=self._unit):
            if hasattr(entry, "base_address"):
                base = entry.base_address
            else:
                added = 0 if entry.is_absolute else base
                yield added + entry.begin_offset, added + entry.end_offset

    def _path(self, number: int) -> str:
        """DWARF 5 counts files from 0, and lists the build's folder as the first folder."""
        header, build_folder = self._program.header, _value(self._top, "DW_AT_comp_dir") or b""
        is_new = header["version"] >= 5
        file = header["file_entry"][number if is_new else number - 1]
        folders = [*([] if is_new else [b""]), *header["include_directory"]]
        path = posixpath.join(build_folder, folders[file.dir_index], file.name)
        return posixpath.normpath(path.decode(errors="backslashreplace"))


def _value(entry: Any, name: str) -> Any:
    return entry.attributes[name].value if name in entry.attributes else None


def _name_of(entry: Any) -> str | None:
    """An inlined call refers to its function, and a method to its declaration."""
    for link in ("DW_AT_abstract_origin", "DW_AT_specification"):
        if link in entry.attributes and "DW_AT_name" not in entry.attributes:
            entry = entry.get_DIE_from_attribute(link)
    name = _value(entry, "DW_AT_name")
    return name.decode(errors="backslashreplace").partition("<")[0] if name else None
