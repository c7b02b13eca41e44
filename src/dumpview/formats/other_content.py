"""Name an input that a command cannot read, and the command that can."""

import re
from collections.abc import Collection, Iterable
from itertools import islice
from typing import NamedTuple

from dumpview.formats.identify import SAMPLE, binary_format, text_format
from dumpview.io.paths import File, list_files, open_stream
from dumpview.io.stream import PIECE, Stream
from dumpview.io.text import decode_file, is_text
from dumpview.messages import SEMICOLON, Text
from dumpview.model.errors import InputError

OPENING = SAMPLE  # bytes that are looked at
_MOST_FILES = 2000  # of a folder
_MOST_OF_A_DATABASE = 4 << 30  # bytes
_MOST_COLUMNS = 200
_HEADER_LINES = 12  # a title may stand above a table's header


class Kind(NamedTuple):
    what: Text
    advice: Text

    @property
    def hint(self) -> Text:
        return self.what + SEMICOLON + self.advice


_SUMMARY, _KERNEL = Text("use `dumpview prof summary`"), Text("use `dumpview prof kernel`")
_WHOLE_PROFILE = Text("use `dumpview prof kernel` on its OPPROF_* folder")
CAPTURE = Kind(Text("this is from msprof"), Text("use `dumpview prof summary` or `dumpview prof export`"))
CAPTURE_FILE = Kind(CAPTURE.what, Text("use `dumpview prof summary` or `dumpview prof export` on its PROF_* folder"))
EXPORT = Kind(Text("this is what msprof has exported from a capture"), _SUMMARY)
OPERATORS = Kind(Text("this is msprof's table of operators (op_summary)"), _SUMMARY)
DATABASE = Kind(Text("this is a database that msprof has exported"), _SUMMARY)
OTHER_TABLE = Kind(
    Text("this is one of msprof's other tables"),
    Text("use `dumpview prof summary` on op_summary_*.csv, or on the folder that holds both"),
)
TIMELINE = Kind(
    Text("this is a timeline"),
    Text(
        "open it in Perfetto or MindStudio Insight, "
        "or use `dumpview prof summary` on the capture or the op_summary_*.csv that it came with"
    ),
)
KERNEL_PROFILE = Kind(Text("this is a kernel's profile from `msprof op`"), _KERNEL)
KERNEL_TABLE = Kind(Text("this is a table from `msprof op`"), _WHOLE_PROFILE)
KERNEL_DATA = Kind(Text("this is the visualize_data.bin of `msprof op`"), _KERNEL)
SIMULATOR_TABLE = Kind(Text("this is a table from `msprof op simulator`"), _WHOLE_PROFILE)
SIMULATOR_TRACE = Kind(
    Text("this is a timeline from `msprof op simulator`"),
    Text("open it in Perfetto or MindStudio Insight, or use `dumpview prof kernel` on its OPPROF_* folder"),
)
RECORDING = Kind(Text("this is a recording of msPTI"), Text("use `dumpview pti stats` or `dumpview pti parse`"))
DUMP = Kind(Text("this is a kernel's dump"), Text("use `dumpview parse` or `dumpview check`"))
LOG = Kind(Text("this is a log with a kernel's dump in it"), DUMP.advice)
WORKBOOK = Kind(
    Text("this is a spreadsheet's workbook"),
    Text("save the sheet as CSV; if it is op_summary, then use `dumpview prof summary`"),
)
DUMPS = (DUMP, LOG)
KERNEL_PROFILES = (KERNEL_PROFILE, KERNEL_TABLE, KERNEL_DATA, SIMULATOR_TABLE, SIMULATOR_TRACE)

# What a folder is called after the files in it. The first that occurs counts.
_FOLDERS = {
    CAPTURE_FILE: CAPTURE,
    **dict.fromkeys((KERNEL_TABLE, KERNEL_DATA, SIMULATOR_TABLE, SIMULATOR_TRACE), KERNEL_PROFILE),
    **dict.fromkeys((OPERATORS, DATABASE), EXPORT),
    **{kind: kind for kind in (RECORDING, DUMP, LOG, OTHER_TABLE, TIMELINE, WORKBOOK)},
}
_SQLITE = b"SQLite format 3\0"
_IN_SCHEMA = b"(?:STRING_IDS|globalTaskId|CANN_API|SESSION_TIME_INFO)"
_SIGNATURES = {
    rb"\x89DVPTI\r\n": RECORDING,
    rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": WORKBOOK,
    _SQLITE + b".*" + _IN_SCHEMA: DATABASE,
    rb"....\0{4}[\x01-\x1f][\0-\x03][\0Z]Z[{\[/]": KERNEL_DATA,
}
_JSON = {
    r'"Op Name"\s*:.*"Task Duration\(us\)"\s*:': OPERATORS,
    r'"(?:API Name|task_time\(us\)|Total Time\(us\)|Iteration ID)"\s*:': OTHER_TABLE,
    r'"profilingType"\s*:\s*"op"|"pc_addr"\s*:': SIMULATOR_TRACE,
    r'"ph"\s*:\s*"[XMC]"': TIMELINE,
    r'"(?:platform_version|ai_core_profiling|collectionTime(?:Begin|End))"\s*:': CAPTURE_FILE,
}
# The first whose columns are all there counts.
_HEADERS = [
    (("opname", "taskdurationus", "currentfreq"), KERNEL_TABLE),
    (("opname", "taskdurationus", "pid"), KERNEL_TABLE),
    (("blockid", "subblockid"), KERNEL_TABLE),
    (("callcount", "cycles", "runningtimeus"), SIMULATOR_TABLE),
    (("opname", "taskdurationus"), OPERATORS),
    (("name", "durationus", "acceleratorcore"), OPERATORS),  # PyTorch's kernel_details.csv
    (("deviceid",), OTHER_TABLE),
    (("optype", "totaltimeus"), OTHER_TABLE),
    (("apiname", "timeus"), OTHER_TABLE),
]
# Raw records have no signature of their own, and a workbook opens as an archive.
_NAMES = {
    r"(?:host|dev)_start\.log(?:\.[0-9]+)?$|\.slice_[0-9]+$": CAPTURE_FILE,
    r"\.pti$": RECORDING,
    r"msprof_[0-9]+\.db$": DATABASE,  # however badly it is cut
    r"[/\\]xl[/\\]workbook\.(?:xml|bin)$|\.(?:xlsx|ods)$": WORKBOOK,
}
# What no command reads, by its start.
_UNRELATED_TEMPLATES = {
    rb"\x7fELF": "it looks like an ELF file (a program, a library or a compiled kernel); "
    "run the program, and save what it prints",
    rb"\x89PNG\r\n": "it looks like a PNG image; save the console's text instead of a picture of it",
    rb"\xff\xd8\xff[\xdb\xe0-\xee]": "it looks like a JPEG image; save the console's text instead of a picture of it",
    rb"GIF8[79]a|RIFF....WEBP": "it looks like an image; save the console's text instead of a picture of it",
    rb"%PDF-": "it looks like a PDF document",
    _SQLITE: "it looks like an SQLite database",
    rb'\{\s*"dump"\s*:': "it looks like acl.json, which only configures a dump; give the folder in its dump_path",
    rb'\{\s*"[^"\n]*"\s*:|\[\s*\{\s*"': "it looks like JSON, but not the JSON that `dumpview parse` writes",
    rb"(?i:<!doctype html|<html)": "it looks like an HTML page",
    rb"#! ?/": "it looks like a script; run it, and save what it prints",
    rb"#include|#pragma|/\*\*|import \w": "it looks like source code; run the program, and save what it prints. "
    "For a script that makes goldens, use `dumpview trace`",
}


def looks_like(opening: bytes) -> str | None:
    """Say what an unrelated file is. Return None for what may be raw numbers or a program's output."""
    start = opening.removeprefix(b"\xef\xbb\xbf").lstrip()
    fitting = (Text(one) for signature, one in _UNRELATED_TEMPLATES.items() if re.match(signature, start, re.DOTALL))
    return next(fitting, None)


def column_key(title: str) -> str:
    """`Task Duration (µs)` and `task_duration(us)` are one column."""
    return re.sub("[^a-z0-9]", "", re.sub("[µμ]", "u", title.lower()))


def _kind_of_header(titles: Iterable[str]) -> Kind | None:
    keys = set(map(column_key, titles))
    return next((kind for needed, kind in _HEADERS if keys.issuperset(needed) and len(keys) > 1), None)


def _kind_of_text(text: str) -> Kind | None:
    if re.match(r'\s*(?:\[\s*)?\{\s*"', text):
        return next((kind for pattern, kind in _JSON.items() if re.search(pattern, text, re.DOTALL)), None)
    lines = [line for line in text.split("\n")[:_HEADER_LINES] if re.search("[(_]", line)]
    headers = (_kind_of_header(re.split("[,;\t|]", line)[:_MOST_COLUMNS]) for line in lines)
    return next(filter(None, headers), None)


def _profilers_kind(opening: bytes) -> Kind | None:
    for signature, kind in _SIGNATURES.items():
        if re.match(signature, opening, re.DOTALL):
            return kind
    return _kind_of_text(decode_file(opening))


def _dumps_kind(opening: bytes) -> Kind | None:
    if binary_format(opening):
        return DUMP
    return LOG if is_text(opening) and text_format(decode_file(opening).encode()) else None


def kind_of(opening: bytes) -> Kind | None:
    return _profilers_kind(opening) or _dumps_kind(opening)


def kind_by_name(file: File) -> Kind | None:
    return next((kind for pattern, kind in _NAMES.items() if re.search(pattern, file.path)), None)


def _kind_further_on(stream: Stream) -> Kind | None:
    """The schema of a database can lie on any of its pages."""
    if stream.peek(len(_SQLITE)) == _SQLITE:
        while stream.offset < _MOST_OF_A_DATABASE and (pages := stream.read(PIECE)):
            if re.search(_IN_SCHEMA, pages):
                return DATABASE
    return None


def kind_of_file(file: File) -> Kind | None:
    """A pipe is not looked into."""
    if file.error or not file.can_reopen:
        return kind_by_name(file)
    try:
        with open_stream(file) as stream:
            opening = stream.peek(OPENING)
            return _profilers_kind(opening) or kind_by_name(file) or _kind_further_on(stream) or _dumps_kind(opening)
    except InputError:
        return None


def kind_among(files: Iterable[File]) -> Kind | None:
    """Of a folder or an archive with these files."""
    found = set(map(kind_of_file, islice(files, _MOST_FILES)))
    return next((whole for part, whole in _FOLDERS.items() if part in found), None)


def kind_at(path: str) -> Kind | None:
    """Of a file, a folder or an archive."""
    files = list(islice(list_files(path), _MOST_FILES))
    return kind_of_file(files[0]) if len(files) == 1 and not files[0].in_folder else kind_among(files)


def hint_for(path: str, own: Collection[Kind]) -> str | None:
    """For a command that has found nothing at `path`, and itself reads the kinds in `own`."""
    kind = kind_at(path)
    return None if kind is None or kind in own else kind.hint
