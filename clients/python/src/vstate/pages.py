"""Reading a stream page by page, and noticing when records are gone."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from redis.exceptions import ResponseError

from .base import Operation
from .clauses import Words
from .errors import GapError
from .results import text
from .retry import SLICE_MS

Send = Callable[[Words], Operation[Any]]
Fields = dict[bytes, Any]

OLDEST, BEGINNING = "0", "0-0"
FIRST_COUNT, _MOST, _PAGE_BYTES = 8, 1000, 4 << 20
_QUICK_S = 0.5


def next_count(sizes: Sequence[int], asked_at: float) -> int:
    """How many items to ask for after a page with these sizes. It grows only with a backlog, and
    only while pages come quickly, since asyncio's timeout is for the whole of a reply.
    """
    growth = 4 if time.monotonic() - asked_at < _QUICK_S else 1
    fitting = _PAGE_BYTES // (max(sizes, default=0) + 1)
    return max(1, min(_MOST, max(FIRST_COUNT, growth * len(sizes)), fitting))


def extent(send: Send, feed: str) -> Operation[tuple[str, int, Any]]:
    """The id that the feed gave last, how many records it has lost, and its last record."""
    try:
        info = _named((yield from send(("XINFO STREAM", feed))))
    except ResponseError as error:
        if "no such key" not in str(error):
            raise
        return BEGINNING, 0, None
    lost = info[b"entries-added"] - info[b"length"]
    return text(info[b"last-generated-id"]), lost, info[b"last-entry"]


def _named(reply: Any) -> Fields:
    """A map comes as a dict, or as its names and values in turn."""
    pairs = reply.items() if isinstance(reply, dict) else zip(reply[::2], reply[1::2], strict=True)
    return {name.encode() if isinstance(name, str) else name: value for name, value in pairs}


def _mark(fields: Fields) -> list[bytes | None]:
    """After a failover an id can name another record, which this tells apart."""
    return [fields.get(name) for name in (b"key", b"op", b"version")]


class Reader:
    """A feed is trimmed from its oldest end, so nothing is missed while the last record that was
    read is still there. Without such a record, the number of lost ones must stay as it is.
    """

    def __init__(self, send: Send, feed: str, after: str = BEGINNING) -> None:
        self._send, self._feed = send, feed
        self._count, self._blocks = FIRST_COUNT, False
        self.go_to(after)

    def go_to(self, after: str, fields: Fields | None = None) -> None:
        self.after, self._mark = after, fields and _mark(fields)
        self._lost = 0 if after == BEGINNING else None

    def go_to_end(self) -> Operation[None]:
        last, lost, record = yield from extent(self._send, self._feed)
        self.go_to(last, _named(record[1]) if record and text(record[0]) == last else None)
        self._lost = lost

    def next_page(self, until: str | None = None) -> Operation[list[tuple[str, Fields]]]:
        """Without `until` it waits up to a second for a record. It may be empty."""
        asked_at = time.monotonic()
        if until:
            bounds = f"({self.after}", until
            reply = yield from self._send(("XRANGE", self._feed, *bounds, "COUNT", self._count))
        else:
            # The first read doesn't wait, so that the losses so far are known before any more.
            block: Words = ("BLOCK", SLICE_MS) if self._blocks else ()
            streams = yield from self._send(
                ("XREAD", "COUNT", self._count, *block, "STREAMS", self._feed, self.after)
            )
            [(_, reply)] = streams.items() if isinstance(streams, dict) else streams or [("", [])]
            self._blocks = True
        # XREAD doesn't tell of a gap. Only a check after it covers the moment of the read.
        yield from self._rule_out_gap()
        page = [(text(id), _named(fields)) for id, fields in reply]
        if page:
            self.go_to(*page[-1])
            sizes = [sum(map(len, fields.values())) for _, fields in page]
            self._count = next_count(sizes, asked_at)
        else:
            self._count = min(self._count, FIRST_COUNT)
        return page

    def _rule_out_gap(self) -> Operation[None]:
        if self.after not in (OLDEST, BEGINNING):
            found = yield from self._send(("XRANGE", self._feed, self.after, self.after))
            if found and self._mark and self._mark != _mark(_named(found[0][1])):
                raise GapError(self._feed, self.after)
            if found:
                self._lost = None
                return
        last, lost, _ = yield from extent(self._send, self._feed)
        if last == self.after or (self._lost is None and self.after == OLDEST):
            self._lost = lost
        if lost != self._lost:
            raise GapError(self._feed, self.after)
