"""What operations give."""

from datetime import datetime, timedelta, timezone
from typing import Any, Generic, Literal

from typing_extensions import NamedTuple, TypeVar

Json = dict[str, Any]
T = TypeVar("T", default=Json)

_EPOCH = datetime(2020, 1, 1, tzinfo=timezone.utc)


class Entry(NamedTuple, Generic[T]):
    """After a pick or an edit, the value holds the members that were found, by their sources."""

    version: int
    value: T


class Change(NamedTuple, Generic[T]):
    """What ended a wait. The entry is None if there is no key."""

    key: str
    status: str
    entry: Entry[T] | None


class MirrorChange(NamedTuple, Generic[T]):
    """A change to a mirror. It has an entry, or else the error that decoding it gave.

    A delete has what the mirror last held, and its cause: "expired", "evicted", "removed", or None
    if a listing found the key gone.
    """

    key: str
    op: Literal["create", "update", "delete"]
    entry: Entry[T] | None
    cause: str | None
    error: Exception | None


class Record(NamedTuple):
    id: str
    fields: dict[str, str]


def version_time(version: int) -> datetime | None:
    """When the version was stamped, to the millisecond. None for an entry without a frame."""
    return _EPOCH + timedelta(milliseconds=version >> 22) if version > 0 else None


def text(value: bytes | str | int) -> str:
    """redis-py takes each of these for a key, and gives keys and ids as bytes."""
    return value.decode() if isinstance(value, bytes) else str(value)
