"""Random but sound arguments for each function of the compiled core. `fuzzer.py` spoils them."""

import struct
from collections import deque

import numpy as np

from dumpview.model import dtypes
from dumpview.numtext.templates import SKIP, Breaks, Template, ValueFormat, periods_of, value_format

ODD_WORDS = [
    "",
    "nan",
    "-inf",
    "-",
    ".",
    "1e",
    "1e9999",
    "1e-99999",
    "9" * 19,
    "9" * 399,
    "9" * 400,
    "+1",
    "1 2",
    "\0",
    "D",
]
_recent_formats = deque(maxlen=8)


def int64s(numbers):
    return np.array(numbers, "<i8").tobytes()


def walk_records(rng):
    head_size, alignment = rng.choice([8, 12, 16]), rng.choice([1, 4, 8])
    tags = [rng.randbytes(4) for _ in range(3)]
    data = rng.randbytes(start := rng.randrange(9))
    for _ in range(rng.randrange(20)):
        length = rng.choice([0, alignment * rng.randrange(9), rng.randrange(40)])
        data += rng.choice(tags) + struct.pack("<I", length) + rng.randbytes(head_size - 8 + length)
    end = max(len(data) + rng.randint(-9, 9), 0)
    return data, start, end, head_size, 4, alignment, 0, b"".join(tags[: rng.randrange(4)])


def equal_stretches(rng):
    data = rng.randbytes(rng.randrange(300))
    other = bytes(byte ^ (rng.random() < 0.02) for byte in data)[: rng.randrange(600)]
    starts, ends = (sorted(rng.choices(range(len(data) + 9), k=rng.randrange(20))) for _ in range(2))
    return data, other, int64s(starts), int64s(ends)


def find_strings(rng):
    data = b"".join(rng.choices([b"\0", b"a\0", b"ab", b"%d of %f", rng.randbytes(3)], k=rng.randrange(400)))
    starts = [rng.randint(-2, len(data) + 2) for _ in range(rng.choice([0, 9, 600]))]
    return data, int64s(starts), int64s([start + rng.randint(-2, 60) for start in starts])


def count_patterns(rng):
    itemsize = rng.choice([1, 2])
    return bytes(
        rng.choices(rng.randbytes(rng.randint(1, 99)), k=itemsize * rng.choice([0, 1, 7, 300, 5000]))
    ), itemsize


def count_bins(rng):
    bins, counts = rng.choice([1, 16, 256]), [rng.randrange(40) for _ in range(rng.randint(1, 4))]
    scales = [2.0 ** rng.randint(-40, 40) for _ in counts]
    firsts = [rng.randint(-999, 999) for _ in counts]
    values = [
        (first + rng.random() * bins) / scale
        for count, scale, first in zip(counts, scales, firsts, strict=True)
        for _ in range(count)
    ]
    weights = [rng.randrange(99) for _ in values] if rng.random() < 0.5 else []
    values, weights, scales, firsts = (np.array(column, "f8").tobytes() for column in (values, weights, scales, firsts))
    return values, weights, int64s(counts), scales, firsts, bins


def _value_format(rng):
    data_type = rng.choice(list(dtypes.KNOWN.values()))
    notation = rng.choice(["fixed", "exact", "hex", "json", "repr"])
    values = value_format(data_type, notation, *rng.choice([(b"", b""), (b"\x1b[1;31m", b"\x1b[0m")]))
    if data_type.kind != "float" or data_type.itemsize != 2:
        return values
    # The reference first works out all 65,536 patterns of such a format, so a new one comes in only now and then.
    if not _recent_formats or rng.random() < 0.05:
        _recent_formats.append(values)
    return rng.choice(_recent_formats)


def _template(rng, fields):
    values = ValueFormat("t") if rng.random() < 0.1 else _value_format(rng)
    conversions = rng.choices([b"%d", b"%u", b"%x", b"%f", b"%F", b"%%", SKIP], k=rng.randint(0, fields))
    sizes = np.cumprod([rng.randint(1, 6) for _ in range(rng.randrange(4))]).tolist()
    breaks = Breaks(rng.choice([b",", b", ", b""]), b",\n", periods_of(sizes), rng.randrange(2), rng.random() < 0.5)
    data = rng.randbytes(values.itemsize * rng.choice([0, 1, 9, 70, 600]))
    if len(data) > 8 * fields and rng.random() < 0.3:
        return Template(b",".join(conversions), data=data, fields_in_data=True)
    opening = rng.choice([b"", b" a=", b"-" * rng.randrange(70)]).join([rng.choice([b"%s", SKIP]), *conversions])
    return Template(opening, b"]\n", data, values, breaks, words=(b"", rng.randbytes(rng.choice([3, 999]))))


def format_rows(rng):
    fields = rng.randrange(5)
    templates, rows = tuple(_template(rng, fields) for _ in range(rng.randint(1, 2))), b""
    for _ in range(rng.randrange(5)):
        template = templates[index := rng.randrange(len(templates))]
        start = rng.randint(0, len(template.data) - 8 * fields * template.fields_in_data)
        count = (len(template.data) - start) // template.values.itemsize
        rows += int64s([index, start, rng.choice([count, rng.randint(0, count)]), rng.randrange(2)])
        rows += rng.randbytes(8 * fields)
    first = rng.choice([0, 0, rng.randrange(50)])
    return templates, rows, 4 + fields, first, rng.choice([1 << 40, first + rng.randint(1, 50)])


def _word(rng, as_integers):
    if rng.random() < 0.03:
        return rng.choice(ODD_WORDS)
    if as_integers:
        return str(rng.randint(-1, 1) * rng.getrandbits(rng.randint(1, 64)))
    (any_double,) = struct.unpack("<d", rng.randbytes(8))
    return format(rng.choice([any_double, rng.gauss(0, 99)]), rng.choice(["f", "g", "", ".0f", ".18E", ".22f"]))


def _values(rng, as_integers):
    words = [_word(rng, as_integers) for _ in range(rng.randrange(12))]
    if rng.random() < 0.1:  # as many as so long a text can hold
        return b",".join([b"1"] * rng.randint(1, 99))
    return rng.choice([",", ", ", ",\n", " ,\t"]).join(words).encode()


def read_numbers(rng):
    as_integers, text, spans = rng.random() < 0.5, b"", []
    for _ in range(rng.randrange(5)):
        values = _values(rng, as_integers)
        spans += [len(text), len(text) + len(values)]
        text += values + b"]"
    return text[: len(text) - rng.randrange(2)], int64s(spans), as_integers


def find_tensors(rng):
    text = b""
    for _ in range(rng.randrange(6)):
        desc, addr, rank = rng.getrandbits(rng.randint(1, 36)), rng.getrandbits(rng.randint(1, 64)), rng.randint(1, 3)
        size = rng.choice(["", ", dump_size=8", ", dump_size=", f", dump_size={desc}"])
        header = f"DumpTensor: desc={desc}, addr={addr:{rng.choice(['x', '#x'])}}, data_type=f, position=U{size}\n"
        tensor = (
            header.encode() + b"[" * rank + _values(rng, False) + b"]" * (rank + rng.choice([0, 0, 0, 1, -1])) + b"\n"
        )
        if rng.random() < 0.2:
            tensor = tensor[: rng.randrange(len(tensor))]
        text += rng.choice([b"", b"", b"[AIV Block 0/8] ", b"Done\n"]) + tensor
    return (text,)


def _pair(rng):
    """Small multiples of a quarter, whose sums are exact in any order."""
    count, sides = rng.randrange(400), []
    for itemsize in rng.choices([2, 4, 8], k=2):
        sides += [(np.array(rng.choices(range(-9, 9), k=count)) / 4).astype(f"f{itemsize}").tobytes(), itemsize]
    return count, (*sides, rng.choice([b"", np.array(rng.choices(range(4), k=count), "f8").tobytes()]))


def error_figures(rng):
    return _pair(rng)[1], (rng.choice([0, 0.5]), 1.0), (0.25, 0.0)


def error_sums(rng):
    count, pair = _pair(rng)
    lengths = np.diff([0, *sorted(rng.choices(range(count + 1), k=rng.randrange(5))), count])
    return pair, (0.0, 2.0), (0.25, 0.0), int64s(lengths), 0.25


def most_steps(rng):
    itemsize = rng.choice([2, 4, 8])
    size = itemsize * rng.randrange(99)
    return rng.randbytes(size), rng.randbytes(size), itemsize


GENERATORS = {
    generator.__name__: generator
    for generator in (
        count_bins,
        count_patterns,
        equal_stretches,
        find_strings,
        error_figures,
        error_sums,
        most_steps,
        find_tensors,
        format_rows,
        read_numbers,
        walk_records,
    )
}
