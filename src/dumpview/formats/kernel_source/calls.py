"""The dump calls of a kernel, and which of them a desc can come from."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from dumpview.formats.kernel_source.descs import Evaluation, Series, Values
from dumpview.formats.kernel_source.files import Definition, Place
from dumpview.formats.kernel_source.program import MOST_USES, Program, Use, bound
from dumpview.formats.kernel_source.text import arguments_at, substituted

# Each takes the tensor first, and then the desc.
_DUMP_FUNCTIONS = ("DumpTensor", "DumpAccChkPoint")
_CALL_STATEMENT = re.compile(r"[;{})]\s*([\w:.>-]+)\s*(?:<[^;()]*>)?\(")
_NO_WORK = re.compile(r"(?i)dump|debug|dbg|print|show|assert|barrier|sync|flag|^(if|for|while|switch)$")
_LONGEST_EXPRESSION = 100  # characters, as for a label
_LONGEST_LINE = 200


class Call(NamedTuple):
    expression: str  # what is dumped, such as `outLocal[t * N]`
    location: str  # `kernel.cpp:11`
    line_text: str  # that line, without its indentation


class _Dump(NamedTuple):
    """A dump call as seen from `use`, which is the call itself or the use of a wrapper around it."""

    use: Use
    tensor: str
    desc: str
    callers: dict[Definition, Use]


def _wraps(function: Definition, dump: _Dump) -> bool:
    """A wrapper has two of these three signs. `Compute(int i)`, which computes and dumps with desc `i`, has one."""
    parameters = [*(function.parameters or ()), *function.template_parameters]
    takes_tensor = re.split(r"[^\w]", dump.tensor.lstrip("(*&"))[0] in parameters
    takes_desc = dump.desc in parameters
    called = set(_CALL_STATEMENT.findall(function.value)) - {inner.name for inner in dump.callers}
    only_dumps = _NO_WORK.search(function.name) or all(_NO_WORK.search(name) or name.isupper() for name in called)
    return takes_tensor + takes_desc + bool(only_dumps) >= 2


def _outermost(program: Program, call: Use) -> Iterator[_Dump]:
    """Yield the call itself or, if it stands in a wrapper, each use of that wrapper."""
    waiting = [_Dump(call, call.arguments[0], call.arguments[1], {})]
    for dump in waiting:
        function = dump.use.function
        if function in dump.callers:
            continue
        uses = program.callers(function) if function and _wraps(function, dump) and len(waiting) < MOST_USES else []
        if not function or not uses:
            yield dump
            continue
        for use in uses:
            tensor, desc = (substituted(text, bound(function, use))[:1000] for text in (dump.tensor, dump.desc))
            waiting.append(_Dump(use, tensor, desc, {**dump.callers, function: use}))


def _descs(program: Program, call: Use, dump: _Dump) -> Values:
    try:
        return Evaluation(program, dump.callers).of_text(call.arguments[1], call.place)
    except RecursionError:
        return set()


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text).strip()


def _call_at(place: Place, tensor: str) -> Call:
    while tensor.startswith("(") and arguments_at(tensor, 1)[1] == len(tensor) - 1:  # macros add such brackets
        tensor = tensor[1:-1]
    expression = re.sub(r"(?<![\w>\])])\((\w+)\)(?!\s*[\w(])", r"\1", tensor)
    if len(expression) > _LONGEST_EXPRESSION:
        expression = expression[: _LONGEST_EXPRESSION - 3] + "..."
    text = place.file.text
    line_text = text[text.rfind("\n", 0, place.start) + 1 : place.start + 1000].partition("\n")[0]
    return Call(*map(_printable, (expression, f"{place.file.name}:{place.line}", line_text)))


def _shared_parts(one: str, other: str) -> int:
    """Count them from the end."""
    ours, theirs = (path.replace("\\", "/").split("/")[::-1] for path in (one, other))
    return max(count for count in range(len(ours) + 1) if ours[:count] == theirs[:count])


class KernelSource:
    def __init__(self, program: Program, name: str) -> None:
        self.name = name  # the files and folders, for a message
        self._files = program.files
        self.told: set[int] = set()  # the descs without a call that the user has heard of
        found = [
            (dump.use.place, dump.tensor, _descs(program, call, dump))
            for function in _DUMP_FUNCTIONS
            for call in program.uses(function)
            if len(call.arguments) >= 2 and call.arguments[0]
            for dump in _outermost(program, call)
        ]
        found.sort(key=lambda one: (one[0].file.name, one[0].start))
        self.has_calls = bool(found)
        self.unresolved: list[Call] = []  # those whose desc cannot be worked out
        self._exact: dict[int, list[Call]] = defaultdict(list)
        self._open: list[tuple[Series, Call]] = []
        for place, tensor, values in found:
            call = _call_at(place, tensor)
            self.unresolved += [call] * (not values)
            for series in values:
                if series.step:
                    self._open.append((series, call))
                else:
                    self._exact[series.base % (1 << 32)].append(call)  # the device takes a uint32

    def line_at(self, location: str) -> str | None:
        """Return the text of a fault's line, if just one file fits best. Its path is the build machine's."""
        path, _, number = location.rpartition(":")
        shared = [_shared_parts(path, os.path.abspath(file.name)) for file in self._files]
        best = max(shared, default=0)
        if not best or shared.count(best) > 1 or not (number.isdecimal() and len(number) < 10):
            return None
        lines = self._files[shared.index(best)].text.split("\n")
        return lines[int(number) - 1].strip()[:_LONGEST_LINE] or None if 0 < int(number) <= len(lines) else None

    def calls(self, desc: int) -> list[Call]:
        """Return every call that can have written this desc, in the order of the source.

        With `100 + i` and `200 + i`, desc 205 is from the second. Desc 350 can be from either, because so long a loop
        would also take the first call beyond 200.
        """
        if desc in self._exact:
            return list(dict.fromkeys(self._exact[desc]))
        fitting = [
            (desc - base, call) for (base, step), call in self._open if desc >= base and not (desc - base) % step
        ]
        nearest = min((distance for distance, _ in fitting), default=0)
        return list(dict.fromkeys(call for distance, call in fitting if distance <= 2 * nearest + 1))
