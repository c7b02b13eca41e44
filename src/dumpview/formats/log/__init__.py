"""Console logs: what the CANN runtime prints, amid whatever else was on the screen."""

import re

from dumpview.formats.base import Format, OpenFile, Reader
from dumpview.formats.log import faults, printers
from dumpview.io.text import Lines, bytes_without_colour

CHECKLIST = """\
If the kernel printed nothing:
  - is ASCENDC_DUMP=0 set, or the kernel built with it? That removes the calls
  - was the kernel rebuilt and installed after they were added, and does the host wait for the stream?
  - in CANN 9, a record larger than the ring (32 KiB) vanishes; raise simd_printf_fifo_size_per_core in acl.json
  - time stamps need a build with -DASCENDC_TIME_STAMP_ON
  - in a static graph, the output goes to files below ./printf or $ASCEND_WORK_PATH/printf
  - Python's redirect of sys.stdout misses the runtime; redirect in the shell: ./run_op > run.log 2>&1
  - in CPU debug mode DumpTensor prints nothing, and printf looks like any host output"""
# journald may spell a message as a list of bytes, where no keyword shows.
_JOURNAL_ENTRY = re.compile(rb'"MESSAGE" ?: ?(?:\[|null)')


def _has_records(text: bytes) -> bool:
    from dumpview.formats.log.kinds import KINDS

    if _JOURNAL_ENTRY.search(text):
        return True
    text = bytes_without_colour(text).replace(b"\n", b"")  # a hard wrap may fall within a keyword
    keywords = {keyword for kind in KINDS for keyword in kind.keywords}
    return (
        any(keyword in text for keyword in keywords) or printers.may_occur_in(text) or faults.may_occur_in_bytes(text)
    )


def _open_reader(opened: OpenFile) -> Reader:
    from dumpview.formats.log.reader import LogReader

    lines = Lines(opened.stream, opened.wide_encoding, header=b"DumpTensor: desc=")
    return LogReader(lines, opened.file.name, opened.options, opened.lines_before)


FORMAT = Format(
    looked_for="a console log",
    open_reader=_open_reader,
    can_follow=True,
    hint_if_empty=f"it is text, but holds no DumpTensor, printf, assert or time stamp output. {CHECKLIST}",
    occurs_in_text=_has_records,
)
