"""Following a feed, and noticing when records are gone."""

import time
from collections.abc import Callable
from typing import Any

from redis.exceptions import ResponseError

from . import aside
from .arguments import as_text
from .base import BaseStore, Operation
from .clauses import Word
from .errors import GapError
from .results import Record, text
from .retry import SLICE_MS
from .shared import shared_by

Send = Callable[..., Operation[Any]]
Fields = dict[bytes, Any]

_OLDEST, BEGINNING, _END = "0", "0-0", "$"
_PAGE = 100
_LAST_SEQUENCE = 2**64 - 1


def position(feed: str) -> Operation[str]:
    def send(*words: Word) -> Operation[Any]:
        return (yield feed, words)

    last, _, _ = yield from extent(send, as_text(feed))
    return last


def extent(send: Send, feed: Word) -> Operation[tuple[str, int, Any]]:
    """The id that the feed gave last, how many records it has lost, and its last record."""
    try:
        info = named((yield from send("XINFO STREAM", feed)))
    except ResponseError as error:
        if "no such key" not in str(error):
            raise
        return BEGINNING, 0, None
    lost = info[b"entries-added"] - info[b"length"]
    return text(info[b"last-generated-id"]), lost, info[b"last-entry"]


def named(reply: Any) -> Fields:
    """A map comes as a dict, or as its names and values in turn."""
    pairs = reply.items() if isinstance(reply, dict) else zip(reply[::2], reply[1::2], strict=True)
    return {name.encode() if isinstance(name, str) else name: value for name, value in pairs}


def _order(id: str) -> tuple[int, ...]:
    return tuple(map(int, id.split("-")))


class Follower:
    """A feed is trimmed from its oldest end, so nothing is missed while the last record that was
    read is still there. Without such a record, the number of lost ones must stay as it is.

    Every command goes aside, since one record wakes all the followers of its feed at once.
    """

    def __init__(self, store: BaseStore[Any], feed: str, after: str) -> None:
        self._store, self._feed = store, as_text(feed)
        self._after = text(as_text(after, "the id to follow from"))
        self._lost = 0 if self._after == BEGINNING else None
        self._called, self._logged = time.monotonic(), shared_by(store.redis).logged

    def start_now(self) -> Operation[None]:
        if self._after == _END:
            self._after, self._lost, _ = yield from extent(self._send, self._feed)

    def next_page(self) -> Operation[list[Record]]:
        """Is empty if it had to wait."""
        feed = self._feed
        if self._after == _END:
            yield from self._start_at_the_call()
        elif self._after.isdigit() and self._after != _OLDEST:
            yield from self._start_behind(f"{self._after}-0")
        reply = yield from self._send("XRANGE", feed, self._after, "+", "COUNT", _PAGE)
        records = [
            Record(text(id), {text(name): text(value) for name, value in named(fields).items()})
            for id, fields in reply
        ]
        if records and records[0].id == self._after:
            records, self._lost = records[1:], None
        else:
            yield from self._rule_out_gap()
        if records:
            self._after, self._lost = records[-1].id, None
        else:
            # XREAD only waits: it doesn't tell of a gap.
            yield from self._send(
                "XREAD", "COUNT", 1, "BLOCK", SLICE_MS, "STREAMS", feed, self._after
            )
        return records

    def _start_at_the_call(self) -> Operation[None]:
        """asyncio's `follow` can't ask the server before it is iterated. But an id is a time, so
        this works out what the server's clock showed at the call, erring on the early side.
        """
        yield from self.start_now()
        if self._after == BEGINNING:
            return
        seconds, micros = yield from self._send("TIME")
        called = int(seconds) + int(micros) / 1e6 - (time.monotonic() - self._called)
        before = f"{int(called * 1000) - 1}-{_LAST_SEQUENCE}"
        if self._logged and self._logged[0] == self._feed:
            before = max(before, text(self._logged[1]), key=_order)
        if _order(self._after) > _order(before):
            yield from self._start_behind(before)

    def _start_behind(self, id: str) -> Operation[None]:
        """The id may name no record, so this starts from the last one up to it."""
        earlier = yield from self._send("XREVRANGE", self._feed, id, "-", "COUNT", 1)
        self._after, self._lost = (text(earlier[0][0]), None) if earlier else (BEGINNING, 0)

    def _rule_out_gap(self) -> Operation[None]:
        last, lost, _ = yield from extent(self._send, self._feed)
        if last == self._after or (self._lost is None and self._after == _OLDEST):
            self._lost = lost
        if lost != self._lost:
            raise GapError(self._feed, self._after)

    def _send(self, *words: Word) -> Operation[Any]:
        return aside.send(self._store, self._feed, words)
