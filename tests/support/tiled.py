"""Small tiled kernels, and what `diff` says about them."""

import numpy as np

from dumpbuild import Dumped
from helpers import run

X, Y, Z = np.random.default_rng(11).standard_normal((3, 16, 64)).astype("f4")  # a row is a tile
SHUFFLED = [9, 2, 14, 5, 0, 11, 7, 12, 3, 15, 6, 1, 13, 8, 4, 10]
SLOT = 16384


def dealt(*checkpoints, cores=4):
    """Each checkpoint's calls dealt round-robin: call n is loop n // cores of core n % cores."""
    turns = list(zip(*checkpoints, strict=True))
    return {core: [call for turn in turns[core::cores] for call in turn if call] for core in range(cores)}


def tiles(desc, values, **options):
    return [Dumped(desc, np.array(tile), **options) for tile in values]


def in_gm(values, addresses):
    return [Dumped(1, tile, position="GM", addr=0x8000 + int(at)) for tile, at in zip(values, addresses, strict=True)]


def place(first):
    return first["core"], first["desc"], first["loop"]


def nz(matrix):
    return matrix.reshape(len(matrix), -1, 16).transpose(1, 0, 2).ravel()


class Answer:
    def __init__(self, *arguments):
        self._arguments = arguments
        done = run("diff", *arguments, "-f", "json")
        assert done.status in (0, 1), done.err
        self.status, self.json = done.status, done.json
        self.verdict, self.first = self.json["verdict"], self.json["first"]
        self.rows = {row["desc"]: row for row in self.json["tensors"]}
        assert self.json["equal"] == (self.status == 0)
        assert self.json["equal"] == (self.first is None) or self.verdict == "INCOMPLETE"

    @property
    def text(self):
        return run("diff", *self._arguments).out

    @property
    def headline(self):
        return " ".join(self.text.split("\n\n")[0].split())

    def patterns(self, desc):
        return [pattern["name"] for pattern in self.rows[desc]["patterns"]]


def assert_cannot_tell(verdict):
    assert (verdict.status, verdict.first["kind"]) == (1, "unplaced")
    assert verdict.text.startswith("CANNOT TELL")
