"""Streams are read in pieces, and where a piece ends changes nothing."""

import shutil

import numpy as np
import pytest

from dumpview.prof.formats import schemas, slices
from dumpview.prof.formats.folder import Folder
from dumpview.prof.formats.notices import Notices
from dumpview.prof.formats.packed import open_folder
from profbuild import records

KIND, SIZE = "stars_soc.data", schemas.TaskLog.size


@pytest.fixture(autouse=True, params=[1, 3 * SIZE + 5, slices.PIECE])
def piece(request, monkeypatch):
    monkeypatch.setattr(slices, "PIECE", request.param)
    return request.param


@pytest.fixture
def stream(tmp_path):
    def write(parts, packed=None):
        """A folder with these slices, and a function that lists what it reports of them."""
        top = tmp_path / "device_0"
        (top / "data").mkdir(parents=True)
        for number, data in parts.items():
            (top / f"data/{KIND}.0.slice_{number}").write_bytes(data)
        if packed:
            top = open_folder(shutil.make_archive(tmp_path / "packed", packed, top)).top
        notices = Notices()
        folder = Folder(top, 0, notices.report)
        notices.clear()
        return folder, lambda: [(path.name.split(".")[-1], message) for _, path, message in notices]

    return write


def logs(count):
    return bytearray(records(schemas.TaskLog, stamp=np.arange(count)).tobytes())


def stamps(folder, layout=schemas.TaskLog):
    return folder.records(KIND, layout)["stamp"].tolist()


@pytest.mark.parametrize("packed", [None, "gztar", "zip"])
def test_records_straddle_slices(stream, piece, packed):
    data = logs(50)
    folder, notices = stream({0: data[:70], 1: b"", 2: data[70:80], 3: data[80:]}, packed)
    assert stamps(folder) == list(range(50))
    assert max(some.nbytes for some in folder.pieces(KIND, schemas.TaskLog)) <= max(piece, SIZE)
    assert notices() == []


def test_no_records_make_one_empty_piece(stream):
    folder, _ = stream({0: bytes(10 * SIZE)})
    for kind in (KIND, "absent"):
        (only,) = folder.pieces(kind, schemas.TaskLog)
        assert len(only) == 0 and only.dtype == schemas.TaskLog.dtype


def test_damage_is_counted_over_the_stream_and_told_once(stream):
    data = logs(50)
    for record in (21, 22, 40):
        data[record * SIZE + 2] ^= 1
    folder, notices = stream({0: data[: 20 * SIZE], 1: data[20 * SIZE : -4]})
    next(folder.pieces(KIND, schemas.TaskLog))
    assert stamps(folder) == stamps(folder, schemas.Sio) == [n for n in range(49) if n not in (21, 22, 40)]
    assert notices() == [
        ("slice_1", f"offset {29 * SIZE}: cut after 60 of a record's 64 bytes; that one is lost"),
        ("slice_1", f"offset {SIZE}: a wrong magic number; 3 records left out"),
    ]


def test_a_slice_that_shrinks_costs_only_its_own_records(stream):
    data = logs(50)
    folder, notices = stream({0: data[: 30 * SIZE + 9], 1: data[30 * SIZE + 9 :]})
    assert len(stamps(folder)) == 50
    (folder.path / f"data/{KIND}.0.slice_0").write_bytes(data[: 20 * SIZE + 1])
    assert stamps(folder) == [*range(20), *range(31, 50)]
    lost = f"offset {20 * SIZE + 1}: it shrank while it was read, so the rest of its records are lost"
    assert notices() == [("slice_0", lost)]


def test_lines_straddle_slices(stream):
    data = "1:é\r\nbad\n\n2:two\nworse\n3:end".encode()
    folder, notices = stream({0: data[:3], 1: data[3:]})
    for _ in range(2):
        assert list(folder.lines(KIND, lambda line: line.split(":")[1])) == ["é", "two", "end"]
    assert notices() == [
        ("slice_1", "its last line has no end, and so may be cut short"),
        ("slice_0", "line 2: unreadable; 2 lines left out"),
    ]
