"""The store for redis.asyncio. Copy this file together with store.py, which describes it."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from inspect import isawaitable
from typing import Any, Literal

from redis.asyncio import Redis, RedisCluster, RedisError
from redis.client import NEVER_DECODE

import store
from store import Attempts, Condition, Edit, Entry, Json, Record, Retry, encode, entry, expiry


@dataclass(frozen=True)
class AsyncStore:
    """To cancel an operation, cancel its task.

    Give a RedisCluster `reinitialize_steps=0`. Otherwise every fifth redirect makes it close the
    connections that other tasks are using, and their commands can fail with an AttributeError.

    Commands are shielded because, before Python 3.12, redis-py can swallow a cancellation that
    comes while it sends. A wait or a follower would then go on.
    """

    redis: Redis | RedisCluster
    retry: Retry = Retry()
    receipt_ms: int = 600_000
    feed: str | None = None
    feed_length: int = 100_000

    async def get(self, key: str) -> Entry | None:
        reply = await self._call(self._begin(key), "GET", key)
        return reply and Entry(int(reply[0]), json.loads(reply[1]))

    async def pick(self, key: str, pointer: str, *more: str) -> Entry | None:
        pointers = (pointer, *more)
        reply = await self._call(self._begin(key), "GET", key, *Edit(pick=pointers).words())
        return reply and store.picked(pointers, *reply)

    async def put(self, key: str, value: Json, ttl_ms: int | None = None) -> Entry:
        step = ("CAS", "ANY", encode(value), *expiry(ttl_ms))
        outcome, _ = await self._write(self._begin(key), None, *step)
        return Entry(int(outcome[1]), value)

    async def create(
        self, key: str, value: Json, ttl_ms: int | None = None, *, once: str | None = None
    ) -> Entry | None:
        op, step = self._begin(key), ("CAS", "ABSENT", encode(value), *expiry(ttl_ms))
        outcome, applied = await self._write(op, once, *step)
        if applied:
            return await self._read(op)
        return Entry(int(outcome[1]), value) if outcome[0] == b"OK" else None

    async def remove(self, key: str) -> None:
        await self._write(self._begin(key), None, "DEL", "ANY")

    async def update(
        self, key: str, change: Callable[[Json], Json | Awaitable[Json]], *, once: str | None = None
    ) -> Entry:
        op = self._begin(key)
        current = await self._read(op)
        while once is None or (await self._call(op, "CHECK", once, "ABSENT"))[0] == b"OK":
            result = change(current.value)
            changed = await result if isawaitable(result) else result
            step = ("CAS", current.version, encode(changed), "KEEPTTL", "GET")
            outcome, applied = await self._write(op, once, *step)
            if applied:
                break
            if outcome[0] == b"OK":
                return Entry(int(outcome[1]), changed)
            current = entry(key, outcome)
            if pause := op.next_pause():
                await asyncio.sleep(pause)
                latest = await self._call(op, "CHECK", key, current.version, "GET")
                current = current if latest[0] == b"OK" else entry(key, latest)
        return await self._read(op)

    async def edit(self, key: str, edit: Edit, *, once: str | None = None) -> Entry:
        written = await self._write(self._begin(key), once, "EDIT", "PRESENT", *edit.words())
        return store.edited(key, edit, *written)

    async def renew(self, key: str, version: int, ttl_ms: int) -> bool:
        outcome = await self._call(self._begin(key), "RENEW", key, version, "PX", ttl_ms)
        return bool(outcome[0] == b"OK")

    async def wait(
        self,
        key: str,
        witness: int | Literal["ABSENT", "PRESENT", "ANY"],
        timeout_ms: int,
        *conditions: Condition,
    ) -> Entry | None:
        options = (*Edit(when=conditions).words(), "GET")
        for ms in store.slices(timeout_ms):
            if outcome := await self._call(self._begin(key), "WAIT", key, witness, ms, *options):
                return entry(key, outcome)
        return None

    async def follow(self, feed: str, after: str = "0") -> AsyncIterator[Record]:
        while True:
            op = self._begin(feed)
            records = await self._send(op, self.redis.xrange, feed, f"({after}", count=100)
            if not records:
                await self._send(op, self.redis.xread, {feed: after}, count=1, block=store.SLICE_MS)
            for record in (Record.of(*record) for record in records):
                after = record.id
                yield record

    def _begin(self, key: str) -> Attempts:
        return Attempts(key, self.retry)

    async def _read(self, op: Attempts) -> Entry:
        return entry(op.key, await self._call(op, "CHECK", op.key, -1, "GET"))

    async def _write(self, op: Attempts, once: str | None, *step: str | int) -> tuple[Any, bool]:
        if once is None and self.feed is None:
            return await self._call(op, step[0], op.key, *step[1:]), False
        words = store.txn(op.key, step, self.feed, self.feed_length, once, self.receipt_ms)
        reply = await self._call(op, *words)
        return reply[1], once is not None and reply[-1][0] == b"EXISTS"

    async def _call(self, op: Attempts, name: str | int, *args: str | int) -> Any:
        execute = self.redis.execute_command
        return await self._send(op, execute, f"VSTATE.{name}", *args, **{NEVER_DECODE: True})

    async def _send(self, op: Attempts, command: Callable[..., Any], *args: Any, **kw: Any) -> Any:
        while True:
            try:
                return await asyncio.shield(command(*args, **kw))
            except RedisError as error:
                if not store.slot_is_moving(error):
                    raise
                await asyncio.sleep(op.next_pause())
