"""What `save_labels` writes reads back as the same tiling, and is short."""

from dataclasses import replace

import numpy as np
import pytest

from dumpview.analysis.diff.outcome import Judged, Outcome
from dumpview.analysis.diff.pairing import InGolden, Pairing
from dumpview.analysis.diff.result import Checkpoint
from dumpview.api.recipe import save_labels
from dumpview.api.source import labels_in
from dumpview.io.writing import OutputError
from dumpview.model.batch import TENSOR_COLUMNS, TensorRows
from dumpview.model.columns import ints
from dumpview.model.records import Tensor
from dumpview.tensors.tiling import NOWHERE, TileLayout, Tiling


def tiles_of(cores, descs, loops, count=64, launch=0, shape=None):
    """Every core dumps every desc in every loop."""
    core, desc, loop = np.indices((len(cores), len(descs), loops)).reshape(3, -1)
    shared = Tensor(source="dump.bin", launch=launch, desc=0, data_type="float16", shape=shape, _raw=np.empty(0))
    columns = dict.fromkeys(TENSOR_COLUMNS, np.zeros_like(core))
    sizes = np.full(len(core), count)
    columns.update(shared_index=core, desc=ints(descs)[desc], loop=loop, count=sizes, dump_size=sizes)
    return TensorRows(shared_fields=[replace(shared, core=name) for name in cores], data=bytes(2 * count), **columns)


def checkpoint(rows, tiling=None, key="y", **fields):
    tiling = tiling or Tiling.flat(rows.count, np.arange(len(rows)) * 64)
    point = Checkpoint(descs=np.unique(rows.desc).tolist(), dumps=len(rows), **fields)
    return Judged(point, Pairing(source=0, golden=InGolden(key=key, tiles=rows, tiling=tiling, is_inferred=True)))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.toml"


def saved(path, points, labels=None):
    save_labels(Outcome(points), labels_in(labels), path, force=True)
    return labels_in(path).by_name


def golden_places(tiling):
    """For each tile, where each valid value was dumped and where it lies in the golden."""
    found = []
    for tile, start in enumerate(tiling.starts.tolist()):
        layout = tiling.layouts[tiling.layout_index[tile]]
        cells = layout.cells_at(np.arange(tiling.counts[tile]))
        valid = (tiling.valid[tile] > np.array(cells).T).all(axis=1) & (start != NOWHERE)
        found.append((np.flatnonzero(valid).tolist(), (start + layout.offset_of(cells)[valid]).tolist()))
    return found


def random_layout(rng):
    order = str(rng.choice(["flat", "nd", "nz", "zz", "zn", "transposed"]))
    if order == "flat":
        return TileLayout.flat(rng.integers(1, 50))
    c0, (rows, columns) = int(rng.choice([8, 16])), rng.integers(1, 20, 2).tolist()
    rows = {"zz": 16, "zn": 2 * c0}.get(order, rows)
    columns = 2 * c0 if order in ("nz", "zz") else columns
    return TileLayout(order, rows, columns, int(rng.integers(1, 99)), c0, int(rng.integers(1, 3)), 5000)


def random_tiling(rng, rows):
    number = rows.loop * 5 + rows.shared_index + rows.desc
    period = rng.integers(1, 8)
    starts = [number * 64, number // period * 999 + number % period * 7, 9999 - number, rng.permutation(len(rows))]
    tiling = Tiling.flat(rows.count, ints(starts[rng.integers(4)]))
    for some in (number >= 0, number % period == 1, rng.random(len(rows)) < rng.choice([0, 0.1])):
        layout = random_layout(rng)
        tiling.put(some, layout)
        tiling.valid[some] = [rng.choice([size, rng.integers(size + 1)]) for size in layout.extent]
        if layout.is_flat:
            tiling.valid[some, :2] = 1
        size = np.prod(layout.extent)
        rows.count[some] = size if layout.is_flat else rng.choice([size, size // 2 + 1])
    tiling.starts[1:][rng.random(len(rows) - 1) < rng.choice([0, 0.1])] = NOWHERE
    return tiling


@pytest.mark.long_after(20)
@pytest.mark.parametrize("seed", range(100))
def test_a_random_tiling_reads_back_the_same(path, seed):
    rng = np.random.default_rng(seed)
    cores = [["AIV-0", "AIV-1", "AIV-2", "AIC-3"], [None], ["AIC-0", "AIC-2", "SIMT"]][rng.integers(3)]
    descs, loops = [[5], [100, 101, 102], [10, 20]][rng.integers(3)], rng.integers(1, 15)
    launches = [tiles_of(cores, descs, loops, count=2000, launch=launch) for launch in range(rng.integers(1, 3))]
    tilings = [random_tiling(rng, rows) for rows in launches]
    (label,) = saved(path, list(map(checkpoint, launches, tilings))).values()
    for rows, tiling in zip(launches, tilings, strict=True):
        some = np.flatnonzero((rng.random(len(rows)) < 0.8) & (tiling.placed | (len(launches) == 1)))  # as if filtered
        assert golden_places(label.extents(rows.take(some))) == golden_places(tiling.take(some))


@pytest.mark.parametrize(
    ("cores", "loops", "across", "most_lines"), [(48, 10_500, 1, 15), (48, 2000, 100, 100), (1, 50_000, 1000, 20)]
)
def test_regular_tiles_make_a_short_file(path, cores, loops, across, most_lines):
    """Blocks are dealt out in turn, row by row, and the last of each row is ragged."""
    rows = tiles_of([f"AIV-{number}" for number in range(cores)], [5], loops)
    down, right = np.divmod(rows.loop * cores + rows.shared_index, across)
    width = across * 8 - 3
    tiling = Tiling.flat(rows.count, down * 8 * width + right * 8)
    tiling.put(slice(None), TileLayout("nd", 8, 8, width))
    tiling.valid[right == across - 1, 2] = 5
    again = saved(path, [checkpoint(rows, tiling)])["y"].extents(rows)
    assert (again.starts == tiling.starts).all() and (again.valid == tiling.valid).all()
    assert len(path.read_text().splitlines()) <= most_lines


def test_launches_that_agree_are_listed_once_and_for_any_launch(path):
    launches = [tiles_of(["AIV-0"], [5], 3, launch=launch) for launch in range(3)]
    label = saved(path, [checkpoint(rows) for rows in launches[:2]])["y"]
    assert label.extents(launches[2]).starts.tolist() == [0, 64, 128]


def test_any_key_makes_valid_toml(path):
    keys = ["分数", "layer.0.out", 'a "b" \\ c', "x[0], %", "line\nbreak\x7f\x1b", "y", "y", "Y", "[]", "k" * 300, None]
    points = [checkpoint(tiles_of(["AIV-0"], [desc], 1), key=key, guesses=[f"{key}"]) for desc, key in enumerate(keys)]
    labels = saved(path, points).values()
    assert [(label.descs.spans, label.golden) for label in labels] == [(((n, n),), key) for n, key in enumerate(keys)]
    assert [label.order for label in labels] == list(range(1, len(keys) + 1))


def test_the_users_entries_are_kept(path):
    own = {"y": range(900, 903), "mine": {"desc": "5..9", "rtol": 0.5, "order": 7, "shape": (8, 8), "place": "auto"}}
    rows = tiles_of(["AIV-0"], [5], 2, shape=(8, 8))
    labels = saved(path, [checkpoint(rows, label="mine"), checkpoint(tiles_of(["AIV-0"], [20], 1))], own)
    assert list(labels) == ["mine", "y_20", "y"]
    mine = labels["mine"]
    assert (mine.descs.spans, mine.rtol, mine.order, mine.shape, mine.golden) == (((5, 9),), 0.5, 7, (8, 8), "y")
    assert mine.extents(rows).sizes.tolist() == [64] * 2
    assert labels["y"].descs.spans == ((900, 902),)


def test_doubts_are_comments_and_no_tolerance_is_pinned(path):
    guessed = checkpoint(tiles_of(["AIV-0"], [5], 1), guesses=["by its size"], tolerance="rtol 0.001", rtol=1e-3)
    of_two_goldens = [checkpoint(tiles_of(["AIV-0"], [6], 1), key=key) for key in "ab"]
    (label,) = saved(path, [guessed, *of_two_goldens]).values()
    assert label.rtol is None
    assert "# A GUESS: by its size." in path.read_text()
    assert "# NOT PINNED: desc 6, because it has several goldens" in path.read_text()


def test_no_file_is_replaced_unasked(path):
    path.write_text("mine = 1")
    with pytest.raises(OutputError, match="--force"):
        save_labels(Outcome([checkpoint(tiles_of(["AIV-0"], [5], 1))]), labels_in(None), path, force=False)
    assert path.read_text() == "mine = 1"
