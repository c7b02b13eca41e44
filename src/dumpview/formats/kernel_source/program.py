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
VARIABLES = ("parameter", "variable", "loop")
_CHANGES = ("assignment", "step")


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
        self.files = files
        self._uses: dict[tuple[str, bool], list[Use]] = {}
        self._macros, self._shared = cache(self._find_macros), cache(self._find_shared)

    def _find_macros(self, name: str) -> list[Definition]:
        return [one for file in self.files if name in file.text for one in file.macros.get(name, ())]

    def _find_shared(self, name: str) -> list[Definition]:
        """Return the definitions that another file can see, and the changes that it can make."""
        found = (one for file in self.files if name in file.text for one in file.declarations.get(name, ()))
        return [one for one in found if one.kind in _CHANGES or not one.place.is_local]

    def meanings(self, name: str, place: Place, *kinds: str) -> list[Definition]:
        """Return the definitions in the nearest scope. Those in the same file come before those in others."""
        *qualifiers, last = words_of(name) or [""]

        def nearness(one: Definition) -> tuple[int, bool]:
            return len(one.place.scope) if one.place.encloses(place) else -1, one.place.file is place.file

        def fits(one: Definition) -> bool:
            is_visible = one.kind in kinds and (one.place.encloses(place) or not one.place.is_local)
            return is_visible and {*qualifiers} <= {*one.place.scope, one.enum}

        found = self._macros(last) if "macro" in kinds else list(filter(fits, place.file.declarations.get(last, ())))
        if "macro" not in kinds and not any(nearness(one)[0] >= place.depth for one in found):
            found += [one for one in self._shared(last) if one.place.file is not place.file and fits(one)]
        nearest = max(map(nearness, found), default=None)
        return [one for one in found if nearness(one) == nearest]

    def changes(self, variable: Definition) -> list[Definition]:
        """Return the assignments and steps of a variable. If it has no initial value, they can be in any file."""
        name, place = variable.name, variable.place
        found = place.file.declarations[name] if variable.value or place.is_local else self._shared(name)
        changes = [one for one in found if one.kind in _CHANGES and place.encloses(one.place)]
        return [one for one in changes if variable in self.meanings(name, one.place, *VARIABLES)]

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
            found = (use for file in self.files if name in file.text for use in self._uses_in(file, *key))
            self._uses[key] = list(islice(found, MOST_USES if name else 0))
        return self._uses[key]

    def _uses_in(self, file: SourceFile, name: str, with_brackets: bool) -> Iterator[Use]:
        for found in re.finditer(rf"\b{name}\b(?:\s*(?:<([^;(){{}}]{{0,200}})>\s*)?(\())?", file.code):
            arguments, end = arguments_at(file.code, found.end()) if found[2] else ([], found.end())
            place, owner = file.around(found.start(), end)
            before = file.code[file.code.rfind("\n", 0, found.start()) + 1 : found.start()]
            macro = owner if owner and owner.kind == "macro" else None
            # Without its semicolon, the use of a macro is parsed as a declaration.
            is_declared = found.start(2) in file.declared_at and not self._macros(name)
            if is_declared or (before.lstrip().startswith("#") and not macro):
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
