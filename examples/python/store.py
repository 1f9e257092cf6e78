"""JSON state on vstate, for redis-py. Copy this file into your project."""

import json
import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from redis import Redis, RedisCluster
from redis.client import NEVER_DECODE

Json = dict[str, Any]


class Entry(NamedTuple):
    version: int
    value: Json


@dataclass(frozen=True)
class Retry:
    """The bounds of an update. Times are in seconds."""

    attempts: int = 30
    window: float = 10.0
    first_pause: float = 0.005
    longest_pause: float = 0.25

    def pause(self, earlier_pauses: int) -> float:
        full = min(self.first_pause * 2 ** min(earlier_pauses, 60), self.longest_pause)
        return random.uniform(full / 2, full)


class RefusedError(Exception):
    """The entry is MISSING or MALFORMED, so a retry can't help."""

    def __init__(self, key: str, status: str) -> None:
        super().__init__(f"can't update {key!r}: it is {status}")
        self.key, self.status = key, status


class GaveUpError(Exception):
    """Other writers kept winning."""

    def __init__(
        self, key: str, attempts: int, spent: float, bound: Literal["attempt cap", "time window"]
    ) -> None:
        super().__init__(
            f"gave up on {key!r} after {attempts} attempts in {spent:.3f} s: the {bound} ran out"
        )
        self.key, self.attempts, self.spent, self.bound = key, attempts, spent, bound


@dataclass(frozen=True)
class Store:
    redis: Redis | RedisCluster
    retry: Retry = Retry()
    receipt_ms: int = 600_000

    def get(self, key: str) -> Entry | None:
        reply = self._call("GET", key)
        return None if reply is None else Entry(int(reply[0]), json.loads(reply[1]))

    def put(self, key: str, value: Json, ttl_ms: int | None = None) -> Entry:
        expiry = () if ttl_ms is None else ("PX", ttl_ms)
        return Entry(int(self._call("SET", key, _encode(value), *expiry)), value)

    def remove(self, key: str) -> None:
        self._call("DEL", key, "ANY")

    def update(
        self,
        key: str,
        change: Callable[[Json], Json],
        *,
        once: str | None = None,
        cancel: threading.Event | None = None,
    ) -> Entry:
        """Store `change(current value)`, calling it again whenever another writer was first.

        redis-py resends a command whose reply was lost, which can apply a change twice. To
        prevent that, name a receipt key in `once`: one per operation, in the key's cluster slot.
        Calling again with the same receipt changes nothing, and returns the current entry.

        Setting `cancel` raises CancelledError before the next attempt, also during a pause.
        """
        start, attempts = time.monotonic(), 0
        cancel = cancel or threading.Event()
        current = self._read(key)
        while not cancel.is_set():
            changed = change(current.value)
            outcome, applied_before = self._swap(key, current.version, changed, once)
            attempts += 1
            if applied_before:
                return self._read(key)
            if outcome[0] == b"OK":
                return Entry(int(outcome[1]), changed)
            current = _entry(key, outcome)
            if self._back_off(key, attempts, start, cancel):
                # The entry may have moved during the pause. If not, no payload is sent.
                latest = self._call("CHECK", key, current.version, "GET")
                current = current if latest[0] == b"OK" else _entry(key, latest)
        raise CancelledError(f"the update of {key!r} was cancelled")

    def _read(self, key: str) -> Entry:
        # The witness -1 matches nothing, so this reads. Unlike GET it tells a malformed entry, and
        # gives a legacy entry's digest, which moves when an old client writes.
        return _entry(key, self._call("CHECK", key, -1, "GET"))

    def _swap(self, key: str, version: int, value: Json, once: str | None) -> tuple[Any, bool]:
        step = (version, _encode(value), "KEEPTTL", "GET")
        if once is None:
            return self._call("CAS", key, *step), False
        _, outcome, receipt = self._call("TXN", 2, key, once, "CAS", *step, "ONCE", self.receipt_ms)
        return outcome, receipt[0] == b"EXISTS"

    def _back_off(self, key: str, attempts: int, start: float, cancel: threading.Event) -> bool:
        """Tell whether it paused. The first replay is made at once, however late it is."""
        spent = time.monotonic() - start
        if attempts >= self.retry.attempts:
            raise GaveUpError(key, attempts, spent, "attempt cap")
        if attempts == 1:
            return False
        if spent >= self.retry.window:
            raise GaveUpError(key, attempts, spent, "time window")
        return not cancel.wait(min(self.retry.pause(attempts - 2), self.retry.window - spent))

    def _call(self, name: str, *args: str | bytes | int) -> Any:
        execute: Callable[..., Any] = self.redis.execute_command
        return execute(f"VSTATE.{name}", *args, **{NEVER_DECODE: True})


def _encode(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def _entry(key: str, outcome: list[bytes]) -> Entry:
    status, version, payload = outcome
    if status != b"STALE":
        raise RefusedError(key, status.decode())
    return Entry(int(version), json.loads(payload))
