"""Faults in a kernel's final output. Each takes a golden matrix and gives the output and words of the report."""

import numpy as np


def block_of(golden):
    return 32 // golden.itemsize


def junk(rng, golden, count):
    """What a buffer may hold: zeros, a fill, or values like the golden's."""
    fill = np.full(count * golden.itemsize, 0xFF, "u1").view(golden.dtype)
    return [np.zeros(count, golden.dtype), fill, rng.choice(golden.ravel(), count)][rng.integers(3)]


def by_core(rng, golden, change):
    """Each of some cores makes the same mistake in its own rows."""
    parts = np.array_split(golden, min(rng.choice([1, 1, 3, 8]), len(golden) // 4))
    return np.concatenate([np.append(change(part), junk(rng, golden, part.size))[: part.size] for part in parts])


def spaced(rng, rows, pitch):
    buffer = junk(rng, rows, len(rows) * pitch).reshape(-1, pitch)
    buffer[:, : rows.shape[1]] = rows
    return buffer


def padded_rows(rng, golden):
    length = golden.shape[1]
    pitch = length + -length % block_of(golden)
    return by_core(rng, golden, lambda part: spaced(rng, part, pitch)), f"{length:,} values were written {pitch:,} "


def packed_rows(rng, golden):
    length = golden.shape[1]
    pitch = length + -length % block_of(golden)

    def read(part):
        return np.append(part, junk(rng, golden, len(part) * (pitch - length))).reshape(-1, pitch)[:, :length]

    return by_core(rng, golden, read), f"{length:,} values were read {pitch:,} "


def every_kth(rng, golden):
    step = rng.choice([2, 3, 8, 16])
    return by_core(rng, golden, lambda part: part.ravel()[::step]), f"taken with a stride of {step}"


def spread_out(rng, golden):
    step = rng.choice([2, 3, 8, 16])
    return by_core(rng, golden, lambda part: spaced(rng, part.reshape(-1, 1), step)), f"{step} places apart"


def shared_blocks(rng, golden):
    """Parts overwrite the starts of their neighbours, lose their own ends, or both. Some are spared."""
    block, output = block_of(golden), golden.ravel().copy()
    lengths = [golden.shape[1], *(-(-golden.size // cores) for cores in (8, 20, 32))]
    length = rng.choice([one for one in lengths if one % block and one > block])
    before, after = [(0, -length % block), (length % block, 0), (2, 3)][rng.integers(3)]
    ends = np.arange(length, golden.size, length)
    for end in ends[rng.random(len(ends)) < rng.choice([0.6, 1])]:
        spoilt = output[end - before : end + after]
        spoilt[:] = junk(rng, golden, len(spoilt))
    return output, f"parts of {length:,} values ({length * golden.itemsize:,} bytes"


def column_factor(rng, golden):
    return golden * rng.uniform(0.3, 1.2, golden.shape[1]), f"in rows of {golden.shape[1]:,}:"


def column_offset(rng, golden):
    return golden + rng.uniform(-9, 9, golden.shape[1]).round(), f"in rows of {golden.shape[1]:,}:"


def row_factor(rng, golden):
    return golden * rng.uniform(0.3, 1.2, (len(golden), 1)), f"each row of {golden.shape[1]:,} "


def row_offset(rng, golden):
    return golden + rng.uniform(-9, 9, (len(golden), 1)).round(), f"each row of {golden.shape[1]:,} "


FAULTS = {
    padded_rows: "pitch",
    packed_rows: "pitch",
    every_kth: "stride",
    spread_out: "stride",
    shared_blocks: "alignment",
    **{fault: fault.__name__ for fault in (column_factor, column_offset, row_factor, row_offset)},
}


def other_errors(rng, golden):
    """Outputs whose errors have none of those patterns."""
    flat, place = golden.ravel(), np.arange(golden.size)
    garbage, start = rng.permutation(flat), rng.integers(golden.size // 2)
    column, block = place % golden.shape[1], block_of(golden)
    regions = {
        "a few values": np.isin(place, rng.choice(place, rng.integers(1, 9))),
        "scattered": rng.random(golden.size) < rng.choice([0.003, 0.05, 0.5, 1]),
        "a short run": (place >= start) & (place < start + rng.integers(2, 30)),
        "a tile": (place >= start) & (place < start + 256),
        "blocks": rng.random(golden.size)[place // block] < 0.05,
        "rows": rng.random(golden.size)[place // golden.shape[1]] < 0.2,
        "a middle column": column == golden.shape[1] // 2,
        "the tail": place >= golden.size - rng.integers(1, 99),
        "ends of whole blocks": place % (block * rng.choice([5, 8, 25])) < 4,
        "every seventh": place % 7 == 0,
    }
    for name, region in regions.items():
        yield f"garbage in {name}", np.where(region, garbage, flat)
        yield f"zeros in {name}", np.where(region, 0, flat)
    yield "noise", flat * rng.normal(1, rng.choice([1e-3, 1e-2]), golden.size)
    yield "a smooth error", flat + 5 * np.sin(place / 300)
    yield "a factor", flat * 0.5
    yield "an offset", flat + 3
    yield "a shift", np.roll(flat, rng.integers(1, 40))
    yield "a shifted tile", np.where(regions["a tile"], np.roll(flat, rng.integers(-15, 16)), flat)
    yield "a misplaced tile", np.where(regions["a tile"], np.roll(flat, 256), flat)
    yield "a transpose", golden.T
    yield "rows in another order", rng.permutation(golden)


def random_golden(rng):
    """Its rows are no multiple of 32 bytes."""
    shape = rng.choice([12, 33, 96, 250]), rng.choice([35, 50, 77, 100, 250, 777, 1001])
    normal = rng.standard_normal(shape)
    values = [normal, np.maximum(normal, 0), rng.uniform(1, 10, shape), normal / (1 + np.exp(-normal)) + 2]
    dtype = np.dtype(rng.choice(["f2", "f2", "f4", "f4", "i4", "i1"]))
    return (values[rng.integers(4)] * (10 if dtype.kind == "i" else 1)).astype(dtype)
