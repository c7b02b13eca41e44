"""From pairings to the result."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dumpview.analysis.diff.assembled import Assembled
from dumpview.analysis.diff.compared import Compared, checkpoint_of, descs_in
from dumpview.analysis.diff.cores import Cores
from dumpview.analysis.diff.explain import explain
from dumpview.analysis.diff.first import set_first
from dumpview.analysis.diff.flow import Flow, Step
from dumpview.analysis.diff.measure import is_exact
from dumpview.analysis.diff.noise import bias
from dumpview.analysis.diff.origin import is_fed_by, origin_in_words, wrong_turns
from dumpview.analysis.diff.pairing import Pairing, earliest
from dumpview.analysis.diff.result import Checkpoint, Result, name_of_descs
from dumpview.analysis.diff.tolerance import Rounded, Tolerance
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.names import short_list
from dumpview.model.records import CUBE, VECTOR, core_rank
from dumpview.tensors.labels import Labels
from dumpview.tensors.scale import typical_size

_MOST_EXPLAINED = 8  # checkpoints whose patterns are looked for, from the first wrong one on
_GOLDEN_SAMPLE, _DUMP_SAMPLE = 1 << 18, 1 << 14  # values; a golden has few tensors, but a dump can have many


class _Judged(NamedTuple):
    point: Checkpoint
    step: Step
    flow: Flow
    pairing: Pairing
    compared: Compared | None  # if values are wrong


def judge(
    pairings: Iterable[Pairing], tolerance: Tolerance, *, labels: Labels, unused_goldens: Sequence[str] = ()
) -> Result:
    return _Judge(tolerance, labels).result(pairings, unused_goldens)


class _Judge:
    def __init__(self, tolerance: Tolerance, labels: Labels) -> None:
        self._tolerance, self._labels = tolerance, labels.by_name
        self._label_places = {name: place for place, name in enumerate(labels.by_name)}
        self._points: list[Checkpoint] = []
        self._wrong: list[_Judged] = []
        self._not_compared: dict[str, None] = {}
        self._biased: dict[str, dict[str, None]] = defaultdict(dict)  # the names of checkpoints, by the way they lean
        self._typical_of_golden: dict[tuple[str | None, dtypes.DataType, int], float] = {}

    def result(self, pairings: Iterable[Pairing], unused_goldens: Sequence[str]) -> Result:
        launches: dict[tuple[int, int], dict[Step, Pairing]] = defaultdict(dict)
        for pairing in pairings:
            if len(pairing.members) or pairing.first_flaws:
                step = self._step(pairing)
                launches[step.rank.source, step.rank.launch][step] = pairing
        for launch in sorted(launches):
            self._judge_launch(launches.pop(launch))
        result = Result(self._points, [], unused_goldens=list(unused_goldens), not_compared=list(self._not_compared))
        if self._wrong:
            self._explain(result)
        for way, names in self._biased.items():
            text = f"the errors of {short_list(list(names))} are within the tolerance, but nearly all go {way}"
            result.notes.append(f"{text}; a cast's rounding mode can do that")
        return result

    def _step(self, pairing: Pairing) -> Step:
        rows = pairing.members
        if not len(rows):
            return Step(rank=pairing.first_flaws[0]._rank, first_dumps={})
        first, descs = earliest(rows), descs_in(rows)
        shared = rows.shared_of(first)
        label, data_type = self._labels.get(shared.label or ""), dtypes.named(shared.data_type)
        step = Step(
            rank=pairing.rank_of(rows, first),
            first_dumps=_first_dumps(rows),
            position=shared.position,
            desc=descs[0] if descs else None,
            label_order=label.order if label else None,
            label_place=self._label_places.get(shared.label or ""),
            golden_place=pairing.golden.rank if pairing.golden else None,
        )
        if pairing.expected:
            step.exact = is_exact(pairing.actual, pairing.expected)
        if data_type.kind == "float" and not step.exact:
            step.rounded = Rounded(data_type, name_of_descs(descs, shared.label), assumed=not pairing.expected)
        return step

    def _judge_launch(self, pairings: dict[Step, Pairing]) -> None:
        flow, wrong = Flow(list(pairings)), []
        for place, step in enumerate(flow.steps):
            whole = pairings.pop(step)
            if whole.judged is not None and len(whole.judged) and not whole.judged.any():
                continue
            if whole.expected is None and not whole.flaws:
                rows = whole.members if whole.judged is None else whole.members.take(whole.judged)
                self._not_compared[name_of_descs(descs_in(rows), rows.shared_of(0).label)] = None
                continue
            pairing = whole.judged_part()
            point = checkpoint_of(pairing)
            point._flow = place
            self._points.append(point)
            compared = self._compare(point, whole, pairing, step)
            if compared or pairing.first_flaws:
                wrong.append(_Judged(point, step, flow, whole, compared))
        non_finite = any(one.compared.errors.non_finite for one in wrong if one.compared)
        for one in wrong:
            set_first(one.point, one.pairing, one.compared, non_finite=non_finite)
        self._wrong += wrong

    def _compare(self, point: Checkpoint, whole: Pairing, pairing: Pairing, step: Step) -> Compared | None:
        """Fill in the checkpoint's figures. Only a comparison that fails is kept."""
        if not pairing.expected:
            return None
        tolerance = self._tolerance.with_label(self._labels.get(point.label or ""))
        typical = self._typical(whole)
        compared = Compared(whole, pairing, tolerance, typical=typical, upstream=step.upstream, exact=step.exact)
        compared.fill_in(point)
        point._assembled = Assembled(pairing, compared.errors.wrong if point.mismatched else None)
        if compared.errors.fails:
            return compared
        if not step.exact and not point.mismatched and (way := bias(compared.rule)):
            self._biased[way][point.name] = None
        return None

    def _typical(self, pairing: Pairing) -> float:
        assert pairing.expected is not None
        data_type = pairing.expected.data_type
        if not pairing.golden:
            return typical_size(data_type.widen(pairing.expected.sample(_DUMP_SAMPLE)))
        key = (pairing.golden.key, data_type, pairing.source)
        if key not in self._typical_of_golden:
            sample = pairing.expected.whole().sample(_GOLDEN_SAMPLE)
            self._typical_of_golden[key] = typical_size(data_type.widen(sample))
        return self._typical_of_golden[key]

    def _explain(self, result: Result) -> None:
        wrong = sorted(self._wrong, key=lambda one: one.point.first._priority if one.point.first else ())
        first = wrong[0]
        for one in [one for one in wrong if one.compared][:_MOST_EXPLAINED]:
            assert one.compared is not None
            hints = explain(one.point, one.compared)
            if one is first:
                result.notes += hints
        later = [
            one for one in wrong if one.flow is first.flow and one.point._flow > first.point._flow and one.compared
        ]
        if first.compared and later:
            _trace(first, later)
            result.origin = origin_in_words(first.point, [one.point for one in later])
        result.notes += _doubt_about_order(first, wrong[1:])


def _first_dumps(rows: TensorRows) -> dict[str | None, int]:
    if len(rows) == 1:
        return {rows.shared_of(0).core: int(rows.order[0])}
    cores = Cores(rows)
    return dict(zip(cores.names, rows.order[cores.first_rows].tolist(), strict=True))


def _trace(first: _Judged, later: list[_Judged]) -> None:
    assert first.compared is not None
    cores = {core_rank(core) for core in {core for step in first.flow.steps for core in step.first_dumps}}
    cubes, vectors = ([core.number for core in cores if core.kind == kind] for kind in (CUBE, VECTOR))
    vectors_per_cube = 1 if sorted(cubes) == sorted(vectors) else 2
    origin = wrong_turns(first.compared)
    for one in later:
        assert one.compared is not None
        one.point.follows_from_first = is_fed_by(one.compared, origin, vectors_per_cube)


def _doubt_about_order(first: _Judged, others: list[_Judged]) -> list[str]:
    """A guessed order matters if both a cube and a vector checkpoint are wrong."""
    kinds = first.step.core_kinds
    rivals = [one.point.name for one in others if one.flow is first.flow and not kinds & one.step.core_kinds]
    if not first.flow.guess or not rivals:
        return []
    return [
        f"that {first.point.name} comes before {short_list(rivals)} is a guess from {first.flow.guess}: no dump "
        "records the order between cube and vector cores. The order of a labels file settles it"
    ]
