"""How many records or entries a mirror asks for at a time."""

import time
from collections.abc import Sequence

from .replay import Net, Stored

_FEW, _MOST, _PAGE_BYTES = 8, 100, 4 << 20
_QUICK_S, _SMALL_PAGE_BYTES = 0.5, 128 << 10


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
        """Pages grow while they are full. Large ones must also come quickly, since asyncio's
        timeout is for the whole of a reply. A small one is late because of a busy event loop or a
        long way, and then the mirror needs more records in each to keep up.
        """
        count, largest = len(sizes), max(sizes, default=0) + 1
        if count == self._asked:
            is_quick = time.monotonic() - self._asked_at < _QUICK_S
            safe = _MOST if is_quick else max(count, _SMALL_PAGE_BYTES // largest)
            count = min(4 * count, safe)
        fitting = _PAGE_BYTES // largest if sizes else self._wanted
        self._wanted = max(1, min(_MOST, max(_FEW, count), fitting))
