"""A trace beside other goldens. Its steps are optional goldens, and everything else is a result."""

import os
from collections.abc import Sequence

import numpy as np

from dumpview.formats.golden.golden import Golden, joined
from dumpview.formats.golden.stored import Stored
from dumpview.messages import Text
from dumpview.model.dtypes import BYTES, Array
from dumpview.model.errors import OptionError

_LEAST_RESULT = 32  # values; a smaller array at the end of a script is a tiling, or a figure that it prints
_SAMPLE, _CAST_RTOL = 64, 1e-2  # values that are held against each other, and what a cast to bfloat16 changes


def is_optional(stored: Stored) -> bool:
    return stored.step is not None and not stored.is_result


def results_of(golden: Golden) -> Golden:
    return golden._replace(tensors={key: one for key, one in golden.tensors.items() if not is_optional(one)})


def with_results(goldens: Sequence[Golden]) -> Golden:
    """Return one golden with the steps in their order, and then the results."""
    traces, others = [one for one in goldens if one.has_steps], [one for one in goldens if not one.has_steps]
    if len(traces) > 1:
        template = "{one} and {other} are both traces; name only one"
        raise OptionError(Text(template, one=traces[0].name, other=traces[1].name))
    trace, name = traces[0], ", ".join(golden.name for golden in goldens)
    steps = dict(sorted(trace.tensors.items(), key=lambda item: item[1].step.order if item[1].step else 0))
    files = [one._replace(doubt=None) if one.doubt and _twins(one.tensors[None], steps) else one for one in others]
    names = [os.path.basename(os.path.normpath(one.name)) for one in files]
    given = joined(
        name, dict(zip(names if len(set(names)) == len(names) else [one.name for one in files], files, strict=True))
    )
    results, notes = (
        {key: steps.pop(key) for key in [key for key in steps if not is_optional(steps[key])]},
        list(trace.notes),
    )
    is_lone = len(given.tensors) == 1 and None in files[0].tensors and not results
    for key, stored in given.tensors.items():
        twins = [steps.pop(twin) for twin in _twins(stored, steps)]
        if twins and stored.shape is None and not stored.forced:
            stored = twins[0]
        results[None if is_lone else key] = stored._replace(step=twins[0].step if twins else None, is_result=True)
    if not trace.notes:  # or else the step may have been left out
        _refuse_an_output(results)
    if not results and (key := _last_computed(trace._replace(tensors=steps))):
        results[None] = steps.pop(key)._replace(is_result=True)
        notes.append(Text("no final golden was named, so the script's last step is used as the result: {key}", key=key))
    steps = {f"{key} (step)" if key in results else key: stored for key, stored in steps.items()}
    return given._replace(tensors=steps | results, forced=None, notes=tuple(notes))


def _refuse_an_output(results: dict[str | None, Stored]) -> None:
    """The traced script has written its goldens. A like file that it has not written is usually the kernel's output."""
    traced = {len(stored.data): key for key, stored in results.items() if stored.step}
    for key, stored in results.items():
        if not stored.step and stored.shape is None and len(stored.data) in traced:
            template = (
                "the script computed the golden {traced}, but not {key}. If {key} is the kernel's output, leave it "
                "out, or name it first instead of the dump"
            )
            raise OptionError(Text(template, traced=traced[len(stored.data)], key=key))


def _twins(stored: Stored, steps: dict[str | None, Stored]) -> list[str | None]:
    """Return the keys of the steps that have the same bytes."""
    ours = np.frombuffer(stored.data, "u1")
    alike = ((key, np.frombuffer(step.data, "u1")) for key, step in steps.items() if len(step.data) == len(ours))
    return [key for key, data in alike if np.array_equal(data[:_SAMPLE], ours[:_SAMPLE]) and np.array_equal(data, ours)]


def _last_computed(trace: Golden) -> str | None:
    """Scripts often end by casting their inputs in order to save them. Such a copy is no result."""
    samples: dict[int, list[Array]] = {}
    last, last_sample = None, None
    for key in trace.tensors:
        data_type, raw, _ = trace.values(key, BYTES)
        if len(raw) < _LEAST_RESULT:
            continue
        sample, earlier = data_type.widen(raw[:: -(-len(raw) // _SAMPLE)]), samples.setdefault(len(raw), [])
        original = next((one for one in earlier if np.allclose(one, sample, _CAST_RTOL, 1e-7, equal_nan=True)), None)
        if original is None:
            earlier.append(last_sample := sample)
        if original is None or original is last_sample:
            last = key
    return last
