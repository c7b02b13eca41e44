"""The binary records of a capture. Stamps and sizes are read as signed, so that differences and SQLite take them."""

from typing import Any

from construct import Bytes, Struct
from construct import Float64l as f64
from construct import Int8ul as u8
from construct import Int16ul as u16
from construct import Int32sl as i32
from construct import Int32ul as u32
from construct import Int64sl as i64
from construct import Int64ul as u64

from dumpview.io.layout import Layout, placed

# A record that can be told from garbage has a field of one of these names, with this value.
MAGICS = {"host_magic": 0x5A5A, "device_magic": 0x6BD3, "track_length": 40}
EVENT = -1  # as a call's end: it is one of two events that make a call


def _host(size: int, /, **fields: Any) -> Layout:
    return placed(size, host_magic=(0, u16), level=(2, u16), thread=(8, u32), stamp=(16, i64), **fields)


def _device(size: int, **fields: Any) -> Layout:
    return placed(size, head=(0, u16), device_magic=(2, u16), a=(4, u16), b=(6, u16), **fields)


def _track(**fields: Any) -> Layout:
    return placed(40, tag=(1, u8), track_length=(2, u16), stamp=(8, i64), **fields)


def _consecutive(offset: int, field: Any, names: str) -> dict[str, Any]:
    return {name: (offset + number * field.sizeof(), field) for number, name in enumerate(names.split())}


Api = placed(
    40,
    **_consecutive(0, u16, "host_magic level"),
    **_consecutive(4, u32, "type thread request"),
    **_consecutive(16, i64, "begin end"),
    item=(32, u64),
)
TaskTrack = _host(64, **_consecutive(24, u16, "device stream task flip"), **_consecutive(32, u64, "type kernel"))
NodeInfo = _host(
    64, name=(24, u64), engine=(32, u32), type=(36, u64), **_consecutive(44, u16, "blocks mix"), hf32=(48, u32)
)
NodeAttributes = _host(64, name=(24, u64), text=(36, u64))
WideStreams = _host(64, wide=(24, u8))
Memcpy = _host(64, size=(24, i64), kind=(32, u16))
Collective = _host(64, **_consecutive(24, u8, "flags data_type"), algorithm=(26, u64), count=(34, i64), group=(42, u64))
_Tensor = Struct("output" / u32, "format" / u32, "data_type" / u32, "sizes" / u32[8])
Tensors = _host(256, name=(24, u64), count=(32, u32), tensors=(36, _Tensor[5]))
Contexts = _host(256, name=(24, u64), count=(32, u32), ids=(36, u32[55]))
Transfer = _host(
    256,
    name=(24, u64),
    group=(40, u64),
    **_consecutive(48, u32, "local_rank remote_rank ranks"),
    plane=(64, i32),
    context=(68, u32),
    notify=(72, i64),
    estimate=(88, f64),
    size=(112, i64),
    **_consecutive(124, u32, "data_type link transport rdma"),
)
ModelName = _host(256, name=(24, u64))
LogicalStream = _host(256, **_consecutive(24, u32, "stream count"), physical=(32, u32[56]))
Mark = _host(
    256,
    **_consecutive(24, u16, "extended segment"),
    **_consecutive(36, u32, "pid tid category event"),
    payload_type=(52, i32),
    payload=(56, u64),
    **_consecutive(64, i64, "start end"),
    **_consecutive(80, u64, "mark domain"),
    message_type=(96, i32),
    text=(100, Bytes(156)),
)

TaskLog = _device(64, stamp=(8, i64), sub_type=(16, u8), context=(18, u16))
TaskLog950 = _device(32, stamp=(8, i64), sub_type=(16, u8), context=(18, u16))
OldTaskLog = placed(64, head=(0, u8), type=(1, u8), task=(6, u16), stamp=(8, i64), stream=(16, u32))
StepPoint = _track(**_consecutive(16, u64, "index model"), **_consecutive(32, u16, "stream task point"))
StepPoint950 = _track(**_consecutive(16, u64, "index model"), **_consecutive(32, u16, "point stream"), task=(36, u32))
Flip = _track(**_consecutive(16, u16, "stream flip"), task=(22, u16))
BlockCount = _track(**_consecutive(16, u16, "a b"), blocks=(20, u32))

_SPAN = _consecutive(112, i64, "start end")
Pmu = _device(
    128,
    **_consecutive(16, u8, "sub_type flags"),
    context=(18, u16),
    **_consecutive(20, u8, "core mode"),
    cycles=(32, i64),
    counters=(48, i64[8]),
    **_SPAN,
)
Pmu950 = _device(128, cycles=(8, i64), flags=(17, u8), core=(20, u8), counters=(32, i64[10]), **_SPAN)
OldPmu = placed(128, task=(6, u16), cycles=(16, i64), counters=(32, i64[8]), stream=(96, u32))

Frequencies = placed(
    888, **_consecutive(0, u32, "count kind"), slots=(8, placed(16, stamp=(0, i64), mhz=(8, u32)).schema[55])
)
Frequency950 = _device(64, stamp=(8, i64), mhz=(46, u16))

Hbm = placed(24, **_consecutive(0, i64, "stamp count"), **_consecutive(16, u32, "event unit"))
Hbm2 = placed(32, **_consecutive(8, u32, "event unit"), **_consecutive(16, i64, "count epoch"))
Llc = Hbm
Llc2 = placed(24, **_consecutive(4, u32, "count event unit"), epoch=(16, i64))
Ddr = placed(20, **_consecutive(0, u32, "stamp count event unit"))
Pcie = placed(96, stamp=(0, i64), figures=(12, u32[21]))
Qos = placed(64, stamp=(16, i64), values=(24, u32[10]))
Memory = placed(32, **_consecutive(0, u32, "stamp scope"), **_consecutive(16, i64, "ddr hbm"))
Memory2 = placed(32, scope=(4, u32), **_consecutive(8, i64, "epoch ddr hbm"))
ModuleMemory = placed(24, module=(0, u32), **_consecutive(8, i64, "stamp size"))
Accelerator = _device(
    64, stamp=(8, i64), unit=(18, u16), **_consecutive(32, i64, "write_bandwidth read_bandwidth write_ost read_ost")
)
SocLevels = _device(64, stamp=(8, i64), levels=(32, u16))
ChipTransfer = _device(64, stamp=(8, i64), unit=(18, u16), **_consecutive(32, i64, "first second"))
Sio = _device(64, stamp=(8, i64), unit=(18, u16), sizes=(32, u32[8]))
