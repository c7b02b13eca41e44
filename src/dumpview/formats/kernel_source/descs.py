"""The values that a desc's expression can have."""

import math
import operator
import re
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from tree_sitter import Node

from dumpview.formats.kernel_source.files import Definition, Place, parse, text_of
from dumpview.formats.kernel_source.program import LONGEST_TEXT, VARIABLES, Program, Use, bound
from dumpview.formats.kernel_source.text import arguments_at, substituted


class Series(NamedTuple):
    """The numbers `base`, `base + step`, `base + 2 * step` and so on. With a step of 0 it is one exact number."""

    base: int
    step: int = 0


Values = set[Series]  # empty if nothing is known
_COUNTER = Series(0, 1)  # a number that is known only at run time, such as a loop variable or `GetBlockIdx()`
_MOST_VALUES = 4096  # that are listed one by one; more become one series
_MOST_EXPRESSIONS = 2000  # that are followed for one desc, since definitions can form a circle
_NUMBER = re.compile(r"(0x[\da-f]{1,16}|0b[01]{1,64}|[1-9]\d{0,19})[ulz]*|(0[0-7]{0,22})[ulz]*")
_CONSTANT_NAME = re.compile(r"[A-Z]|k[A-Z]|.*::")
_CAST = re.compile(r"\(\s*(?:unsigned\s*)?(?:u?int\d*(?:_t)?|size_t|unsigned|long)\s*\)|\b\w+_cast\s*<[^<>]*>")
_INTEGER_TYPE = re.compile(r"(std::)?(u?int\d*(_t)?|size_t|unsigned|long)")
_BRACKETS = ("parenthesized_expression", "initializer_list")
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "|": operator.or_,
    "&": operator.and_,
    "^": operator.xor,
}


def _combined(sign: str, left: Series, right: Series) -> Values:
    if sign not in _OPERATORS or (sign in "/%" and right.base <= 0) or (sign in "<<>>" and not 0 <= right.base < 64):
        return set()
    base = _OPERATORS[sign](left.base, right.base)
    if abs(base) >> 64 or (left.step | right.step) >> 64:
        return set()
    if sign in "+|" or not (left.step or right.step) or (sign == "-" and not right.step):
        return {Series(base, math.gcd(left.step, right.step))}
    if sign == "*":
        return {Series(base, math.gcd(left.base * right.step, right.base * left.step, left.step * right.step))}
    if sign == "%" and not right.step and right.base <= _MOST_VALUES:
        return set(map(Series, range(right.base)))
    return {Series(base, left.step << right.base)} if sign == "<<" and not right.step else {_COUNTER}


def _folded(values: Values) -> Values:
    """Return one series that holds all these values."""
    first = min(values).base
    return {Series(first, math.gcd(*(math.gcd(one.base - first, one.step) for one in values)))}


def _arithmetic(sign: str, left: Values, right: Values) -> Values:
    if len(left) * len(right) > _MOST_VALUES:
        left, right = _folded(left), _folded(right)
    return {value for pair in product(left, right) for value in _combined(sign, *pair)}


class Evaluation:
    """Works out one desc. `callers` has the chosen use of each wrapper that the dump call stands in."""

    def __init__(self, program: Program, callers: dict[Definition, Use]) -> None:
        self._program, self._callers = program, callers
        self._left = _MOST_EXPRESSIONS
        self._unfinished: set[Definition] = set()

    def of_text(self, text: str, place: Place) -> Values:
        self._left -= 1
        if self._left < 0 or len(text) > LONGEST_TEXT:
            raise RecursionError
        if expansions := self._expansions(text, place):
            return {value for expansion in expansions for value in self.of_text(expansion, place)}
        # Without the declarations, the parser cannot tell a cast from a product or a call.
        root = parse(f"int _ = {_CAST.sub(' ', text)};")
        declarator = None if root.has_error else root.children[0].child_by_field_name("declarator")
        return self._of_node(declarator and declarator.child_by_field_name("value"), place)

    def _expansions(self, text: str, place: Place) -> list[str]:
        """Return the text with its first macro replaced, once for each definition that the macro has."""
        for word in re.finditer(r"\b([A-Za-z_]\w*)(\s*\()?", text):
            expansions = []
            for macro in self._program.meanings(word[1], place, "macro"):
                if macro.parameters is None:
                    expansions.append(f"{text[: word.start()]} {macro.value} {text[word.end(1) :]}")
                elif word[2]:
                    arguments, end = arguments_at(text, word.end())
                    body = substituted(macro.value, bound(macro, Use(place, arguments, [], None)))
                    expansions.append(f"{text[: word.start()]} {body} {text[end + 1 :]}")
            if expansions:
                return expansions
        return []

    def _of_node(self, node: Node | None, place: Place) -> Values:
        def part(name: str) -> Values:
            return self._of_node(node and node.child_by_field_name(name), place)

        match node and node.type:
            case "number_literal" | "identifier" | "qualified_identifier" | "field_expression":
                return self._of_word(text_of(node).removeprefix("this->"), place)
            case "binary_expression":
                return _arithmetic(text_of(node, "operator"), part("left"), part("right"))
            case "conditional_expression":
                return part("consequence") | part("alternative")
            case "update_expression" | "cast_expression" | "compound_literal_expression":
                return part("argument") | part("value")
            case "call_expression":
                return self._of_call(text_of(node, "function"), text_of(node, "arguments"), place)
        is_bracketed = node and node.type in _BRACKETS and node.named_child_count == 1
        return self._of_node(node.named_children[0], place) if node and is_bracketed else set()

    def _of_call(self, callee: str, arguments: str, place: Place) -> Values:
        """Of the source's own functions, only those that are one `return` are followed."""
        if _INTEGER_TYPE.fullmatch(callee):
            return self.of_text(arguments, place)
        if re.search(r"(?i)idx|block_?num", callee):
            return {_COUNTER}
        use = Use(place, [f"({argument})" for argument in arguments_at(arguments, 1)[0]], [], None)
        return {
            value
            for function in self._program.meanings(callee, place, "function")
            if (returned := re.fullmatch(r"\{\s*return\b([^;]*);\s*\}", function.value))
            for value in self.of_text(substituted(returned[1], bound(function, use)), place)
        }

    def _of_word(self, word: str, place: Place) -> Values:
        if word[0] in "+-0123456789":
            number = _NUMBER.fullmatch(word.lstrip("+-").replace("'", "").lower())
            sign = -1 if word[0] == "-" else 1
            return {Series(sign * (int(number[1], 0) if number[1] else int(number[2], 8)))} if number else set()
        if word == "__LINE__":  # compilers differ on which line of a call this is
            lines = place.file.code[place.start : place.end].split("\n")
            offsets = {0, len(lines) - 1, *(offset for offset, line in enumerate(lines) if word in line)}
            return {Series(place.line + offset) for offset in offsets}
        meanings = self._program.meanings(word, place, *VARIABLES)
        if not meanings or "." in word or "->" in word:  # a constant's header may be missing, so it can be anything
            return set() if _CONSTANT_NAME.match(word) else {_COUNTER}
        return {value for one in meanings for value in self._of_definition(one)}

    def _of_definition(self, one: Definition) -> Values:
        if one in self._unfinished:
            return {_COUNTER}
        self._unfinished.add(one)
        values = self._of_loop(one) if one.kind == "loop" else self._of_variable(one)
        self._unfinished.remove(one)
        return values

    def _of_variable(self, one: Definition) -> Values:
        changes = self._program.changes(one)
        given = self._arguments_for(one) if one.kind == "parameter" else [(one.value, one.place)] * bool(one.value)
        given += [(change.value, change.place) for change in changes if change.kind == "assignment"]
        if not given:
            return set() if _CONSTANT_NAME.match(one.name) else {_COUNTER}
        values = {value for text, place in given for value in self.of_text(text, place)}
        return _arithmetic("+", values, {_COUNTER}) if any(change.kind == "step" for change in changes) else values

    def _arguments_for(self, parameter: Definition) -> list[tuple[str, Place]]:
        _, function = parameter.place.file.around(parameter.place.start, parameter.place.end)
        if not function:
            return []
        uses = [self._callers[function]] if function in self._callers else self._program.callers(function)
        return [(bound(function, use).get(parameter.name, parameter.value), use.place) for use in uses]

    def _of_loop(self, one: Definition) -> Values:
        """Only a loop that counts upwards is followed."""
        condition, update = one.loop
        rise = re.search(rf"\+\+\s*{one.name}\b|\b{one.name}\s*(?:\+\+|\+=([^,]+))", update)
        firsts = self.of_text(one.value, one.place)
        if not rise or not firsts:
            return {_COUNTER}
        ((stride, varies),) = _folded(self.of_text(rise[1] or "1", one.place) or {_COUNTER})
        step = math.gcd(stride, varies) or 1
        limit = re.fullmatch(rf"{one.name}\s*(<=|<|!=)([^&|]+)", condition)
        ends = self.of_text(limit[2], one.place) if limit else set()
        if limit and ends and not any(value.step for value in firsts | ends):
            ((first, spread),) = _folded(firsts)
            turns = range(first, max(ends).base + (limit[1] == "<="), math.gcd(step, spread))
            if 0 < len(turns[: _MOST_VALUES + 1]) <= _MOST_VALUES:
                return set(map(Series, turns))
        return _arithmetic("+", firsts, {Series(0, step)})
