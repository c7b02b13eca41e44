"""Console logs: what the CANN runtime prints, amid whatever else was on the screen."""

from dumpview.formats.base import Format, OpenFile, Reader
from dumpview.formats.log.signs import may_hold_records
from dumpview.io.text import Lines
from dumpview.messages import PERIOD, Text

CHECKLIST = Text("""\
If the kernel printed nothing:
  - is ASCENDC_DUMP=0 set, or was the kernel built with it? That removes the calls
  - was the kernel rebuilt and installed after the calls were added? Does the host wait for the stream?
  - in CANN 9, a record larger than the ring (32 KiB) is dropped; raise simd_printf_fifo_size_per_core in acl.json
  - time stamps need a build with -DASCENDC_TIME_STAMP_ON
  - in a static graph, the output goes to files below ./printf or $ASCEND_WORK_PATH/printf
  - redirecting sys.stdout in Python misses the runtime's output; redirect in the shell: ./run_op > run.log 2>&1
  - in CPU debug mode DumpTensor prints nothing, and printf looks like any host output""")


def _open_reader(opened: OpenFile) -> Reader:
    from dumpview.formats.log.reader import LogReader

    lines = Lines(opened.stream, opened.wide_encoding, header=b"DumpTensor: desc=")
    return LogReader(lines, opened.file.name, opened.options, opened.lines_before)


FORMAT = Format(
    looked_for=Text("a console log"),
    open_reader=_open_reader,
    can_follow=True,
    hint_if_empty=Text("it is text, but holds no DumpTensor, printf, assert or time stamp output") + PERIOD + CHECKLIST,
    occurs_in_text=may_hold_records,
)
