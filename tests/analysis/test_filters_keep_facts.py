"""No filter may change a fact about what it keeps: every command is held against its own unfiltered result."""

import shutil
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from dumpbuild import Dumped, Printed, Stamped, ring_file, workspace
from helpers import jsonl, run

SLOT_SIZE = 1024
A2_SLOTS = {0: "AIV", 1: "AIV", 2: "AIV", 50: "AIC"}
SLOTS_950 = {0: "AIV", 1: "AIV", 2: "AIV", 72: "AIC", 80: "AIC"}
# Shrinking a failure takes minutes, as each attempt runs several commands.
examples = settings(max_examples=settings().max_examples // 2, phases=[Phase.generate])

tensors = st.builds(
    lambda desc, value, code, position: Dumped(desc, np.array([1, value], code), position=position),
    st.integers(1, 3),
    st.sampled_from([0, 2, 3, np.nan, np.inf]),
    st.sampled_from(["f2", "f4"]),
    st.sampled_from(["GM", "L1"]),
)
stamps = st.builds(Stamped, st.integers(1, 3), st.integers(1, 1000))
too_large = st.just(Dumped(1, np.ones(SLOT_SIZE, "f2")))
messages = st.builds(Printed, st.just("[ASSERT] k.cpp:1: Assertion `n' no\n"), failed=st.just(True))
calls = st.lists(
    st.one_of(tensors, tensors, tensors, stamps, stamps, messages, st.just(Printed("hi\n")), too_large),
    min_size=1,
    max_size=8,
)
FILTER_VALUES = {
    "core": ["AIV-0", "AIV-1", "AIC", "AIV"],
    "desc": ["1", "2", "1,3"],
    "loop": ["0", "1.."],
    "launch": ["0", "1"],
    "type": ["tensor", "timestamp", "tensor,timestamp"],
    "data-type": ["half", "float"],
    "position": ["GM"],
}
one_filter = st.sampled_from([(name, value) for name, values in FILTER_VALUES.items() for value in values])
filters = st.lists(one_filter, min_size=1, max_size=2).map(dict)


@dataclass
class Input:
    kind: str
    launches: list  # of {slot: calls}

    def write(self, path):
        path.mkdir(parents=True)
        if self.kind == "ring":
            for slot, its_calls in self.launches[0].items():
                half = len(its_calls) // 2  # two blocks on each physical core
                blocks = [call.in_ring(slot + 100 * (at >= half)) for at, call in enumerate(its_calls)]
                (path / f"ring_{slot}.bin").write_bytes(
                    ring_file(blocks, physical=slot, kind=SLOTS_950.get(slot, "AIC"))
                )
            return path
        dump = path / "dump.bin"
        dump.write_bytes(b"".join(workspace(cores, SLOT_SIZE, slots=108) for cores in self.launches))
        if self.kind != "workspace":
            dump.write_bytes(run("parse", dump, "-f", self.kind).raw)
        return dump

    def changed(self):
        """The same, but with other values at desc 2."""

        def change(call):
            return replace(call, values=call.values + 1) if isinstance(call, Dumped) and call.desc == 2 else call

        return Input(self.kind, [{slot: list(map(change, one[slot])) for slot in one} for one in self.launches])


@st.composite
def inputs(draw):
    slots = st.sampled_from(list(draw(st.sampled_from([A2_SLOTS, SLOTS_950]))))
    launches = st.lists(st.dictionaries(slots, calls, min_size=1, max_size=4), min_size=1, max_size=2)
    return Input(draw(st.sampled_from(["workspace", "workspace", "ring", "text", "jsonl"])), draw(launches))


@contextmanager
def written(*sources):
    folder = Path(tempfile.mkdtemp())
    try:
        yield folder, *(source.write(folder / f"input{number}") for number, source in enumerate(sources))
    finally:
        shutil.rmtree(folder)


def words(selected, *, without=()):
    return [word for name, value in selected.items() if name not in without for word in (f"--{name}", value)]


def by(rows, *keys):
    return {tuple(row[key] for key in keys): row for row in rows}


def pick(row, *keys):
    return {key: row[key] for key in keys}


@examples
@given(inputs(), filters)
def test_parse_only_leaves_records_out(source, selected):
    with written(source) as (_, path):
        whole, kept = jsonl(path).records, jsonl(path, *words(selected)).records
    remaining = iter(whole)
    assert all(record in remaining for record in kept)
    places = by(kept, "launch", "core")
    assert all(one in kept for one in whole if one["type"] == "warning" and (one["launch"], one["core"]) in places)


@examples
@given(inputs(), filters | filters.map(lambda selected: {**selected, "type": "tensor"}))
def test_stats(source, selected):
    def stats(*options):
        return run("stats", path, "--by", "tensor", "-f", "json", *options).json

    with written(source) as (_, path):
        whole, kept = stats(), stats(*words(selected))
        # A core's row adds up its launches.
        cores = by(stats("--launch", selected.get("launch", "0.."))["cores"], "core")
    assert all(row in whole["tensors"] for row in kept["tensors"])
    for key, row in by(kept["cores"], "core").items():
        facts = ("bytes_used", "peak_use", "overflowed")
        assert pick(row, *facts) == pick(cores[key], *facts)


@examples
@given(inputs(), filters)
def test_check(source, selected):
    with written(source) as (_, path):
        whole, done = run("check", path, "-f", "json").json, run("check", path, "-f", "json", *words(selected))
        places = by(jsonl(path, *words(selected)).records, "launch", "core")
    if done.status == 2:
        assert "match nothing" in done.err
        return
    unfiltered = by(whole, "kind", "launch", "core")
    for key, found in by(done.json, "kind", "launch", "core").items():
        if found["kind"] == "non_finite":
            assert found["last_clean"] == unfiltered[key]["last_clean"]
            is_first = pick(found, "desc", "loop") == pick(unfiltered[key], "desc", "loop")
            assert is_first != ("the filters leave out" in found["message"])
        elif found["kind"] == "overflow" or (found["kind"] == "stopped_early" and "core" not in selected):
            assert found == unfiltered[key]
    lasting = ("overflow",) if "core" in selected else ("overflow", "stopped_early")
    assert all(one in done.json for one in whole if one["kind"] in lasting and (one["launch"], one["core"]) in places)


@examples
@given(inputs(), filters)
def test_show(source, selected):
    with written(source) as (_, path):
        for tensor in jsonl(path, *words(selected)).of_type("tensor")[-1:]:
            this_one = words({name: str(tensor[name]) for name in ("launch", "core", "desc", "loop")})
            this_one += ["--slice", ":2"]  # a longer tensor would take several lines
            others = words(selected, without=("launch", "core", "desc", "loop"))
            shown = run("show", path, *this_one, *others).out.splitlines()
            assert shown == run("show", path, *this_one).out.splitlines()
            assert f"loop {tensor['loop']}" in shown[0]
            np.testing.assert_array_equal(np.array(shown[2].split(), float), np.array(tensor["values"][:2], float))


@examples
@given(inputs(), filters)
def test_timeline(source, selected):
    # The cycles rise, but for one place in each core.
    ticks = [Stamped(desc, cycle) for desc, cycle in [(1, 10), (2, 5), (3, 30), (1, 70), (2, 75), (3, 90)]]
    source = Input(source.kind, [{slot: ticks + one[slot] for slot in one} for one in source.launches])
    with written(source) as (_, path):
        whole, done = run("timeline", path, "-f", "json"), run("timeline", path, "-f", "json", *words(selected))
    if done.status == 2:
        assert "match nothing" in done.err or "no interval" in done.err
        return
    assert done.json["clock_mhz"] == whole.json["clock_mhz"]
    for kept in done.json["intervals"]:
        own = [row for row in whole.json["intervals"] if pick(row, "launch", "core") == pick(kept, "launch", "core")]
        assert kept in own or ("desc" in selected and _is_sum_of_successive(kept, own))


def _is_sum_of_successive(joined, intervals):
    for first in range(len(intervals)):
        cycle = joined["start"]
        for row in intervals[first:]:
            if row["start"] != cycle:
                break
            cycle += row["cycles"]
            if (row["to"], cycle) == (joined["to"], joined["start"] + joined["cycles"]):
                return True
    return False


@examples
@given(inputs(), inputs(), filters, st.sampled_from(["npy", "tree", "tree"]))
def test_export(first, second, selected, to):
    def export(name, *options):
        run("export", *paths, "--to", to, "-o", folder / name, *options)
        return {path.relative_to(folder / name): path.read_bytes() for path in (folder / name).rglob("*.*")}

    with written(first, second) as (folder, *paths):
        if first.kind == second.kind == "jsonl":
            paths.pop()  # one of them is enough
        whole, kept = export("whole"), export("kept", *words(selected))
        count = len(jsonl(*paths, *words(selected)).of_type("tensor"))
    assert sum(path.suffix in (".npy", ".bin") for path in kept) == count
    for path, data in kept.items():
        if path.suffix == ".csv":
            assert set(data.splitlines()) <= set(whole[path].splitlines())
        elif path.suffix != ".json":  # which lists the types of the files that were written
            assert data == whole[path]


@examples
@given(inputs(), filters)
def test_diff(source, selected):
    def diff(*options):
        return run("diff", actual, expected, "-f", "json", *options)

    with written(source, source.changed()) as (_, actual, expected):
        done, kept = diff(*words(selected)), jsonl(actual, *words(selected)).of_type("tensor")
        if not kept:
            assert done.status == 2 or done.json["verdict"] == "FAILED"
            return
        at_desc_2 = [tensor for tensor in kept if tensor["desc"] == 2]
        assert done.json["compared"] == sum(len(tensor["values"]) for tensor in kept)
        assert done.json["mismatched"] == sum(not isinstance(x, str) for one in at_desc_2 for x in one["values"])
        if (first := done.json["first"]) and first["kind"] == "value":
            alone = diff(*words({name: str(first[name]) for name in ("launch", "core", "desc", "loop")}))
            assert alone.json["first"] == first
