"""The store for redis.asyncio."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from inspect import isawaitable
from typing import Any, cast

from redis import Redis as SyncRedis
from redis import RedisCluster as SyncCluster
from redis.asyncio import Redis, RedisCluster
from redis.asyncio.client import Pipeline
from redis.asyncio.cluster import ClusterPipeline
from redis.client import NEVER_DECODE

from . import feeds, reads, writes
from .base import BaseStore, Operation, R, slot_is_moving
from .clauses import Condition, Edit, Witness, Words, swap_words
from .keys import starting_with
from .lines import AsyncLine, shielded
from .mirror import AsyncMirror
from .results import Change, Entry, Json, MirrorChange, Record, T
from .retry import Attempts
from .transaction import Transaction
from .updates import Update


@dataclass(frozen=True)
class AsyncStore(BaseStore[T]):
    """Has the operations of Store, which describes them. To cancel one, cancel its task.

    Give a RedisCluster `reinitialize_steps=0`. Otherwise every fifth redirect makes it close the
    connections that other tasks are using, and their commands can fail with an AttributeError.
    """

    redis: Redis | RedisCluster
    _UNFIT = (SyncRedis, SyncCluster, Pipeline, ClusterPipeline)
    _LINE = AsyncLine

    async def get(self, key: str) -> Entry[T] | None:
        return await self._run(reads.get(self, key))

    async def get_many(self, keys: Sequence[str]) -> list[Entry[T] | None]:
        return await self._run(reads.get_many(self, keys))

    async def pick(self, key: str, pointer: str, *more: str) -> Entry | None:
        return await self._run(reads.pick(self, key, (pointer, *more)))

    async def scan(self, prefix: str) -> AsyncIterator[tuple[str, Entry[T]]]:
        seen: set[str] = set()
        batch = []
        async for key in self.redis.scan_iter(starting_with(prefix), reads.SCAN_COUNT, "string"):
            batch.append(key)
            if len(batch) == reads.BATCH:
                for item in await self._run(reads.listed(self, batch, seen)):
                    yield item
                batch = []
        for item in await self._run(reads.listed(self, batch, seen)):
            yield item

    async def put(
        self, key: str, value: T, ttl_ms: int | None = None, *, once: str | None = None
    ) -> Entry[T]:
        return await self._run(writes.apply(self, self.transaction().put(key, value, ttl_ms), once))

    async def create(
        self, key: str, value: T, ttl_ms: int | None = None, *, once: str | None = None
    ) -> Entry[T] | None:
        return await self._run(writes.create(self, key, value, ttl_ms, once))

    async def put_if(
        self,
        key: str,
        witness: Witness,
        value: T,
        *,
        when: Sequence[Condition] = (),
        pick: Sequence[str] = (),
        ttl_ms: int | None = None,
        if_new: bool = False,
        if_changed: bool = False,
        once: str | None = None,
    ) -> Entry[T]:
        step = self.transaction().put_if(
            key,
            witness,
            value,
            when=when,
            pick=pick,
            ttl_ms=ttl_ms,
            if_new=if_new,
            if_changed=if_changed,
        )
        return await self._run(writes.apply(self, step, once))

    async def remove(self, key: str, *, once: str | None = None) -> None:
        await self._run(writes.apply_even_if_full(self, self.transaction().remove(key), once))

    async def remove_if(
        self,
        key: str,
        witness: Witness,
        *,
        when: Sequence[Condition] = (),
        pick: Sequence[str] = (),
        once: str | None = None,
    ) -> Json:
        step = self.transaction().remove_if(key, witness, when=when, pick=pick)
        return await self._run(writes.apply_even_if_full(self, step, once))

    async def edit(
        self,
        key: str,
        edit: Edit,
        *,
        witness: Witness = "PRESENT",
        ttl_ms: int | None = None,
        if_new: bool = False,
        if_changed: bool = False,
        once: str | None = None,
    ) -> Entry:
        step = self.transaction().edit(
            key, edit, witness=witness, ttl_ms=ttl_ms, if_new=if_new, if_changed=if_changed
        )
        return await self._run(writes.apply(self, step, once))

    async def renew(self, key: str, version: int, ttl_ms: int | None) -> bool:
        return await self._run(writes.renew(self, key, version, ttl_ms))

    async def commit(self, transaction: Transaction[Any], *, once: str | None = None) -> None:
        await self._run(writes.commit(self, transaction.steps, once))

    async def update(
        self,
        key: str,
        change: Callable[[T], T | Awaitable[T]],
        *,
        once: str | None = None,
        ttl_ms: int | None = None,
        if_changed: bool = False,
    ) -> Entry[T]:
        attempts = Attempts(key, self.retry)
        update = Update(self, [key], swap_words(ttl_ms, False, if_changed), once, single=True)
        entries = await self._run(update.run(change, attempts), attempts, shield=True)
        return cast("Entry[T]", entries[key])

    async def update_many(
        self,
        keys: Sequence[str],
        change: Callable[
            [dict[str, T | None]], Mapping[str, T | None] | Awaitable[Mapping[str, T | None]]
        ],
        *,
        once: str | None = None,
        ttl_ms: int | None = None,
        if_new: bool = False,
        if_changed: bool = False,
    ) -> dict[str, Entry[T] | None]:
        update = Update(self, keys, swap_words(ttl_ms, if_new, if_changed), once)
        attempts = Attempts(keys[0], self.retry)
        return await self._run(update.run(change, attempts), attempts, shield=True)

    async def wait(
        self, key: str, witness: Witness, timeout_ms: int, *conditions: Condition
    ) -> Entry[T] | None:
        return reads.present(await self.wait_change(key, witness, timeout_ms, *conditions))

    async def wait_change(
        self, key: str, witness: Witness, timeout_ms: int, *conditions: Condition
    ) -> Change[T] | None:
        changes = await self.wait_any({key: witness}, timeout_ms, *conditions)
        return changes[0] if changes else None

    async def wait_any(
        self, witnesses: Mapping[str, Witness], timeout_ms: int, *conditions: Condition
    ) -> list[Change[T]]:
        return await self._run(reads.wait_any(self, witnesses, timeout_ms, conditions))

    async def position(self, feed: str) -> str:
        return await self._run(feeds.position(feed))

    def follow(self, feed: str, after: str = "0") -> AsyncGenerator[Record, None]:
        return self._records(feeds.Follower(self, feed, after))

    async def mirror(
        self,
        prefix: str,
        listener: Callable[[list[MirrorChange[T]], AsyncMirror[T]], object] | None = None,
    ) -> AsyncMirror[T]:
        return await AsyncMirror(self, prefix, listener)._start(self._run)

    async def _records(self, follower: feeds.Follower) -> AsyncGenerator[Record, None]:
        while True:
            for record in await self._run(follower.next_page()):
                yield record

    async def _run(
        self, operation: Operation[R], attempts: Attempts | None = None, shield: bool = False
    ) -> R:
        """An operation that may go on for long has its commands shielded, at a task each."""
        resume: Callable[[Any], Any] = operation.send
        answer: Any = None
        while True:
            try:
                request = resume(answer)
            except StopIteration as end:
                result: R = end.value
                return result
            resume = operation.send
            try:
                if isinstance(request, tuple):
                    answer = await self._send(request[0], request[1], attempts, shield)
                elif isinstance(request, float):
                    await asyncio.sleep(request)
                else:
                    answer = request()
                    answer = await answer if isawaitable(answer) else answer
            except Exception as error:
                resume, answer = operation.throw, error

    async def _send(self, key: str, words: Words, attempts: Attempts | None, shield: bool) -> Any:
        redis: Any = self.redis
        resent = 0
        while True:
            try:
                if self._cluster:
                    sending = self._route(key, words)
                else:
                    sending = redis.execute_command(*words, **{NEVER_DECODE: True})
                return await (shielded(sending) if shield else sending)
            except Exception as error:
                if slot_is_moving(error):
                    attempts = attempts or Attempts(key, self.retry)
                    await asyncio.sleep(attempts.next_pause())
                elif self._resends(error, resent):
                    resent += 1
                else:
                    raise

    async def _route(self, key: str, words: Words) -> Any:
        """Left to itself, a cluster client sends a TXN twice more just to learn its keys."""
        redis: Any = await self.redis.initialize()
        node = redis.get_node_from_key(key)
        return await redis.execute_command(*words, target_nodes=node, **{NEVER_DECODE: True})
