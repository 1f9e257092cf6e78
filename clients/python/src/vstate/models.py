"""Between a user's own types and the values that JSON has."""

import dataclasses
from collections.abc import Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints
from uuid import UUID


class Numeral(float):
    """A float that remembers its digits, in case its field turns out to be a Decimal."""

    def __init__(self, digits: str) -> None:
        self.digits = digits


def plain(value: Any) -> Any:
    """One level of a value that the json module doesn't know."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if is_pydantic(type(value)):
        return value.model_dump(mode="json", by_alias=True)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    raise TypeError(f"{type(value).__name__} has no JSON form here")


def is_pydantic(kind: Any) -> bool:
    return hasattr(kind, "model_validate_json")


def build(kind: Any, value: Any) -> Any:
    """Makes a `kind` of decoded JSON. It converts, and doesn't validate."""
    origin, args = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin in (Union, UnionType):
        kinds = [arg for arg in args if arg is not NoneType]
        return build(kinds[0], value) if len(kinds) == 1 else value
    if origin is tuple and args and args[-1] is not ...:
        return tuple(build(arg, item) for arg, item in zip(args, value, strict=True))
    if origin in (list, Sequence, tuple) and args:
        items = [build(args[0], item) for item in value]
        return tuple(items) if origin is tuple else items
    if origin in (dict, Mapping) and args:
        names = int if args[0] is int else str
        return {names(name): build(args[1], item) for name, item in value.items()}
    return _instance(kind, value) if origin is None and isinstance(kind, type) else value


def _instance(kind: Any, value: Any) -> Any:
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        fields = _fields(kind).items()
        return kind(**{name: build(hint, value[name]) for name, hint in fields if name in value})
    if is_pydantic(kind):
        return kind.model_validate(value)
    if kind is Decimal:
        return Decimal(value.digits if isinstance(value, Numeral) else str(value))
    if issubclass(kind, date | time):
        return kind.fromisoformat(value)
    return kind(value) if kind is float or issubclass(kind, Enum | UUID) else value


@cache
def _fields(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind) if field.init}
