"""Following a feed, and noticing when records are gone."""

from redis.exceptions import ResponseError

from .base import Operation
from .errors import GapError
from .results import Record, text
from .retry import SLICE_MS

_OLDEST, _BEGINNING = "0", "0-0"
_PAGE = 100


def position(feed: str) -> Operation[str]:
    last, _ = yield from _extent(feed)
    return last


def _extent(feed: str) -> Operation[tuple[str, int]]:
    """The id that the feed gave last, and how many records it has lost."""
    try:
        reply = yield feed, ("XINFO STREAM", feed)
    except ResponseError as error:
        if "no such key" not in str(error):
            raise
        return _BEGINNING, 0
    info = {text(name): value for name, value in reply.items()}
    return text(info["last-generated-id"]), info["entries-added"] - info["length"]


class Follower:
    """A feed is trimmed from its oldest end, so nothing is missed while the last record that was
    read is still there. Without such a record, the number of lost ones must stay as it is.
    """

    def __init__(self, feed: str, after: str) -> None:
        self._feed, self._after = feed, text(after)
        self._lost = 0 if self._after == _BEGINNING else None

    def next_page(self) -> Operation[list[Record]]:
        """Is empty if it had to wait."""
        feed = self._feed
        if self._after == "$":
            self._after, self._lost = yield from _extent(feed)
        elif self._after.isdigit() and self._after != _OLDEST:
            # A time names no record, so this starts from the last one before it.
            earlier = yield feed, ("XREVRANGE", feed, f"{self._after}-0", "-", "COUNT", 1)
            self._after, self._lost = (text(earlier[0][0]), None) if earlier else (_BEGINNING, 0)
        reply = yield feed, ("XRANGE", feed, self._after, "+", "COUNT", _PAGE)
        records = [Record.of(*record) for record in reply]
        if records and records[0].id == self._after:
            records, self._lost = records[1:], None
        else:
            yield from self._rule_out_gap()
        if records:
            self._after, self._lost = records[-1].id, None
        else:
            # XREAD only waits: it doesn't tell of a gap.
            yield feed, ("XREAD", "COUNT", 1, "BLOCK", SLICE_MS, "STREAMS", feed, self._after)
        return records

    def _rule_out_gap(self) -> Operation[None]:
        last, lost = yield from _extent(self._feed)
        if last == self._after or (self._lost is None and self._after == _OLDEST):
            self._lost = lost
        if lost != self._lost:
            raise GapError(self._feed, self._after)
