"""What `scripts/fuzz_speedups.py` runs under the sanitizers: `fuzzer.py SECONDS SEED FOLDER`

Half of the time goes to generated arguments, and half to mutated dumps and logs that pass through the commands.
Every sound call must give what the reference gives. It is then repeated with spoiled arguments, which the compiled
function may refuse or accept, so long as it keeps within its buffers.
"""

import random
import sys
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from fuzz_arguments import GENERATORS

from dumpview.numtext import _speedups, reference
from helpers import DATA, run

sys.path.append(str(Path(__file__).resolve().parents[1] / "formats"))
from test_fuzz import SEEDS, WORDS, mutate

COMMANDS = ["parse", "parse -f cann", "parse -f jsonl", "parse --floats exact", "parse --as float32", "stats", "check"]
EXTREMES = [sign * (1 << bits) + step for bits in (0, 3, 8, 16, 31, 32, 62, 63) for sign in (1, -1) for step in (-1, 0)]
REFUSALS = (ValueError, TypeError, OverflowError, MemoryError, BufferError)
COMPILED = {name: function for name, function in vars(_speedups).items() if not name.startswith("__")}


def spoiled_bytes(data, rng):
    at = rng.randint(0, len(data))
    word = at // 8 * 8
    extreme = (rng.choice(EXTREMES) % (1 << 64)).to_bytes(8, "little")
    nearby = ((int.from_bytes(data[word : word + 8], "little") + rng.randint(-9, 9)) % (1 << 64)).to_bytes(8, "little")
    start, end, new = rng.choice(
        [
            (at, len(data), b""),
            (word, len(data), b""),
            (len(data) - 1, len(data), b""),
            (0, len(data), rng.randbytes(len(data))),
            (word, word + 8, extreme),
            (word, word + 8, nearby),
            (at, at + 1, rng.randbytes(1)),
            (at, at, rng.choice(WORDS) * rng.choice([1, 1, 400])),
        ]
    )
    return data[:start] + new + data[end:]


def spoiled(value, rng):
    """The value with one of its parts changed."""
    if isinstance(value, tuple | list) and value:
        parts, at = list(value), rng.randrange(len(value))
        parts[at : at + 1] = [] if rng.random() < 0.02 else [spoiled(parts[at], rng)]
        return parts if isinstance(value, list) else tuple(parts)
    if rng.random() < 0.03:
        return rng.choice([None, (), b"", "x", 0, 0.5])
    if isinstance(value, int):
        return rng.choice([rng.choice(EXTREMES), value + rng.randint(-9, 9), value * 2, rng.randrange(10)])
    if isinstance(value, str):
        return rng.choice("fiubtjrhe\0é€")
    if isinstance(value, bytearray):
        return bytearray(spoiled_bytes(bytes(value), rng))
    if isinstance(value, bytes | memoryview | np.ndarray):
        return spoiled_bytes(bytes(memoryview(value)), rng)
    return value


def copied(value, tight):
    """A `tight` copy has arrays for `bytes`, whose closing zero would hide a read just past the end."""
    if isinstance(value, tuple):
        return tuple(copied(part, tight) for part in value)
    if tight and isinstance(value, bytes | memoryview):
        return np.frombuffer(bytes(value), "u1").copy()
    return value.copy() if isinstance(value, bytearray | np.ndarray) else value


def outcome(function, arguments):
    try:
        return function(*arguments)
    except ValueError:
        return ValueError


class Fuzzer:
    def __init__(self):
        self.rng = random.Random()
        self.sound, self.spoiled, self.inputs = Counter(), Counter(), 0

    def call(self, name, arguments, spoilings):
        ours, expected = outcome(COMPILED[name], arguments), outcome(getattr(reference, name), arguments)
        assert ours == expected, f"{name}{arguments!r:.3000}\ngave {ours!r:.3000}\nand not {expected!r:.3000}"
        self.sound[name] += 1
        for number in range(1 + spoilings):
            changed = arguments
            for _ in range(min(number, self.rng.randint(1, 3))):
                changed = spoiled(changed, self.rng)
            with suppress(*REFUSALS):
                COMPILED[name](*copied(changed, tight=number == 0 or self.rng.random() < 0.5))
        self.spoiled[name] += spoilings

    def generated_call(self, name):
        self.call(name, GENERATORS[name](self.rng), spoilings=12)

    def watch_real_calls(self):
        def watched(name):
            def function(*arguments):
                self.call(name, arguments, spoilings=1)
                return COMPILED[name](*arguments)

            return function

        for name in COMPILED:
            setattr(_speedups, name, watched(name))

    def mutated_input(self, seeds, path):
        rng = self.rng
        edits = [
            (
                rng.random(),
                rng.choice("==44+-|*"),
                rng.choice([rng.choice(WORDS), rng.randbytes(2)]),
                rng.randint(1, 90),
            )
            for _ in range(rng.randint(1, 5))
        ]
        path.write_bytes(mutate(rng.choice(seeds), edits))
        assert run(*rng.choice(COMMANDS).split(), path).status in (0, 1, 2, 3)
        self.inputs += 1


def repeat(work, seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        work()


def main(seconds, seed, folder):
    assert Path(_speedups.__file__).is_relative_to(folder), "this is not the sanitized copy"
    if missing := COMPILED.keys() - GENERATORS.keys():
        sys.exit(f"fuzz_arguments.py has no generator for {', '.join(sorted(missing))}")
    samples = sorted([*DATA.glob("logs/*.log"), *DATA.glob("kernel/**/*.bin")])
    seeds = [*SEEDS.values(), *(path.read_bytes() for path in samples if path.stat().st_size < 100_000)]
    # Each part starts from the seed, so that it repeats however far the others got.
    fuzzer = Fuzzer()
    for name in COMPILED:
        fuzzer.rng.seed(seed)
        repeat(partial(fuzzer.generated_call, name), float(seconds) / 2 / len(COMPILED))
    fuzzer.rng.seed(seed)
    fuzzer.watch_real_calls()
    repeat(lambda: fuzzer.mutated_input(seeds, Path(folder, "input")), float(seconds) / 2)
    for name in COMPILED:
        print(f"{name}: {fuzzer.sound[name]} calls equal to the reference, {fuzzer.spoiled[name]} spoiled ones")
    print(f"{fuzzer.inputs} mutated inputs; nothing found with seed {seed}")


if __name__ == "__main__":
    main(*sys.argv[1:])
