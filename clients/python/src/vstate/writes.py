"""Committing steps, with their feed and a named receipt."""

from collections.abc import Sequence
from typing import Any

from redis.exceptions import OutOfMemoryError

from .arguments import as_name
from .base import BaseStore, Operation, R
from .clauses import Part, Words
from .errors import ReceiptError, RefusedError
from .results import Entry, T, text
from .retry import Attempts
from .sending import guarded, unguarded
from .shared import shared_by
from .transaction import Outcome, Step, settle

# The steps that a feed has records of.
_LOGGED = ("CAS", "DEL", "EDIT", "PATCH")


def send(
    store: BaseStore[T],
    steps: list[tuple[str, Words]],
    log: tuple[str, Words] | None,
    receipt: Part | None,
    attempts: Attempts | None = None,
) -> Operation[list[Outcome]]:
    """Gives an outcome for each step, then for the log and the receipt, if there are such."""
    parts = [*steps, *filter(None, (log, receipt))]
    outcomes = yield from guarded(store, steps[0][0], parts, attempts)
    if receipt and outcomes[-1][0] == b"EXISTS":
        raise ReceiptError(text(receipt[0]))
    if log and (record := outcomes[len(steps)][1]):
        shared_by(store.redis).logged = log[0], record
    return outcomes


def _receipt(store: BaseStore[T], once: str | None) -> Part | None:
    return None if once is None else (as_name(once, "once"), ("ONCE", store.receipt_ms))


def commit(store: BaseStore[T], steps: Sequence[Step[Any]], once: str | None) -> Operation[None]:
    receipt = _receipt(store, once)
    logs = {step._log for step in steps if step.words[0] in _LOGGED}
    if len(logs) > 1:
        raise ValueError(
            "the steps are from stores with different feeds or log settings, and a transaction "
            "logs all its writes to one feed"
        )
    if steps:
        parts = [(step.key, step.words) for step in steps]
        settle(steps, (yield from send(store, parts, logs.pop() if logs else None, receipt)))


def apply(store: BaseStore[T], step: Step[R], once: str | None) -> Operation[R]:
    """Commits one step. Most writes come this way, so it does without `commit`'s loops."""
    parts = [(step.key, step.words)]
    if once is None and step._log is None:
        outcomes = yield from guarded(store, step.key, parts)
    else:
        outcomes = yield from send(store, parts, step._log, _receipt(store, once))
    return step._conclude(outcomes[0])


def apply_even_if_full(store: BaseStore[T], step: Step[R], once: str | None) -> Operation[R]:
    """A server that is out of memory has no room for a receipt, and a removal makes room."""
    try:
        return (yield from apply(store, step, once))
    except OutOfMemoryError:
        if once is not None or step._log:
            raise
    return step._conclude((yield from unguarded(store, step.key, [(step.key, step.words)]))[0])


def create(
    store: BaseStore[T], key: str, value: T, ttl_ms: int | None, once: str | None
) -> Operation[Entry[T] | None]:
    step = store.transaction().create(key, value, ttl_ms)
    try:
        return (yield from apply(store, step, once))
    except RefusedError:
        return None


def renew(store: BaseStore[T], key: str, version: int, ttl_ms: int | None) -> Operation[bool]:
    step = store.transaction().renew(key, version, ttl_ms)
    try:
        yield from apply_even_if_full(store, step, None)
    except RefusedError:
        return False
    return True
