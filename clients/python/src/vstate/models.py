"""Making a user's own types of JSON, and checking that a value would come back as it is."""

import dataclasses
import json
from collections import abc
from datetime import date, time
from decimal import Decimal
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints
from uuid import UUID

from typing_extensions import is_typeddict

from .errors import add_note
from .json_text import SCALARS, below, decode, encode, exact, is_pydantic, may_round

_COLLECTIONS: dict[Any, type] = {
    list: list,
    abc.Sequence: list,
    tuple: tuple,
    set: set,
    abc.Set: set,
    frozenset: frozenset,
}


class Numeral(float):
    """A float that remembers its digits, in case its field turns out to be a Decimal."""

    def __init__(self, digits: str) -> None:
        self.digits = digits


def decode_pydantic(model: Any, payload: bytes) -> Any:
    """pydantic's parser makes a float of every fraction, even for a Decimal."""
    if may_round(payload) and _holds_decimal(value := decode(payload)):
        return model.model_validate(value, strict=False)
    return model.model_validate_json(payload)


def _holds_decimal(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_decimal, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Decimal)


def build(kind: Any, value: Any) -> Any:
    """Makes a `kind` of decoded JSON. It converts, and doesn't validate."""
    if value is None or type(value) is kind and kind in (str, int, bool):
        return value
    origin, args = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType):
        kinds = [arg for arg in args if arg is not NoneType]
        return build(kinds[0], value) if len(kinds) == 1 else _untyped(value)
    if origin is Literal:
        return next((arg for arg in args if isinstance(arg, Enum) and arg.value == value), value)
    if origin in _COLLECTIONS and isinstance(value, list):
        if origin is tuple and args and args[-1] is not ...:
            return tuple(build(arg, item) for arg, item in zip(args, value, strict=True))
        return _COLLECTIONS[origin](build(args[0] if args else Any, item) for item in value)
    if origin in (dict, abc.Mapping) and args:
        return {_key(args[0], name): build(args[1], item) for name, item in value.items()}
    if hasattr(kind, "__supertype__"):
        return build(kind.__supertype__, value)
    return _instance(origin, value) if isinstance(origin, type) else _untyped(value)


def _key(kind: Any, name: str) -> Any:
    kind = getattr(kind, "__supertype__", kind)
    if isinstance(kind, type) and issubclass(kind, Enum):
        return next((one for one in kind if encode(one) == name), None) or kind(name)
    return build(kind, json.loads(name) if kind in (int, float, bool) else name)


def _instance(kind: Any, value: Any) -> Any:
    if dataclasses.is_dataclass(kind):
        return _dataclass(kind, value)
    if is_pydantic(kind):
        return decode_pydantic(kind, encode(_untyped(value)).encode())
    if kind is Decimal:
        return Decimal(value.digits if isinstance(value, Numeral) else str(value))
    if is_typeddict(kind):
        return {name: build(_hints(kind).get(name), item) for name, item in value.items()}
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return kind(*map(build, map(_hints(kind).get, kind._fields), value))
    if issubclass(kind, date | time):
        return kind.fromisoformat(value)
    if kind is float or issubclass(kind, Enum | UUID) or hasattr(kind, "get_secret_value"):
        return kind(value)
    return _untyped(value)


def _dataclass(kind: Any, value: Any) -> Any:
    hints, fields = _hints(kind), [one for one in dataclasses.fields(kind) if one.name in value]
    members = {}
    for name in (one.name for one in fields):
        try:
            members[name] = build(hints[name], value[name])
        except Exception as error:
            add_note(error, f"can't read the member {name!r} of {kind.__name__}")
            raise
    late = {one.name: members.pop(one.name) for one in fields if not one.init}
    made = kind(**members)
    for name, item in late.items():
        object.__setattr__(made, name, item)
    return made


def _untyped(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _untyped(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_untyped(item) for item in value]
    return exact(value.digits) if isinstance(value, Numeral) else value


@cache
def _hints(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind)


def check_same(value: Any, back: Any, at: str = "") -> None:
    """Raises unless `back`, which was read from the JSON of `value`, has all that this has."""
    if value == back:
        return
    members, others = _members(value), _members(back)
    # A dict may stand for the model that it fits, but a model must come back as one.
    if members is not None and others is not None and not _became_dict(value, back):
        for name, item in members.items():
            if name not in others:
                raise ValueError(f"can't write {below(at, name)}: it would not be read back")
            check_same(item, others[name], below(at, name))
    elif not _same_scalar(value, back):
        raise ValueError(
            f"can't write {at or 'the value'}: this {type(value).__name__} would be read back as "
            + ("another one" if type(value) is type(back) else type(back).__name__)
        )


def _members(value: Any) -> abc.Mapping[Any, Any] | None:
    if dataclasses.is_dataclass(value):
        return {one.name: getattr(value, one.name) for one in dataclasses.fields(value)}
    if is_pydantic(type(value)):
        left_out = {name for name, one in type(value).model_fields.items() if one.exclude}
        return {name: item for name, item in value if name not in left_out}
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return value if isinstance(value, abc.Mapping) else None


def _became_dict(value: Any, back: Any) -> bool:
    return isinstance(back, dict) and not isinstance(value, abc.Mapping)


def _same_scalar(value: Any, back: Any) -> bool:
    """A field without a type gives back a date as its text, and a text in a date's field a date."""
    if isinstance(value, Enum):
        return bool(value.value == back)
    if isinstance(value, float | Decimal) and isinstance(back, float | Decimal):
        return str(value) == str(back) or Decimal(str(value)) == Decimal(str(back))
    textual = (*SCALARS, Decimal)
    return (isinstance(value, textual) and isinstance(back, str)) or (
        isinstance(value, str) and isinstance(back, textual)
    )
