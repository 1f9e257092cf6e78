"""Pieces for programs that send commands themselves. The stores don't need them."""

import json
from collections.abc import Sequence
from typing import Any

from .clauses import Edit, Log, Words, write_words
from .codec import Codec
from .errors import RefusedError
from .results import Entry, Json

_JSON: Codec[Json] = Codec(None, None, json.loads)


def expiry(ttl_ms: int | None) -> Words:
    return write_words(ttl_ms)


def txn(key: str, step: Words, feed: str | None, length: int, once: str | None, ms: int) -> Words:
    """A VSTATE.TXN, less the "VSTATE.", of one step and perhaps a feed and a receipt."""
    steps = [(key, step)]
    if feed is not None:
        steps.append((feed, Log().words(length)))
    if once is not None:
        steps.append((once, ("ONCE", ms)))
    keys, words = zip(*steps, strict=True)
    return ("TXN", len(keys), *keys, *(word for step in words for word in step))


def entry(key: str, outcome: list[Any]) -> Entry:
    """The entry in an outcome that was asked for with GET."""
    status, version, payload = outcome
    if version is None or status == b"MALFORMED":
        raise RefusedError(key, status.decode())
    return _JSON.entry(key, version, payload)


def edited(key: str, edit: Edit, outcome: list[Any], applied: bool) -> Entry:
    """The picks in an edit's outcome. `applied` tells that its ONCE step said EXISTS."""
    if applied or outcome[0] != b"OK":
        raise RefusedError(key, "EXISTS" if applied else outcome[0].decode())
    return picked(edit.pick, *outcome[1:])


def picked(pointers: Sequence[str], version: bytes, texts: list[Any] | None = None) -> Entry:
    return Entry(int(version), _JSON.picked(pointers, texts if pointers else None))
