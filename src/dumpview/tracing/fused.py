"""Record the values inside a call to PyTorch. This module is imported only after the script has imported PyTorch.

The script gets the result of the real operation. A fused one is then computed again, from PyTorch's own decomposition.
"""

import re
import sys
from contextlib import suppress
from functools import cache
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode

from dumpview.formats.golden.trace_notes import trace_note
from dumpview.tracing.snapshots import SHOWN_NAMES, UNINITIALISED, Snapshot, Snapshots

_ATTENTION = "scaled_dot_product_attention"
# A kernel computes these in several steps. None of them changes its arguments.
_FUSED = {
    *("layer_norm", "group_norm", "rms_norm", "softmax", "log_softmax", "logsumexp", _ATTENTION),
    *("gelu", "silu", "sigmoid", "mish", "softplus", "elu", "glu", "hardswish", "hardsigmoid"),
    *("linear", "addmm", "baddbmm", "addcmul", "addcdiv", "lerp", "mse_loss", "smooth_l1_loss"),
}
_AFFIXES = re.compile(r"^_?(native_|safe_|fused_)?|_flash|_for_cpu$|_$")
_MOST_VALUES = 1 << 25  # a decomposition holds about four float32 arrays of this size, which is 512 MiB
_MOST_PARTS = 200  # a layer of a transformer has about 60


class _Random(Exception):
    """A decomposition would draw random numbers, which would change those that the script draws later."""


def _value_count(name: str, args: Any) -> int:
    """Attention has a score for each query and key, which the fused operation never holds all at once."""
    if name == _ATTENTION:
        return args[0].numel() // args[0].shape[-1] * args[1].shape[-2]
    return max(one.numel() for one in args if isinstance(one, torch.Tensor))


def _outputs(result: Any) -> Any:
    return result if isinstance(result, tuple) else [result]


class _Mode(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, recorder: Snapshots) -> None:
        super().__init__()
        self._recorder = recorder

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or else PyTorch imports its compiler, which takes seconds


class Opener(_Mode):
    supports_higher_order_operators = True
    # The latest result is usually that of the whole call. It is a part only if another operation follows.
    _latest: tuple[list[Any], str, Any] | None = None

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True  # or else `torch.compile` would not compile

    @classmethod
    def started(cls, recorder: Snapshots) -> "Opener | None":
        """Modes form a stack, so ours cannot begin inside one that the script will end."""
        mode = _get_current_dispatch_mode()
        return cls(recorder).__enter__() if mode is None else None

    def stop(self) -> None:
        self._latest = None
        if _get_current_dispatch_mode() is self:
            self.__exit__(None, None, None)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_scalar = args and type(args[0]) is torch.Tensor and not args[0].ndim  # it has no parts worth their time
        in_backward = torch._C._current_graph_task_id() != -1
        if is_scalar or in_backward or getattr(func, "is_view", True):
            return func(*args, **kwargs or {})
        parts = self._parts_of_this_call()
        if self._latest and self._latest[0] is parts:
            self._recorder.safely(self._keep_latest)
        self._latest = None
        result = func(*args, **kwargs or {})
        name = _name(func)
        if name in _FUSED and not func._schema.is_mutable:
            self._recorder.safely(self._open, parts, func, args, kwargs or {})
        if name not in UNINITIALISED:
            self._latest = parts, name, result
        return result

    def _parts_of_this_call(self) -> list[Any]:
        frame = sys._getframe(1)
        while frame.f_back and frame is not self._recorder.top and frame.f_code.co_filename not in SHOWN_NAMES:
            frame = frame.f_back
        return self._recorder.parts.setdefault(id(frame), [])

    def _keep_latest(self) -> None:
        assert self._latest
        parts, operation, result = self._latest
        for output in _outputs(result) if self._has_room(parts) else ():
            if snapshot := self._recorder.snapshot(output):
                parts.append((None, operation, snapshot))

    def _has_room(self, parts: list[Any]) -> bool:
        """A call into a library can run a whole model, or a loop without end."""
        if len(parts) < _MOST_PARTS:
            return True
        self._recorder.notes[trace_note("long call", most=_MOST_PARTS)] = None
        return False

    def _open(self, parts: list[Any], func: Any, args: Any, kwargs: Any) -> None:
        name = _name(func)
        if not args[0].is_cpu or not args[0].numel() or not self._has_room(parts):
            return
        if _value_count(name, args) > _MOST_VALUES:
            self._recorder.notes[trace_note("large call", name=name)] = None
            return
        replay = _Replay(self._recorder)
        with suppress(_Random), torch.no_grad():
            result = _outputs(replay.__torch_dispatch__(func, (), args, kwargs))[0]
            # The decomposition's result differs from the real one by rounding only, so it is no step.
            last = {address: number for number, (address, _, _) in enumerate(replay.found)}.get(result.data_ptr())
            parts += [(name, *part[1:]) for number, part in enumerate(replay.found) if number != last]


class _Replay(_Mode):
    """Run an operation as its simplest parts, and keep the value of each."""

    def __init__(self, recorder: Snapshots) -> None:
        super().__init__(recorder)
        self.found: list[tuple[int, str, Snapshot]] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = _name(func), kwargs or {}
        with self:
            decomposed = decomposition_table.get(func) if name in _FUSED and func.namespace == "aten" else None
            result = (decomposed or func.decompose)(*args, **kwargs)
        if result is not NotImplemented:
            return result
        if torch.Tag.nondeterministic_seeded in func.tags:
            raise _Random
        result = func(*args, **kwargs)
        for number, output in enumerate(() if func.is_view or name in UNINITIALISED else _outputs(result)):
            if snapshot := self._recorder.snapshot(output):
                operation = name.split("_")[number] if name == "var_mean" else name
                self.found.append((output.data_ptr(), operation, snapshot))
        return result


@cache
def _name(func: Any) -> str:
    """`aten.native_layer_norm.default` gives `layer_norm`."""
    return _AFFIXES.sub("", func.overloadpacket.__name__)
