"""The default tolerance passes rounding noise, and nothing else. The kernels round as a device would."""

import re

import ml_dtypes
import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace
from helpers import run

SEEDS = range(6)


def softmax(scores):
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def compare(put, dumps, goldens, tiles=8, **options):
    """`dumps` and `goldens` have an array for each desc. One core dumps them in `tiles` loops."""
    parts = {desc: np.split(values, tiles) for desc, values in dumps.items()}
    calls = [Dumped(desc, part[loop].ravel()) for loop in range(tiles) for desc, part in parts.items()]
    goldens = {str(desc): values for desc, values in goldens.items()}
    return dumpview.compare(put(workspace({0: calls}, size=1 << 19)), goldens, place="order", **options)


def attention(seed, *, causal=False, reciprocal=False):
    """The float16 probabilities as desc 1, and their float32 product with v as desc 2."""
    rng = np.random.default_rng(seed)
    scores, v = rng.standard_normal((128, 128)), rng.standard_normal((128, 32)).astype("f2").astype("f4")
    if causal:
        scores[np.triu_indices(128, 1)] = -np.inf
    p = softmax(scores).astype("f2")
    o = p.astype("f4") @ v
    if reciprocal:
        weights = np.exp(scores - scores.max(-1, keepdims=True)).astype("f4")
        o = weights @ v * (1 / weights.sum(-1, keepdims=True).astype("f2"))
    return {1: p, 2: o}, {1: softmax(scores), 2: softmax(scores) @ v}


@pytest.mark.long_after(6)
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("tiles", [1, 8, 128])
@pytest.mark.parametrize("kind", [{}, {"causal": True}, {"reciprocal": True}])
def test_a_correct_attention_passes(put, seed, tiles, kind):
    found = compare(put, *attention(seed, **kind), tiles)
    assert found.equal, str(found)
    assert found.tensors[1].rtol == 1e-3 and "inherited from float16 at desc 1" in found.tensors[1].tolerance


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("relu", [False, True])
def test_a_long_sum_in_float32_passes(put, seed, relu):
    a, b = np.random.default_rng(seed).standard_normal((2, 64, 1024)).astype("f2").astype("f4")
    a[:8] *= 3  # one tile has larger values, and so larger errors
    total, golden = sum(a[:, k : k + 16] @ b[:, k : k + 16].T for k in range(0, 1024, 16)), a.astype("f8") @ b.T
    if relu:
        total, golden = np.maximum(total, 0), np.maximum(golden, 0)
    assert compare(put, {1: total}, {1: golden}).equal


ROWS = slice(48, 64)  # loop 3


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["factor", "offset"])
@pytest.mark.parametrize(("rows", "loop"), [(ROWS, 3), (slice(None), 0)])
def test_a_pattern_within_the_tolerance_is_a_finding(put, seed, name, rows, loop):
    dumps, goldens = attention(seed)
    dumps[2][rows] = dumps[2][rows] * 1.0009 if name == "factor" else dumps[2][rows] + 1.5e-4
    assert np.allclose(dumps[2], goldens[2], 1e-3, 4e-3 * np.median(np.abs(goldens[2])))
    found = compare(put, dumps, goldens)
    assert (found.first.desc, found.first.loop) == (2, loop) and name in found.patterns
    assert compare(put, dumps, goldens, loop=loop).first.loop == loop


@pytest.mark.parametrize("seed", SEEDS)
def test_a_tile_far_worse_than_its_peers_is_a_finding(put, seed):
    dumps, goldens = attention(seed)
    dumps[2][ROWS] += np.random.default_rng(seed).uniform(-2.5e-4, 2.5e-4, (16, 32))
    found = compare(put, dumps, goldens)
    assert (found.first.desc, found.first.loop) == (2, 3) and "outlier" in found.patterns


def test_small_values_that_were_lost_are_a_finding(put):
    golden = np.random.default_rng(0).uniform(50, 150, 512)
    golden[100:140] /= 1000
    found = compare(put, {1: np.where(golden < 1, 0, golden).astype("f2")}, {1: golden})
    assert (found.mismatched, found.first.golden_index) == (40, 100) and "zeros" in found.patterns


def test_the_tolerance_shrinks_with_the_data_unless_an_absolute_one_is_given(put):
    golden = softmax(np.random.default_rng(0).standard_normal(8192) / 4)
    sides = {1: np.zeros(8192, "f2")}, {1: golden}
    found = compare(put, *sides)
    assert found.mismatched == 8192 and found.tensors[0].atol == pytest.approx(4e-3 * np.median(golden))
    assert not compare(put, *sides, rtol=1e-3).equal
    assert compare(put, *sides, atol=1e-3).equal


def test_an_exact_input_passes_no_rounding_on(put):
    dumps, goldens = attention(0)
    found = compare(put, dumps, goldens | {1: dumps[1]})
    assert (found.first.desc, found.tensors[1].rtol) == (2, 1e-5)
    assert "float16 rounding" in found.notes[0] and "--rtol" in found.notes[0]


def test_a_checkpoint_without_a_golden_counts_as_rounded(put):
    dumps, goldens = attention(0)
    found = compare(put, dumps, {2: goldens[2]})
    assert found.equal and "counts as rounded" in found.tensors[0].tolerance
    assert "not compared: desc 1" in str(found).splitlines()[0]


def test_filters_leave_the_inherited_precision_alone(put):
    assert compare(put, *attention(0), desc=2).equal


def test_a_labels_tolerance_gives_way_to_the_command_lines(put):
    dumps, goldens = attention(0)
    labels = put("[o]\ndesc = 2\nrtol = 0.5\natol = 0.25", "labels.toml")
    row = compare(put, dumps, goldens, labels=labels, rtol=0.125).tensors[1]
    assert (row.rtol, row.atol) == (0.125, 0.25)


def test_a_bias_within_the_tolerance_is_noted(put):
    golden = np.random.default_rng(0).standard_normal(1024)
    nearest = golden.astype("f2")
    truncated = np.where(np.abs(nearest) > np.abs(golden), np.nextafter(nearest, np.float16(0)), nearest)
    assert not compare(put, {1: nearest}, {1: golden}).notes
    found = compare(put, {1: truncated}, {1: golden})
    assert found.equal and "toward zero" in found.notes[0]


def test_cosine_agrees_with_numpy(put):
    golden = np.random.default_rng(0).standard_normal(1024).astype("f4")
    actual = np.where(np.arange(1024) < 100, 1, golden)
    cosine = actual @ golden / np.linalg.norm(actual) / np.linalg.norm(golden)
    assert compare(put, {1: actual}, {1: golden}).tensors[0].cosine == pytest.approx(cosine, rel=1e-5)


@pytest.mark.parametrize(
    ("zeros", "off", "infinite", "status"), [(0, 2, 0, 0), (0, 3, 0, 1), (3, 0, 0, 0), (0, 0, 3, 1), (1, 2, 0, 0)]
)
def test_the_contests_standard(put, zeros, off, infinite, status):
    golden = np.concatenate([np.zeros(zeros), np.full(infinite, np.inf), np.ones(2000 - zeros - infinite)]).astype("f2")
    actual = golden + (np.arange(2000) >= 2000 - off).astype("f2")
    paths = put(actual.tobytes(), "output.bin"), put(golden.tobytes(), "golden.bin")
    assert run("diff", *paths, "--as", "float16", "--standard", "contest").status == status


@pytest.mark.parametrize("seed", SEEDS)
def test_a_small_factor_in_part_of_one_large_tensor(put, seed):
    golden = np.random.default_rng(seed).uniform(50, 150, 16384)
    actual = golden.copy()
    assert compare(put, {1: actual.astype("f2")}, {1: golden}, tiles=1).equal
    actual[2048:3072] *= 1.002
    found = compare(put, {1: actual.astype("f2")}, {1: golden}, tiles=1)
    assert (found.first.index, found.mismatched) == (2048, 1024) and "factor" in found.patterns


def wide_range(seed=0):
    """Rows of about 100, and a third of the rows of about 0.01."""
    golden = np.random.default_rng(seed).standard_normal((48, 64))
    return golden * np.where(np.arange(48) % 3, 100, 0.01)[:, None]


@pytest.mark.parametrize("factor", [-1, 0])
def test_small_values_beside_large_ones_may_not_lose_their_sign_or_become_zero(put, factor):
    golden = wide_range()
    assert compare(put, {1: golden.astype("f2")}, {1: golden}).equal
    actual = np.where(np.arange(48)[:, None] % 3, golden, factor * golden).astype("f2")
    assert compare(put, {1: actual}, {1: golden}).verdict == "DIFFERENT"


def test_an_unrelated_coarse_dump_hides_no_error_that_stands_out(put):
    golden = np.random.default_rng(0).standard_normal(1024)
    actual = golden.astype("f4")
    actual[np.abs(golden).argsort()[20]] *= 1.2
    coarse = np.random.default_rng(1).standard_normal(1024).astype(ml_dtypes.bfloat16)
    found = compare(put, {1: coarse, 2: actual}, {2: golden})
    assert (found.verdict, found.mismatched) == ("DIFFERENT", 1)


def test_a_float_that_stands_for_an_index_is_exact(put):
    golden = np.random.default_rng(0).integers(200_000, 900_000, 256)
    assert compare(put, {1: golden.astype("f4")}, {1: golden}).equal
    assert compare(put, {1: (golden + (np.arange(256) == 77)).astype("f4")}, {1: golden}).first.golden_index == 77


@pytest.mark.parametrize(("ways", "verdict"), [((1, -1), "CANNOT TELL"), ((1, 1), "DIFFERENT"), ((2, -2), "DIFFERENT")])
def test_a_few_quantised_values_that_are_off_by_one_both_ways_may_be_ties(put, ways, verdict):
    golden = np.random.default_rng(0).integers(-100, 100, 1024).astype("i1")
    actual = golden.copy()
    actual[::64] += np.tile(np.array(ways, "i1"), 8)
    assert compare(put, {1: actual}, {1: golden}).verdict == verdict


def test_two_masks_are_equal(put):
    golden = np.random.default_rng(0).standard_normal(256)
    is_masked = np.arange(256) % 4 == 0
    actual = np.where(is_masked, -65504, golden).astype("f2")
    assert compare(put, {1: actual}, {1: np.where(is_masked, -np.inf, golden)}).equal


def test_a_scaled_mask_sets_no_scale(put):
    golden = np.where(np.arange(256) % 4, -6e20, np.random.default_rng(0).standard_normal(256))
    assert "values of about 0." in compare(put, {1: golden.astype("f4")}, {1: golden}).tensors[0].tolerance


def test_a_log_with_too_few_digits_cannot_tell(put):
    golden = np.random.default_rng(0).uniform(1e-8, 4e-7, 64).astype("f4")
    log = run("parse", put(workspace({0: [Dumped(1, golden)]})), "-f", "cann").raw
    assert dumpview.compare(put(log, "run.log"), {"1": golden}).verdict == "CANNOT TELL"
    assert dumpview.compare(put(log, "run.log"), put(log, "good.log")).verdict == "CANNOT TELL"


def test_an_unrelated_coarse_dump_hides_no_factor(put):
    golden = np.random.default_rng(0).uniform(1, 9, 1024).astype("f4")
    found = compare(put, {1: golden[::-1].astype(ml_dtypes.bfloat16), 2: golden * np.float32(1.004)}, {2: golden})
    assert (found.verdict, found.patterns) == ("DIFFERENT", ("factor",))


@pytest.mark.parametrize("data_type", ["f4", "f2"])
def test_the_cancellation_in_the_tail_of_a_gelu_passes(put, data_type):
    def gelu(x):
        return x / 2 * (1 + np.tanh(x.dtype.type(0.7978845608) * (x + x.dtype.type(0.044715) * x**3)))

    x = np.linspace(-6, 6, 4096).astype(data_type)
    found = compare(put, {1: gelu(x.astype("f4")).astype(data_type)}, {1: gelu(x.astype("f8"))}, tiles=16)
    assert found.equal, str(found)


def test_an_order_that_moves_nothing_is_no_pattern():
    golden = np.random.default_rng(0).standard_normal(4096)
    assert "fractal" not in dumpview.compare(golden.astype("f2"), golden, rtol=0).patterns


def test_stray_noise_in_a_row_of_large_values_passes(put):
    rng = np.random.default_rng(0)
    sizes = np.where(np.arange(64) == 5, 8, 1)[:, None]
    golden = rng.standard_normal((64, 64)) * sizes
    golden[5:7, 30] = 0.001
    for row, passes in ((5, True), (6, False)):
        actual = golden.astype("f2")
        actual[row, 30] += 0.0015
        assert compare(put, {1: actual}, {1: golden}).equal == passes


def test_the_rounding_of_one_saturated_value_is_no_factor(put):
    golden = np.minimum(np.random.default_rng(0).uniform(0, 2, 1024), 0.35117)
    actual = np.where(
        golden == 0.35117, 0.3515625, golden + np.random.default_rng(1).uniform(-2e-4, 2e-4, 1024)
    ).astype("f2")
    assert compare(put, {1: actual}, {1: golden}).equal


def test_values_that_are_exact_in_many_places_do_not_set_the_noise(put):
    dumps, goldens = attention(0)
    for side in (dumps, goldens):
        side[2][:, 4:] = 1 / 8
    assert compare(put, dumps, goldens).equal


def test_a_near_miss_names_the_atol_that_passes_it(put):
    golden = np.random.default_rng(0).standard_normal(1024)
    actual = golden.astype("f4") + (np.arange(1024) == 500) * np.float32(1e-4)
    found = compare(put, {1: actual}, {1: golden})
    assert found.tensors[0].max_abs > found.tensors[0].allowed_abs
    atol = re.search(r"would pass with --atol (\S+)", found.notes[0])[1]
    assert compare(put, {1: actual}, {1: golden}, atol=float(atol)).equal
