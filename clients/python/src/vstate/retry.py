"""The bounds on an operation's attempts, and on the time for which one command blocks."""

import random
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, field

from .arguments import as_whole
from .errors import GaveUpError

# Blocking calls are sent a second at a time, which is less than the default socket timeout.
SLICE_MS = 1000


@dataclass(frozen=True)
class Retry:
    """The bounds of an operation. Times are in seconds."""

    attempts: int = 30
    window: float = 10.0
    first_pause: float = 0.005
    longest_pause: float = 0.25

    def pause(self, earlier_pauses: int) -> float:
        full = min(self.first_pause * 2 ** min(earlier_pauses, 60), self.longest_pause)
        return random.uniform(full / 2, full)


@dataclass(frozen=True)
class Confirm:
    """How many replicas must confirm each write, and within what time."""

    replicas: int
    timeout_ms: int

    def __post_init__(self) -> None:
        as_whole(self.replicas, "replicas")
        as_whole(self.timeout_ms, "timeout_ms")


@dataclass
class Attempts:
    """What one operation has used of its bounds."""

    key: str
    retry: Retry
    cancel: threading.Event | None = None
    made: int = 0
    start: float = field(default_factory=time.monotonic)

    def next_pause(self) -> float:
        """Count a failure. The first replay is made at once, however late it is."""
        self.made += 1
        spent = time.monotonic() - self.start
        if self.made >= self.retry.attempts:
            raise GaveUpError(self.key, self.made, spent, "attempt cap")
        if self.made == 1:
            return 0
        if spent >= self.retry.window:
            raise GaveUpError(self.key, self.made, spent, "time window")
        return min(self.retry.pause(self.made - 2), self.retry.window - spent)

    def back_off(self) -> None:
        if pause := self.next_pause():
            (self.cancel or threading.Event()).wait(pause)


def check_cancel(cancel: threading.Event | None) -> None:
    if cancel and cancel.is_set():
        raise CancelledError("the operation was cancelled")


def slices(timeout_ms: int) -> Iterator[int]:
    deadline = time.monotonic() + timeout_ms / 1000
    # To the server, 0 would mean for ever.
    yield max(1, int(min(timeout_ms, SLICE_MS)))
    while (left := deadline - time.monotonic()) > 0:
        yield int(min(left * 1000 + 1, SLICE_MS))
