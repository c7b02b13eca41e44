"""What JSON may hold for each type of record. All of it follows from the fields of the record classes."""

from collections.abc import Callable
from dataclasses import MISSING, fields
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

from dumpview.model.records import Located, Tensor

Check = Callable[[Any], bool]
_MAX_ITEMS = 64  # of a list, such as a shape
_MAX_NAME = 4096  # characters


class RecordFields(NamedTuple):
    checks: dict[str, Check]  # by key, for a value that is not null
    required: tuple[str, ...]
    null_overrides_default: frozenset[str]  # keys that can be None, though their default is not
    has_details: bool  # whether it keeps keys that are no field of its own


@cache
def fields_of(record_class: type) -> RecordFields:
    hints = get_type_hints(record_class)
    own = [field for field in fields(record_class) if field.name != "details" and not field.name.startswith("_")]
    # Every place, and each number of a tensor, becomes a column of int64. Other numbers are the device's uint64.
    in_columns = get_type_hints(Tensor if record_class is Tensor else Located)
    return RecordFields(
        checks={
            field.name: _is_signed
            if field.metadata.get("signed")
            else _check_for(hints[field.name], field.name in in_columns)
            for field in own
        },
        required=tuple(field.name for field in own if field.default is MISSING and field.default_factory is MISSING),
        null_overrides_default=frozenset(
            field.name for field in own if NoneType in get_args(hints[field.name]) and field.default is not None
        ),
        has_details="details" in hints,
    )


def _is_signed(value: Any) -> bool:
    return type(value) is int and -(1 << 63) <= value < 1 << 64


def _check_for(hint: Any, in_column: bool) -> Check:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        checks = [_check_for(one, in_column) for one in arguments if one is not NoneType]
        return checks[0] if len(checks) == 1 else lambda value: any(check(value) for check in checks)
    if origin is Literal:
        return lambda value: value in arguments
    if origin is tuple:
        return _tuple_check(arguments)
    if hint is int:
        limit = 1 << (63 if in_column else 64)
        return lambda value: type(value) is int and 0 <= value < limit
    if hint is str and in_column:  # it is repeated for every row that shares it
        return lambda value: isinstance(value, str) and len(value) <= _MAX_NAME
    return lambda value: isinstance(value, (int, float) if hint is float else hint)


def _tuple_check(item_hints: tuple[Any, ...]) -> Check:
    if item_hints[-1] is Ellipsis:
        check = _check_for(item_hints[0], in_column=False)
        return lambda value: isinstance(value, tuple) and len(value) <= _MAX_ITEMS and all(map(check, value))
    checks = [_check_for(hint, in_column=False) for hint in item_hints]
    return lambda value: (
        isinstance(value, tuple)
        and len(value) == len(checks)
        and all(check(item) for check, item in zip(checks, value, strict=True))
    )
