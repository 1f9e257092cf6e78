"""Reading entries, and waiting for them to change."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from . import aside
from .arguments import as_list, as_mapping, as_text, as_witness, wrong
from .base import BaseStore, Operation
from .clauses import Condition, Witness, condition_words, pick_words
from .errors import RefusedError
from .keys import OWN, hash_tag
from .results import Change, Entry, T, text
from .retry import slices

# The version and the payload, or None if there is no key.
Found = list[bytes] | None
# How many keys a listing asks for in one SCAN, and how many entries it reads at a time.
SCAN_COUNT, BATCH = 1000, 100
# A brace alone doesn't tell: an index often holds a key that begins with a hash tag.
_OBJECT = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*["}]')


def get(store: BaseStore[T], key: str) -> Operation[Entry[T] | None]:
    found = yield key, ("VSTATE.GET", as_text(key))
    return store._codec.entry(key, *found) if found else None


def pick(store: BaseStore[T], key: str, sources: Sequence[str]) -> Operation[Entry | None]:
    found = yield key, ("VSTATE.GET", as_text(key), *pick_words(sources))
    return Entry(int(found[0]), store._codec.picked(sources, found[1])) if found else None


def get_many(store: BaseStore[T], keys: Sequence[str]) -> Operation[list[Entry[T] | None]]:
    keys = list(map(as_text, as_list(keys)))
    found = yield from _fetch(store, keys)
    return [store._codec.entry(key, *one) if (one := found[key]) else None for key in keys]


def listed(
    store: BaseStore[T], scanned: Sequence[bytes | str], seen: set[str]
) -> Operation[list[tuple[str, Entry[T]]]]:
    """The entries among keys that SCAN gave. It may give a key twice."""
    keys = [key for key in dict.fromkeys(map(text, scanned)) if key not in seen and OWN not in key]
    seen.update(keys)
    found = yield from _fetch(store, keys)
    return [
        (key, store._codec.entry(key, *one))
        for key, one in found.items()
        if one and (int(one[0]) > 0 or _OBJECT.match(one[1]))
    ]


def _fetch(store: BaseStore[T], keys: Sequence[str]) -> Operation[dict[str, Found]]:
    groups = defaultdict(list)
    for key in keys:
        groups[(hash_tag(key) or key) if store._cluster else ""].append(key)
    found: dict[str, Found] = {}
    for group in groups.values():
        found.update(zip(group, (yield group[0], ("VSTATE.MGET", *group)), strict=True))
    return found


def wait_any(
    store: BaseStore[T],
    witnesses: Mapping[str, Witness],
    timeout_ms: int,
    conditions: Sequence[Condition],
) -> Operation[list[Change[T]]]:
    if not isinstance(timeout_ms, int | float) or isinstance(timeout_ms, bool):
        raise wrong("timeout_ms", "a number", timeout_ms)
    if not as_mapping(witnesses, "the witnesses"):
        raise ValueError("there is no key to wait on")
    keys, one = list(map(as_text, witnesses)), len(witnesses) == 1
    command = ("VSTATE.WAIT",) if one else ("VSTATE.MWAIT", len(keys))
    before = (*command, *keys, *map(as_witness, witnesses.values()))
    options = (*condition_words(conditions, store._codec.dumps), "GET")
    for ms in slices(timeout_ms):
        if reply := (yield from aside.send(store, keys[0], (*before, ms, *options))):
            return [_change(store, *row) for row in ([[keys[0], *reply]] if one else reply)]
    return []


def _change(
    store: BaseStore[T], name: bytes | str, status: bytes, version: bytes | None, payload: bytes
) -> Change[T]:
    key = text(name)
    entry = None if version is None else store._codec.entry(key, version, payload)
    return Change(key, status.decode(), entry)


def present(change: Change[T] | None) -> Entry[T] | None:
    if change and not change.entry:
        raise RefusedError(change.key, change.status)
    return change.entry if change else None
