"""Write `samples/`: `python scripts/make_samples.py [FOLDER]`. The values are made up; none came from an NPU."""

import gzip
import io
import sys
import zipfile
from pathlib import Path

import numpy as np

import attention
import opprofbuild
import ptibuild
import rms_norm
from dumpbuild import MIB, Dumped, Printed, Stamped, ring_file, workspace
from dumpview.model import dtypes
from opdumpbuild import example
from profbuild import benchmark, training

VERSION = Printed("CANN Version: %s, TimeStamp: %u\n", ("8.3.RC1", 20260115093000123))


def noise(seed: int, count: int) -> np.ndarray:
    # RandomState's stream is frozen, so every NumPy version makes the same samples.
    return np.random.RandomState(seed).standard_normal(count)


def npz(arrays: dict[str, np.ndarray]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:  # np.savez would stamp it with the time
        for key, values in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w") as member:
                np.save(member, values)
    return file.getvalue()


def add() -> bytes:
    """z = x + y on two cores, with slots of the real size."""

    def core(number: int):
        yield VERSION
        for tile in range(2):
            x, y = (np.round(noise(10 * number + 2 * tile + n, 8) * 16).astype("f2") / 4 for n in (0, 1))
            yield Printed("tile %d of core %d\n", (tile, number))
            yield from (Dumped(desc, v, addr=64 * (desc - 3)) for desc, v in ((3, x), (4, y), (5, x + y)))

    return workspace({number: core(number) for number in range(2)}, MIB)


def matmul() -> bytes:
    """A MIX kernel, one cube core with two vector cores: bfloat16, shapes and time stamps."""
    a, b = noise(1, 256).reshape(16, 16), noise(2, 256).reshape(16, 16)
    bfloat16 = dtypes.KNOWN["bfloat16"]
    a, b = (bfloat16.numbers(bfloat16.nearest(np.round(m * 8) / 8)) for m in (a, b))
    c = a @ b

    def stamps(start: int, *steps: int):
        return [Stamped(0x10000 + n, 5_000_000_000 + start + sum(steps[:n])) for n in range(len(steps) + 1)]

    cube = [Dumped(1, bfloat16.nearest(a), "bfloat16", (16, 16), "L1"), Dumped(2, c, None, (16, 16), "L0C")]
    cores = {50: cube + stamps(0, 120, 410, 90)}
    for half in range(2):
        relu = bfloat16.nearest(np.maximum(c[8 * half : 8 * half + 8], 0))
        cores[half] = [
            Dumped(3, relu, "bfloat16", (8, 16)),
            *stamps(540 + 7 * half, 60, 150 + 210 * half, 75),
        ]
    return workspace(cores, 16384, mix=True)


def softmax() -> bytes:
    """No maximum is taken off before exp, so one core overflows float16, gets NaN and asserts."""

    def core(number: int):
        for row in range(3):
            scores = (noise(100 + 3 * number + row, 16) * 2).astype("f2")
            scores[5] = 12.5 if (number, row) == (2, 1) else scores[5]
            with np.errstate(all="ignore"):
                powers = np.exp(scores.astype("f8")).astype("f2")
                total = powers.astype("f8").sum()
                shares = (powers.astype("f8") / total).astype("f2")
            yield from (Dumped(100, scores), Dumped(200, powers), Dumped(300, shares))
            if not np.isfinite(total):
                text = "[ASSERT] softmax.cpp:71: Assertion `sum < 65504' row %d has the sum %f\n"
                yield Printed(text, (row, float(total)), failed=True)
                return

    return workspace({number: core(number) for number in range(4)}, 16384)


def ring(block: int) -> bytes:
    """More than the 32 KiB that a ring holds, so the file has stale runs."""
    calls = []
    for tile in range(60):
        calls.append(Printed("[AIV Block %u/%u] tile %d\n", (block, 2, tile)))
        calls.append(Dumped(7, np.arange(256, dtype="i4") + 256 * (60 * block + tile), position="GM"))
    return ring_file(calls, block, seed=block, physical=25 + block)


def console() -> bytes:
    """A CANN 8.5 console, where float16 infinity prints as 65536, amid a host program's lines."""
    lines = ["[INFO] loading input_x.bin", "reference: [1.0, 2.71875, 7.390625]"]
    for core, powers in enumerate([(1, 2.71875, 7.390625, 20.078125), (54.59375, 65536, 0.5, 0.25)]):
        lines += [
            f"opType=Exp, DumpHead: AIV-{core}, CoreType=AIV, block dim=2, total_block_num=2, "
            "block_remain_len=1048344, block_initial_space=1048576, rsv=0, magic=5aa5bccd",
            "CANN Version: 8.5.0, TimeStamp: 20260108113000456",
            "rows: 1",
            "DumpTensor: desc=2, addr=100, data_type=float16, position=UB, dump_size=4",
            f"[{', '.join(f'{power:f}' for power in powers)}]",
        ]
    return "\n".join([*lines, "[ERROR] the result differs", ""]).encode()


def scaled_add() -> dict[str, bytes]:
    """z = (x + y) / 2 over 25x40 values, in tiles of 128 on four cores.

    The planted bug: the halving counts whole blocks of 16, so it misses the last 8 values of the last, shorter tile.
    """
    x, y = (noise(seed, 1000).astype("f2") for seed in (201, 202))
    total = x.astype("f4") + y

    def core(number: int):
        for start in range(256 * number, min(256 * (number + 1), 1000), 128):
            tile = slice(start, start + 128)
            z = x[tile] + y[tile]
            yield from (Dumped(100, x[tile]), Dumped(200, z.copy(), addr=256))
            z[: len(z) // 16 * 16] *= np.float16(0.5)
            yield Dumped(300, z, position="GM", addr=0x40000 + 2 * start)

    goldens = {"x": x, "sum": total, "z": total / 2}
    return {
        "tail_bug/dump.bin": workspace({number: core(number) for number in range(4)}, 2048),
        "tail_bug/golden.npz": npz({key: values.reshape(25, 40) for key, values in goldens.items()}),
        "tail_bug/labels.toml": b"x = 100\nsum = 200\nz = 300\n",
    }


def tuning() -> dict[str, bytes]:
    """A benchmark before and after its Add kernel got double buffering."""
    return {
        f"tuning/{side}/PROF_EXAMPLE/{name}": data
        for side, us in (("before", 30), ("after", 18))
        for name, data in benchmark({"AddCustom": us, "Cast": 24}, launches=12).files().items()
    }


def samples() -> dict[str, bytes]:
    """By path, before any gzip."""
    return {
        "dump.bin": add(),
        "matmul.bin.gz": matmul(),
        "softmax.bin": softmax(),
        "console.log": console(),
        **scaled_add(),
        "attention/dump.bin.gz": attention.dump(),
        "attention/golden.npz": npz(attention.goldens()),
        **{f"rms_norm/{name}": data for name, data in rms_norm.files().items()},
        "crash/GatherV2.embed_gather.7.20260115093000123": example(),
        **{f"ring/asc_kernel_data_aiv_{25 + block}.bin": ring(block) for block in range(2)},
        **{f"prof/PROF_000001_20260115093000123_EXAMPLE/{name}": data for name, data in training(3).files().items()},
        **{f"opprof/{name}": data for name, data in opprofbuild.examples().items()},
        **tuning(),
        "pti/process_4100.pti": ptibuild.training(3),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent / "samples"
    for name, data in samples().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(gzip.compress(data, mtime=0) if name.endswith(".gz") else data)
