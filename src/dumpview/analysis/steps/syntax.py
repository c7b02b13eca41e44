"""The text of a rule, such as `d9 = d6 + d8`. It is only parsed: nothing in it is ever run as Python."""

import ast
import inspect
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from dumpview.messages import Text, joined
from dumpview.model.errors import OptionError

VARIABLES = ("loop", "block", "last")  # of the tile that is judged
CONSTANTS = {"pi": 3.141592653589793, "inf": float("inf"), "nan": float("nan")}
MODULES = ("np", "numpy")
_VIEWS = ("reshape", "ravel", "flatten", "transpose", "T")
_LONGEST, _MOST_NODES = 2000, 300  # characters and parts of a rule, which also bounds how deeply it nests
_HAS_LEFT_SIDE = re.compile(r"[^=]*[^=<>!]=(?!=)")


class Operand(NamedTuple):
    """`back` is 0 for the latest dump of a checkpoint, and 1 for the one before it.

    With `is_new`, it stands for whether that was dumped after the previous tile of the rule's own checkpoint.
    """

    name: str
    back: int = 0
    is_new: bool = False

    def __str__(self) -> str:
        return "prev(" * self.back + self.name + ")" * self.back


class RuleError(OptionError):
    """A part of a rule cannot work. `Rule.error` makes the message that points to it."""

    def __init__(self, node: ast.AST | None, cause: str) -> None:
        super().__init__(cause)
        self.node = node


@dataclass(frozen=True, kw_only=True)
class Rule:
    """`left` is the checkpoint `name`, or a view of it. A tile is judged only if `condition` holds for it."""

    text: str
    name: str
    left: ast.expr
    right: ast.expr | Callable[..., Any]
    condition: ast.expr | None = None

    @cached_property
    def operands(self) -> list[Operand]:
        if callable(self.right):
            return [
                parameter_operand(name) for name in inspect.signature(self.right).parameters if name not in VARIABLES
            ]
        return operands_in(self.right)

    @property
    def all_operands(self) -> list[Operand]:
        """The operands of the right side, and then those that only the condition has."""
        return list(dict.fromkeys([*self.operands, *(operands_in(self.condition) if self.condition else [])]))

    @property
    def indexes_by_loop(self) -> bool:
        """Whether the tiles can differ in which values they take, as with `d1[loop * 8:loop * 8 + 8]`."""
        parts = [self.left] if callable(self.right) else [self.left, self.right]
        indices = [node.slice for part in parts for node in ast.walk(part) if isinstance(node, ast.Subscript)]
        return any(getattr(node, "id", None) in VARIABLES for index in indices for node in ast.walk(index))

    def error(self, error: RuleError, *details: str) -> OptionError:
        start, end = (getattr(error.node, name, None) for name in ("col_offset", "end_col_offset"))
        before, marked = (
            self.text.encode()[part].decode(errors="ignore") for part in (slice(start), slice(start, end))
        )
        marks = [] if start is None or callable(self.right) else [" " * len(before) + "^" * max(len(marked), 1)]
        opening = Text("a rule cannot work: {cause}", cause=error)
        return OptionError(joined([opening, self.text, *marks, *details], "\n  "))


def parameter_operand(parameter: str) -> Operand:
    """A function's parameter `prev_d5` stands for `prev(d5)`."""
    return Operand(parameter.removeprefix("prev_"), int(parameter.startswith("prev_")))


def operand_of(node: ast.AST) -> Operand | None:
    match node:
        case ast.Name(name) if name not in (*VARIABLES, *CONSTANTS, *MODULES):
            return Operand(name)
        case ast.Call(ast.Name("prev"), [argument], []) if inner := operand_of(argument):
            return inner._replace(back=inner.back + 1)
        case ast.Call(ast.Name("new"), [ast.Name(name)], []):
            return Operand(name, is_new=True)
    return None


def operands_in(node: ast.AST) -> list[Operand]:
    if operand := operand_of(node):
        return [operand]
    function = node.func if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None
    return list(
        {one: None for child in ast.iter_child_nodes(node) if child is not function for one in operands_in(child)}
    )


def place_of(name: str, rule: Rule) -> ast.AST | None:
    """Return where a name first stands in the rule."""
    parts = (part for part in (rule.left, rule.right, rule.condition) if isinstance(part, ast.AST))
    return next((node for part in parts for node in ast.walk(part) if getattr(node, "id", None) == name), None)


def parse_rule(given: str | Callable[..., Any], left: str | None = None) -> Rule:
    """`left` is for a function, and for a text that has only the right side."""
    if callable(given):
        left = left or getattr(given, "__name__", "")
        rule = parse_rule(f"{left} = 0")
        return Rule(text=f"{left} = function{inspect.signature(given)}", name=rule.name, left=rule.left, right=given)
    text = " ".join(given.split())
    if left and not _HAS_LEFT_SIDE.match(re.sub(r"axis ?=", "", text)):
        text = f"{left} = {text}"
    try:
        return _parsed(text)
    except RuleError as error:
        raise Rule(text=text[:_LONGEST], name="", left=ast.Constant(0), right=ast.Constant(0)).error(error) from None


def _parsed(text: str) -> Rule:
    if len(text) > _LONGEST or not text.isprintable():
        raise RuleError(None, Text("it must be printable text of up to {count:,} characters", count=_LONGEST))
    if not (sides := _HAS_LEFT_SIDE.match(text)):
        raise RuleError(None, Text("it must be an assignment, such as d9 = d6 + d8"))
    left = _expression(text[: sides.end() - 1], "")
    right, condition = _expression(text[sides.end() :], text[: sides.end()]), None
    if isinstance(right, ast.IfExp) and getattr(right.orelse, "value", 0) is None:
        condition, right = right.test, right.body
    viewed = left
    while isinstance(viewed, ast.Subscript | ast.Call) or getattr(viewed, "attr", None) in _VIEWS:
        viewed = viewed.func if isinstance(viewed, ast.Call) else viewed.value  # type: ignore[attr-defined]
    if not isinstance(viewed, ast.Name) or operands_in(left) != [Operand(viewed.id)]:
        raise RuleError(left, Text("the left side must be one checkpoint, or a view of it such as d5[:100]"))
    return Rule(text=text, name=viewed.id, left=left, right=right, condition=condition)


def _expression(text: str, before: str) -> ast.expr:
    """Its nodes get their columns in the whole rule. `a if b` is read as `a if b else None`."""
    padded = "(" + " " * (len(before.encode()) - 1) if before else ""
    ending = " else None" if re.search(r"\bif\b(?!.*\belse\b)", text) else ""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(padded + text + ending + ")" * bool(padded), mode="eval").body
    except SyntaxError as error:
        column = min((error.offset or 1), len(padded + text)) - 1
        cause = Text("it is not a valid expression ({error})", error=error.msg)
        raise RuleError(ast.Pass(col_offset=column, end_col_offset=column + 1), cause) from None
    except (RecursionError, MemoryError, ValueError):
        tree = None
    if tree is None or sum(isinstance(node, ast.expr) for node in ast.walk(tree)) > _MOST_NODES:
        raise RuleError(None, Text("it has more than {count} parts", count=_MOST_NODES))
    return tree
