"""The failures that are the store's own. All others are redis-py's."""

from typing import Any, Literal


def add_note(error: Exception, note: str) -> None:
    """Callers catch their codec's own errors, so the type stays. Python 3.10 lacks the method."""
    vars(error).setdefault("__notes__", []).append(note)


class _StoreError(Exception):
    def __reduce__(self) -> tuple[Any, ...]:
        """A process pool or a task queue pickles errors, and `args` holds only the message."""
        return Exception.__new__, (type(self), *self.args), self.__dict__


class RefusedError(_StoreError):
    """A witness or a condition didn't hold, and nothing has changed.

    `version` is the key's current version, or None if there is no key. `picked` holds the picks
    from the stored payload. `step` is the refused step's place in its transaction, from 0.
    """

    def __init__(
        self,
        key: str,
        status: str,
        version: int | None = None,
        picked: dict[str, Any] | None = None,
        step: int = 0,
    ) -> None:
        super().__init__(f"can't use {key!r}: it is {status}")
        self.key, self.status, self.version, self.step = key, status, version, step
        self.picked = picked or {}


class GaveUpError(_StoreError):
    """Other writers kept winning, or the key's slot kept moving."""

    def __init__(
        self, key: str, attempts: int, spent: float, bound: Literal["attempt cap", "time window"]
    ) -> None:
        super().__init__(
            f"gave up on {key!r} after {attempts} attempts in {spent:.3f} s: the {bound} ran out"
        )
        self.key, self.attempts, self.spent, self.bound = key, attempts, spent, bound


class ReceiptError(_StoreError):
    """A different command has used the receipt that was named in `once`. This one didn't apply."""

    def __init__(self, receipt: str) -> None:
        super().__init__(f"the receipt {receipt!r} belongs to a different command")
        self.receipt = receipt


class UnknownOutcomeError(_StoreError):
    """A write reached the server too late to be told from a new one. An earlier send may have
    applied, and no later one will.
    """

    def __init__(self, key: str) -> None:
        super().__init__(f"a write to {key!r} came too late to be judged: the outcome is unknown")
        self.key = key


class UnconfirmedError(_StoreError):
    """The write applied on the primary, but too few replicas confirmed it in time."""

    def __init__(self, key: str, replicas: int) -> None:
        super().__init__(
            f"the write to {key!r} applied, but may be lost: fewer than {replicas} replicas "
            "confirmed it"
        )
        self.key, self.replicas = key, replicas


class GapError(_StoreError):
    """Records that the follower hasn't seen may be gone from the feed."""

    def __init__(self, feed: str, after: str) -> None:
        super().__init__(f"the feed {feed!r} has a gap after {after}: take a new snapshot")
        self.feed, self.after = feed, after
