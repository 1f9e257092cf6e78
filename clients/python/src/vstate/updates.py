"""Read, change and swap, until no other writer gets in between."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple

from .arguments import as_list, as_mapping, as_name, as_text
from .base import BaseStore, Operation
from .clauses import Part, Witness, Words
from .codec import check_frame
from .errors import ReceiptError, RefusedError
from .results import Entry, T, text
from .retry import Attempts
from .sending import command, outcomes_in
from .transaction import Outcome
from .writes import send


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
        self._store, self._write, self._single = store, write, single
        self._once = as_name(once, "once")
        self._held: dict[str, _Held | None] = dict.fromkeys(map(as_text, keys))
        self._keys = list(self._held)
        # What the codec makes of each payload, where that isn't the payload itself.
        self._bases: dict[str, bytes | None] = {}

    def run(
        self, change: Callable[[Any], Any], attempts: Attempts
    ) -> Operation[dict[str, Entry[T] | None]]:
        store, keys = self._store, self._keys
        # Each read comes with a look at a named receipt, so `change` never sees its own result.
        applied = yield from self._read(attempts)
        while not applied:
            changes = yield from self._ask(change)
            steps = [(key, self._step(key, changes)) for key in keys]
            receipt = self._receipt(store.receipt_ms)
            outcomes = yield from send(store, steps, store._log, receipt, attempts)
            if all(outcome[0] == b"OK" for outcome in outcomes):
                return self._written(changes, outcomes)
            applied = self._learn(outcomes)
            if not applied and (pause := attempts.next_pause()):
                yield float(pause)
                # An entry may have moved during the pause. If not, no payload is sent.
                checks = [(key, self._step(key, {})) for key in keys]
                applied = self._learn((yield from self._look(checks, attempts)))
        return {key: self._entry(key) for key in keys}

    def _ask(self, change: Callable[[Any], Any]) -> Operation[Mapping[str, Any]]:
        values: dict[str, T | None] = dict.fromkeys(self._keys)
        self._bases = {}
        for key, held in self._held.items():
            if held:
                value = values[key] = self._store._codec.entry(key, *held).value
                # This comes first, since `change` may alter the value in place.
                self._bases[key] = self._store._codec.base(value, held.payload)
        if self._single:
            return {self._keys[0]: (yield partial(change, values[self._keys[0]]))}
        changes = as_mapping((yield partial(change, values)), "the change's result")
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
        base = ("BASE", known) if (known := self._bases.get(key)) else ()
        return ("CAS", witness, self._store._codec.encode(changes[key]), *base, *self._write, "GET")

    def _written(
        self, changes: Mapping[str, Any], outcomes: Sequence[Outcome]
    ) -> dict[str, Entry[T] | None]:
        entries: dict[str, Entry[T] | None] = {}
        for key, (_, version, merged) in zip(self._keys, outcomes, strict=False):
            if key not in changes:
                entries[key] = self._entry(key)
            elif version is None or changes[key] is None:
                entries[key] = None
            elif merged and self._bases.get(key):
                entries[key] = self._store._codec.entry(key, version, merged)
            else:
                entries[key] = Entry(int(version), changes[key])
        return entries

    def _entry(self, key: str) -> Entry[T] | None:
        held = self._held[key]
        return self._store._codec.entry(key, *held) if held else None

    def _receipt(self, life_ms: int) -> Part | None:
        """An update sends other bytes each time, so it tells the server what counts as the same."""
        if self._once is None:
            return None
        same = ["update", *map(text, self._keys)]
        fingerprint = json.dumps(same, ensure_ascii=False, separators=(",", ":"))
        return self._once, ("ONCE", life_ms, "AS", fingerprint)

    def _read(self, attempts: Attempts) -> Operation[bool]:
        """Tells whether the named receipt says that this update has been applied."""
        keys = self._keys
        if self._once is not None:
            outcomes = yield from self._look([(k, ("CHECK", "ANY", "GET")) for k in keys], attempts)
            return self._learn(outcomes, every=True)
        reply = yield keys[0], ("VSTATE.GET" if self._single else "VSTATE.MGET", *keys)
        for key, found in zip(keys, [reply] if self._single else reply, strict=True):
            self._hold(key, *(found or (None, None)))
        return False

    def _look(
        self, checks: list[tuple[str, Words]], attempts: Attempts
    ) -> Operation[list[Outcome]]:
        receipt = self._receipt(0)
        words = command([*checks, receipt] if receipt else checks)
        outcomes = outcomes_in((yield self._keys[0], words))
        if receipt and outcomes[-1][0] == b"EXISTS":
            raise ReceiptError(text(receipt[0]))
        if outcomes[-1][0] == b"APPLIED" and self._store.confirm:
            # The call that applied it may be the one that no replica confirmed.
            return (yield from send(self._store, checks, None, receipt, attempts))
        return outcomes

    def _learn(self, outcomes: Sequence[Outcome], every: bool = False) -> bool:
        for key, (status, version, payload) in zip(self._keys, outcomes, strict=False):
            if every or status != b"OK":
                self._hold(key, version, payload)
        return bool(outcomes[-1][0] == b"APPLIED")

    def _hold(self, key: str, version: bytes | None, payload: Any) -> None:
        if version is not None:
            check_frame(key, int(version), payload)
        elif self._single:
            raise RefusedError(key, "MISSING")
        self._held[key] = None if version is None else _Held(int(version), payload)
