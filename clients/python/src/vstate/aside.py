"""Sending a command on a line of its own, with the routing and the resends of the client."""

from collections import deque
from contextlib import suppress
from functools import partial
from typing import Any

from redis import exceptions

from .base import BaseStore, Operation
from .clauses import Words
from .lines import Line
from .retry import Attempts
from .shared import shared_by

_LOST = (exceptions.ConnectionError, exceptions.TimeoutError)


def send(store: BaseStore[Any], key: str, words: Words) -> Operation[Any]:
    line, reply = yield from send_and_hold(store, key, words, None)
    line.give_back()
    return reply


def send_and_hold(
    store: BaseStore[Any], key: str, words: Words, attempts: Attempts | None
) -> Operation[tuple[Line, Any]]:
    """Gives the reply, and the line that it came on, which the caller gives back."""
    redis, attempts = store.redis, attempts or Attempts(key, store.retry)
    target, asking, resent = None, False, 0
    while True:
        line = None
        try:
            line = yield from _borrow(store, key, target)
            if asking:
                yield partial(line.ask, ("ASKING",))
            return line, (yield partial(line.ask, words))
        except (exceptions.AskError, exceptions.TryAgainError) as error:
            if line:
                line.give_back()
            # The first redirect is the way to the key, and no failure.
            counts, target, asking = target is not None, None, False
            if isinstance(error, exceptions.AskError):
                target = redis.get_node(error.host, error.port)
                asking = target is not None and not isinstance(error, exceptions.MovedError)
                if not asking:
                    yield redis.nodes_manager.initialize
            if counts or target is None:
                target, asking = None, False
                yield float(attempts.next_pause())
        except Exception as error:
            if line and type(error) is exceptions.ResponseError and "UNBLOCKED" not in str(error):
                line.give_back()
                raise
            if line:
                yield line.close
            # The server may have closed an idle line long ago, which says nothing about it now.
            if not (line and line.idle_since and isinstance(error, exceptions.ConnectionError)):
                if not _resends(store, line, error, resent):
                    raise
                yield store.retry.pause(resent)
                resent += 1
                if store._cluster:
                    yield redis.nodes_manager.initialize
            target, asking = None, False


def _resends(store: BaseStore[Any], line: Line | None, error: Exception, resent: int) -> bool:
    if store._cluster:
        return store._resends(error, resent)
    # Without a line it was connecting that failed, which has had its retries.
    return line is not None and isinstance(error, _LOST) and resent != line.retries()


def own_line(store: BaseStore[Any], key: str, reroute: bool) -> Operation[Line]:
    """A line to the key's primary, not yet open, for a caller that keeps it and retries itself."""
    if reroute and store._cluster:
        yield store.redis.nodes_manager.initialize
    pool, _ = yield from _pool(store, key, None)
    line = store._LINE(pool, deque())
    line.fail_fast()
    return line


def _borrow(store: BaseStore[Any], key: str, node: Any) -> Operation[Line]:
    pool, name = yield from _pool(store, key, node)
    idle = shared_by(store.redis).idle_lines(store._LINE.scope(), name)
    with suppress(IndexError):
        return idle.pop()
    line = store._LINE(pool, idle)
    yield line.open
    return line


def _pool(store: BaseStore[Any], key: str, node: Any) -> Operation[tuple[Any, str | None]]:
    """The pool whose settings a line takes, and in a cluster its node's name."""
    redis = store.redis
    if not store._cluster:
        return redis.connection_pool, None
    if hasattr(redis, "initialize"):
        yield redis.initialize
    node = node or redis.get_node_from_key(key)
    # A node of the asyncio client is its own pool.
    own = hasattr(node, "connection_class")
    return node if own else redis.get_redis_connection(node).connection_pool, node.name
