"""Read, change and swap, until no other writer gets in between."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple

from .base import BaseStore, Operation
from .clauses import Witness, Words, as_list
from .codec import check_frame
from .errors import ReceiptError, RefusedError
from .keys import beside
from .results import Entry, T, text
from .retry import Attempts
from .transaction import Outcome
from .writes import Part, command, outcomes_in, receipt_for, with_log

# A negative witness makes the server report a legacy entry's digest in place of its version 0.
_ASK_FOR_DIGEST = -1


class _Held(NamedTuple):
    version: int
    payload: bytes


class Update(Generic[T]):
    """One call of `update_many`, or with `single` of `update`, whose key must exist."""

    def __init__(
        self,
        store: BaseStore[T],
        keys: Sequence[str],
        write: Words,
        once: str | None,
        single: bool = False,
    ) -> None:
        if not as_list(keys):
            raise ValueError("an update needs a list of keys")
        self._store, self._write, self._once, self._single = store, write, once, single
        self._held: dict[str, _Held | None] = dict.fromkeys(keys)
        self._keys = list(self._held)

    def run(
        self, change: Callable[[Any], Any], attempts: Attempts
    ) -> Operation[dict[str, Entry[T] | None]]:
        receipt = receipt_for(self._store, self._keys[0], self._once, guard=True)
        yield from self._read()
        # `change` must not see this operation's own result, so each read is followed by a look
        # at the receipt.
        while self._once is None or not (yield from self._was_applied(self._once)):
            attempts.check_cancel()
            changes = yield from self._ask(change)
            parts = [(key, self._step(key, changes)) for key in self._keys]
            if self._once is not None:
                renewal = ("RENEW", "ANY", "PX", self._store.receipt_ms)
                parts.append((self._marker(self._once), renewal))
            outcomes = outcomes_in((yield command(with_log(self._store, parts, receipt))))
            if all(outcome[0] == b"OK" for outcome in outcomes):
                return self._written(changes, outcomes)
            if receipt and outcomes[-1][0] != b"OK":
                if self._once is None:
                    break
                continue
            yield from self._learn(outcomes)
            if pause := attempts.next_pause():
                yield float(pause)
                # An entry may have moved during the pause. If not, no payload is sent.
                checks = [(key, self._step(key, {})) for key in self._keys]
                yield from self._learn(outcomes_in((yield command(checks))))
        yield from self._read()
        return {key: self._entry(key) for key in self._keys}

    def _ask(self, change: Callable[[Any], Any]) -> Operation[Mapping[str, Any]]:
        values = {key: entry.value if (entry := self._entry(key)) else None for key in self._keys}
        if self._single:
            return {self._keys[0]: (yield partial(change, values[self._keys[0]]))}
        changes: Mapping[str, Any] = yield partial(change, values)
        if unread := changes.keys() - self._held.keys():
            raise ValueError(f"the change names keys that weren't read: {sorted(unread)}")
        return changes

    def _step(self, key: str, changes: Mapping[str, Any]) -> Words:
        held = self._held[key]
        witness: Witness = held.version if held else "ABSENT"
        if key not in changes:
            return ("CHECK", witness, "GET")
        if changes[key] is None and not self._single:
            return ("DEL", witness, "GET")
        return ("CAS", witness, self._store._codec.encode(changes[key]), *self._write, "GET")

    def _written(
        self, changes: Mapping[str, Any], outcomes: Sequence[Outcome]
    ) -> dict[str, Entry[T] | None]:
        entries: dict[str, Entry[T] | None] = {}
        for key, (_, version, _) in zip(self._keys, outcomes, strict=False):
            if key in changes:
                entries[key] = None if version is None else Entry(int(version), changes[key])
            else:
                entries[key] = self._entry(key)
        return entries

    def _entry(self, key: str) -> Entry[T] | None:
        held = self._held[key]
        return self._store._codec.entry(key, *held) if held else None

    def _read(self) -> Operation[None]:
        keys = self._keys
        reply = yield keys[0], ("VSTATE.GET" if self._single else "VSTATE.MGET", *keys)
        for key, found in zip(keys, [reply] if self._single else reply, strict=True):
            yield from self._hold(key, *(found or (None, None)))

    def _learn(self, outcomes: Sequence[Outcome]) -> Operation[None]:
        for key, (status, version, payload) in zip(self._keys, outcomes, strict=False):
            if status != b"OK":
                yield from self._hold(key, version, payload)

    def _hold(self, key: str, version: bytes | None, payload: Any) -> Operation[None]:
        if version == b"0":
            # Version 0 stays when an old client writes, whereas the digest moves.
            _, version, payload = yield key, ("VSTATE.CHECK", key, _ASK_FOR_DIGEST, "GET")
        if version is not None:
            check_frame(key, int(version), payload)
        elif self._single:
            raise RefusedError(key, "MISSING")
        self._held[key] = None if version is None else _Held(int(version), payload)

    def _marker(self, once: str) -> str:
        names = "\0".join(map(text, self._keys))
        return beside(once, hashlib.sha256(names.encode()).hexdigest()[:24])

    def _was_applied(self, once: str) -> Operation[bool]:
        """An update sends other bytes each time, so the server can't tell that a receipt is its
        own. Therefore it creates a marker that is named after its keys, and renews that in its
        transaction. Only the receipt of an update of these keys then holds the marker's version.
        """
        parts: list[Part] = [
            (once, ("CHECK", "ABSENT", "GET")),
            (self._marker(once), ("CAS", "ABSENT", "{}", "PX", self._store.receipt_ms)),
        ]
        (status, _, receipt), (_, version) = outcomes_in((yield command(parts)))
        if status != b"OK" and (version is None or version not in receipt):
            raise ReceiptError(once)
        return bool(status != b"OK")
