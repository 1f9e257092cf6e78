"""Applying a recorded prefix's records to the stored payloads. Everything here is bytes."""

import re
from typing import NamedTuple

from .feeds import Fields

_OPS = (b"create", b"update", b"delete")
_VERSION = re.compile(rb"-?\d{1,19}")
_SPLICE = re.compile(rb"(\d{1,19}),(\d{1,19}),(\d{1,19}):")


class Stored(NamedTuple):
    version: int
    payload: bytes


# By key, what it holds now. For a key that is gone it has the cause, or None if that isn't known.
Batch = dict[bytes, Stored | str | None]
# The changes that a batch makes. A key may have a delete and then a create.
Net = list[tuple[bytes, Stored | str | None]]


class OutOfStepError(Exception):
    """The records can't be applied to what is held, so the prefix must be listed again."""


class Replay:
    """A listing has each key as of some moment, so its replay isn't `strict`: it passes over
    `changes` that the listing has already seen.
    """

    def __init__(self, prefix: bytes, held: dict[bytes, Stored], strict: bool) -> None:
        self._prefix, self._held, self._strict = prefix, held, strict
        self._open: Batch = {}
        self._ended: Batch = {}
        # Expiries and evictions, which a later create in the transaction mustn't hide.
        self._open_lapses: Batch = {}
        self._ended_lapses: Batch = {}

    def take(self, fields: Fields) -> bool:
        """Tells whether the record ends a transaction."""
        key, op = fields.get(b"key"), fields.get(b"op")
        if op == b"reset" and len(fields) == 1:
            raise OutOfStepError("the feed was reset")
        if key is None or op not in _OPS or b"more" not in fields:
            return False
        if key.startswith(self._prefix):
            if op == b"delete":
                self._open[key] = fields.get(b"cause", b"removed").decode(errors="replace")
                if self._open[key] != "removed":
                    self._open_lapses.setdefault(key, self._open[key])
            elif stored := self._written(key, fields):
                self._open[key] = stored
        if fields[b"more"] != b"0":
            return False
        self._ended.update(self._open)
        self._ended_lapses.update(self._open_lapses)
        self._open, self._open_lapses = {}, {}
        return True

    def settle(self) -> Net:
        """Moves the transactions that have ended into what is held, and gives their net effect."""
        net = settle(self._held, self._ended_lapses) + settle(self._held, self._ended)
        self._ended, self._ended_lapses = {}, {}
        return net

    def _written(self, key: bytes, fields: Fields) -> Stored | None:
        if not _VERSION.fullmatch(fields.get(b"version", b"")):
            return None
        version = int(fields[b"version"])
        if b"new" in fields:
            return Stored(version, fields[b"new"])
        if b"changes" not in fields:
            return None
        base = self._open.get(key, self._ended.get(key, self._held.get(key)))
        if isinstance(base, Stored):
            # A write that LOG records in the same stream comes twice.
            if base.version == version:
                return None
            if b"%d" % base.version == fields.get(b"previous"):
                payload = _spliced(base.payload, fields[b"changes"])
                if payload is not None:
                    return Stored(version, payload)
        if self._strict:
            raise OutOfStepError("a record's changes don't fit")
        return None


def settle(held: dict[bytes, Stored], batch: Batch) -> Net:
    """Applies a batch, and gives the part of it that made a difference."""
    net: Net = []
    for key, now in batch.items():
        if not isinstance(now, Stored):
            if held.pop(key, None):
                net.append((key, now))
        elif held.get(key) != now:
            held[key] = now
            net.append((key, now))
    return net


def _spliced(base: bytes, changes: bytes) -> bytes | None:
    """None if the changes don't fit."""
    parts: list[bytes | memoryview] = []
    view, kept, at = memoryview(base), 0, 0
    while at < len(changes):
        if not (head := _SPLICE.match(changes, at)):
            return None
        offset, count, length = map(int, head.groups())
        end = head.end() + length
        if offset < kept or offset + count > len(base) or changes[end : end + 1] != b";":
            return None
        parts += view[kept:offset], changes[head.end() : end]
        kept, at = offset + count, end + 1
    return b"".join([*parts, view[kept:]])
