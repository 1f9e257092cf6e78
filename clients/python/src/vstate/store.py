"""The store for redis-py's blocking clients."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, cast

from redis import Redis, RedisCluster
from redis.asyncio import Redis as AsyncRedis
from redis.asyncio import RedisCluster as AsyncCluster
from redis.client import NEVER_DECODE, Pipeline
from redis.cluster import ClusterPipeline

from . import feeds, reads, writes
from .base import BaseStore, Operation, R, slot_is_moving
from .clauses import Condition, Edit, Witness, Words, swap_words
from .keys import starting_with
from .mirror import Mirror
from .results import Change, Entry, Json, MirrorChange, Record, T
from .retry import Attempts, check_cancel
from .transaction import Transaction
from .updates import Update


@dataclass(frozen=True)
class Store(BaseStore[T]):
    """JSON state on vstate. A write that redis-py resends after a lost reply applies once.

    To make a call safe to repeat as well, name a receipt key in `once`: one for each operation,
    in the key's cluster slot. If a different command has used it, the call raises ReceiptError.

    Setting `cancel` raises CancelledError: at once in a pause, and within a second in a wait.
    """

    redis: Redis | RedisCluster
    _UNFIT = (AsyncRedis, AsyncCluster, Pipeline, ClusterPipeline)

    def get(self, key: str) -> Entry[T] | None:
        return self._run(reads.get(self, key))

    def get_many(self, keys: Sequence[str]) -> list[Entry[T] | None]:
        """Reads at one instant; in a cluster, at one instant for each hash tag."""
        return self._run(reads.get_many(self, keys))

    def pick(self, key: str, pointer: str, *more: str) -> Entry | None:
        """Reads some members, by pointer or by path."""
        return self._run(reads.pick(self, key, (pointer, *more)))

    def scan(self, prefix: str) -> Iterator[tuple[str, Entry[T]]]:
        """Yields each key that starts with the prefix and holds a JSON object, with its entry."""
        keys = self.redis.scan_iter(starting_with(prefix), reads.SCAN_COUNT, "string")
        seen: set[str] = set()
        while batch := list(islice(keys, reads.BATCH)):
            yield from self._run(reads.listed(self, batch, seen))

    def put(
        self, key: str, value: T, ttl_ms: int | None = None, *, once: str | None = None
    ) -> Entry[T]:
        """Replaces whatever the key holds, and its TTL."""
        return self._run(writes.apply(self, self.transaction().put(key, value, ttl_ms), once))

    def create(
        self, key: str, value: T, ttl_ms: int | None = None, *, once: str | None = None
    ) -> Entry[T] | None:
        """None if the key exists."""
        return self._run(writes.create(self, key, value, ttl_ms, once))

    def put_if(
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
        """Writes if the witness and the conditions hold, or else raises RefusedError."""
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
        return self._run(writes.apply(self, step, once))

    def remove(self, key: str, *, once: str | None = None) -> None:
        self._run(writes.apply_even_if_full(self, self.transaction().remove(key), once))

    def remove_if(
        self,
        key: str,
        witness: Witness,
        *,
        when: Sequence[Condition] = (),
        pick: Sequence[str] = (),
        once: str | None = None,
    ) -> Json:
        """Removes and gives what `was` picks, or else raises RefusedError."""
        step = self.transaction().remove_if(key, witness, when=when, pick=pick)
        return self._run(writes.apply_even_if_full(self, step, once))

    def edit(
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
        """Gives what the edit picks. A condition that doesn't hold is RefusedError, with UNMET."""
        step = self.transaction().edit(
            key, edit, witness=witness, ttl_ms=ttl_ms, if_new=if_new, if_changed=if_changed
        )
        return self._run(writes.apply(self, step, once))

    def renew(self, key: str, version: int, ttl_ms: int | None) -> bool:
        """Sets a new TTL or none, and keeps the version. False unless that is the key's."""
        return self._run(writes.renew(self, key, version, ttl_ms))

    def commit(self, transaction: Transaction[Any], *, once: str | None = None) -> None:
        """Carries out all the steps, or raises RefusedError for the first that doesn't hold."""
        self._run(writes.commit(self, transaction.steps, once))

    def update(
        self,
        key: str,
        change: Callable[[T], T],
        *,
        once: str | None = None,
        cancel: threading.Event | None = None,
        ttl_ms: int | None = None,
        if_changed: bool = False,
    ) -> Entry[T]:
        """Stores `change(current value)`, calling it again whenever another writer was first.

        Members that `change` leaves alone stay as they are stored, even those that the model lacks.
        """
        attempts = Attempts(key, self.retry, cancel)
        update = Update(self, [key], swap_words(ttl_ms, False, if_changed), once, single=True)
        return cast("Entry[T]", self._run(update.run(change, attempts), cancel, attempts)[key])

    def update_many(
        self,
        keys: Sequence[str],
        change: Callable[[dict[str, T | None]], Mapping[str, T | None]],
        *,
        once: str | None = None,
        cancel: threading.Event | None = None,
        ttl_ms: int | None = None,
        if_new: bool = False,
        if_changed: bool = False,
    ) -> dict[str, Entry[T] | None]:
        """As `update`, in one transaction. None stands for no key, so `change` can create and
        remove. A key that it leaves out isn't written, but must not have changed either.
        """
        update = Update(self, keys, swap_words(ttl_ms, if_new, if_changed), once)
        attempts = Attempts(keys[0], self.retry, cancel)
        return self._run(update.run(change, attempts), cancel, attempts)

    def wait(
        self,
        key: str,
        witness: Witness,
        timeout_ms: int,
        *conditions: Condition,
        cancel: threading.Event | None = None,
    ) -> Entry[T] | None:
        """As `wait_change`, but it gives the entry, and raises RefusedError if there is none."""
        return reads.present(self.wait_change(key, witness, timeout_ms, *conditions, cancel=cancel))

    def wait_change(
        self,
        key: str,
        witness: Witness,
        timeout_ms: int,
        *conditions: Condition,
        cancel: threading.Event | None = None,
    ) -> Change[T] | None:
        """Blocks while the witness and all the conditions hold. None on timeout."""
        changes = self.wait_any({key: witness}, timeout_ms, *conditions, cancel=cancel)
        return changes[0] if changes else None

    def wait_any(
        self,
        witnesses: Mapping[str, Witness],
        timeout_ms: int,
        *conditions: Condition,
        cancel: threading.Event | None = None,
    ) -> list[Change[T]]:
        """Blocks while every key's witness and the conditions hold. Empty on timeout."""
        return self._run(reads.wait_any(self, witnesses, timeout_ms, conditions), cancel)

    def position(self, feed: str) -> str:
        """The id to follow from, for a snapshot that is taken after this call."""
        return self._run(feeds.position(feed))

    def follow(
        self, feed: str, after: str = "0", *, cancel: threading.Event | None = None
    ) -> Iterator[Record]:
        """Yields the records after the one with this id, and then each new one. "0" starts at the
        oldest, and "$" at the end as it is now. Raises GapError if records are gone.
        """
        follower = feeds.Follower(self, feed, after)
        self._run(follower.start_now(), cancel)
        return self._records(follower, cancel)

    def mirror(
        self,
        prefix: str,
        listener: Callable[[list[MirrorChange[T]], Mirror[T]], object] | None = None,
        *,
        cancel: threading.Event | None = None,
    ) -> Mirror[T]:
        """A map of the entries under a prefix that `vstate.feeds` records. It returns when the map
        has caught up, and a thread then keeps it current.

        That thread calls `listener(changes, mirror)`: for each listing, for each transaction, and
        with no changes when the mirror falls behind. An exception from it ends the mirror.
        """
        return Mirror(self, prefix, listener)._start(self._run, cancel)

    def _records(
        self, follower: feeds.Follower, cancel: threading.Event | None
    ) -> Iterator[Record]:
        while True:
            yield from self._run(follower.next_page(), cancel)

    def _run(
        self,
        operation: Operation[R],
        cancel: threading.Event | None = None,
        attempts: Attempts | None = None,
    ) -> R:
        """Without `attempts`, each command has the bounds to itself."""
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
                    answer = self._send(request[0], request[1], cancel, attempts)
                elif isinstance(request, float):
                    (cancel or threading.Event()).wait(request)
                else:
                    check_cancel(cancel)
                    answer = request()
            except Exception as error:
                resume, answer = operation.throw, error

    def _send(
        self, key: str, words: Words, cancel: threading.Event | None, attempts: Attempts | None
    ) -> Any:
        redis: Any = self.redis
        options: dict[str, Any] = {NEVER_DECODE: True}
        resent = 0
        while True:
            if cancel:
                check_cancel(cancel)
            try:
                if self._cluster:
                    # Left to itself, the client sends a TXN twice more just to learn its keys.
                    options["target_nodes"] = redis.get_node_from_key(key)
                return redis.execute_command(*words, **options)
            except Exception as error:
                if slot_is_moving(error):
                    attempts = attempts or Attempts(key, self.retry, cancel)
                    attempts.back_off()
                elif self._resends(error, resent):
                    resent += 1
                else:
                    raise
