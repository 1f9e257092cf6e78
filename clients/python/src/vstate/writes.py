"""Sending steps, with the store's feed and a receipt."""

import os
from collections.abc import Sequence
from typing import Any

from redis.exceptions import OutOfMemoryError

from .base import BaseStore, Operation, R
from .clauses import Word, Words, write_words
from .errors import ReceiptError, RefusedError
from .keys import beside
from .results import Entry, Json, T
from .transaction import Outcome, Step, settle

# A key, and its step.
Part = tuple[str, Words]

_COMMANDS: dict[Word, str] = {
    verb: f"VSTATE.{verb}" for verb in ("CAS", "CHECK", "DEL", "EDIT", "PATCH", "RENEW")
}


def command(parts: Sequence[Part]) -> tuple[str, Words]:
    """A single step goes as its own command: that is cheaper, and a DEL needs no free memory."""
    key, words = parts[0]
    if len(parts) == 1 and words[0] in _COMMANDS:
        return key, (_COMMANDS[words[0]], key) + words[1:]
    keys: list[Word] = ["VSTATE.TXN", len(parts)]
    steps: list[Word] = []
    for name, step in parts:
        keys.append(name)
        steps += step
    return key, tuple(keys + steps)


def outcomes_in(reply: list[Any]) -> list[Outcome]:
    return reply[1:] if isinstance(reply[1], list) else [reply]


def receipt_for(store: BaseStore[T], key: str, once: str | None, guard: bool) -> Part | None:
    """The receipt that the caller named, or else the store's own if a resend needs a `guard`."""
    if once is not None:
        return once, ("ONCE", store.receipt_ms)
    if guard and store.resend_ms:
        return beside(key, os.urandom(12).hex()), ("ONCE", store.resend_ms)
    return None


def with_log(store: BaseStore[T], parts: list[Part], receipt: Part | None) -> list[Part]:
    if store.feed is not None:
        parts.append((store.feed, store.log.words(store.feed_length)))
    if receipt:
        parts.append(receipt)
    return parts


def commit(store: BaseStore[T], steps: Sequence[Step[Any]], once: str | None) -> Operation[None]:
    if steps:
        receipt = receipt_for(store, steps[0].key, once, guard=True)
        parts = with_log(store, [(step.key, step.words) for step in steps], receipt)
        settle(steps, _own_outcomes((yield command(parts)), receipt))


def apply(store: BaseStore[T], step: Step[R], once: str | None, guard: bool = True) -> Operation[R]:
    """Commits one step. Most writes come this way, so it does without `commit`'s loops."""
    receipt = receipt_for(store, step.key, once, guard)
    reply = yield command(with_log(store, [(step.key, step.words)], receipt))
    return step._conclude(_own_outcomes(reply, receipt)[0])


def _own_outcomes(reply: list[Any], receipt: Part | None) -> list[Outcome]:
    if receipt and reply[-1][0] != b"OK":
        raise ReceiptError(receipt[0])
    return outcomes_in(reply)


def put(
    store: BaseStore[T], key: str, value: T, ttl_ms: int | None, once: str | None
) -> Operation[Entry[T]]:
    if store.feed is not None or once is not None:
        return (yield from apply(store, store.transaction().put(key, value, ttl_ms), once))
    version = yield key, ("VSTATE.SET", key, store._codec.encode(value), *write_words(ttl_ms))
    return Entry(int(version), value)


def create(
    store: BaseStore[T], key: str, value: T, ttl_ms: int | None, once: str | None
) -> Operation[Entry[T] | None]:
    step = store.transaction().create(key, value, ttl_ms)
    try:
        return (yield from apply(store, step, once))
    except RefusedError:
        return None


def remove_if(store: BaseStore[T], step: Step[Json], once: str | None) -> Operation[Json]:
    try:
        return (yield from apply(store, step, once))
    except OutOfMemoryError:
        # There is no room for a receipt, and a removal is how room is made.
        return (yield from apply(store, step, once, guard=False))


def renew(store: BaseStore[T], key: str, version: int, ttl_ms: int | None) -> Operation[bool]:
    reply = yield command([(key, store.transaction().renew(key, version, ttl_ms).words)])
    return bool(reply[0] == b"OK")
