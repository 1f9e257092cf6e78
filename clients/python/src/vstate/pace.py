"""How many records or entries a mirror asks for at a time."""

import time
from collections.abc import Sequence

from .replay import Net, Stored

_FEW, _MOST, _PAGE_BYTES = 8, 100, 4 << 20
_QUICK_S = 0.5


class Pace:
    def __init__(self) -> None:
        self._wanted, self._asked, self._asked_at = _FEW, _FEW, 0.0
        # The sizes of those held payloads that could make a page too large.
        self._large: dict[bytes, int] = {}

    def hold(self, changes: Net) -> None:
        for key, now in changes:
            if isinstance(now, Stored) and len(now.payload) > _PAGE_BYTES // _MOST:
                self._large[key] = len(now.payload)
            else:
                self._large.pop(key, None)

    def ask(self) -> int:
        """One huge entry leaves a few a page, or the mirror couldn't keep up with the others."""
        fitting = max(_FEW, _PAGE_BYTES // max(self._large.values(), default=1))
        self._asked, self._asked_at = min(self._wanted, fitting), time.monotonic()
        return self._asked

    def saw(self, sizes: Sequence[int]) -> None:
        """Pages grow only while they are full and come quickly, since asyncio's timeout is for the
        whole of a reply.
        """
        grows = len(sizes) == self._asked and time.monotonic() - self._asked_at < _QUICK_S
        fitting = _PAGE_BYTES // (max(sizes) + 1) if sizes else self._wanted
        self._wanted = max(1, min(_MOST, max(_FEW, len(sizes) * (4 if grows else 1)), fitting))
