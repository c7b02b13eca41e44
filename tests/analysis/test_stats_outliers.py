"""An outlier mark is on a tensor that is unlike its peers, and on no other."""

import numpy as np
import pytest

from dumpbuild import Dumped, workspace
from dumpview.analysis.stats import peers
from helpers import run

CORES, LOOPS, SIZE = 8, 6, 256


def marks(put, tiles):
    """`tiles` is indexed by core and loop."""
    cores = {core: [Dumped(5, tile) for tile in own] for core, own in enumerate(tiles)}
    out = run("stats", put(workspace(cores, size=1 << 15)), "--overview").out
    return [line.removeprefix("! desc 5, ") for line in out.splitlines() if line.startswith("! desc 5, ")]


def normal(seed=0, dtype="f4", size=SIZE):
    return np.random.default_rng(seed).standard_normal((CORES, LOOPS, size)).astype(dtype)


def ramp():
    return np.arange(CORES * LOOPS * SIZE, dtype="f4").reshape(CORES, LOOPS, SIZE)


def with_tail(fill, dtype="f4", valid=20):
    tiles = normal(dtype=dtype)
    tiles[-1, -1, valid:] = fill
    return tiles


def leftovers(count, dtype):
    return np.frombuffer(np.random.default_rng(1).bytes(count * np.dtype(dtype).itemsize), dtype)


def causal():
    """True where a query may see a key, in tiles of 16 by 16."""
    whole = np.tri(CORES * 16, LOOPS * 16, dtype=bool)
    return whole.reshape(CORES, 16, LOOPS, 16).swapaxes(1, 2).reshape(CORES, LOOPS, SIZE)


SOUND = {
    "normal": normal(),
    "scalars": normal(size=1),
    "heavy tails": normal() / normal(1),
    "relu of few values": np.maximum(normal(size=4), 0),
    "a scale for each tile": normal() * np.exp(normal(1, size=1)),
    "ramp": ramp(),
    "squares": ramp() ** 2,
    "ramp through zero": ramp() - 3000,
    "tile numbers": ramp() // SIZE,
    "core numbers": (ramp() // (SIZE * LOOPS)).astype("i4"),
    "sparse mask": (normal() > 2.5).astype("u1"),
    "padding mask": (ramp() < 11_000).astype("f2"),
    "causal mask": causal().astype("f2"),
    "additive mask": np.where(causal(), 0, -1e4).astype("f4"),
    "scores masked with -inf": np.where(ramp() < 11_000, normal(), -np.inf).astype("f4"),
    "scores masked with -1e9": np.where(ramp() < 11_000, normal(), -1e9).astype("f4"),
    "accumulator": (np.cumsum(normal(), axis=1) - normal()).astype("f4"),
    "tail of zeros": with_tail(0),
    "tail of a constant": with_tail(1000),
    "tail of float16 leftovers": with_tail(leftovers(SIZE - 20, "f2"), "f2"),
    "tail of float32 leftovers": with_tail(leftovers(SIZE - 2, "f4"), valid=2),
    "short tail": [*normal()[:-1], [*normal()[-1, :-1], np.zeros(3, "f4")]],
}


@pytest.mark.parametrize("name", SOUND)
def test_sound_data_has_no_mark(put, name):
    assert marks(put, SOUND[name]) == []


@pytest.mark.parametrize("dtype", ["f2", "f4"])
@pytest.mark.parametrize(
    ("where", "place"), [(np.s_[3], "AIV-3"), (np.s_[3, 2], "AIV-3 loop 2"), (np.s_[:, 4], "AIV-0..7 loop 4")]
)
@pytest.mark.parametrize(
    ("factor", "words"),
    [(np.nan, "NaN"), (np.inf, "infinity"), (0, "only zeros"), (100, "times larger"), (0.01, "times smaller")],
)
def test_a_core_or_loop_unlike_its_peers_is_marked(put, dtype, where, place, factor, words):
    tiles = normal(dtype=dtype)
    tiles[where] *= factor
    (mark,) = marks(put, tiles)
    assert mark.startswith(f"{place}: ") and mark.endswith(words)


def test_the_factor_is_given(put):
    tiles = np.tile(normal()[0, 0], (CORES, LOOPS, 1))
    tiles[1] *= 16
    tiles[6, 3] /= 1000
    assert marks(put, tiles) == ["AIV-1: values about 16 times larger", "AIV-6 loop 3: values about 1000 times smaller"]


def test_a_single_nan_is_marked(put):
    tiles = normal()
    tiles[2, 5, 77] = np.nan
    assert marks(put, tiles) == ["AIV-2 loop 5: NaN"]


def test_zeros_are_seen_through_padding(put):
    tiles = normal()
    tiles[4, 1] = 0
    tiles[..., -8:] = leftovers(CORES * LOOPS * 8, "f4").reshape(CORES, LOOPS, 8)
    assert marks(put, tiles) == ["AIV-4 loop 1: only zeros, apart from what looks like padding"]


def test_another_input_is_no_peer(put, tmp_path):
    other = tmp_path / "other.bin"
    other.write_bytes(workspace({0: [Dumped(5, normal()[0, 0] * 1000)]}))
    usual = put(workspace({core: [Dumped(5, normal()[core, 0])] for core in range(CORES)}))
    assert "Outliers" not in run("stats", usual, other, "--overview").out


def test_a_long_input_is_compared_in_stretches(put, monkeypatch):
    monkeypatch.setattr(peers, "_WINDOW", CORES * LOOPS * 2 // 3)
    tiles = normal()
    tiles[0, 1] = tiles[7, 5] = 0
    assert marks(put, tiles) == ["AIV-0 loop 1: only zeros", "AIV-7 loop 5: only zeros"]
