"""`steps`, for the command and the library alike."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import count
from typing import Any

from dumpview.analysis.check.allowed import Allowed
from dumpview.analysis.diff.difference import Difference
from dumpview.analysis.select import Selection
from dumpview.analysis.steps.check import Budget, Checked
from dumpview.analysis.steps.flow import DataFlow, Judging, found_rules, given_rules
from dumpview.analysis.steps.run import Run, is_name, runs_in
from dumpview.analysis.steps.syntax import Rule, parse_rule
from dumpview.api.diff_options import DiffOptions
from dumpview.api.diff_reading import Collector, no_tensors
from dumpview.api.reading import Dump, Path, known_filters, source_of
from dumpview.api.source import GivenLabels, GivenSource, Listener, Source
from dumpview.io.writing import new_file
from dumpview.messages import SEMICOLON, Text, joined
from dumpview.model.errors import InputError, OptionError
from dumpview.model.html import html_table
from dumpview.model.ranges import Choice
from dumpview.output.terminal import printed
from dumpview.render.recipe import RULES_HEADER, Section, labels_text
from dumpview.tensors.collect import dump_order
from dumpview.tensors.labels import Label, Labels, as_table
from dumpview.tensors.shapes import parse_layout, parse_shape
from dumpview.tensors.view import View

_Rule = str | Callable[..., Any]
GivenRules = _Rule | Iterable[_Rule] | Mapping[str, _Rule] | None
_NOTHING = Text(
    "there is nothing to check: no checkpoint follows from the ones before it by a simple rule. Dump the operands "
    "and the result of a step, whole and on the same core, or give a rule such as --rule 'd9 = d6 + d8'"
)


class Steps:
    """What `steps` returns. `str()` gives the report of `dumpview steps`, and it is true if the verdict is OK."""

    def __init__(self, flow: DataFlow) -> None:
        self._flow = flow
        self.verdict: str = flow.outcome.verdict.value
        self.ok: bool = flow.outcome.verdict.passes
        self.first: Difference | None = flow.outcome.first
        self.rows: list[dict[str, Any]] = [
            asdict(row) | {"patterns": [one.name for one in row.patterns]} for row in flow.rows
        ]
        self.notes: list[str] = flow.outcome.notes

    def __bool__(self) -> bool:
        return self.ok

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def __str__(self) -> str:
        from dumpview.render.steps import print_report

        return printed(print_report, self._flow)

    def __repr__(self) -> str:
        return f"<dumpview.Steps: {str(self).splitlines()[0]}>"

    def _repr_html_(self) -> str:
        return html_table(str(self).splitlines()[0], self.rows, ("rule", "tiles", "broken", "not_judged", "location"))


def steps(
    dump: Dump | Path | Iterable[Path],
    rules: GivenRules = None,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    shape: str | Sequence[int] | None = None,
    layout: str | None = None,
    as_type: str | None = None,
    labels: GivenLabels = None,
    source: GivenSource = None,
    save_labels: Path | None = None,
    force: bool = False,
    allow: str | Sequence[str] = (),
    strict: bool = True,
    **filters: Choice,
) -> Steps:
    """`dumpview steps`, with its options and the filters of `Dump.tensors`.

    `rules` is a rule such as `"d9 = d6 + d8"`, a list of them, or a dict such as `{"d9": lambda d6, d8: d6 + d8}`.
    A function is called for each tile, and its parameters name its operands. With no rules, they are searched for.
    """
    options = DiffOptions.of(locals(), known_filters(filters))
    return Steps(data_flow(replace(source_of(dump, labels, source), as_type=as_type), rules, options, Listener()))


def data_flow(source: Source, given: GivenRules, options: DiffOptions, listener: Listener) -> DataFlow:
    try:
        return _data_flow(source, _parsed(given), options, listener)
    finally:
        listener.done_reading()


def _parsed(given: GivenRules) -> list[Rule]:
    if isinstance(given, Mapping):
        return [parse_rule(rule, left) for left, rule in given.items()]
    return [parse_rule(rule) for rule in ([given] if isinstance(given, str) or callable(given) else given or ())]


def _data_flow(source: Source, rules: list[Rule], options: DiffOptions, listener: Listener) -> DataFlow:
    collector, allowed = Collector(listener, strict=options.strict), Allowed(options.allow)
    view = View(parse_shape(options.shape), parse_layout(options.layout), source.labels)
    rows, chosen = collector.all_tensors(source, options.filters, must_match=None)
    has_failed = any(found.severity == "error" for found in collector.failures())
    if not chosen.any() and not has_failed:
        raise no_tensors(Selection(**options.filters), rows)
    order = dump_order(rows)
    runs = list(runs_in(view.apply(rows.take(order)), chosen[order], has_losses=bool(collector.not_read)))
    saved = [label for label in source.labels.by_name.values() if label.rule and not rules]
    budget, missing = Budget(rows), []
    checked = [one for rule in rules if runs for one in given_rules(runs, rule, budget)]
    for label in saved:
        rule = _rule_of(label, source.labels)
        if all(
            any(len(run.tiles_of(one)) for run in runs) for one in (rule.name, *(one.name for one in rule.operands))
        ):
            checked += given_rules(runs, rule, budget)
        else:
            missing.append(Text("the rule of {label} names a checkpoint that was not dumped", label=label.name))
    if not rules and not saved:
        checked = list(_searched(runs, listener))
    listener.busy(Text("comparing"))
    flow = Judging(runs, options.tolerance(), source.labels, collector.unsure).flow(
        checked, are_given=bool(rules or saved)
    )
    flow.outcome.not_read += missing
    collector.add_findings(flow.outcome, allowed, view, source.kernel)
    if not (flow.outcome.compared or flow.outcome.first):
        raise InputError(joined([*missing, _NOTHING], SEMICOLON))
    if options.save_labels:
        _save_rules(flow, source.labels, options.save_labels, options.force)
    return flow


def _searched(runs: list[Run], listener: Listener) -> Iterator[Checked]:
    names = [[name for name in run.checkpoints if run.chosen[run.tiles_of(name)].any()] for run in runs]
    done, total = count(), sum(map(len, names))
    for run, own in zip(runs, names, strict=True):
        yield from found_rules(run, own, lambda: listener.working(Text("finding rules"), next(done), total))


def _rule_of(label: Label, labels: Labels) -> Rule:
    try:
        return parse_rule(label.rule or "", label.name if is_name(label.name) else f"d{label.descs.spans[0][0]}")
    except OptionError as error:
        template = "{file}: label {name!r}: {error}"
        raise OptionError(Text(template, file=labels.origin, name=label.name, error=error)) from None


def _save_rules(flow: DataFlow, labels: Labels, path: str | os.PathLike[str], force: bool) -> None:
    sections = {name: Section(name=name, table=as_table(entry)) for name, entry in labels.entries.items()}
    pinned: dict[str, str] = {}
    for line in flow.lines:
        if not (row := line.row) or row.desc is None or "= function(" in row.rule:
            continue
        name = row.label if row.label in labels.by_name and row.label else f"d{row.desc}"
        section = sections.setdefault(name, Section(name=name, table={"desc": row.desc}))
        if sum(other.name == line.name for other in flow.lines) > 1 and not row.given:
            section.comments.append(f"NOT PINNED: several kernels dump it, and one of them has {row.rule}")
            continue
        if pinned.setdefault(name, row.rule) != row.rule:
            section.comments.append(f"NOT PINNED: a label holds one rule, and this one also has {row.rule}")
            continue
        section.table = {**section.table, "rule": row.rule}
        section.comments += ["FAILED: some tiles broke this rule in the run that it was saved from."] * bool(row.broken)
    with new_file(os.fspath(path), force) as staged:
        staged.write_bytes(labels_text(RULES_HEADER, sections.values()).encode())
