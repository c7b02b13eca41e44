"""Compute a rule for many tiles at once. Every array has one more axis in front, which counts the tiles.

A rule can come from a file that nobody asked to read. So it reaches only the functions that are listed here, and the
size of each array is checked before the array is made.
"""

import ast
import math
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np

from dumpview.analysis.steps.syntax import CONSTANTS, MODULES, Operand, RuleError, operand_of
from dumpview.messages import AND, Text, joined
from dumpview.model import dtypes
from dumpview.model.dtypes import Array

_MOST_WORK = 1 << 25  # values that one evaluation computes, which take 256 MiB; a core's whole dump area has 1 MiB
_SLOW_WORK = 32  # times as long as other functions take erf, which NumPy lacks, and the remainder of a huge number
_PRODUCTS_A_VALUE = 32  # multiplications of a matrix product, which take as long as one value of any other function


def _rounded_to(name: str, values: Array) -> Array:
    data_type = dtypes.named(name)
    return data_type.widen(data_type.nearest(values))


def _bitwise(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *operands: function(*(one.astype("i8") for one in operands))


_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("abs", "sign", "sqrt", "square", "reciprocal", "negative", "power")},
    **{name: getattr(np, name) for name in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "logaddexp")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "tanh", "sinh", "cosh", "arctan", "arctan2")},
    **{name: getattr(np, name) for name in ("rint", "floor", "ceil", "trunc", "isnan", "isinf", "isfinite")},
    **{name: getattr(np, name) for name in ("maximum", "minimum", "add", "subtract", "multiply", "divide", "mod")},
    **{name: partial(_rounded_to, name) for name in ("float16", "bfloat16", "float32")},
    "round": np.rint,
    "clip": lambda values, low, high: np.minimum(np.maximum(values, low), high),
    "where": lambda condition, yes, no: np.where(condition, yes, no),
    "rsqrt": lambda values: 1 / np.sqrt(values),
    "relu": lambda values: np.maximum(values, 0),
    "sigmoid": lambda values: 1 / (1 + np.exp(-values)),
    "erf": np.vectorize(math.erf, otypes=["f8"]),
}
_REDUCTIONS = ("sum", "mean", "max", "min", "amax", "amin", "prod", "var", "std", "argmax", "argmin", "any", "all")
_RUNNING = ("cumsum", "cumprod")
_OPERATORS: dict[type, Callable[..., Array]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.BitAnd: _bitwise(np.bitwise_and),
    ast.BitOr: _bitwise(np.bitwise_or),
    ast.BitXor: _bitwise(np.bitwise_xor),
    ast.LShift: _bitwise(np.left_shift),
    ast.RShift: _bitwise(np.right_shift),
    ast.Not: np.logical_not,
    ast.Invert: np.logical_not,
}
_SLOW = (_ELEMENTWISE["erf"], np.mod, np.floor_divide)


def _shape(values: Array) -> list[int]:
    return list(values.shape[1:])


class Evaluation:
    """`values` has the operands, and `loop`, `block` and `last`. `work` counts the values that are computed."""

    def __init__(self, values: Mapping[Operand, Array]) -> None:
        self._values, self.work, self.largest = values, 0, 1
        self._tiles = max(map(len, values.values()), default=1)

    def of(self, node: ast.expr) -> Array:
        try:
            with np.errstate(all="ignore"):
                return self._node(node).astype("f8", copy=False)
        except RuleError:
            raise
        except (ArithmeticError, IndexError, TypeError, ValueError) as error:
            raise RuleError(node, Text("its arguments do not fit ({error})", error=str(error)[:200])) from None

    def _node(self, node: ast.expr) -> Array:
        name = node.attr if isinstance(node, ast.Attribute) and self._is_module(node.value) else getattr(node, "id", "")
        if name in CONSTANTS:
            return np.array([CONSTANTS[name]])
        if (operand := operand_of(node) or Operand(name)) in self._values:
            return self._values[operand]
        match node:
            case ast.Constant(int(number) | float(number)):
                return np.array([float(number)])
            case ast.BinOp(left, ast.MatMult(), right):
                return self._product(node, self.of(left), self.of(right))
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]) if (
                type(operator) in _OPERATORS
            ):
                return self._elementwise(node, _OPERATORS[type(operator)], self.of(left), self.of(right))
            case ast.UnaryOp(_, argument):
                return self._elementwise(node, _OPERATORS[type(node.op)], self.of(argument))
            case ast.BoolOp(_, arguments):
                return reduce(partial(self._elementwise, node, _OPERATORS[type(node.op)]), map(self.of, arguments))
            case ast.IfExp(condition, yes, no):
                return self._elementwise(node, np.where, *map(self.of, (condition, yes, no)))
        return self._view_or_call(node)

    def _view_or_call(self, node: ast.expr) -> Array:
        match node:
            case ast.Subscript(whole, index):
                return self._indexed(node, self.of(whole), index.elts if isinstance(index, ast.Tuple) else [index])
            case ast.Attribute(whole, "T"):
                return self._call(node, "transpose", [whole], {})
            case ast.Call(ast.Name(name), arguments, keywords):
                return self._call(node, name, arguments, {word.arg: word.value for word in keywords})
            case ast.Call(ast.Attribute(owner, name), arguments, keywords):
                arguments = arguments if self._is_module(owner) else [owner, *arguments]
                return self._call(node, name, arguments, {word.arg: word.value for word in keywords})
        raise RuleError(
            node, Text("a rule may use only operands, numbers, operators, slices and common NumPy functions")
        )

    @staticmethod
    def _is_module(node: ast.expr) -> bool:
        return getattr(node, "id", None) in MODULES

    def _spend(self, node: ast.expr, size: int, work: int = 0) -> None:
        self.work, self.largest = self.work + max(size, work) * self._tiles, max(self.largest, size)
        if self.work > _MOST_WORK:
            raise RuleError(node, Text("it computes {work:,} values at once, which is too many", work=self.work))

    def _integer(self, node: ast.expr) -> int:
        numbers = self.of(node)
        if numbers.ndim > 1 or (numbers != numbers[0]).any() or not (abs(numbers[0]) < 1 << 31 and numbers[0] % 1 == 0):
            raise RuleError(
                node, Text("this must be one whole number. For the larger of two arrays, use maximum(a, b)")
            )
        return int(numbers[0])

    def _integers(self, nodes: list[ast.expr]) -> list[int]:
        return [self._integer(one) for node in nodes for one in getattr(node, "elts", [node])]

    def _elementwise(self, node: ast.expr, function: Callable[..., Array], *arrays: Array) -> Array:
        try:
            shape = np.broadcast_shapes(*map(_shape, arrays))
        except ValueError:
            shapes = joined((str(_shape(one)) for one in arrays), AND)
            raise RuleError(node, Text("the shapes {shapes} do not fit together", shapes=shapes)) from None
        if len(arrays) != getattr(function, "nin", len(arrays)):  # NumPy would write into a further one
            raise RuleError(node, Text("the number of its arguments is wrong"))
        self._spend(node, math.prod(shape), math.prod(shape) * _SLOW_WORK * (function in _SLOW))
        return function(*(one.reshape(len(one), *[1] * (len(shape) + 1 - one.ndim), *_shape(one)) for one in arrays))

    def _product(self, node: ast.expr, left: Array, right: Array) -> Array:
        rows, columns = left[:, None] if left.ndim == 2 else left, right[..., None] if right.ndim == 2 else right
        if (rows.ndim, columns.ndim) != (3, 3) or rows.shape[2] != columns.shape[1]:
            template = "a matrix product cannot take the shapes {left} and {right}"
            raise RuleError(node, Text(template, left=_shape(left), right=_shape(right)))
        size = rows.shape[1] * columns.shape[2]
        self._spend(node, size, size * rows.shape[2] // _PRODUCTS_A_VALUE)
        product = rows @ columns
        return product.reshape(len(product), *left.shape[1:-1], *right.shape[2:])

    def _indexed(self, node: ast.expr, whole: Array, parts: list[ast.expr]) -> Array:
        index: list[Any] = [slice(None)]
        for part in parts:
            if isinstance(part, ast.Slice):
                index.append(slice(*(end and self._integer(end) for end in (part.lower, part.upper, part.step))))
            else:
                is_axis = isinstance(part, ast.Constant) and part.value in (None, ...)
                index.append(getattr(part, "value", None) if is_axis else self._integer(part))
        try:
            return whole[tuple(index)]
        except IndexError:
            raise RuleError(node, Text("this index does not fit the shape {shape}", shape=_shape(whole))) from None

    def _call(self, node: ast.expr, name: str, arguments: list[ast.expr], keywords: dict[Any, ast.expr]) -> Array:
        if name in (*_REDUCTIONS, *_RUNNING, "concatenate"):
            if not 0 < len(arguments) <= 2 or {*keywords} - {"axis", "keepdims"}:
                raise RuleError(node, Text("{name} takes one array, and optionally axis and keepdims", name=name))
            return self._along_an_axis(node, name, *arguments, **keywords)
        if keywords or not arguments:
            raise RuleError(node, Text("{name} needs arguments, without keywords", name=name))
        if name in _ELEMENTWISE:
            return self._elementwise(node, _ELEMENTWISE[name], *map(self.of, arguments))
        if name in ("matmul", "dot"):
            return self._product(node, *map(self.of, arguments))
        if name == "outer":
            left, right = (one.reshape(len(one), -1) for one in map(self.of, arguments))
            return self._product(node, left[:, :, None], right[:, None])
        if name not in ("reshape", "ravel", "flatten", "transpose", "size"):
            raise RuleError(node, Text("there is no function {name}", name=name))
        return self._rearranged(node, name, self.of(arguments[0]), self._integers(arguments[1:]))

    def _rearranged(self, node: ast.expr, name: str, values: Array, numbers: list[int]) -> Array:
        size = math.prod(_shape(values))
        self._spend(node, size)
        if name == "size":
            return np.array([size])
        if name == "transpose":
            return values.transpose(
                0, *(axis % (values.ndim - 1) + 1 for axis in numbers or range(values.ndim - 1)[::-1])
            )
        try:
            return values.reshape(
                len(values), *np.empty(size, "V0").reshape(numbers if name == "reshape" else -1).shape
            )
        except ValueError:
            template = "{size:,} values cannot have the shape {shape}"
            raise RuleError(node, Text(template, size=size, shape=numbers)) from None

    def _along_an_axis(
        self, node: ast.expr, name: str, argument: ast.expr, axis: Any = None, keepdims: Any = None
    ) -> Array:
        arrays = [
            self.of(one) for one in (getattr(argument, "elts", [argument]) if name == "concatenate" else [argument])
        ]
        self._spend(node, sum(math.prod(_shape(one)) for one in arrays))
        if axis is None and name != "concatenate":
            arrays = [one.reshape(len(one), -1) for one in arrays]
        number, axes = 0 if axis is None else self._integer(axis), arrays[0].ndim - 1
        if not -axes <= number < axes:
            raise RuleError(node, Text("the shape {shape} has no axis {axis}", shape=_shape(arrays[0]), axis=number))
        if name == "concatenate":
            count = max(map(len, arrays))
            return np.concatenate([np.broadcast_to(one, (count, *_shape(one))) for one in arrays], number % axes + 1)
        options = {"keepdims": bool(self._integer(keepdims))} if keepdims else {}
        return getattr(np, name)(arrays[0], number % axes + 1, **options)
