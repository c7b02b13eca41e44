"""Text reaches the readers in large pieces and whole lines, however it was packed or encoded."""

import gzip
import os
import time

import numpy as np

from dumpview.io.paths import File, open_stream
from dumpview.io.stream import PIECE, FileSource, Stream
from dumpview.io.text import decode_file


def test_compressed_data_comes_in_whole_pieces(put):
    data = np.random.default_rng(0).bytes(PIECE + 9)
    members = (gzip.compress(data[at : at + 60_000], 1) for at in range(0, len(data), 60_000))
    with open_stream(File(str(put(b"".join(members))), in_folder=False)) as stream:
        stream.skip(len(stream.peek_some(1)))  # what was read to tell whether it is compressed twice
        assert stream.peek_some(1, PIECE // 2) == data[stream.offset :][: PIECE // 2]


def test_a_quiet_pipe_is_not_waited_for():
    reading, writing = os.pipe()
    os.write(writing, b"a line\n")
    stream = Stream(FileSource(reading, lambda count: None))
    assert stream.peek_some(1) == b"a line\n" and not stream.source.is_ready(time.monotonic())
    os.close(reading)
    os.close(writing)


def test_each_line_has_its_own_encoding_and_a_stray_byte_takes_no_letter():
    data = "一块\n".encode() + "一块結果\r\n".encode("gbk") + b"\xe9DumpTensor\n"
    assert decode_file(data) == "一块\n一块結果\n\\xe9DumpTensor\n"
