"""Following a feed from an id, from a time or from its end."""

import time
from functools import partial
from typing import Any

from . import aside
from .arguments import as_text
from .base import BaseStore, Operation
from .clauses import Words
from .pages import BEGINNING, OLDEST, Reader, extent
from .results import Record, text
from .shared import shared_by

_END = "$"
_LAST_SEQUENCE = 2**64 - 1


def position(feed: str) -> Operation[str]:
    def send(words: Words) -> Operation[Any]:
        return (yield feed, words)

    last, _, _ = yield from extent(send, as_text(feed))
    return last


def _order(id: str) -> tuple[int, ...]:
    return tuple(map(int, id.split("-")))


class Follower:
    """Every command goes aside, since one record wakes all the followers of its feed at once."""

    def __init__(self, store: BaseStore[Any], feed: str, after: str) -> None:
        self._feed, self._send = as_text(feed), partial(aside.send, store, feed)
        self._reader = Reader(self._send, feed, text(as_text(after, "the id to follow from")))
        self._called, self._logged = time.monotonic(), shared_by(store.redis).logged

    def start_now(self) -> Operation[None]:
        if self._reader.after == _END:
            yield from self._reader.go_to_end()

    def next_page(self) -> Operation[list[Record]]:
        """Is empty if no record came within a second."""
        after = self._reader.after
        if after == _END:
            yield from self._start_at_the_call()
        elif after.isdigit() and after != OLDEST:
            yield from self._start_behind(f"{after}-0")
        return [
            Record(id, {text(name): text(value) for name, value in fields.items()})
            for id, fields in (yield from self._reader.next_page())
        ]

    def _start_at_the_call(self) -> Operation[None]:
        """asyncio's `follow` can't ask the server before it is iterated. But an id is a time, so
        this works out what the server's clock showed at the call, erring on the early side.
        """
        yield from self.start_now()
        if self._reader.after == BEGINNING:
            return
        seconds, micros = yield from self._send(("TIME",))
        called = int(seconds) + int(micros) / 1e6 - (time.monotonic() - self._called)
        before = f"{int(called * 1000) - 1}-{_LAST_SEQUENCE}"
        if self._logged and self._logged[0] == self._feed:
            before = max(before, text(self._logged[1]), key=_order)
        if _order(self._reader.after) > _order(before):
            yield from self._start_behind(before)

    def _start_behind(self, id: str) -> Operation[None]:
        """The id may name no record, so this starts from the last one up to it."""
        earlier = yield from self._send(("XREVRANGE", self._feed, id, "-", "COUNT", 1))
        self._reader.go_to(text(earlier[0][0]) if earlier else BEGINNING)
