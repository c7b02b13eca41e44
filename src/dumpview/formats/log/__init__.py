"""Console logs: what the CANN runtime prints, amid whatever else was on the screen."""

# Text that holds none of these has no records.
MARKERS = (b"Dump", b"descId is", b"[ASSERT]", b" Block ", b"CANN Version", b"PrintInfo", b"threadId=")
CHECKLIST = """\
it is text, but holds no DumpTensor, printf, assert or time stamp output. If the kernel printed nothing:
  - is ASCENDC_DUMP=0 set, or the kernel built with it? That removes the calls
  - was the kernel rebuilt and installed after they were added, and does the host wait for the stream?
  - in graph mode, or with ASCEND_DUMP_PATH or ASCEND_WORK_PATH set, the output goes to files
  - Python's redirect of sys.stdout misses the runtime; redirect in the shell: ./run_op > run.log 2>&1
  - in CPU debug mode DumpTensor prints nothing, and printf looks like any host output"""
