"""From pairings to the outcome."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from dumpview.analysis.diff.assembled import Assembled
from dumpview.analysis.diff.bracket import Bracket, Seen, bracket, is_cleared
from dumpview.analysis.diff.compared import Compared, checkpoint_of, descs_in
from dumpview.analysis.diff.cores import Cores
from dumpview.analysis.diff.doubts import too_few_digits
from dumpview.analysis.diff.first import Wrong, rank_flaws
from dumpview.analysis.diff.flow import Flow, Step
from dumpview.analysis.diff.measure import is_exact
from dumpview.analysis.diff.misread import Unsure, doubt_the_reading
from dumpview.analysis.diff.noise import bias
from dumpview.analysis.diff.origin import is_fed_by, origin_in_words, wrong_turns
from dumpview.analysis.diff.outcome import Judged, Outcome
from dumpview.analysis.diff.pairing import Claim, Pairing, earliest
from dumpview.analysis.diff.patterns.explain import explain
from dumpview.analysis.diff.result import name_of_descs
from dumpview.analysis.diff.tolerance import Rounded, Tolerance
from dumpview.messages import Text
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.names import short_list
from dumpview.model.records import CUBE, VECTOR, core_rank
from dumpview.model.verdict import Verdict
from dumpview.tensors.labels import Labels
from dumpview.tensors.scale import typical_size

_MOST_EXPLAINED = 8  # checkpoints whose patterns are looked for, from the first wrong one on
_GOLDEN_SAMPLE, _DUMP_SAMPLE = 1 << 18, 1 << 14  # values; a golden has few tensors, but a dump can have many


def judge(
    pairings: Iterable[Pairing],
    tolerance: Tolerance,
    *,
    labels: Labels,
    has_losses: bool = False,
    has_steps: bool = False,
    unsure: Unsure,
) -> Outcome:
    """`has_losses` says that the input lacks records, which explains any that are missing or left over."""
    judging = _Judge(tolerance, labels, unsure, has_steps=has_steps)
    launches: dict[tuple[int, int], dict[Step, Pairing]] = defaultdict(dict)
    for pairing in pairings:
        for flaw in pairing.flaws if has_losses else ():
            if flaw.difference.kind in ("missing", "extra"):
                flaw.verdict = Verdict.INCOMPLETE
        if len(pairing.members) or pairing.flaws:
            step = judging.step(pairing)
            launches[step.rank.source, step.rank.launch][step] = pairing
    for launch in sorted(launches):
        judging.judge_launch(launches.pop(launch))
    return judging.outcome()


class _Judge:
    def __init__(self, tolerance: Tolerance, labels: Labels, unsure: Unsure, *, has_steps: bool) -> None:
        self._unsure = unsure
        self._tolerance, self._labels, self._has_steps = tolerance, labels.by_name, has_steps
        self._label_places = {name: place for place, name in enumerate(labels.by_name)}
        self._judged: list[Judged] = []
        self._wrong: list[tuple[Wrong, Step, Flow]] = []
        self._not_compared: dict[str, None] = {}
        self._without_golden: list[tuple[int, Pairing]] = []
        self._biased: dict[str, dict[str, None]] = defaultdict(dict)  # the names of checkpoints, by the way they lean
        self._typical_of_golden: dict[tuple[str | None, dtypes.DataType, int], float] = {}

    def outcome(self) -> Outcome:
        outcome = Outcome(self._judged, not_compared=list(self._not_compared), without_golden=self._without_golden)
        if self._wrong:
            self._explain(outcome)
        for way, names in self._biased.items():
            template = (
                "the errors of {names} are within the tolerance, but nearly all go {way}; "
                "the rounding mode of a Cast can cause that"
            )
            outcome.notes.append(Text(template, names=short_list(list(names)), way=way))
        return outcome

    def step(self, pairing: Pairing) -> Step:
        rows = (pairing.golden and pairing.golden.series) or pairing.members
        if not len(rows):
            return Step(rank=pairing.flaws[0].rank, first_dumps={})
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
            step.rounded = Rounded(data_type, name_of_descs(descs, shared._name), assumed=not pairing.expected)
        return step

    def judge_launch(self, pairings: dict[Step, Pairing]) -> None:
        flow = Flow(list(pairings))
        comparisons = {
            step: self._compare(pairings[step], step, flow) for step in flow.steps if _is_chosen(pairings[step])
        }
        results = [step for step, pairing in pairings.items() if pairing.golden and pairing.golden.is_result]
        result = None
        if results:
            result = comparisons.get(results[0]) or self._compare_whole(pairings[results[0]], results[0], flow, {})
        seen = (Seen(pairings[one], self._compare_whole(pairings[one], one, flow, comparisons)) for one in flow.steps)
        cleared, first = bracket(list(seen)) if self._has_steps else Bracket([])
        wrong = []
        for place, (step, compared) in enumerate(comparisons.items()):
            whole = pairings[step]
            if whole in cleared or (is_cleared(compared, result) if compared else not whole.flaws):
                rows = whole.members
                if whole.judged is not None:
                    rows = (whole.rows if compared else rows).take(whole.judged)
                self._not_compared[name_of_descs(descs_in(rows), rows.shared_of(0)._name)] = None
                self._without_golden.append((place, whole))
                continue
            judged = self._judged_of(whole, compared, place, is_last=step is flow.steps[-1])
            judged.is_bracketed = whole is first
            fails = compared if compared and compared.errors.fails else None
            doubt_the_reading(whole, fails, self._unsure, is_default=self._tolerance == Tolerance())
            if fails or whole.flaws:
                wrong.append((Wrong(judged, whole, fails), step, flow))
        rank_flaws([one for one, _, _ in wrong])
        self._wrong += wrong

    def _compare_whole(
        self, whole: Pairing, step: Step, flow: Flow, known: dict[Step, Compared | None]
    ) -> Compared | None:
        """What the filters leave out also shows where the fault lies."""
        is_whole = step in known and (whole.judged is None or whole.judged.all())
        return known[step] if is_whole else self._compare(replace(whole, judged=None), step, flow)

    def _compare(self, whole: Pairing, step: Step, flow: Flow) -> Compared | None:
        if not whole.expected or not (pairing := whole.judged_part()).expected:
            return None
        tolerance = self._tolerance.with_label(self._labels.get(whole.rows.shared_of(0).label or ""))
        compare = partial(Compared, whole, pairing, tolerance, typical=self._typical(whole), exact=step.exact)
        compared = compare(upstream=step.upstream)
        # In a recurrence, the rounding of a later step comes round again from the second loop on.
        if compared.errors.fails and flow.coarsest != step.upstream and compared.is_right_only_at_first:
            return compare(upstream=flow.coarsest)
        return compared

    def _judged_of(self, whole: Pairing, compared: Compared | None, place: int, *, is_last: bool) -> Judged:
        point = checkpoint_of(compared.pairing if compared else whole.judged_part())
        self._judged.append(judged := Judged(point, whole, place))
        if not compared:
            return judged
        compared.fill_in(point)
        judged.assembled = Assembled(compared.pairing, compared.errors.wrong)
        point._assembled = judged.assembled
        if compared.errors.fails:
            return judged
        is_step = whole.golden is not None and whole.golden.claim is Claim.STEP
        if not is_step and (doubt := too_few_digits(compared.rule, is_last=is_last)):
            whole.add_flaw(compared.pairing.rows, "unplaced", Verdict.CANNOT_TELL, doubt, actual=0, expected=0)
        elif point.max_abs and not point.mismatched and (way := bias(compared.rule)):
            self._biased[way][point.name] = None
        return judged

    def _typical(self, pairing: Pairing) -> float:
        assert pairing.expected is not None
        if not pairing.golden:
            return typical_size(pairing.expected.sample(_DUMP_SAMPLE))
        key = (pairing.golden.key, pairing.expected.data_type, pairing.source)
        if key not in self._typical_of_golden:
            self._typical_of_golden[key] = typical_size(pairing.expected.whole().sample(_GOLDEN_SAMPLE))
        return self._typical_of_golden[key]

    def _explain(self, outcome: Outcome) -> None:
        ranked = sorted(self._wrong, key=lambda entry: entry[0].judged.flaws[0].priority)
        first, step, flow = ranked[0]
        for one in [one for one, _, _ in ranked if one.compared][:_MOST_EXPLAINED]:
            assert one.compared is not None
            hints = explain(one.judged, one.compared)
            outcome.notes += hints if one is first else []
        if first.judged.flaws[0].verdict is not Verdict.DIFFERENT:
            return
        others = [(one, its_step) for one, its_step, its_flow in ranked[1:] if its_flow is flow and one.compared]
        later = [one for one, _ in others if one.judged.flow > first.judged.flow]
        later.sort(key=lambda one: one.judged.flow)
        if first.compared and later:
            _trace(first.compared, later, flow)
            outcome.origin = origin_in_words(first.judged.point, [one.judged.point for one in later])
        # A guessed order matters if both a cube and a vector checkpoint are wrong.
        rivals = [one.judged.point.name for one, its_step in others if not step.core_kinds & its_step.core_kinds]
        if flow.guess and rivals:
            template = (
                "no dump records the order between cube and vector cores, so it is a guess from {source} that "
                "{first} comes before {rivals}. A labels file can set the order"
            )
            outcome.notes.append(
                Text(template, first=first.judged.point.name, rivals=short_list(rivals), source=flow.guess)
            )


def _is_chosen(pairing: Pairing) -> bool:
    return pairing.judged is None or bool(pairing.flaws or pairing.judged.any())


def _first_dumps(rows: TensorRows) -> dict[str | None, int]:
    if len(rows) == 1:
        return {rows.shared_of(0).core: int(rows.order[0])}
    cores = Cores(rows)
    return dict(zip(cores.names, rows.order[cores.first_rows].tolist(), strict=True))


def _trace(first: Compared, later: list[Wrong], flow: Flow) -> None:
    cores = {core_rank(core) for core in {core for step in flow.steps for core in step.first_dumps}}
    cubes, vectors = ([core.number for core in cores if core.kind == kind] for kind in (CUBE, VECTOR))
    vectors_per_cube = 1 if sorted(cubes) == sorted(vectors) else 2
    origin = wrong_turns(first)
    for one in later:
        assert one.compared is not None
        one.judged.point.follows_from_first = is_fed_by(one.compared, origin, vectors_per_cube)
