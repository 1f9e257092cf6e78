"""Connections for commands that block. They are outside the client's pool, and can't use it up."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, Awaitable
from contextlib import suppress
from typing import Any, TypeVar

from redis.backoff import NoBackoff

from .clauses import Words
from .retry import SLICE_MS

R = TypeVar("R")
_IDLE_S = 10
# What redis-py 8 has by default. Earlier ones wait for ever.
_TIMEOUT_S = 5


class Line:
    """A connection like those of a pool. It closes when it is dropped."""

    def __init__(self, pool: Any, idle: "deque[Any]") -> None:
        self._connection = pool.connection_class(**pool.connection_kwargs)
        self._idle = idle
        self.idle_since = 0.0

    @staticmethod
    def scope() -> object:
        """What a line can't be used outside of."""
        return None

    def retries(self) -> int:
        """How often the client would resend. Below 0 that has no end."""
        return int(self._connection.retry.get_retries())

    def fail_fast(self) -> None:
        """Makes it try only once to connect, and notice a server that has fallen silent."""
        connection = self._connection
        connection.retry = type(connection.retry)(NoBackoff(), 0)
        # The client's timeout begins when a slice of blocking is over.
        own = connection.socket_timeout
        connection.socket_timeout = own + SLICE_MS / 1000 if own else _TIMEOUT_S
        connection.socket_connect_timeout = connection.socket_connect_timeout or _TIMEOUT_S

    def open(self) -> Any:
        self._connection.connect()

    def ask(self, words: Words) -> Any:
        # A health check could connect anew, unseen.
        self._connection.send_command(*words, check_health=False)
        return self._connection.read_response(disable_decoding=True)

    def close(self) -> Any:
        return self._connection.disconnect()

    def give_back(self) -> None:
        self.idle_since = time.monotonic()
        self._idle.append(self)
        _shed(self._idle)


def _shed(idle: "deque[Line]") -> None:
    with suppress(IndexError):
        while idle[0].idle_since <= time.monotonic() - _IDLE_S:
            idle.popleft()


class AsyncLine(Line):
    @staticmethod
    def scope() -> object:
        return asyncio.get_running_loop()

    async def open(self) -> None:
        self._closer = _closing(self._connection)
        await anext(self._closer)
        await shielded(self._connection.connect())

    async def ask(self, words: Words) -> Any:
        await shielded(self._connection.send_command(*words, check_health=False))
        return await self._connection.read_response(disable_decoding=True)

    def give_back(self) -> None:
        super().give_back()
        asyncio.get_running_loop().call_later(_IDLE_S + 1, _shed, self._idle)


async def _closing(connection: Any) -> AsyncGenerator[None, None]:
    """The event loop ends a generator that is dropped, and every one when it shuts down."""
    try:
        yield
    finally:
        await connection.disconnect(nowait=True)


def shielded(sending: Awaitable[R]) -> Awaitable[R]:
    """Before Python 3.12, redis-py can swallow a cancellation that comes while it sends.

    If the caller is cancelled and the command then fails, asyncio would log that as an error.
    """
    task = asyncio.ensure_future(sending)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return asyncio.shield(task)
