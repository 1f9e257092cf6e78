"""The store's own receipts. A session is one receipt key that serves one call after another."""

import os
from collections import deque
from contextlib import suppress
from time import monotonic, time

from .clauses import Part
from .keys import beside

# In seconds: how long a reading of the server's clock is good for, and how far the client's two
# clocks may disagree about its age. They do after a suspend, which the monotonic one leaves out.
_GOOD_FOR, _DRIFT = 3600, 3


class Session:
    __slots__ = ("idle_since", "key", "number")

    def __init__(self, first_key: str) -> None:
        self.key, self.number, self.idle_since = beside(first_key, os.urandom(12).hex()), 0, 0.0


class Sessions:
    """The free sessions of one life and one slot, and their server's clock. It needs no lock."""

    def __init__(self, life_ms: int) -> None:
        self._life_ms, self._step = life_ms, (b"ONCE", b"%d" % life_ms, b"CALL")
        self._free: deque[Session] = deque()
        # The server's time in milliseconds, and the client's monotonic and wall time then.
        self._reading: tuple[int, float, float] | None = None

    def take(self) -> Session | None:
        try:
            return self._free.pop()
        except IndexError:
            return None

    def give_back(self, session: Session) -> None:
        session.idle_since = now = monotonic()
        self._free.append(session)
        if len(self._free) > 1:
            with suppress(IndexError):
                if self._free[0].idle_since < now - self._life_ms / 1000:
                    self._free.popleft()

    def deadline(self) -> int:
        """When the server is to start turning a call away, on its clock. 0 if that isn't known."""
        if not (reading := self._reading):
            return 0
        age = monotonic() - reading[1]
        if age > _GOOD_FOR or abs(time() - reading[2] - age) > _DRIFT:
            return 0
        return reading[0] + int(age * 1000) + self._life_ms * 2 // 3

    def next_call(self, session: Session, deadline: int) -> Part:
        session.number += 1
        return session.key, self._step + (b"%d" % session.number, b"%d" % deadline)

    def hear(self, server_ms: bytes | int) -> None:
        self._reading = int(server_ms), monotonic(), time()

    def forget_the_time(self) -> None:
        self._reading = None
