"""Reading a mirror's stream page by page, and noticing when records are gone."""

from .base import Operation
from .feeds import BEGINNING, Fields, Send, extent, named
from .pace import Pace
from .replay import OutOfStepError, Replay
from .results import text
from .retry import SLICE_MS


class OvertakenError(OutOfStepError):
    def __init__(self, feed: bytes) -> None:
        super().__init__(
            f"the stream {feed.decode(errors='replace')!r} has lost records before the mirror read "
            "them: if that goes on, give it a larger size in its rule in vstate.feeds"
        )


def _mark(fields: Fields) -> list[bytes | None]:
    """After a failover an id can name another record, which this tells apart."""
    return [fields.get(name) for name in (b"key", b"op", b"version")]


class Reader:
    """A feed is trimmed from its oldest end, so nothing is missed while the last record that was
    read is still there.
    """

    def __init__(self, send: Send, feed: bytes, pace: Pace) -> None:
        self._send, self._feed, self._pace = send, feed, pace
        self.after, self._mark = BEGINNING, _mark({})

    def go_to_end(self) -> Operation[None]:
        self.after, _, record = yield from extent(self._send, self._feed)
        self._mark = _mark(named(record[1]) if record else {})

    def replay_to_end(self, replay: Replay) -> Operation[None]:
        end, _, _ = yield from extent(self._send, self._feed)
        while self.after != end:
            for fields in (yield from self.next_page(end)):
                replay.take(fields)
            replay.settle()

    def next_page(self, until: str | None = None) -> Operation[list[Fields]]:
        """Without `until` it waits up to a second for a record, and may be empty."""
        feed, count = self._feed, self._pace.ask()
        if until:
            reply = yield from self._send("XRANGE", feed, f"({self.after}", until, "COUNT", count)
        else:
            streams = yield from self._send(
                "XREAD", "COUNT", count, "BLOCK", SLICE_MS, "STREAMS", feed, self.after
            )
            [(_, reply)] = streams.items() if isinstance(streams, dict) else streams or [("", [])]
        # Only a check after the read covers the moment of the read.
        if (until and not reply) or not (yield from self._is_intact(idle=not reply)):
            raise OvertakenError(feed)
        page = [named(fields) for _, fields in reply]
        if page:
            self.after, self._mark = text(reply[-1][0]), _mark(page[-1])
        self._pace.saw([sum(map(len, fields.values())) for fields in page])
        return page

    def _is_intact(self, idle: bool) -> Operation[bool]:
        if found := (yield from self._send("XRANGE", self._feed, self.after, self.after)):
            return self._mark == _mark(named(found[0][1]))
        return idle and (yield from extent(self._send, self._feed))[0] == self.after
