"""A NumPy simulation of the kernel in `samples/rms_norm`: what it would print and write. No NPU was used."""

import numpy as np

COLS, PITCH, ROWS, TILES, CORES = 100, 112, 8, 2, 2
_SLOT, _SLOT_HEADS, _RECORD_HEAD = 1 << 20, 56, 32  # bytes


def inputs() -> tuple[np.ndarray, np.ndarray]:
    """As the sample's `gen_data.py` draws them."""
    random = np.random.RandomState(7)
    return random.uniform(-3, 3, [CORES * TILES * ROWS, COLS]).astype("f2"), random.uniform(0.5, 1.5, COLS).astype("f2")


def compute(x: np.ndarray, gamma: np.ndarray, divisor: int) -> dict[int, np.ndarray]:
    """The checkpoints of one tile, by desc."""
    x, gamma = np.pad(x, [(0, 0), (0, PITCH - COLS)]), np.pad(gamma, (0, PITCH - COLS))
    wide = x.astype("f4")
    squares = wide * wide
    sums = squares.sum(axis=1, dtype="f8").astype("f4")  # so that the order of the sum cannot change the sample
    rms = np.sqrt(sums / np.float32(divisor) + np.float32(1e-6))
    return {1: x, 2: squares, 3: rms, 4: (wide * (1 / rms[:, None]) * gamma).astype("f2")}


def files(divisor: int = PITCH) -> dict[str, bytes]:
    """The planted bug: the mean of the squares divides by the padded length of a row."""
    x, gamma = inputs()
    tiles = [compute(tile, gamma, divisor) for tile in x.reshape(-1, ROWS, COLS)]
    lines = ["[INFO] simulated with NumPy; this log did not come from an NPU"]
    for core in range(CORES):
        dumps = [dumped for tile in tiles[core * TILES : (core + 1) * TILES] for dumped in tile.items()]
        left = _SLOT - _SLOT_HEADS - sum(_RECORD_HEAD + values.nbytes for _, values in dumps)
        lines.append(
            f"opType=RmsNorm, DumpHead: AIV-{core}, CoreType=AIV, block dim={CORES}, total_block_num={CORES}, "
            f"block_remain_len={left}, block_initial_space={_SLOT}, rsv=0, magic=5aa5bccd"
        )
        for desc, values in dumps:
            addr = {1: 0, 2: 0x1D80, 3: 0x2D40, 4: 0x7E0}[desc]
            lines += [
                f"DumpTensor: desc={desc}, addr={addr:x}, data_type={values.dtype}, position=UB, "
                f"dump_size={values.size}",
                f"[{', '.join(f'{value:f}' for value in values.ravel().tolist())}]",
            ]
    output = np.concatenate([tile[4][:, :COLS] for tile in tiles])
    return {
        "run.log": "\n".join([*lines, "[ERROR] the result differs", ""]).encode(),
        "output/output.bin": output.tobytes(),
    }
