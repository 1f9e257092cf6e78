"""JSON state on vstate, for redis-py. Copy this file into your project."""

import json
import random
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from redis import Redis, RedisCluster, RedisError
from redis.client import NEVER_DECODE
from redis.exceptions import TryAgainError

Json = dict[str, Any]
Words = tuple[str | int, ...]
# ("/status", "EQ", "queued"), or ("/worker", "ABSENT")
Condition = tuple[str, str, Any] | tuple[str, str]

# Blocking calls are sent a second at a time, which is less than the default socket timeout.
SLICE_MS = 1000


class Entry(NamedTuple):
    """After a pick or an edit, the value holds the members that were found, by their pointers."""

    version: int
    value: Json


class Record(NamedTuple):
    id: str
    fields: dict[str, str]

    @classmethod
    def of(cls, id: bytes | str, fields: Mapping[bytes | str, bytes | str]) -> "Record":
        return cls(_text(id), {_text(name): _text(value) for name, value in fields.items()})


@dataclass(frozen=True, kw_only=True)
class Edit:
    """Changes to members, by JSON Pointer, that are made if all of `when` holds."""

    when: Sequence[Condition] = ()
    put: Mapping[str, Any] = field(default_factory=dict)
    incr: Mapping[str, float] = field(default_factory=dict)
    append: Mapping[str, Any] = field(default_factory=dict)
    remove: Sequence[str] = ()
    pick: Sequence[str] = ()

    def words(self) -> Words:
        words: list[str] = []
        for pointer, test, *operand in self.when:
            words += ["IF", pointer, test, *map(encode, operand)]
        for name, operands in [("PUT", self.put), ("INCR", self.incr), ("APPEND", self.append)]:
            for pointer, value in operands.items():
                words += [name, pointer, encode(value)]
        for name, pointers in [("REMOVE", self.remove), ("PICK", self.pick)]:
            for pointer in pointers:
                words += [name, pointer]
        return tuple(words)


@dataclass(frozen=True)
class Retry:
    """The bounds of an operation. Times are in seconds."""

    attempts: int = 30
    window: float = 10.0
    first_pause: float = 0.005
    longest_pause: float = 0.25

    def pause(self, earlier_pauses: int) -> float:
        full = min(self.first_pause * 2 ** min(earlier_pauses, 60), self.longest_pause)
        return random.uniform(full / 2, full)


class RefusedError(Exception):
    """The status is MISSING, MALFORMED or UNMET, so a retry can't help."""

    def __init__(self, key: str, status: str) -> None:
        super().__init__(f"can't use {key!r}: it is {status}")
        self.key, self.status = key, status


class GaveUpError(Exception):
    """Other writers kept winning, or the key's slot kept moving."""

    def __init__(
        self, key: str, attempts: int, spent: float, bound: Literal["attempt cap", "time window"]
    ) -> None:
        super().__init__(
            f"gave up on {key!r} after {attempts} attempts in {spent:.3f} s: the {bound} ran out"
        )
        self.key, self.attempts, self.spent, self.bound = key, attempts, spent, bound


@dataclass
class Attempts:
    """What one operation has used of its bounds."""

    key: str
    retry: Retry
    cancel: threading.Event | None = None
    made: int = 0
    start: float = field(default_factory=time.monotonic)

    def next_pause(self) -> float:
        """Count a failure. The first replay is made at once, however late it is."""
        self.made += 1
        spent = time.monotonic() - self.start
        if self.made >= self.retry.attempts:
            raise GaveUpError(self.key, self.made, spent, "attempt cap")
        if self.made == 1:
            return 0
        if spent >= self.retry.window:
            raise GaveUpError(self.key, self.made, spent, "time window")
        return min(self.retry.pause(self.made - 2), self.retry.window - spent)

    def back_off(self) -> bool:
        """Tell whether it paused."""
        if pause := self.next_pause():
            (self.cancel or threading.Event()).wait(pause)
        return pause > 0

    def check_cancel(self) -> None:
        if self.cancel and self.cancel.is_set():
            raise CancelledError(f"the operation on {self.key!r} was cancelled")


@dataclass(frozen=True)
class Store:
    """redis-py resends a command whose reply was lost, which can apply a write twice. To prevent
    that, name a receipt key in `once`: one per operation, in the key's cluster slot. Calling again
    with the same receipt changes nothing, and succeeds.

    Setting `cancel` raises CancelledError: at once in a pause, and within a second in a wait.
    """

    redis: Redis | RedisCluster
    retry: Retry = Retry()
    receipt_ms: int = 600_000
    feed: str | None = None  # a stream that logs this store's writes
    feed_length: int = 100_000

    def get(self, key: str) -> Entry | None:
        reply = self._call(self._begin(key), "GET", key)
        return reply and Entry(int(reply[0]), json.loads(reply[1]))

    def pick(self, key: str, pointer: str, *more: str) -> Entry | None:
        pointers = (pointer, *more)
        reply = self._call(self._begin(key), "GET", key, *Edit(pick=pointers).words())
        return reply and picked(pointers, *reply)

    def put(self, key: str, value: Json, ttl_ms: int | None = None) -> Entry:
        words = (encode(value), *expiry(ttl_ms))
        if self.feed is None:
            return Entry(int(self._call(self._begin(key), "SET", key, *words)), value)
        outcome, _ = self._write(self._begin(key), None, "CAS", "ANY", *words)
        return Entry(int(outcome[1]), value)

    def create(
        self, key: str, value: Json, ttl_ms: int | None = None, *, once: str | None = None
    ) -> Entry | None:
        """None if the key exists."""
        op = self._begin(key)
        outcome, applied = self._write(op, once, "CAS", "ABSENT", encode(value), *expiry(ttl_ms))
        if applied:
            return self._read(op)
        return Entry(int(outcome[1]), value) if outcome[0] == b"OK" else None

    def remove(self, key: str) -> None:
        self._write(self._begin(key), None, "DEL", "ANY")

    def update(
        self,
        key: str,
        change: Callable[[Json], Json],
        *,
        once: str | None = None,
        cancel: threading.Event | None = None,
    ) -> Entry:
        """Store `change(current value)`, calling it again whenever another writer was first."""
        op = self._begin(key, cancel)
        current = self._read(op)
        # `change` must not see this operation's own result, so each read is followed by a look
        # at the receipt.
        while once is None or self._call(op, "CHECK", once, "ABSENT")[0] == b"OK":
            op.check_cancel()
            changed = change(current.value)
            step = ("CAS", current.version, encode(changed), "KEEPTTL", "GET")
            outcome, applied = self._write(op, once, *step)
            if applied:
                break
            if outcome[0] == b"OK":
                return Entry(int(outcome[1]), changed)
            current = entry(key, outcome)
            if op.back_off():
                # The entry may have moved during the pause. If not, no payload is sent.
                latest = self._call(op, "CHECK", key, current.version, "GET")
                current = current if latest[0] == b"OK" else entry(key, latest)
        return self._read(op)

    def edit(self, key: str, edit: Edit, *, once: str | None = None) -> Entry:
        """Give what the edit picks. A condition that doesn't hold is RefusedError, with UNMET."""
        outcome, applied = self._write(self._begin(key), once, "EDIT", "PRESENT", *edit.words())
        return edited(key, edit, outcome, applied)

    def renew(self, key: str, version: int, ttl_ms: int) -> bool:
        """Set a new TTL, and keep the version. False unless the key is still at that version."""
        return bool(self._call(self._begin(key), "RENEW", key, version, "PX", ttl_ms)[0] == b"OK")

    def wait(
        self,
        key: str,
        witness: int | Literal["ABSENT", "PRESENT", "ANY"],
        timeout_ms: int,
        *conditions: Condition,
        cancel: threading.Event | None = None,
    ) -> Entry | None:
        """Block while the witness and all the conditions hold. None on timeout."""
        options = (*Edit(when=conditions).words(), "GET")
        for ms in slices(timeout_ms):
            if outcome := self._call(self._begin(key, cancel), "WAIT", key, witness, ms, *options):
                return entry(key, outcome)
        return None

    def follow(
        self, feed: str, after: str = "0", *, cancel: threading.Event | None = None
    ) -> Iterator[Record]:
        """Yield the records after the one with this id, and then each new one."""
        while True:
            op = self._begin(feed, cancel)
            records = self._send(op, self.redis.xrange, feed, f"({after}", count=100)
            # XREAD only waits, as the shape of its reply depends on the client's settings.
            if not records:
                self._send(op, self.redis.xread, {feed: after}, count=1, block=SLICE_MS)
            for record in (Record.of(*record) for record in records):
                after = record.id
                yield record

    def _begin(self, key: str, cancel: threading.Event | None = None) -> Attempts:
        return Attempts(key, self.retry, cancel)

    def _read(self, op: Attempts) -> Entry:
        # The witness -1 matches nothing, so this reads. Unlike GET it tells a malformed entry, and
        # gives a legacy entry's digest, which moves when an old client writes.
        return entry(op.key, self._call(op, "CHECK", op.key, -1, "GET"))

    def _write(self, op: Attempts, once: str | None, *step: str | int) -> tuple[Any, bool]:
        """Give the step's outcome, and whether an earlier call has left the receipt."""
        if once is None and self.feed is None:
            return self._call(op, step[0], op.key, *step[1:]), False
        words = txn(op.key, step, self.feed, self.feed_length, once, self.receipt_ms)
        reply = self._call(op, *words)
        return reply[1], once is not None and reply[-1][0] == b"EXISTS"

    def _call(self, op: Attempts, name: str | int, *args: str | int) -> Any:
        execute = self.redis.execute_command
        return self._send(op, execute, f"VSTATE.{name}", *args, **{NEVER_DECODE: True})

    def _send(self, op: Attempts, command: Callable[..., Any], *args: Any, **options: Any) -> Any:
        while True:
            op.check_cancel()
            try:
                return command(*args, **options)
            except RedisError as error:
                if not slot_is_moving(error):
                    raise
                op.back_off()


def encode(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def expiry(ttl_ms: int | None) -> Words:
    return () if ttl_ms is None else ("PX", ttl_ms)


def txn(key: str, step: Words, feed: str | None, length: int, once: str | None, ms: int) -> Words:
    steps = [(key, step)]
    if feed is not None:
        steps.append((feed, ("LOG", "MAXLEN", "~", length, "NEW")))
    if once is not None:
        steps.append((once, ("ONCE", ms)))
    keys, words = zip(*steps, strict=True)
    return ("TXN", len(keys), *keys, *(word for step in words for word in step))


def slices(timeout_ms: int) -> Iterator[int]:
    deadline = time.monotonic() + timeout_ms / 1000
    # To the server, 0 would mean for ever.
    yield max(1, min(timeout_ms, SLICE_MS))
    while (left := deadline - time.monotonic()) > 0:
        yield min(int(left * 1000) + 1, SLICE_MS)


def slot_is_moving(error: RedisError) -> bool:
    # The cluster client follows TRYAGAIN and redirects for a moment, and then says this instead.
    return isinstance(error, TryAgainError) or str(error) == "TTL exhausted."


def entry(key: str, outcome: list[Any]) -> Entry:
    status, version, payload = outcome
    if version is None or status == b"MALFORMED":
        raise RefusedError(key, status.decode())
    return Entry(int(version), json.loads(payload))


def edited(key: str, edit: Edit, outcome: list[Any], applied: bool) -> Entry:
    if outcome[0] != b"OK" and not (applied and outcome[0] == b"UNMET"):
        raise RefusedError(key, outcome[0].decode())
    return picked(edit.pick, *outcome[1:])


def picked(pointers: Sequence[str], version: bytes, texts: list[Any] | None = None) -> Entry:
    found = zip(pointers, texts or (), strict=False)
    return Entry(int(version), {pointer: json.loads(text) for pointer, text in found if text})


def _text(value: bytes | str) -> str:
    return value.decode() if isinstance(value, bytes) else value
