"""The pickle in a `.pt` file. Each name that it may use stands for a function here, which only describes a tensor."""

import io
import pickle
from collections import OrderedDict
from collections.abc import Callable
from typing import IO, Any, NamedTuple

from dumpview.formats.golden.pickle_cost import check_cost
from dumpview.messages import Text
from dumpview.model import dtypes
from dumpview.model.errors import InputError

FLOAT4_PAIRS = "float4_e2m1fn_x2"
_STORAGE_TYPES = {
    "BFloat16Storage": "bfloat16",
    "BoolStorage": "bool",
    "ByteStorage": "uint8",
    "CharStorage": "int8",
    "ComplexDoubleStorage": "complex128",
    "ComplexFloatStorage": "complex64",
    "DoubleStorage": "float64",
    "FloatStorage": "float32",
    "HalfStorage": "float16",
    "IntStorage": "int32",
    "LongStorage": "int64",
    "ShortStorage": "int16",
    "UntypedStorage": "uint8",
}
# Of the packed types, PyTorch stores only its pairs as a dump does.
_TYPE_NAMES = {FLOAT4_PAIRS, *(one.ml_dtypes_name or one.name for one in dtypes.KNOWN.values() if not one.packed)}


# What the pickle gets hold of is immutable, since a pickle can set attributes too.
class ElementType(NamedTuple):
    name: str


class Storage(NamedTuple):
    key: str
    type_name: str


class SavedTensor(NamedTuple):
    """As the file claims it. The offset and the strides count elements."""

    storage: Storage
    type_name: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Function(NamedTuple):
    build: Callable[..., Any]

    def __call__(self, *arguments: Any) -> Any:
        return self.build(*arguments)


def _tensor(storage: Storage, offset: int, shape: Any, strides: Any, *rest: Any) -> SavedTensor:
    # A view such as `z.conj().imag` is saved with a flag in place of its real values.
    if any(isinstance(metadata, dict) and metadata.get("neg") is True for metadata in rest):
        raise InputError(Text("it holds a negated view; save tensor.resolve_neg() instead"))
    return SavedTensor(storage, storage.type_name, offset, tuple(shape), tuple(strides))


def _tensor_v3(*arguments: Any) -> SavedTensor:
    """Newer types have an untyped storage, and follow the arguments that every version has."""
    *_, element_type = (argument for argument in arguments if isinstance(argument, ElementType))
    return _tensor(*arguments)._replace(type_name=element_type.name)


def _parameter(tensor: Any, *state: Any) -> Any:
    return tensor


def _tensor_with_attributes(rebuild: _Function, tensor_class: Any, arguments: Any, attributes: Any) -> Any:
    return rebuild(*arguments)


def _no_tensor(*arguments: Any) -> None:
    return None


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "collections.OrderedDict": OrderedDict,
    "torch._tensor._rebuild_from_type_v2": _tensor_with_attributes,
    "torch._utils._rebuild_parameter": _parameter,
    "torch._utils._rebuild_parameter_with_state": _parameter,
    "torch._utils._rebuild_tensor": _tensor,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_tensor_v3": _tensor_v3,
    # Its further argument is the format to cast to after loading, so the storage is in plain order.
    "torch_npu.utils.storage._rebuild_npu_tensor": _tensor,
    "_codecs.encode": _no_tensor,  # how bytes are pickled
    "torch.device": _no_tensor,
    "torch.nn.parameter.Parameter": _no_tensor,
    "torch.Size": _no_tensor,
    "torch.Tensor": _no_tensor,
}


# What people save beside their tensors.
_SETTINGS = {
    "argparse.Namespace",
    "datetime.datetime",
    "numpy._core.multiarray.scalar",
    "numpy.core.multiarray.scalar",
    "numpy.dtype",
    "pathlib.PosixPath",
    "pathlib.WindowsPath",
    "torch.torch_version.TorchVersion",
    *(f"{module}.{name}" for module in ("builtins", "__builtin__") for name in ("complex", "set", "slice", "range")),
    "__builtin__.xrange",
}


class _Setting:
    """Stands for an object that is no tensor, and keeps nothing of it."""

    __slots__ = ()

    def __init__(self, *arguments: Any) -> None:
        pass

    @staticmethod
    def __setstate__(state: Any) -> None:
        pass


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes) -> None:
        super().__init__(io.BytesIO(data), encoding="utf-8")
        self.storages: dict[str, Storage] = {}

    def find_class(self, module: str, name: str) -> Any:
        if function := _FUNCTIONS.get(f"{module}.{name}"):
            return _Function(function)
        if f"{module}.{name}" in _SETTINGS:
            return _Setting
        if module in ("torch", "torch.storage", "torch.cuda", "torch_npu.npu") and name in _STORAGE_TYPES:
            return ElementType(_STORAGE_TYPES[name])
        if module == "torch" and name in _TYPE_NAMES:
            return ElementType(name)
        template = "it needs {name!r}, which is never loaded; save plain tensors, or dicts or lists of them"
        raise InputError(Text(template, name=f"{module}.{name}"[:200]))

    def persistent_load(self, identifier: Any) -> Storage:
        kind, element_type, key, _device, _count, *view = identifier
        if kind != "storage" or any(view):
            raise InputError(Text("it holds objects other than plain tensors"))
        storage = Storage(str(key), element_type.name)
        self.storages.setdefault(storage.key, storage)
        return storage


class Unpickled(NamedTuple):
    value: Any
    storages: dict[str, Storage]


def unpickle(file: IO[bytes]) -> Unpickled:
    """The next pickle in the file."""
    start = file.tell()
    check_cost(file)
    size = file.tell() - start
    file.seek(start)
    unpickler = _Unpickler(file.read(size))
    return Unpickled(unpickler.load(), unpickler.storages)
