"""Trace a function of a running program. For the time of the call, the user's functions get rewritten code."""

import __future__

import ast
import gc
import inspect
import linecache
import os
import sys
import tempfile
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache
from types import CodeType, FunctionType
from typing import Any

from dumpview.formats.golden.trace import Trace
from dumpview.formats.golden.trace_notes import trace_note
from dumpview.model.steps import Step
from dumpview.tracing.collect import collect, notes_of
from dumpview.tracing.recorder import Recorder
from dumpview.tracing.rewrite import Compiled, is_users_file, rewritten, shown_name
from dumpview.tracing.sites import Site, report_to
from dumpview.tracing.store import Series
from dumpview.tracing.values import kind_of

_ONE_AT_A_TIME = threading.RLock()  # all threads share the code of a function
_Versions = dict[tuple[str, int], list[CodeType]]


def _by_place(code: CodeType, found: _Versions) -> _Versions:
    found[code.co_name, code.co_firstlineno].append(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            _by_place(constant, found)
    return found


@lru_cache(maxsize=1024)  # a suite of tests traces the same files again and again
def _versions(source: str, path: str, shown: str, flags: int) -> tuple[_Versions, _Versions]:
    """Return the code of a file's functions as it is written, and rewritten."""
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they were shown when the file was imported
            plain = compile(source, path, "exec", flags, dont_inherit=True)
            new = rewritten(source, path, shown, Compiled(), flags)
    except (SyntaxError, ValueError):
        return {}, {}
    return _by_place(plain, defaultdict(list)), _by_place(new, defaultdict(list))


def _rewritten_code(code: CodeType, source: str, shown: str) -> CodeType | None:
    """Return None unless the source is that of the running code. The file may have been edited since its import."""
    flags = code.co_flags & __future__.annotations.compiler_flag
    place = code.co_name, code.co_firstlineno
    plain, new = (version.get(place, []) for version in _versions(source, code.co_filename, shown, flags))
    pairs = list(zip(plain, new, strict=True)) if len(plain) == len(new) else []
    same = [one for old, one in pairs if old == code]
    # pytest and notebooks compile in their own ways, so their code cannot be compared.
    if not same and len(pairs) == 1 and (_has_pytest_asserts(code) or not os.path.isfile(code.co_filename)):
        same = new
    return same[0] if same and same[0].co_freevars == code.co_freevars else None


def _has_pytest_asserts(code: CodeType) -> bool:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return "@pytest_ar" in code.co_names or any(map(_has_pytest_asserts, inner))


def _shown(path: str) -> str:
    return shown_name(path, os.getcwd()) if os.path.isfile(path) else os.path.basename(path)


@contextmanager
def _users_code_rewritten(start: CodeType | None) -> Iterator[set[CodeType]]:
    """The garbage collector knows every function, so also methods, closures and those behind a decorator."""
    folders = [os.getcwd(), *([os.path.dirname(start.co_filename)] if start else [])]

    @cache
    def source_of(path: str, is_main: bool) -> tuple[str, str]:
        is_users = is_main or (os.path.isfile(path) and is_users_file(path, map(os.path.realpath, folders)))
        if is_users:
            linecache.checkcache(path)  # the file may have been edited and loaded again
        return ("".join(linecache.getlines(path)), _shown(path)) if is_users else ("", "")

    originals = {}
    try:
        for function in [one for one in gc.get_objects() if type(one) is FunctionType]:
            code = function.__code__
            source, shown = source_of(code.co_filename, function.__globals__.get("__name__") == "__main__")
            if source and (new := _rewritten_code(code, source, shown)) and new != code:
                originals[function], function.__code__ = code, new
        yield set(originals.values())
    finally:
        for function, code in originals.items():
            function.__code__ = code


def _code_of(function: Any) -> CodeType | None:
    """Look through `functools.partial`, a module of PyTorch, and decorators."""
    function = getattr(function, "func", function)
    if not inspect.isroutine(function):
        function = getattr(function, "forward", type(function).__call__)
    return getattr(inspect.unwrap(function), "__code__", None)


def _arrays(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping | tuple | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _arrays(item, f"{name}.{key}")
    elif kind_of(value):
        yield name, value


def _named_arguments(function: Any, args: Any, kwargs: Any) -> Mapping[str, Any]:
    try:
        return inspect.signature(getattr(function, "forward", function)).bind(*args, **kwargs).arguments
    except (TypeError, ValueError):
        return {"argument": args, **kwargs}


def _results(result: Any, step: Step, folder: str) -> dict[str, Series]:
    """They have a store of their own, because the budget must not leave them out."""
    keeper, results = Recorder(tempfile.mkdtemp(dir=folder), sys.maxsize), {}
    for key, value in _arrays(result, "result"):
        if (snapshot := keeper.snapshot(value.cpu() if kind_of(value) == "tensor" else value)) and snapshot.piece:
            results[key] = Series(step._replace(order=sys.maxsize), snapshot.data_type)
            keeper.store.add(results[key], snapshot.shape, snapshot.piece)
    return results


def trace_call(function: Callable[..., Any], args: Any, kwargs: Any, budget: int) -> Trace:
    code, name = _code_of(function), getattr(function, "__name__", type(function).__name__)
    file, line = (code.co_filename, code.co_firstlineno) if code else (name, 0)
    call = Step(0, f"{name}(...)", f"{_shown(file)}:{line}", linecache.getline(file, line).strip())
    with _ONE_AT_A_TIME, tempfile.TemporaryDirectory(prefix="dumpview-") as folder:
        recorder = Recorder(folder, budget)
        recorder.top = sys._getframe()
        with _users_code_rewritten(code) as replaced:
            previous = report_to(recorder)
            try:
                for parameter, argument in _named_arguments(function, args, kwargs).items():
                    for key, array in _arrays(argument, parameter):
                        Site(call._replace(text=key, name=key)).see(array)
                if "torch" in sys.modules:
                    recorder.safely(recorder.open_torch_calls)
                result = Site(call, callee=name).see(function(*args, **kwargs))
            finally:
                report_to(previous)
                recorder.finish()
                recorder.top = None
        notes = notes_of(recorder, "DUMPVIEW_TRACE_BUDGET")
        if code and code not in replaced and is_users_file(file, [os.path.abspath(os.sep)]):
            notes.append(trace_note("no source", name=name))
        return Trace(name, dict(collect(recorder, _results(result, call, folder))), tuple(notes), result)
