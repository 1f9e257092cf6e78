"""Reading a mirror's stream page by page, and noticing when records are gone."""

import time
from collections.abc import Sequence

from .base import Operation
from .errors import GapError
from .feeds import BEGINNING, Fields, Send, extent, named
from .results import text
from .retry import SLICE_MS

FIRST_COUNT, _MOST, _PAGE_BYTES = 8, 1000, 4 << 20
_QUICK_S = 0.5


def next_count(sizes: Sequence[int], asked_at: float) -> int:
    """How many items to ask for after a page with these sizes. It grows only with a backlog, and
    only while pages come quickly, since asyncio's timeout is for the whole of a reply.
    """
    growth = 4 if time.monotonic() - asked_at < _QUICK_S else 1
    fitting = _PAGE_BYTES // (max(sizes, default=0) + 1)
    return max(1, min(_MOST, max(FIRST_COUNT, growth * len(sizes)), fitting))


def _mark(fields: Fields) -> list[bytes | None]:
    """After a failover an id can name another record, which this tells apart."""
    return [fields.get(name) for name in (b"key", b"op", b"version")]


class Reader:
    """A feed is trimmed from its oldest end, so nothing is missed while the last record that was
    read is still there.
    """

    def __init__(self, send: Send, feed: str) -> None:
        self._send, self._feed, self._count = send, feed, FIRST_COUNT
        self.after, self._mark = BEGINNING, _mark({})

    def go_to_end(self) -> Operation[None]:
        self.after, _, record = yield from extent(self._send, self._feed)
        self._mark = _mark(named(record[1]) if record else {})

    def next_page(self, until: str | None = None) -> Operation[list[Fields]]:
        """Without `until` it waits up to a second for a record, and may be empty."""
        asked_at, feed, count = time.monotonic(), self._feed, self._count
        if until:
            reply = yield from self._send("XRANGE", feed, f"({self.after}", until, "COUNT", count)
        else:
            streams = yield from self._send(
                "XREAD", "COUNT", count, "BLOCK", SLICE_MS, "STREAMS", feed, self.after
            )
            [(_, reply)] = streams.items() if isinstance(streams, dict) else streams or [("", [])]
        # Only a check after the read covers the moment of the read.
        if (until and not reply) or not (yield from self._is_intact(idle=not reply)):
            raise GapError(feed, self.after)
        page = [named(fields) for _, fields in reply]
        if page:
            self.after, self._mark = text(reply[-1][0]), _mark(page[-1])
            self._count = next_count([sum(map(len, fields.values())) for fields in page], asked_at)
        else:
            self._count = min(count, FIRST_COUNT)
        return page

    def _is_intact(self, idle: bool) -> Operation[bool]:
        if found := (yield from self._send("XRANGE", self._feed, self.after, self.after)):
            return self._mark == _mark(named(found[0][1]))
        return idle and (yield from extent(self._send, self._feed))[0] == self.after
