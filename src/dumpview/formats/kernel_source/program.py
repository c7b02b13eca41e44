"""All source files together: what a name means at some place, and where it is called."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from dumpview.formats.kernel_source.files import Definition, Place, SourceFile, words_of
from dumpview.formats.kernel_source.text import arguments_at, split_arguments, substituted

MOST_USES = 10_000  # of one name; macros that call each other twice would give millions
LONGEST_TEXT = 4000  # characters of arguments, which such macros double too


class Use(NamedTuple):
    """A call. One that is written in a macro has the place where the macro is used, and the arguments from there."""

    place: Place
    arguments: list[str]
    template_arguments: list[str]
    function: Definition | None  # the one that it stands in
    is_qualified: bool = False  # as in `other.Dump()`, where the caller's scope does not say which function is meant


def bound(callee: Definition, use: Use) -> dict[str, str]:
    """Return the argument of each parameter."""
    parameters = callee.parameters or []
    arguments = dict(zip(parameters, use.arguments, strict=False))
    arguments.update(zip(callee.template_parameters, use.template_arguments, strict=False))
    if parameters and parameters[-1].endswith("..."):
        arguments[parameters[-1][:-3].strip() or "__VA_ARGS__"] = ", ".join(use.arguments[len(parameters) - 1 :])
    return arguments


class Program:
    def __init__(self, files: Sequence[SourceFile]) -> None:
        self._files = files
        self._uses: dict[tuple[str, bool], list[Use]] = {}
        self.named = cache(self._named)

    def _named(self, name: str) -> list[Definition]:
        return [one for file in self._files if name in file.text for one in file.definitions.get(name, ())]

    def meanings(self, name: str, place: Place, *kinds: str) -> list[Definition]:
        """Return the definitions in the nearest scope. Those in the same file come before those in others."""
        *qualifiers, last = words_of(name) or [""]

        def nearness(one: Definition) -> tuple[int, bool]:
            return len(one.place.scope) if encloses(one.place, place) else -1, one.place.file is place.file

        found = [
            one
            for one in self.named(last)
            if one.kind in kinds
            and {*qualifiers} <= {*one.place.scope, one.enum}
            and (encloses(one.place, place) or not _is_local(one.place))
        ]
        nearest = max(map(nearness, found), default=None)
        return [one for one in found if nearness(one) == nearest]

    def callers(self, callee: Definition) -> list[Use]:
        return [
            use
            for use in self.uses(callee.name, with_brackets=callee.parameters is not None)
            if use.is_qualified or callee in self.meanings(callee.name, use.place, callee.kind)
            if callee.kind == "macro" or len(use.arguments) <= len(callee.parameters or ())
        ]

    def uses(self, name: str, with_brackets: bool = True) -> list[Use]:
        key = name, with_brackets
        if key not in self._uses:
            self._uses[key] = []  # a macro that names itself finds no use
            found = (use for file in self._files if name in file.text for use in self._uses_in(file, *key))
            self._uses[key] = list(islice(found, MOST_USES if name else 0))
        return self._uses[key]

    def _uses_in(self, file: SourceFile, name: str, with_brackets: bool) -> Iterator[Use]:
        for found in re.finditer(rf"\b{name}\b(?:\s*(?:<([^;(){{}}]{{0,200}})>\s*)?(\())?", file.code):
            arguments, end = arguments_at(file.code, found.end()) if found[2] else ([], found.end())
            place, owner = file.around(found.start(), end)
            before = file.code[file.code.rfind("\n", 0, found.start()) + 1 : found.start()]
            macro = owner if owner and owner.kind == "macro" else None
            if found.start(2) in file.declared_at or (before.lstrip().startswith("#") and not macro):
                continue
            is_qualified = before.endswith((".", "->", "::")) and not before.endswith("this->")
            use = Use(place, arguments, split_arguments(found[1] or ""), owner, is_qualified)
            is_call = bool(found[2]) or not with_brackets
            if not macro:
                yield from [use] * is_call
            elif is_call:
                yield from self._through(macro, use)
            elif macro.parameters is None and macro.value.endswith(name):  # `#define DUMP AscendC::DumpTensor`
                yield from self.uses(macro.name)

    def _through(self, macro: Definition, inner: Use) -> Iterator[Use]:
        for use in self.callers(macro):
            own, templated = (
                split_arguments(substituted(", ".join(listed), bound(macro, use))[:LONGEST_TEXT])
                for listed in (inner.arguments, inner.template_arguments)
            )
            yield Use(use.place, own, templated, use.function, inner.is_qualified)


def _is_local(place: Place) -> bool:
    return any(part.startswith("{") for part in place.scope)


def encloses(outer: Place, inner: Place) -> bool:
    """Return whether the scope of the first place includes the second place."""
    return inner.scope[: len(outer.scope)] == outer.scope and (outer.file is inner.file or not _is_local(outer))
