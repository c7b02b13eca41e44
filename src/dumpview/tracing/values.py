"""Look at NumPy's arrays and PyTorch's tensors without changing them, and without importing either library."""

import ctypes
import sys
from contextlib import nullcontext
from functools import cache
from typing import Any, Literal

Kind = Literal["scalar", "array", "tensor", "several"]
IGNORED: set[type] = set()  # types that were met and hold no arrays


def kind_of(value: object) -> Kind | None:
    return _kind_of_type(type(value))  # type: ignore[arg-type]


@cache
def _kind_of_type(its_type: type) -> Kind | None:
    numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
    if issubclass(its_type, getattr(numpy, "ndarray", ())):
        return "array"
    if issubclass(its_type, getattr(numpy, "generic", ())):
        return "scalar"
    # Other subclasses of Tensor run their own code for each operation, and may hold no values.
    if its_type in (getattr(torch, "Tensor", None), getattr(getattr(torch, "nn", None), "Parameter", None)):
        return "tensor"
    if its_type is list or issubclass(its_type, tuple):
        return "several"
    IGNORED.add(its_type)
    return None


@cache
def type_name(dtype: Any) -> str | None:
    """Return our name for a type of NumPy or PyTorch, or None if its values cannot be compared."""
    from dumpview.formats.golden.stored import known_type
    from dumpview.model.errors import InputError

    try:
        return known_type(getattr(dtype, "name", None) or str(dtype).removeprefix("torch.")).name
    except InputError:
        return None


def is_readable(tensor: Any) -> bool:
    """Return whether a tensor has plain values in the host's memory."""
    torch = sys.modules["torch"]
    plain = tensor.is_cpu and tensor.layout is torch.strided and not tensor.is_nested
    # `vmap` wraps tensors, and `jit.trace` would record what we do.
    return plain and not torch._C._functorch.is_functorch_wrapped_tensor(tensor) and not torch._C._is_tracing()


def unobserved(value: Any) -> Any:
    """Return a context in which no dispatch mode sees what is done with the value."""
    return sys.modules["torch"]._C._DisableTorchDispatch() if kind_of(value) == "tensor" else nullcontext()


def bytes_of(value: Any, kind: Kind) -> memoryview:
    """Return the values in row-major order. The result may share the value's memory, so it must not be kept."""
    if kind != "tensor":
        array = sys.modules["numpy"].asarray(value)
        return (array if array.dtype.isnative else array.byteswap()).ravel().view("u1").data
    if not value.is_contiguous() or value.is_neg() or not value.data_ptr():
        with unobserved(value):
            value = value.detach().clone(memory_format=sys.modules["torch"].contiguous_format)
    # After `Tensor.numpy()`, the script could no longer resize the tensor.
    memory: Any = (ctypes.c_char * value.nbytes).from_address(value.data_ptr())
    memory.owner = value
    return memoryview(memory).cast("B")


def owner_of(value: Any, kind: Kind) -> Any:
    """Return the array of which this one is a view, or else the array itself."""
    base = value._base if kind == "tensor" else value.base
    return base if kind_of(base) == kind and base.dtype == value.dtype else value
