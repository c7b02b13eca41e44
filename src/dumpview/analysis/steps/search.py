"""Find the simplest rule that most tiles of a checkpoint follow. Its cost does not grow with the number of tiles."""

from collections.abc import Iterable, Iterator
from itertools import permutations

import numpy as np

from dumpview.analysis.steps import elementwise, reductions
from dumpview.analysis.steps.run import Run
from dumpview.analysis.steps.sample import MOST, Closeness, Guess, Sample
from dumpview.analysis.steps.syntax import Operand, Rule, parse_rule
from dumpview.model.columns import Ints, group_rows, ints, most_common
from dumpview.tensors.scale import even_sample, is_ordinary

# A search tries about 2**16 rules, and the other bits make a match by chance as rare as one in 2**32.
CONVINCING = 48
_LEAST_BLOCKS = 1 / 4  # of a tile; a rule for less, such as for the first value of a running sum, is no step
_BETTER = 1.1  # times as many values must a rule explain, to beat a simpler one
_ENOUGH = 0.9  # of the tiles and of their blocks, which ends the search
_TILES, _MOST_SAMPLED = 16, 1 << 16  # that a guess is tried on, and their values
_ROWS_SAMPLED = 1 << 20  # values, since only many rows show how many columns a maximum is taken of
_MOST_OPERANDS, _NEAR = 40, 6  # checkpoints before a tile: those that are tried, and those that are tried in every way
_LOOKED_BACK = 4096  # tiles
_MOST_CANDIDATES = 12  # of those that fit the first values; more fit only where these values are all alike
_COLUMNS = (0, 1, 2, 3, 5, 7)  # the first one with values other than zero stands for a tile


def search(run: Run, name: str, tiles: Ints) -> Rule | None:
    """`tiles` are some or all of the checkpoint's."""
    tiles = tiles[run.rows.count[tiles] > 0]
    if not len(tiles):
        return None
    best, best_worth = None, 0.0
    with np.errstate(all="ignore"):
        for ways in _guesses(run, name, tiles):
            good = [one for one in ways if one.share >= MOST and one.bits >= CONVINCING and one.blocks >= _LEAST_BLOCKS]
            if (guess := max(good, key=_worth, default=None)) and _worth(guess) > _BETTER * best_worth:
                best, best_worth = guess, _worth(guess)
            if best and best.share * best.blocks >= _ENOUGH and best.share >= _ENOUGH:
                break
    return parse_rule(best.text) if best else None


def _worth(guess: Guess) -> float:
    return guess.share * guess.values


def _operands_before(run: Run, tiles: Ints) -> list[Operand]:
    """Return the checkpoints that the cores dump before these tiles, the latest first. Then come their `prev`."""
    tile = int(tiles[min(1, len(tiles) - 1) if run.lane[tiles[0]] == run.lane[tiles[min(1, len(tiles) - 1)]] else 0])
    before = np.arange(tile - 1, max(tile - _LOOKED_BACK, -1), -1)
    numbers = run.checkpoint[before[run.lane[before] == run.lane[tile]]]
    names = [name for number in numbers[group_rows(numbers)[0]].tolist() if (name := run.names[number])]
    return [Operand(name) for name in names[:_MOST_OPERANDS]] + [Operand(name, 1) for name in names[:_NEAR]]


def _guesses(run: Run, name: str, tiles: Ints) -> Iterator[Iterable[Guess]]:
    """Yield each rule in the ways in which its rows can lie. The simplest rules come first."""
    few, own = even_sample(tiles, _TILES), Operand(name)
    operands = [one for one in _operands_before(run, tiles) if one != Operand(name, 1)]
    sources = ints([run.latest(operand, few) for operand in operands]).reshape(len(operands), len(few))
    is_usable = run.has_values(sources).mean(axis=1) >= MOST
    operands, sources = [one for one, kept in zip(operands, is_usable, strict=True) if kept], sources[is_usable]
    if not operands:
        return
    counts = {
        one: most_common(run.rows.count[some[run.has_values(some)]])
        for one, some in zip(operands, sources, strict=True)
    }

    def samples(*used: Operand, size: int = _MOST_SAMPLED) -> Iterator[Sample]:
        some = few if size == _MOST_SAMPLED else even_sample(tiles, _LOOKED_BACK)
        if np.logical_and.reduce([run.has_values(run.latest(one, some)) for one in used]).any():
            most = max(size // max(counts[one] for one in used), _TILES // 2)
            yield Sample(run, name, some, used, most)

    for candidate in _candidates(run, few, sources):
        used = [operands[number] for number in candidate.operands]
        if any(one.name != name for one in used) or candidate.linear:  # that a value seldom changes is no rule
            yield (guess for sample in samples(*used) for guess in elementwise.guesses(sample, candidate))
    count, running = most_common(run.rows.count[few]), [(), (own,)][: 1 + (own in operands)]
    plain = [one for one in operands if not one.back and one != own]
    for rows, more in ((one, more) for more in running for one in plain[: 2 * _NEAR] if counts[one] > count):
        if any(guess.share >= MOST for sample in samples(rows, *more) for guess in reductions.of_rows(sample)):
            yield (guess for sample in samples(rows, *more, size=_ROWS_SAMPLED) for guess in reductions.of_rows(sample))
    for pair, more in ((pair, more) for more in running for pair in permutations(plain[:_NEAR][::-1], 2)):
        if reductions.inner_length(count, *(counts[one] for one in pair)):
            yield (guess for sample in samples(*pair, *more, size=1) for guess in reductions.products(sample))


def _candidates(run: Run, tiles: Ints, sources: Ints) -> list[elementwise.Candidate]:
    """Those that fit the most tiles come first, and of those the simplest."""
    column = next((one for one in _COLUMNS if is_ordinary(run.values_at(tiles, one)).mean() >= 1 / 4), 0)
    result, firsts = run.values_at(tiles, column), run.values_at(sources.ravel(), column).reshape(sources.shape)
    found = elementwise.candidates(result, firsts, run.type_of(tiles[0]), Closeness(run, tiles[0], result))
    return sorted(found, key=lambda candidate: -candidate.hits)[:_MOST_CANDIDATES]
