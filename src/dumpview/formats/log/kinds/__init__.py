"""The kinds of record that a log can hold. A new one is a file that defines a `RecordKind`, and an entry here."""

from dumpview.formats.log.kinds import assertion, device_assert, head, prints, tensor, timestamp

KINDS = (
    prints.PREFIXED_PRINT,
    tensor.TENSOR,
    tensor.BARE_FIELDS,
    timestamp.TIMESTAMP,
    assertion.ASSERT,
    device_assert.DEVICE_ASSERT,
    prints.VERSION_LINE,
    head.HEAD,
    head.OP_TYPE,
    head.OVERFLOW_LINE,
    head.THREAD_HEAD,
)
