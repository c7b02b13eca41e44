"""The byte layouts of kernel dumps. Readers, samples and tests all derive from these."""

from construct import Int8ul, Int16ul, Int32ul, Int64ul, Padding

from dumpview.io.layout import Layout

WORKSPACE_MAGIC = 0x5AA5BCCD
RING_MAGIC = 0xAE86
MAX_RANK = 8
RECORD_ALIGNMENT = 8
PAYLOAD_ALIGNMENT = 32
RING_OVERHEAD = 104  # bytes of a block on the device that are not ring

_TAGGED = ("tag" / Int32ul, "length" / Int32ul)  # `length` counts the body only
_SHAPE = ("rank" / Int32ul, "sizes" / Int32ul[MAX_RANK], Padding(4))
_TENSOR = ("addr" / Int32ul, "data_type" / Int32ul, "desc" / Int32ul, "buffer_id" / Int32ul)

RecordHead = Layout(*_TAGGED)
Shape = Layout(*_TAGGED, *_SHAPE)

# Workspace

DumpHead = Layout(
    "block_initial_space" / Int32ul,
    "core" / Int32ul,
    "total_block_num" / Int32ul,
    "block_remain_len" / Int32ul,
    "magic" / Int32ul,
    "rsv" / Int32ul,
    "dump_addr" / Int64ul,
)
Meta = Layout(*_TAGGED, "block_dim" / Int16ul, "core_type" / Int8ul, "mix" / Int8ul, Padding(4))
SimtMeta = Layout(*_TAGGED, "thread" / Int32ul, Padding(4))
DumpTensorHead = Layout(*_TAGGED, *_TENSOR, "position" / Int32ul, "count" / Int32ul)
TimeStamp = Layout(*_TAGGED, "desc" / Int32ul, Padding(4), "cycle" / Int64ul, "pc" / Int64ul)

# Ring files

RingHead = Layout(
    "block_size" / Int32ul,
    "physical_core" / Int32ul,
    "physical_cores" / Int32ul,
    "ring_size" / Int32ul,
    "magic" / Int16ul,
    "core_type" / Int16ul,
    Padding(36),
)
RingTensorHead = Layout(*_TAGGED, *_TENSOR, "position" / Int16ul, "block" / Int16ul, *_SHAPE, "payload_size" / Int32ul)
RingMessageHead = Layout(*_TAGGED, "block" / Int32ul, Padding(4))
RingTimeStamp = Layout(
    *_TAGGED,
    "desc" / Int32ul,
    "block" / Int16ul,
    Padding(2),
    "cycle" / Int64ul,
    "pc" / Int64ul,
    "entry" / Int64ul,
    Padding(8),
)
SimtMessageHead = Layout(*_TAGGED, "block" / Int32ul[3], "thread" / Int32ul[3], Padding(16))

# One entry of a message's argument table, which carries no type: a distance, an integer or a float32.
Cell = Layout("value" / Int64ul)
