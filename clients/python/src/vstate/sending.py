"""Sending a transaction so that it applies at most once, and having replicas confirm it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from redis.exceptions import ClusterCrossSlotError, NoPermissionError, ResponseError

from . import aside
from .base import BaseStore, Operation
from .clauses import Part, Word, Words
from .errors import ReceiptError, UnconfirmedError, UnknownOutcomeError
from .lines import Line
from .retry import Attempts, Confirm, slices
from .sessions import Session
from .shared import shared_by
from .transaction import Outcome

# A call may be turned away once to learn the time, and once because a lost copy was refused.
_FREE = 2
_COMMANDS: dict[Word, str] = {
    verb: f"VSTATE.{verb}" for verb in ("CAS", "CHECK", "DEL", "EDIT", "PATCH", "RENEW")
}


def command(parts: Sequence[Part]) -> Words:
    """A single step goes as its own command: that is cheaper, and a DEL needs no free memory."""
    key, words = parts[0]
    if len(parts) == 1 and words[0] in _COMMANDS:
        return (_COMMANDS[words[0]], key) + words[1:]
    keys: Words = ("VSTATE.TXN", len(parts))
    if len(parts) == 2:
        return keys + (key, parts[1][0]) + words + parts[1][1]
    return (*keys, *[name for name, _ in parts], *[word for _, step in parts for word in step])


def outcomes_in(reply: list[Any]) -> list[Outcome]:
    return reply[1:] if isinstance(reply[1], list) else [reply]


def unguarded(
    store: BaseStore[Any], key: str, parts: Sequence[Part], attempts: Attempts | None = None
) -> Operation[list[Outcome]]:
    if store.confirm:
        return outcomes_in((yield from _confirmed(store, key, command(parts), attempts)))
    return outcomes_in((yield key, command(parts)))


def guarded(
    store: BaseStore[Any], key: str, parts: Sequence[Part], attempts: Attempts | None = None
) -> Operation[list[Outcome]]:
    """Gives the outcomes of `parts`, the first of which is on `key`.

    A session goes back only after a reply. Until then a copy of its call may be on its way.
    """
    if not (life := store.resend_ms):
        return (yield from unguarded(store, key, parts))
    shared = shared_by(store.redis)
    sessions = shared.sessions(life, key, store._cluster)
    reused = sessions.take()
    session, stale = reused or Session(key), 0
    while True:
        deadline = sessions.deadline()
        call = sessions.next_call(session, deadline)
        # Without a deadline the server only tells its time, and needs no payload for that.
        words = command([*parts, call] if deadline else [call])
        try:
            if store.confirm:
                reply = yield from _confirmed(store, key, words, attempts)
            else:
                reply = yield key, words
        except UnconfirmedError:
            sessions.give_back(session)
            raise
        except ResponseError as error:
            if session is reused and isinstance(error, NoPermissionError | ClusterCrossSlotError):
                # The key may be allowed, but not together with a session that is beside another.
                shared.by_slot |= isinstance(error, ClusterCrossSlotError)
                sessions, session = shared.sessions(life, key, store._cluster), Session(key)
                continue
            if str(error).startswith("TOOLATE"):
                # The server's clock may have jumped, as it can in a failover.
                sessions.forget_the_time()
                raise UnknownOutcomeError(key) from error
            if type(error) is ResponseError:
                sessions.give_back(session)
            raise
        status, server_ms = reply[-1]
        if status == b"EXISTS":
            raise ReceiptError(session.key.decode(errors="replace"))
        sessions.hear(server_ms)
        if status == b"OK":
            sessions.give_back(session)
            outcomes: list[Outcome] = reply[1:-1]
            return outcomes
        # Nothing has applied, and this number never will.
        stale += 1
        if stale > _FREE:
            attempts = attempts or Attempts(key, store.retry)
            yield float(attempts.next_pause())


def _confirmed(
    store: BaseStore[Any],
    key: str,
    words: Words,
    attempts: Attempts | None,
) -> Operation[Any]:
    """WAIT covers only what its own connection wrote. Even a replay writes to its session."""
    line, reply = yield from aside.send_and_hold(store, key, words, attempts)
    if store.confirm and (reply[0] == b"OK" or [b"APPLIED", None] in reply):
        try:
            enough = yield from _replicas_have_it(line, store.confirm)
        except Exception as error:
            raise UnconfirmedError(key, store.confirm.replicas) from error
        if not enough:
            # The line may lead to a primary that has been replaced.
            yield line.close
            raise UnconfirmedError(key, store.confirm.replicas)
    line.give_back()
    return reply


def _replicas_have_it(line: Line, confirm: Confirm) -> Operation[bool]:
    for ms in slices(confirm.timeout_ms):
        if (yield partial(line.ask, ("WAIT", confirm.replicas, ms))) >= confirm.replicas:
            return True
    return False
