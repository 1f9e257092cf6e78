"""Checks on what a caller gives, so that a value is sent as what it stands for or not at all."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

V = TypeVar("V")

_WITNESS = re.compile(r"ABSENT|PRESENT|ANY|-?[0-9]+", re.IGNORECASE)


def wrong(what: str, expected: str, value: object) -> TypeError:
    return TypeError(f"{what} must be {expected}, not {type(value).__name__}")


def as_text(value: V, what: str = "a key") -> V:
    """redis-py also takes bytes and integers for text, and gives keys as bytes."""
    if isinstance(value, str | bytes) or type(value) is int:
        return value
    raise wrong(what, "text", value)


def as_name(value: V, what: str) -> V:
    """A key that may be None, for none. An empty one is a mistake that all callers would share."""
    if value is not None and as_text(value, what) in ("", b""):
        raise ValueError(f"{what} is empty: give a key, or None")
    return value


def as_whole(value: Any, what: str, least: int | None = 1) -> int:
    if not isinstance(value, int) or isinstance(value, bool):
        raise wrong(what, "an integer", value)
    if least is not None and value < least:
        raise ValueError(f"{what} must be at least {least}")
    return int(value)


def as_flag(value: Any, what: str) -> bool:
    if not isinstance(value, bool):
        raise wrong(what, "True or False", value)
    return value


def as_witness(value: V) -> V:
    if value == "PRESENT" or type(value) is int:
        return value
    if isinstance(value, str) and _WITNESS.fullmatch(value):
        return value
    raise TypeError('a witness must be a version, "ABSENT", "PRESENT" or "ANY"')


def as_list(names: Sequence[V]) -> Sequence[V]:
    """A string is a sequence of strings too, so no type checker notices the missing brackets."""
    if isinstance(names, (str, bytes)):
        raise TypeError(f"expected a list, such as [{names!r}]")
    return names


def as_mapping(value: Mapping[str, V], what: str) -> Mapping[str, V]:
    if type(value) is not dict and not isinstance(value, Mapping):
        raise wrong(what, "a dict", value)
    return value
