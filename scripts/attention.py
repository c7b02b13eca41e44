"""The sample of a MIX kernel: o = softmax(q k^T / 4) v, for 4 heads of 88 queries and 44 keys.

Four cube cores take tiles of 32 queries in turn, so each head's last tile has 24. A cube core dumps the scores s in
NZ, its two vector cores dump half of the probabilities p each, in rows padded to 32 bytes, and it then dumps o in NZ.

The planted bug is a missing wait: in loop 2 of AIV-5, the last 8 of the 16 rows of p still hold the previous tile's.
"""

import itertools
from collections import defaultdict

import numpy as np

from dumpbuild import Dumped, workspace

HEADS, QUERIES, KEYS, DEPTH = 4, 88, 44, 32
CUBE_CORES, TILE_ROWS, FIRST_CUBE_SLOT = 4, 32, 50
SCORES, PROBABILITIES, OUTPUT = 10, 20, 30  # descs
LATE_CORE, LATE_LOOP = 5, 2


def _input(seed: int, rows: int) -> np.ndarray:
    # RandomState's stream is frozen, so every NumPy version makes the same sample.
    return np.random.RandomState(seed).standard_normal((HEADS, rows, DEPTH)).astype("f2")


def _softmax(scores: np.ndarray) -> np.ndarray:
    weights = np.exp(scores.astype("f8") - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def _nz(tile: np.ndarray) -> np.ndarray:
    tile = np.pad(tile, [(0, -size % 16) for size in tile.shape])
    return tile.reshape(len(tile), -1, 16).transpose(1, 0, 2).ravel()


def goldens() -> dict[str, np.ndarray]:
    """What a reference script saves, under its own names."""
    q, k, v = _input(301, QUERIES), _input(302, KEYS), _input(303, KEYS)
    s = q.astype("f8") @ k.astype("f8").transpose(0, 2, 1) / 4
    p = _softmax(s)
    return {"q": q, "k": k, "v": v, "s": s.astype("f4"), "p": p.astype("f4"), "o": (p @ v).astype("f4")}


def dump() -> bytes:
    golden, calls, previous = goldens(), defaultdict(list), {}
    leftovers = np.random.RandomState(304)
    for number, (head, row) in enumerate(itertools.product(range(HEADS), range(0, QUERIES, TILE_ROWS))):
        loop, block = divmod(number, CUBE_CORES)
        scores, vector_cores = golden["s"][head, row : row + TILE_ROWS], (2 * block, 2 * block + 1)
        calls[FIRST_CUBE_SLOT + block].append(Dumped(SCORES, _nz(scores), position="L0C"))
        for core, half in zip(vector_cores, np.split(scores, 2), strict=True):
            p = _softmax(half).astype("f2")
            if (core, loop) == (LATE_CORE, LATE_LOOP):
                p[8:] = previous[core][8:]
            previous[core] = p
            padding = leftovers.standard_normal((len(p), -KEYS % 16)).astype("f2")
            calls[core].append(Dumped(PROBABILITIES, np.hstack([p, padding]), addr=0x1000))
        o = np.vstack([previous[core] for core in vector_cores]).astype("f8") @ golden["v"][head]
        calls[FIRST_CUBE_SLOT + block].append(Dumped(OUTPUT, _nz(o.astype("f4")), position="L0C", addr=0x2000))
    return workspace(calls, 32768, mix=True)
