"""What real kernels keep in their buffers. Each habit passes when it is right, and a fault in it is still found."""

import numpy as np
import pytest

from dumpbuild import Dumped
from tiled import SHUFFLED, X, Y, Z, assert_cannot_tell, dealt, in_gm, nz, place, tiles

RANDOM = np.random.default_rng(21)
TERMS = RANDOM.standard_normal((4, 16, 64)).astype("f4")
TABLE = RANDOM.standard_normal((100, 64)).astype("f4")
PICKED = RANDOM.permutation(100)[:16]
LARGE_SLOT = 1 << 17


def with_fault(values, tile):
    wrong = np.array(values)
    wrong[tile] += 3
    return wrong


def k_loop(sums):
    """Each tile is dumped after each of the four terms."""
    return {core: [Dumped(1, step) for row in range(core, 16, 4) for step in sums[:, row]] for core in range(4)}


def test_only_the_last_partial_sum_of_each_series_is_judged(diff):
    sums = TERMS.cumsum(0)
    answer = diff(k_loop(sums), c=sums[-1])
    assert (answer.verdict, answer.json["compared"]) == ("EQUAL", X.size)
    assert place(diff(k_loop(with_fault(sums, np.s_[2:, 6])), c=sums[-1]).first) == ("AIV-2", 1, 7)


def test_a_running_sum_is_not_taken_for_the_input_that_it_starts_with(diff):
    def kernel(sums):
        return {c: [Dumped(d, side[k, c]) for k in range(4) for d, side in ((1, TERMS), (2, sums))] for c in range(4)}

    sums, goldens = TERMS.cumsum(0), {"x": TERMS[:, :4], "z": TERMS[:, :4].sum(0)}
    answer = diff(kernel(sums), **goldens)
    assert (answer.verdict, answer.json["not_compared"]["checkpoints"]) == ("EQUAL", [])
    sums[3, 2] = 0
    assert place(diff(kernel(sums), **goldens).first) == ("AIV-2", 2, 3)


def test_a_partial_sum_is_not_put_into_the_hole_of_a_missing_core(diff):
    answer = diff({core: tiles(1, TERMS.cumsum(0)[:, core]) for core in range(3)}, z=TERMS[:, :4].sum(0))
    assert (answer.verdict, answer.json["mismatched"]) == ("INCOMPLETE", 0)


def test_a_result_can_be_one_scalar(diff):
    total = X.sum(keepdims=True).ravel()
    assert diff({0: [Dumped(1, X), Dumped(2, total)]}, x=X, total=total).verdict == "EQUAL"
    assert diff({0: [Dumped(1, X), Dumped(2, total + 1)]}, x=X, total=total).status == 1


def test_a_checkpoint_with_no_values_does_not_pass_while_a_golden_is_unused(diff):
    assert diff({0: [Dumped(1, X), Dumped(2, Y[:0])]}, x=X, y=Y).verdict == "INCOMPLETE"


@pytest.mark.parametrize(("cores", "loops", "verdict"), [(4, 4, "EQUAL"), (1, 4, "INCOMPLETE"), (4, 1, "INCOMPLETE")])
def test_strides_excuse_only_the_holes_between_the_tiles(diff, cores, loops, verdict):
    calls = {core: tiles(1, X[4 * core :][:loops, :32]) for core in range(cores)}
    assert diff(calls, "--core-stride", 256, "--loop-stride", 64, x=X).verdict == verdict


def test_a_recipe_with_running_values_passes_its_own_run(diff, tmp_path):
    sums, recipe = TERMS.cumsum(0), tmp_path / "recipe.toml"
    diff(k_loop(sums), "--save-labels", recipe, c=sums[-1])
    assert "running = true" in recipe.read_text()
    answer = diff(k_loop(sums), "--labels", recipe, c=sums[-1])
    assert (answer.verdict, answer.json["compared"]) == ("EQUAL", X.size)


@pytest.mark.parametrize("rest", ["repeated", "junk"])
@pytest.mark.parametrize("rows", [1, 4])
def test_one_scalar_in_each_block_is_compared_as_the_scalar(diff, rest, rows):
    def kernel(scalars):
        blocks = np.repeat(scalars, 8).reshape(-1, 8)
        if rest == "junk":
            blocks[:, 1:] = np.random.default_rng(1).uniform(50, 99, (len(blocks), 7))
        return dealt(tiles(1, blocks.reshape(-1, rows * 8)))

    scalars = X[0, : 16 * rows]
    answer = diff(kernel(scalars), top=scalars)
    assert (answer.verdict, answer.json["compared"]) == ("EQUAL", len(scalars))
    assert place(diff(kernel(with_fault(scalars, 6 * rows)), top=scalars).first) == ("AIV-2", 1, 1)


def test_the_rest_of_a_table_is_no_hole_if_the_result_is_whole(diff):
    rows = TABLE[PICKED]
    answer = diff(dealt(tiles(1, rows), tiles(2, rows + X)), table=TABLE, y=rows + X)
    assert (answer.verdict, answer.rows[1]["coverage"]) == ("EQUAL", 0.16)
    assert diff(dealt(tiles(1, rows)), table=TABLE).verdict == "INCOMPLETE"


def test_a_cache_that_is_written_at_a_few_slots_has_no_holes(diff):
    cache = TABLE.copy()
    cache[PICKED] = X
    calls = dealt(tiles(2, X), in_gm(X, 256 * PICKED))
    assert diff(calls, key=X, cache=cache).verdict == "EQUAL"


def test_a_halo_is_compared_and_is_no_fault(diff):
    def kernel(change):
        loaded = [change(n, TABLE[6 * n : 6 * n + 10].copy()) for n in range(16)]
        return dealt(tiles(1, loaded), tiles(2, [tile.sum(0) for tile in loaded]))

    def without_halo(number, tile):
        tile[6:] *= number != 6
        return tile

    goldens = {"x": TABLE, "y": np.array([TABLE[6 * n : 6 * n + 10].sum(0) for n in range(16)])}
    answer = diff(kernel(lambda _, tile: tile), **goldens)
    assert (answer.verdict, answer.rows[1]["compared"]) == ("EQUAL", 16 * 640)
    assert place(diff(kernel(without_halo), **goldens).first) == ("AIV-2", 1, 1)


def test_one_desc_for_two_tensors_is_told_apart_by_address(diff):
    def kernel(y):
        return dealt(tiles(0, X, addr=0), tiles(0, y, addr=0x400))

    answer = diff(kernel(Y), x=X, y=Y)
    assert (answer.verdict, answer.json["compared"]) == ("EQUAL", 2 * X.size)
    first = diff(kernel(with_fault(Y, 6)), x=X, y=Y).first
    assert (place(first), first["golden_key"]) == (("AIV-2", 0, 3), "y")


def test_a_desc_for_each_loop_is_one_checkpoint(diff):
    cores = {
        core: [Dumped(base + loop, side[4 * core + loop]) for loop in range(4) for base, side in ((100, X), (200, Y))]
        for core in range(4)
    }
    answer = diff(cores, x=X, y=Y)
    assert answer.verdict == "EQUAL"
    assert [row["descs"] for row in answer.json["tensors"]] == [[100, 101, 102, 103], [200, 201, 202, 203]]


def test_a_main_loop_and_its_tail_are_one_checkpoint(diff):
    cores = {core: [*tiles(10, X[4 * core :][:3]), Dumped(20, X[4 * core + 3])] for core in range(4)}
    answer = diff(cores, x=X)
    assert (answer.verdict, answer.json["tensors"][0]["descs"]) == ("EQUAL", [10, 20])


@pytest.mark.parametrize("kept", [np.s_[:4], np.s_[::4]], ids=["core 0", "loop 0"])
def test_a_part_of_a_run_is_judged_and_is_incomplete_at_best(diff, kept):
    def kernel(values):
        return dealt(tiles(1, values[kept]), cores=1 if kept.step is None else 4)

    answer = diff(kernel(X), x=X)
    assert (answer.verdict, answer.json["compared"], answer.json["mismatched"]) == ("INCOMPLETE", 256, 0)
    assert diff(kernel(X), "--allow", "incomplete", x=X).verdict == "EQUAL"
    assert diff(kernel(with_fault(X, np.s_[0, 5])), x=X).verdict == "DIFFERENT"


def test_two_tiles_are_not_forced_onto_a_pitch(diff):
    assert diff({0: tiles(1, X[:2])}, x=X).json["mismatched"] == 0


def test_wrong_values_are_not_called_the_padding_of_a_part_of_a_run(diff):
    rows = X[::4, :8].copy()
    rows[2, 3:] = 9
    assert place(diff(dealt(tiles(1, rows)), x=X[:, :8]).first) == ("AIV-2", 1, 0)


def test_a_step_without_a_golden_is_not_forced_onto_an_input(diff):
    answer = diff(dealt(tiles(1, 2 * X), tiles(2, 2 * X + Y)), x=X, bias=Y, y=2 * X + Y)
    assert (answer.verdict, answer.json["not_compared"]["checkpoints"]) == ("EQUAL", ["desc 1"])


def test_a_wrong_result_is_not_blamed_on_a_step_that_resembles_an_input(diff):
    first = diff(dealt(tiles(1, 2 * X), tiles(2, 3 * (X + Y))), x=X, bias=Y, y=X + Y).first
    assert (first["desc"], first["golden_key"], first["kind"]) == (2, "y", "value")


def test_the_result_gets_its_golden_before_the_step_that_resembles_it(diff):
    first = diff(dealt(tiles(1, 1.01 * Y), tiles(2, 2 * Y + Z / 4)), x=X, y=Y).first
    assert (first["desc"], first["golden_key"]) == (2, "y")


def test_a_right_result_does_not_clear_a_wrong_tile_before_it(diff):
    assert place(diff(dealt(tiles(1, with_fault(X, 6)), tiles(2, Y)), x=X, y=Y).first) == ("AIV-2", 1, 1)


@pytest.mark.parametrize("filling", [0, np.nan])
def test_a_result_of_nothing_but_zeros_or_nan_does_not_pass(diff, filling):
    assert_cannot_tell(diff(dealt(tiles(1, X), tiles(2, np.full_like(X, filling))), x=X, y=Y))


@pytest.mark.parametrize("filling", [0, np.nan, np.inf])
def test_a_blank_step_with_an_unused_golden_does_not_pass(diff, filling):
    answer = diff(dealt(tiles(1, np.full_like(X, filling)), tiles(2, Y)), x=X, y=Y)
    assert_cannot_tell(answer)
    assert (answer.first["desc"], answer.first["golden_key"]) == (1, "x")


def test_a_result_that_loses_the_same_part_of_each_tile_is_wrong(diff):
    lost = np.where(np.arange(64) < 24, Y, np.float32(0))
    answer = diff(dealt(tiles(1, X), tiles(2, lost)), x=X, y=Y)
    assert (answer.verdict, answer.first["index"]) == ("DIFFERENT", 24)


def test_a_wrong_half_of_a_result_is_not_the_padding_of_an_input(diff):
    result = np.hstack([X[:, :32], Z[:, 32:]])
    assert diff(dealt(tiles(1, result)), x0=X[:, :32], y=X).status == 1


def test_a_wrong_value_in_one_cores_copy_of_the_weights_is_found(diff):
    cores = {core: [Dumped(1, with_fault(X[0], 9) if core == 1 else X[0])] for core in range(3)}
    answer = diff(cores, w=X[0])
    assert (place(answer.first), answer.json["mismatched"]) == (("AIV-1", 1, 0), 1)


def test_rows_that_are_padded_to_the_goldens_own_width_are_rows(diff):
    golden = TABLE[:64, :32]
    blocks = [np.pad(golden[r : r + 8, c : c + 16], ((0, 0), (0, 16))) for r in range(0, 64, 8) for c in (0, 16)]
    answer = diff(dealt(tiles(1, np.reshape(blocks, (16, -1))[SHUFFLED])), y=golden)
    assert (answer.verdict, answer.json["compared"]) == ("EQUAL", golden.size)


def test_a_layout_that_the_user_gives_is_never_overruled(diff):
    cores = {50: tiles(1, [nz(X), nz(Y)], position="L0C")}
    assert diff(cores, c=np.vstack([X, Y])).verdict == "EQUAL"
    assert diff(cores, "--shape", "16x64", "--layout", "nd", c=np.vstack([X, Y])).status == 1


def test_gm_addresses_may_wrap_at_32_bits(diff):
    def kernel(order):
        addresses = (0xFFFF_F800 + 256 * np.array(order)) % 2**32
        return dealt([Dumped(1, X[n], position="GM", addr=int(at)) for n, at in zip(SHUFFLED, addresses, strict=True)])

    assert diff(kernel(SHUFFLED), x=X).verdict == "EQUAL"
    assert diff(kernel([*SHUFFLED[:5], SHUFFLED[6], SHUFFLED[5], *SHUFFLED[7:]]), x=X).first["loop"] == 1


def test_tiles_are_found_in_a_golden_that_is_too_large_to_index_in_full(diff):
    golden = np.random.default_rng(2).standard_normal((2100, 1024), "f4")
    rows = np.random.default_rng(3).permutation(2100)[:16]
    dumped = golden[rows, 128:384]
    answer = diff(dealt(tiles(1, with_fault(dumped, np.s_[6, 200]))), slot=LARGE_SLOT, other=Y, x=golden)
    assert (answer.json["compared"], answer.first["golden_coordinates"]) == (dumped.size, [rows[6], 328])


@pytest.mark.long
def test_each_of_many_goldens_is_found(diff):
    goldens = np.random.default_rng(4).standard_normal((200, 4, 32)).astype("f4")
    dumped = with_fault(goldens, np.s_[150, 2, 7])
    cores = {core: [Dumped(10 * n, tile) for n, tile in enumerate(dumped[:, core])] for core in range(4)}
    answer = diff(cores, slot=LARGE_SLOT, **{f"t{n}_ref": goldens[n] for n in reversed(range(200))})
    assert (answer.json["compared"], answer.first["golden_key"]) == (goldens.size, "t150_ref")
