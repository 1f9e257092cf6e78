"""Keeping a copy of a recorded prefix: list it, follow its stream, and after a fault start over."""

import logging
import time
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, NoReturn

from redis import exceptions

from . import aside
from .arguments import as_text
from .base import BaseStore, Operation
from .clauses import Word
from .errors import GaveUpError
from .feeds import BEGINNING
from .keys import starting_with
from .lines import Line
from .pace import Pace
from .pages import OvertakenError, Reader
from .reads import SCAN_COUNT
from .replay import Batch, Net, OutOfStepError, Replay, Stored, settle
from .results import text
from .retry import SLICE_MS, Attempts, Retry

_RECEIPT = b"@vstate-receipt:"
_REPLAY_EVERY_S = 0.01
# Each listing scans the database, so a mirror that is overtaken again and again pauses for longer.
_OVERTAKEN, _WARN_AT = Retry(first_pause=0.01, longest_pause=5), 8
_PASSING = (
    OutOfStepError,
    OSError,
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.AskError,
    exceptions.TryAgainError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
    exceptions.ReadOnlyError,
    exceptions.OutOfMemoryError,
)


def _passes(error: Exception) -> bool:
    if isinstance(error, exceptions.AuthenticationError):
        return False
    return isinstance(error, _PASSING) or str(error).startswith(("UNBLOCKED ", "BUSY "))


def _keeps_the_line(error: Exception) -> bool:
    """A slot may move for long, and to learn the slots anew resets all the client's connections."""
    kinds = OvertakenError, OutOfStepError, exceptions.AskError, exceptions.TryAgainError
    return type(error) in kinds


class Tracker:
    """A listing and the records after it come over one line, which follows no redirect and never
    connects anew. So they are all from one server, and no failover goes unseen.

    `publish` is given each batch, or None when the copy falls behind. If it fails, so does `run`.
    With `each`, every transaction is a batch of its own.
    """

    def __init__(
        self, store: BaseStore[Any], prefix: str, publish: Callable[[Net | None], Any], each: bool
    ) -> None:
        self.prefix = text(as_text(prefix, "a prefix"))
        self._store, self._publish, self._each = store, publish, each
        self._held: dict[bytes, Stored] = {}
        self._pace = Pace()
        self._line: Line | None = None
        self._current = self._publishing = False

    def run(self, ready: Callable[[], Any]) -> Operation[NoReturn]:
        """Calls `ready` when it has first caught up. Until then the store's bounds apply."""
        bounds: Attempts | None = Attempts(self.prefix, self._store.retry)
        failures, rerouted, overtaken = 0, False, 0
        while True:
            caught_up_at = None
            try:
                if not self._line:
                    self._line = yield from aside.own_line(self._store, self.prefix, rerouted)
                    yield self._line.open
                feed, reader = yield from self._catch_up()
                bounds, failures, caught_up_at = None, 0, time.monotonic()
                ready()
                yield from self._follow(feed, reader)
            except Exception as error:
                if self._publishing:
                    raise
                if not _keeps_the_line(error):
                    rerouted = True
                    yield self.hang_up
                if self._current:
                    yield from self._hand_out(None)
                if not _passes(error):
                    raise
                pause = _bounded(bounds, error) if bounds else self._store.retry.pause(failures)
                if caught_up_at and time.monotonic() - caught_up_at > _OVERTAKEN.longest_pause:
                    overtaken = 0
                if isinstance(error, OvertakenError) and not bounds:
                    pause, overtaken = _OVERTAKEN.pause(overtaken), overtaken + 1
                    if overtaken == _WARN_AT:
                        message = "the mirror of %r can't keep up: %s"
                        logging.getLogger("vstate").warning(message, self.prefix, error)
            failures += 1
            yield float(pause)

    def hang_up(self) -> Any:
        line, self._line = self._line, None
        return line and line.close()

    def _catch_up(self) -> Operation[tuple[bytes, Reader]]:
        feed = yield from self._feed()
        reader = Reader(self._send, feed, self._pace)
        yield from reader.go_to_end()
        listed = yield from self._list(reader)
        if reader.after == BEGINNING and listed:
            raise OutOfStepError("the feed hasn't begun")
        # The slot may have begun to move, and then the listing lacks the keys that have gone.
        yield from self._confirm(feed)
        gone: Batch = dict.fromkeys(key for key in self._held if key not in listed)
        yield from self._hand_out(settle(self._held, {**gone, **listed}))
        return feed, reader

    def _list(self, reader: Reader) -> Operation[dict[bytes, Stored]]:
        """It reads each key as of some moment, and the records up to its end make that exact. It
        replays them as it goes, since the stream may not hold them all.
        """
        listed: dict[bytes, Stored] = {}
        replay, pace = Replay(self.prefix.encode(), listed, strict=False), copy(self._pace)
        options = "MATCH", starting_with(self.prefix), "COUNT", SCAN_COUNT, "TYPE", "string"
        cursor, keys, replayed = b"", list[bytes](), time.monotonic()
        while keys or cursor != b"0":
            if keys:
                count = pace.ask()
                pace.saw((yield from self._fetch(keys[:count], listed)))
                del keys[:count]
            else:
                cursor, keys = yield from self._send("SCAN", cursor or 0, *options)
            if time.monotonic() - replayed >= _REPLAY_EVERY_S:
                yield from reader.replay_to_end(replay)
                replayed = time.monotonic()
        yield from reader.replay_to_end(replay)
        return listed

    def _fetch(self, keys: list[bytes], listed: dict[bytes, Stored]) -> Operation[list[int]]:
        """Gives the payloads' sizes."""
        entries = yield from self._send("VSTATE.MGET", *keys)
        for key, entry in zip(keys, entries, strict=True):
            if entry and not entry[1].startswith(_RECEIPT):
                stored = Stored(int(entry[0]), entry[1])
                # An entry that hasn't changed is kept only once.
                listed[key] = self._held[key] if self._held.get(key) == stored else stored
        return [len(entry[1]) if entry else 0 for entry in entries]

    def _follow(self, feed: bytes, reader: Reader) -> Operation[NoReturn]:
        replay = Replay(self.prefix.encode(), self._held, strict=True)
        confirmed = time.monotonic()
        while True:
            for fields in (yield from reader.next_page()):
                if replay.take(fields) and self._each and (batch := replay.settle()):
                    yield from self._hand_out(batch)
            if batch := replay.settle():
                yield from self._hand_out(batch)
            # Other records can keep a stream busy after this prefix's rule has gone.
            if time.monotonic() - confirmed >= SLICE_MS / 1000:
                yield from self._confirm(feed)
                confirmed = time.monotonic()

    def _feed(self) -> Operation[Any]:
        unrecorded = f"the server doesn't record the prefix {self.prefix!r}"
        try:
            feed = yield from self._send("VSTATE.FEED", self.prefix)
        except exceptions.ResponseError as error:
            if "unknown command" not in str(error):
                raise
            raise RuntimeError(f"{unrecorded}: it has no module that knows vstate.feeds") from error
        if feed is None:
            raise RuntimeError(f"{unrecorded}: add a rule for it to vstate.feeds")
        return feed

    def _confirm(self, feed: bytes) -> Operation[None]:
        if (yield from self._feed()) != feed:
            raise OutOfStepError("the rule has another stream")

    def _hand_out(self, batch: Net | None) -> Operation[None]:
        self._pace.hold(batch or [])
        self._current, self._publishing = batch is not None, True
        yield partial(self._publish, batch)
        self._publishing = False

    def _send(self, *words: Word) -> Operation[Any]:
        assert self._line
        return (yield partial(self._line.ask, words))


def _bounded(bounds: Attempts, error: Exception) -> float:
    try:
        return bounds.next_pause()
    except GaveUpError as gave_up:
        # The client's own error names the address.
        if isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError):
            raise error from None
        gave_up.args = (f"{gave_up}: {error}",)
        raise gave_up from error
