"""Compile a user's file with a `Site` around each expression, much as pytest does for `assert`.

Each expression is still evaluated once, in its own frame and at its own position, so tracebacks stay as they are.
"""

import ast
import os
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any

from dumpview.model.steps import Step
from dumpview.tracing.sites import Site
from dumpview.tracing.snapshots import SHOWN_NAMES, UNINITIALISED

_COMPILERS = {"jit", "njit", "vectorize", "guvectorize", "stencil", "cfunc", "jitclass", "register_jitable"}
# These calls return None, and change the object before the dot or their first argument.
_CHANGE_THEIR_OBJECT = {"fill", "sort", "partition"}
_CHANGE_THEIR_ARGUMENT = {"at", "copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask", "shuffle"}
_SAVE = {"tofile", "save"}
# Annotations can be kept as text, and a pattern allows only certain kinds of expression.
_UNTOUCHED_FIELDS = {"annotation", "returns", "type_params", "pattern"}
_FOREIGN_FOLDERS = [Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parents[1]]
_LONGEST_TEXT = 400  # a table of constants would be repeated in each step on its line


def last_word(node: ast.AST) -> str | None:
    """`np.linalg.norm` and `norm(x)` give `norm`."""
    return last_word(node.func) if isinstance(node, ast.Call) else getattr(node, "attr", getattr(node, "id", None))


class Compiled:
    """The functions that Numba or `torch.compile` will read, and that need their bytecode as it was written.

    These are known from the files that were read so far. A script is read before the modules that it imports.
    """

    def __init__(self) -> None:
        self.all_functions = False  # `torch.compile` follows every call
        self._given: set[str | ast.AST] = set()

    def find_in(self, tree: ast.AST) -> None:
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and node.attr == "compile" and last_word(node.value) == "torch":
                self.all_functions = True
            elif isinstance(node, ast.Call) and node.args and last_word(node) in _COMPILERS:
                self._given.add(last_word(node.args[0]) or node.args[0])
            elif _COMPILERS.intersection(map(last_word, getattr(node, "decorator_list", ()))):
                self._given.add(node)

    def __contains__(self, definition: ast.AST) -> bool:
        return self.all_functions or definition in self._given or getattr(definition, "name", None) in self._given


def is_users_file(path: str, folders: Iterable[str]) -> bool:
    """Return whether a file is below one of the folders, and is no part of Python, of a package or of dumpview."""
    file = Path(os.path.realpath(path))
    if {"site-packages", "dist-packages"} & set(file.parts) or any(map(file.is_relative_to, _FOREIGN_FOLDERS)):
        return False
    return any(map(file.is_relative_to, folders))


def shown_name(path: str, start: str) -> str:
    with suppress(ValueError):  # on another drive
        path = os.path.relpath(path, start)
    return path.replace(os.sep, "/")


def rewritten(source: str, path: str, shown: str, compiled: Compiled, flags: int = 0) -> CodeType:
    tree = compile(source, path, "exec", flags | ast.PyCF_ONLY_AST, dont_inherit=True)
    compiled.find_in(tree)
    rewriter = _Rewriter(source, shown, compiled)
    try:
        tree = ast.fix_missing_locations(rewriter.visit(tree))
        code = compile(tree, path, "exec", flags, dont_inherit=True)
    except (RecursionError, SyntaxError):  # it is nested too deeply for us, or Python will report the error
        return compile(source, path, "exec", flags, dont_inherit=True)
    SHOWN_NAMES[path] = shown
    return _with_sites(code, rewriter.sites)


def _with_sites(code: CodeType, sites: dict[str, Site]) -> CodeType:
    """A syntax tree can hold no objects, so each site has been a string until now."""
    constants = (
        _with_sites(one, sites) if isinstance(one, CodeType) else sites.get(one, one) if isinstance(one, str) else one
        for one in code.co_consts
    )
    return code.replace(co_consts=tuple(constants))


def _variable(node: ast.AST) -> str | None:
    """`x` and `self.x` are variables, and `x[0]` is none."""
    if isinstance(node, ast.Attribute):
        return (owner := _variable(node.value)) and f"{owner}.{node.attr}"
    return getattr(node, "id", None)


def _call(site: ast.expr, method: str, *args: ast.expr, at: ast.AST) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Attribute(site, method, ast.Load()), list(args), []), at)


def _statement(call: ast.expr) -> ast.stmt:
    return ast.copy_location(ast.Expr(call), call)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, source: str, shown: str, compiled: Compiled) -> None:
        self.sites: dict[str, Site] = {}
        self._lines = source.encode().splitlines()  # columns count bytes
        self._shown = shown
        self._names: dict[ast.AST, str | None] = {}  # the variables that expressions are assigned to
        self._in_loops: set[ast.AST] = set()
        self._compiled = compiled

    def _site(self, node: Any, name: str | None = None, **details: str | None) -> ast.expr:
        lines = self._lines[node.lineno - 1 : node.end_lineno]
        line_text = lines[0].decode().strip()[:_LONGEST_TEXT]
        lines[-1] = lines[-1][: node.end_col_offset]
        lines[0] = lines[0][node.col_offset :]
        text = " ".join(line.decode().strip() for line in lines)[:_LONGEST_TEXT]
        key = f"\0site {len(self.sites)}"
        self.sites[key] = Site(Step(0, text, f"{self._shown}:{node.lineno}", line_text, name), **details)
        return ast.Constant(key)

    def generic_visit(self, node: ast.AST) -> Any:
        untouched = {field: getattr(node, field) for field in _UNTOUCHED_FIELDS.intersection(node._fields)}
        for field in untouched:
            setattr(node, field, None)
        super().generic_visit(node)
        vars(node).update(untouched)
        return node

    def _as_it_is(self, node: ast.AST) -> ast.AST:
        return node

    visit_JoinedStr = visit_TemplateStr = visit_TypeAlias = visit_Constant = _as_it_is  # type: ignore[assignment]

    def _definition(self, node: Any) -> Any:
        return node if node in self._compiled else self.generic_visit(node)

    visit_FunctionDef = visit_ClassDef = visit_Lambda = _definition

    def _expression(self, node: Any) -> Any:
        operands = [child for child in ast.iter_child_nodes(self.generic_visit(node)) if isinstance(child, ast.expr)]
        is_constant = all(isinstance(one, ast.Constant | ast.UnaryOp | ast.BinOp) for one in operands)
        # As the condition of an `if`, `not a` and `a < b < c` ask each value for its truth only once.
        is_logic = isinstance(getattr(node, "op", None), ast.Not) or len(getattr(node, "ops", ())) > 1
        if is_constant or is_logic or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            return node
        return _call(self._site(node, self._names.get(node)), "see", node, at=node)

    visit_BinOp = visit_UnaryOp = visit_Compare = visit_Subscript = visit_Attribute = _expression

    def visit_Call(self, node: ast.Call) -> ast.expr:
        callee, function = last_word(node.func) or "a call", node.func
        changed = [word.value for word in node.keywords if word.arg == "out"]
        if isinstance(function, ast.Attribute) and callee.endswith("_") and not callee.endswith("__"):
            changed.append(function.value)
        whole_name = _variable(changed[0]) if changed else None
        site = self._site(node, self._names.get(node, whole_name), callee=callee, whole_name=whole_name)
        if isinstance(function, ast.Attribute):  # a method is no array, but its object may be one
            node.func = function.value
            function.value, node.func = self.generic_visit(node).func, function
            if callee == "resize":
                function.value = _call(site, "release", function.value, at=function.value)
        else:
            self.generic_visit(node)
        return node if callee in UNINITIALISED else _call(site, "see_changed" if changed else "see", node, at=node)

    def visit_Expr(self, node: ast.Expr) -> Any:
        call = node.value
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute):
            return self.generic_visit(node)
        name, first = call.func.attr, call.args[0] if call.args else None
        changes_argument = name in _CHANGE_THEIR_ARGUMENT and first and not isinstance(first, ast.Starred)
        variable = _variable(first if first and changes_argument else call.func.value)
        saved = [call.func.value, *call.args] if name in _SAVE and node not in self._in_loops else []
        self.generic_visit(node)
        if not changes_argument and name not in _CHANGE_THEIR_OBJECT:
            # After `for ...: y = f(y)`, the last `y` would otherwise be only the end of a stack.
            names = (one for one in saved if isinstance(one, ast.Name))
            return [node, *(_statement(_call(self._site(one, one.id), "see", one, at=node)) for one in names)]
        site = self._site(node, variable, whole_name=variable)
        if changes_argument:
            call.args[0] = _call(site, "target", call.args[0], at=call.args[0])
        else:
            call.func.value = _call(site, "target", call.func.value, at=call.func.value)
        return [node, _statement(_call(site, "target_changed", at=node))]

    def _assignment(self, node: Any) -> Any:
        if node.value is None:
            return node
        targets = getattr(node, "targets", None) or [node.target]
        value = None if isinstance(node, ast.AugAssign) else node.value
        calls = [call for target in targets for call in self._calls_after(node, target, value)]
        node.value = self.visit(node.value)
        return [node, *map(_statement, calls)]

    visit_Assign = visit_AnnAssign = visit_AugAssign = _assignment

    def _calls_after(self, node: ast.stmt, target: ast.expr, value: ast.expr | None) -> list[ast.expr]:
        """Rewrite the target of an assignment, and return the calls that record what it got."""
        in_place, name = isinstance(node, ast.AugAssign), _variable(target)
        if isinstance(target, ast.Tuple | ast.List):
            values = getattr(value, "elts", [])
            if len(values) != len(target.elts) or any(isinstance(one, ast.Starred) for one in values):
                values = [None] * len(target.elts)
            return [call for pair in zip(target.elts, values, strict=True) for call in self._calls_after(node, *pair)]
        if isinstance(value, ast.Call | ast.BinOp | ast.Subscript | ast.Attribute | ast.Constant):
            self._names.setdefault(value, name)  # the expression's own site records it
        elif isinstance(target, ast.Name):
            site, variable = self._site(node, name, whole_name=name), ast.Name(target.id, ast.Load())
            return [_call(site, "see_changed" if in_place else "see", variable, at=node)]
        if isinstance(target, ast.Subscript):
            site = self._site(node, whole_name=_variable(target.value))
            index = ast.Subscript(ast.Attribute(site, "at", ast.Load()), self.visit(target.slice), ast.Load())
            target.value, target.slice = _call(site, "target", target.value, at=target.value), index
            return [_call(site, "item_changed", at=node)]
        if isinstance(target, ast.Attribute) and in_place:
            site = self._site(node, name, whole_name=name)
            target.value = _call(site, "target", target.value, at=target.value)
            return [_call(site, "target_changed", ast.Constant(target.attr), at=node)]
        return []

    def _loop(self, node: Any) -> Any:
        """Mark where an outermost loop begins and ends. That of a generator may never end."""
        if node in self._in_loops or any(isinstance(one, ast.Yield | ast.YieldFrom) for one in ast.walk(node)):
            return self.generic_visit(node)
        self._in_loops.update(ast.walk(node))
        return ast.copy_location(ast.With([ast.withitem(self._site(node))], [self.generic_visit(node)]), node)

    visit_For = visit_While = _loop
