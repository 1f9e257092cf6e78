"""JSON text that says exactly what a value is, and values that are exactly what the text says."""

import dataclasses
import json
import re
from collections.abc import Mapping, Set
from datetime import date, time
from decimal import Decimal
from enum import Enum
from math import isfinite
from typing import Any
from uuid import UUID

# The values that are written as a string or a number, and that only a model turns back.
SCALARS = (date, time, UUID, Enum)
# What pydantic writes in place of a secret.
_MASK = "**********"
# The end of a name that the json module may have made of a number, a boolean or None.
_ODD_NAME = re.compile(r'":(?<=[\del]":)(?:(?<=\d":)|(?<="true":)|(?<="false":)|(?<="null":))')
_SHAPES = bytes.maketrans(b"123456789.E+-", b"0000000000eee")


def below(at: str, name: object) -> str:
    """The pointer to a member, for a message."""
    return f"{at}/{str(name).replace('~', '~0').replace('/', '~1')}"


def is_pydantic(kind: Any) -> bool:
    return hasattr(kind, "model_validate_json")


def encode(value: Any) -> str:
    """Compact JSON, in which a Decimal is a number with all its digits.

    What JSON can't hold is an error that names the member.
    """
    if type(value) is int:
        # The commonest operand isn't worth setting up an encoder for.
        return str(value)
    text = encode_decoded(value)
    return _write(value, "") if _ODD_NAME.search(text) and _has_odd_name(value) else text


def encode_decoded(value: Any) -> str:
    """For a value that came from JSON, so that its names are known to be text."""
    try:
        return _compact(value)
    except (TypeError, ValueError):
        pass
    return _write(value, "")


def _has_odd_name(value: Any) -> bool:
    if isinstance(value, dict):
        return any(not isinstance(name, str) or _has_odd_name(item) for name, item in value.items())
    return isinstance(value, list | tuple) and any(map(_has_odd_name, value))


def _write(value: Any, at: str) -> str:
    """The json module can neither write a Decimal as a number, nor tell where a fault is."""
    if isinstance(value, dict):
        members = []
        for name, item in value.items():
            if not isinstance(name, str):
                raise TypeError(f"can't write {below(at, name)}: its name would come back as text")
            members.append(f"{_compact(name)}:{_write(item, below(at, name))}")
        return "{" + ",".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(_write(item, f"{at}/{i}") for i, item in enumerate(value)) + "]"
    if isinstance(value, float | Decimal) and not Decimal(value).is_finite():
        raise ValueError(f"can't write {at or 'the value'}: {value} is not a JSON number")
    if isinstance(value, Decimal):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return _compact(value)
    try:
        form = _plain(value)
    except TypeError as error:
        raise TypeError(f"can't write {at or 'the value'}: {error}") from None
    return _write(form, at)


def _plain(value: Any) -> Any:
    """The form of a value that the json module doesn't know."""
    if dataclasses.is_dataclass(value):
        return {one.name: _typed(getattr(value, one.name)) for one in dataclasses.fields(value)}
    if is_pydantic(type(value)):
        shown = value.model_dump(mode="json", by_alias=True)
        return _unmasked(shown, value.model_dump(by_alias=True))
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if hasattr(value, "get_secret_value"):
        return value.get_secret_value()
    raise TypeError(f"{type(value).__name__} has no JSON form here")


# A value that contains itself is a RecursionError, which spares a note of every container.
_compact = json.JSONEncoder(
    separators=(",", ":"), check_circular=False, allow_nan=False, default=_plain
).encode


def _typed(value: Any) -> Any:
    """A dataclass's field has a type to be read by, so it may hold sets, and keys of any scalar."""
    if isinstance(value, Mapping):
        return {_name(name): _typed(item) for name, item in value.items()}
    if isinstance(value, Set):
        return sorted(map(_typed, value), key=encode)
    return [_typed(item) for item in value] if isinstance(value, list | tuple) else value


def _name(key: Any) -> Any:
    key = _plain(key) if isinstance(key, SCALARS) else key
    return encode(key) if isinstance(key, int | float | Decimal) else key


def _unmasked(shown: Any, held: Any) -> Any:
    """Puts back what pydantic's JSON hides: a secret behind asterisks, and NaN behind null."""
    if isinstance(shown, dict) and isinstance(held, dict) and len(shown) == len(held):
        return dict(zip(shown, map(_unmasked, shown.values(), held.values()), strict=True))
    if isinstance(shown, list) and hasattr(held, "__len__") and len(shown) == len(held):
        return list(map(_unmasked, shown, held))
    if shown == _MASK and hasattr(held, "get_secret_value"):
        secret = held.get_secret_value()
        return secret.decode() if isinstance(secret, bytes) else secret
    return held if shown is None and isinstance(held, float) and not isfinite(held) else shown


def encode_pydantic(value: Any) -> str:
    try:
        text: str = value.model_dump_json(by_alias=True)
    except ValueError:
        # pydantic doesn't say which member it can't write.
        for name, _ in value:
            try:
                value.model_dump_json(include={name})
            except ValueError as error:
                raise ValueError(f"can't write {below('', name)}: {error}") from error
        raise
    return encode(value) if _MASK in text else text


def exact(digits: str) -> float | Decimal:
    """A float, unless that would be written as another number."""
    number = float(digits)
    if repr(number) == digits or Decimal(repr(number)) == Decimal(digits):
        return number
    return Decimal(digits)


def may_round(text: bytes) -> bool:
    """A float holds any number of up to 15 digits with an exponent of up to two."""
    shape = text.translate(_SHAPES)
    return b"0000000000000000" in shape or b"e000" in shape


_parse, _parse_exactly = json.JSONDecoder().decode, json.JSONDecoder(parse_float=exact).decode


def decode(text: bytes) -> Any:
    """json.loads would first guess the encoding, which takes as long as parsing a pick."""
    return (_parse_exactly if may_round(text) else _parse)(text.decode("utf-8", "surrogatepass"))
