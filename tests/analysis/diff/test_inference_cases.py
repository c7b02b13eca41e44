"""One small case for each rule by which `diff` matches checkpoints to goldens and places tiles by their values."""

import numpy as np
import pytest

from dumpbuild import ring_file, workspace
from tiled import SHUFFLED, SLOT, Answer, X, Y, Z, assert_cannot_tell, dealt, in_gm, nz, place, tiles

# Values that settle nothing.


def test_a_constant_golden_is_taken_end_to_end_if_the_sizes_fit(diff):
    ones = np.ones_like(X)
    verdict = diff(dealt(tiles(1, ones)), ones=ones)
    assert (verdict.status, verdict.json["compared"], verdict.rows[1]["coverage"]) == (0, 1024, 1)


def test_a_wrong_value_against_a_constant_golden_is_found(diff):
    ones, actual = np.ones_like(X), np.ones_like(X)
    actual[6, 3] = 2
    first = diff(dealt(tiles(1, actual)), ones=ones).first
    assert (first["kind"], place(first), first["index"]) == ("value", ("AIV-2", 1, 1), 3)


def test_a_larger_constant_golden_is_not_covered(diff):
    assert diff(dealt(tiles(1, np.ones_like(X))), ones=np.ones(1500, "f4")).json["verdict"] == "INCOMPLETE"


# Holes.

COVERINGS = {
    "whole": (X, 1),
    "an eighth of each tile": (X[:, :8], 1 / 8),
    "half of each tile": (X[:, :32], 1 / 2),
    "a tile short": (np.delete(X, 6, axis=0), 15 / 16),
    "one tile's start": (X[:1, :32], 1 / 32),
}
ACCEPTED = {
    "full": ["whole"],
    "regular": ["whole", "an eighth of each tile"],
    None: ["whole", "an eighth of each tile"],
    "any": list(COVERINGS),
}


@pytest.mark.parametrize("covering", COVERINGS)
@pytest.mark.parametrize("coverage", ACCEPTED)
def test_coverage_says_which_holes_are_accepted(diff, coverage, covering):
    values, share = COVERINGS[covering]
    verdict = diff({0: tiles(1, values)}, *(["--coverage", coverage] if coverage else []), x=X)
    assert verdict.rows[1]["coverage"] == pytest.approx(share, abs=1e-3)
    assert verdict.json["mismatched"] == 0
    if covering in ACCEPTED[coverage]:
        assert verdict.status == 0
    elif covering == "a tile short":
        assert (verdict.json["verdict"], verdict.first["kind"], verdict.first["loop"]) == ("DIFFERENT", "missing", 6)
    else:
        assert (verdict.json["verdict"], verdict.first["golden_key"]) == ("INCOMPLETE", "x")
        assert "--coverage" in verdict.first["message"]


def test_a_sample_has_its_coverage_in_the_headline(diff):
    golden = np.hstack([X, Y[:, :16]])
    assert "10%" in diff(dealt(tiles(1, golden[:, :8])), x=golden).headline.replace(".0%", "%")


def test_a_wrong_value_outranks_a_hole(diff):
    actual = X[:15].copy()
    actual[9, 5] += 3
    first = diff({0: tiles(1, actual)}, x=X).first
    assert (first["kind"], first["loop"], first["golden_coordinates"]) == ("value", 9, [9, 5])


# Finding a tile never excuses it.


@pytest.mark.parametrize("coverage", ["regular", "any"])
def test_a_tile_from_a_wrong_offset_is_misplaced(diff, coverage):
    actual = X.copy()
    actual[6] = X.ravel()[6 * 64 + 8 :][:64]
    verdict = diff(dealt(tiles(1, actual)), "--coverage", coverage, x=X)
    assert place(verdict.first) == ("AIV-2", 1, 1)
    assert "misplaced" in verdict.patterns(1)


def test_a_core_stride_that_is_too_short_leaves_overlaps_and_a_hole(diff):
    cores = {core: tiles(1, X.ravel()[192 * core :][:256].reshape(4, 64)) for core in range(4)}
    verdict = diff(cores, x=X)
    assert verdict.status == 1
    assert verdict.first["kind"] != "unplaced"


def test_cores_that_all_forget_their_offset_are_not_taken_to_load_weights(diff):
    assert diff({core: tiles(1, X[:4]) for core in range(4)}, x=X).status == 1


def test_weights_that_every_core_loads_leave_no_hole(diff):
    verdict = diff({core: tiles(1, X[:1]) for core in range(4)}, weight=X[0])
    assert (verdict.status, verdict.json["compared"], verdict.rows[1]["coverage"]) == (0, 256, 1)


def test_a_tile_that_repeats_another_while_a_hole_remains_is_wrong(diff):
    actual = X[SHUFFLED]
    actual[9] = actual[5]
    verdict = diff(dealt(tiles(1, actual)), x=X)
    assert place(verdict.first) == ("AIV-1", 1, 2)
    assert "stale" in verdict.patterns(1)


@pytest.mark.parametrize("filling", [0, np.nan, 7])
def test_what_lies_past_the_end_of_a_row_is_padding(diff, filling):
    actual = np.where(np.arange(64) < 59, X, np.float32(filling))
    verdict = diff(dealt(tiles(1, actual.reshape(8, -1))), x=X[:, :59])
    assert (verdict.status, verdict.json["compared"]) == (0, 16 * 59)


def test_a_lost_tail_that_looks_like_padding_is_compared(diff):
    actual = np.where(np.arange(64) < 56, X, np.float32(0))
    verdict = diff(dealt(tiles(1, actual.reshape(8, -1))), x=X[:, :59])
    assert (place(verdict.first), verdict.first["golden_coordinates"]) == (("AIV-0", 1, 0), [0, 56])
    assert verdict.json["mismatched"] == 16 * 3


@pytest.mark.parametrize(("turned", "first"), [([2], "AIV-2"), ([0, 1, 2, 3], "AIV-0")])
def test_a_transposed_tile_is_a_finding(diff, turned, first):
    blocks = [block.T if number in turned else block for number, block in enumerate(np.hsplit(X, 4))]
    verdict = diff(dealt(tiles(1, blocks)), x=X)
    assert (verdict.first["kind"], place(verdict.first)) == ("value", (first, 1, 0))


@pytest.mark.parametrize(("position", "slot", "status"), [("L0C", 50, 0), ("UB", 0, 1)])
def test_only_cube_buffers_are_taken_to_be_fractal(diff, position, slot, status):
    cores = {slot: tiles(1, [nz(X), nz(Y)], position=position)}
    assert diff(cores, c=np.vstack([X, Y])).status == status


def test_gm_tiles_in_any_order_pass_at_their_addresses(diff):
    assert diff(dealt(in_gm(X[SHUFFLED], 256 * np.array(SHUFFLED))), x=X).status == 0


def test_a_gm_address_outranks_the_values(diff):
    addresses = 256 * np.array(SHUFFLED)
    addresses[[5, 10]] = addresses[[10, 5]]
    assert place(diff(dealt(in_gm(X[SHUFFLED], addresses)), x=X).first) == ("AIV-1", 1, 1)


def test_several_tiles_of_a_core_at_one_gm_address_are_scratch_space(diff):
    verdict = diff(dealt(in_gm(X, 256 * (np.arange(16) % 4))), x=X)
    assert (verdict.status, verdict.rows[1]["coverage"]) == (0, 1)


def test_an_output_that_merely_equals_the_input_does_not_pass(diff):
    assert_cannot_tell(diff(dealt(tiles(1, X), tiles(2, X)), x=X, y=np.maximum(X, 0)))


def test_a_copy_passes_if_no_golden_is_left_unclaimed(diff):
    verdict = diff(dealt(tiles(1, X), tiles(2, X)), x=X)
    assert (verdict.status, verdict.json["compared"]) == (0, 2048)


@pytest.mark.parametrize("goldens", [{"x": Z}, {"x": Z, "y": 2 * Z}])
def test_another_runs_data_does_not_pass(diff, goldens):
    assert diff(dealt(tiles(1, X), tiles(2, 2 * X)), **goldens).status == 1


# Orders.


def test_right_tiles_in_another_order_pass_unless_the_order_is_pinned(diff):
    cores = dealt(tiles(1, X[SHUFFLED]))
    verdict = diff(cores, **{"1": X})
    assert (verdict.status, verdict.rows[1]["coverage"]) == (0, 1)
    assert verdict.rows[1]["placement"]
    assert place(diff(cores, "--place", "order", **{"1": X}).first) == ("AIV-0", 1, 0)


def test_tiles_that_break_an_otherwise_simple_order_are_misplaced(diff):
    actual = X.copy()
    actual[[6, 11]] = X[[11, 6]]
    verdict = diff(dealt(tiles(1, actual)), x=X)
    assert place(verdict.first) == ("AIV-2", 1, 1)
    assert "misplaced" in verdict.patterns(1)


def test_a_dump_against_a_dump_is_never_placed_by_values(put):
    one, other = (workspace(dealt(tiles(1, values)), SLOT) for values in (X, X[SHUFFLED]))
    assert place(Answer(put(one), put(other, "other.bin")).first) == ("AIV-0", 1, 0)


def test_wrong_tiles_take_their_places_from_another_checkpoint(diff):
    actual = Y[SHUFFLED]
    actual[[5, 10, 15]] = Z[:3]
    first = diff(dealt(tiles(1, X[SHUFFLED]), tiles(2, actual)), x=X, y=Y).first
    assert (place(first), first["golden_coordinates"]) == (("AIV-1", 2, 1), [SHUFFLED[5], 0])


# Which golden a checkpoint belongs to.

WHOLLY_WRONG = dealt(tiles(1, X), tiles(2, np.zeros_like(X)))


def test_a_wholly_wrong_checkpoint_names_the_unused_golden_that_fits_best(diff):
    verdict = diff(WHOLLY_WRONG, x=X, y=Y, bias=Z[0, :5])
    assert (verdict.first["kind"], place(verdict.first)) == ("unplaced", ("AIV-0", 2, 0))
    assert (verdict.first["golden_key"], verdict.patterns(2)) == ("y", ["zeros"])


def test_a_wholly_wrong_checkpoint_with_several_goldens_that_fit_cannot_be_told(diff):
    verdict = diff(WHOLLY_WRONG, x=X, y=Y, z=Z)
    assert_cannot_tell(verdict)
    assert verdict.first["desc"] == 2


def test_a_last_checkpoint_is_left_alone_only_if_no_golden_is_unused(diff):
    assert_cannot_tell(diff(WHOLLY_WRONG, x=X, bias=Z[0, :5]))
    verdict = diff(WHOLLY_WRONG, x=X)
    assert (verdict.status, verdict.json["compared"]) == (0, 1024)


def test_a_wholly_wrong_sample_could_fit_a_larger_golden(diff):
    assert diff(dealt(tiles(1, X[:, :8]), tiles(2, Z[:, :8])), x=X, y=Y).status == 1


def test_the_headline_names_the_goldens_and_checkpoints_that_were_not_compared(diff):
    verdict = diff(dealt(tiles(731, Y), tiles(1, X)), x=X, gamma=Z[0, :5])
    assert verdict.status == 0
    assert "gamma" in verdict.headline
    assert "731" in verdict.headline


def test_a_key_that_names_a_desc_that_was_never_dumped_stays_missing(diff):
    first = diff(dealt(tiles(1, X)), x=X, **{"300": Y}).first
    assert (first["kind"], first["desc"]) == ("missing", 300)


def test_a_key_that_names_a_desc_outranks_the_values(diff):
    first = diff(dealt(tiles(1, X)), x=X, **{"1": Y}).first
    assert (first["kind"], first["golden_key"]) == ("value", "1")


# The whole input.


@pytest.mark.parametrize(
    ("filters", "compared", "status"),
    [
        (["--core", "AIV-0"], 512, 0),
        (["--loop", "0"], 512, 0),
        (["--desc", "1"], 1024, 0),
        (["--core", "AIV-1", "--desc", "2", "--loop", "1"], 64, 1),
    ],
)
def test_filters_choose_only_what_is_judged(diff, filters, compared, status):
    actual = Y[SHUFFLED]
    actual[5] = Z[0]
    verdict = diff(dealt(tiles(1, X[SHUFFLED]), tiles(2, actual)), *filters, x=X, y=Y)
    assert (verdict.status, verdict.json["compared"]) == (status, compared)
    if status:
        assert verdict.first["golden_coordinates"] == [SHUFFLED[5], 0]


def test_each_launch_covers_the_golden_on_its_own(put, diff):
    right, short = (workspace(dealt(calls), SLOT) for calls in (tiles(1, X), [*tiles(1, X[:15]), None]))
    verdict = diff(put(right + right), x=X)
    assert (verdict.status, verdict.json["compared"]) == (0, 2048)
    first = diff(put(right + short), x=X).first
    assert (first["kind"], first["launch"]) == ("missing", 1)


def test_the_earliest_wrong_launch_is_first(put, diff):
    late, early = X.copy(), X.copy()
    late[15, 2] += 5
    early[0, 2] += 5
    launches = b"".join(workspace(dealt(tiles(1, values)), SLOT) for values in (X, late, early))
    first = diff(put(launches), x=X).first
    assert (first["launch"], place(first), first["golden_coordinates"]) == (1, ("AIV-3", 1, 3), [15, 2])


@pytest.mark.parametrize("error", [0, 5])
def test_the_ring_files_of_a_folder_cover_a_golden_together(put, tmp_path, diff, error):
    actual = X.copy()
    actual[6, 9] += error
    for block, calls in dealt(tiles(1, actual)).items():
        put(ring_file(calls, block, physical=30 - block), f"rings/asc_kernel_data_aiv_{30 - block}.bin")
    verdict = diff(tmp_path / "rings", x=X)
    assert (verdict.json["compared"], verdict.json["mismatched"]) == (1024, 1 if error else 0)
    if error:
        assert (place(verdict.first), verdict.first["golden_coordinates"]) == (("AIV-2", 1, 1), [6, 9])
    else:
        assert verdict.status == 0


def test_an_output_that_equals_its_input_is_not_equal_under_a_given_placement(put, diff):
    dump = put(workspace(dealt(tiles(1, X), tiles(2, X), cores=1), SLOT))
    verdict = diff(dump, "--place", "order", x=X, y=Y)
    assert (verdict.status, verdict.first["kind"], verdict.first["desc"]) == (1, "unplaced", 2)


def test_a_step_that_does_nothing_in_a_later_launch_is_not_equal(put, diff):
    right, idle = (workspace(dealt(tiles(1, X), tiles(2, output)), SLOT) for output in (Y, X))
    first = diff(put(right + idle), x=X, y=Y).first
    assert (first["launch"], first["desc"]) == (1, 2)


def test_global_memory_in_fractal_order_is_not_the_row_major_golden(put, diff):
    matrix = np.random.default_rng(3).uniform(1, 9, (32, 48)).astype("f2")
    calls = in_gm(nz(matrix).reshape(12, 128), range(0, 12 * 256, 256))
    assert diff(put(workspace(dealt(calls), SLOT)), x=matrix).status == 1


def test_the_padding_rows_of_a_short_tile_are_not_blamed_for_an_idle_core(put, diff):
    golden = np.random.default_rng(5).standard_normal((6, 40, 64)).astype("f4")
    padded = np.pad(golden, ((0, 0), (0, 8), (0, 0)))
    cores = {
        core: tiles(1, [padded[batch, row : row + 16] for batch in (2 * core, 2 * core + 1) for row in (0, 16, 32)])
        for core in (0, 2)
    }
    verdict = diff(put(workspace(cores, 4 * SLOT)), x=golden)
    assert (verdict.first["kind"], verdict.first["golden_coordinates"]) == ("size", [2, 0, 0])
    assert verdict.json["mismatched"] == 0


def test_a_stale_tile_of_a_ramp_is_stale_as_well_as_offset(diff):
    ramp = np.arange(1024, dtype="f4").reshape(16, 64)
    actual = ramp.copy()
    actual[10] = ramp[6]
    assert "stale" in diff(dealt(tiles(1, actual)), desc1=ramp).patterns(1)
