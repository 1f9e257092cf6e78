"""A store's settings, and how an operation asks for commands to be sent.

An operation is a generator. It yields each request and is sent the answer, so that the sync and
the asyncio store share every rule and differ only in how they wait.
"""

from collections.abc import Callable, Generator
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

from redis import RedisCluster
from redis.asyncio import RedisCluster as AsyncCluster
from redis.exceptions import TryAgainError

from .arguments import as_name, as_whole, wrong
from .clauses import Log, Words
from .codec import Codec, Dumps, Loads
from .lines import Line
from .results import T
from .retry import Confirm, Retry
from .transaction import Transaction

R = TypeVar("R")
# A key to route by and a command; or the seconds of a pause; or a function to call.
Request = tuple[str, Words] | float | Callable[[], Any]
Operation = Generator[Request, Any, R]


@dataclass(frozen=True)
class BaseStore(Generic[T]):
    redis: Any
    retry: Retry = Retry()
    _: KW_ONLY
    receipt_ms: int = 600_000  # the life of a receipt that is named in `once`
    resend_ms: int = 90_000  # the life of the store's own receipts; 0 makes none
    confirm: Confirm | None = None  # the replicas that must have a write before its call returns
    feed: str | None = None  # a stream that logs this store's writes
    feed_bytes: int | None = 128 << 20  # about how much the feed keeps; None for no bound
    feed_length: int | None = None  # about how many records it keeps at most
    log: Log = field(default_factory=Log, hash=False)
    model: type[T] | None = None  # a dataclass or a pydantic model
    dumps: Dumps | None = None
    loads: Loads | None = None

    # Clients that give something else in place of a reply.
    _UNFIT: ClassVar[tuple[type, ...]] = ()
    _LINE: ClassVar[type[Line]] = Line
    _log: tuple[str, Words] | None = field(init=False, repr=False, compare=False)
    _codec: Codec[T] = field(init=False, repr=False, compare=False)
    _cluster: bool = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if isinstance(self.redis, self._UNFIT):
            raise TypeError(
                "Store takes a client from redis, AsyncStore one from redis.asyncio, and neither "
                f"takes a pipeline: got {type(self.redis).__module__}.{type(self.redis).__name__}"
            )
        as_whole(self.receipt_ms, "receipt_ms")
        as_whole(self.resend_ms, "resend_ms", 0)
        if self.confirm is not None and not isinstance(self.confirm, Confirm):
            raise wrong("confirm", "a Confirm", self.confirm)
        if self.confirm and not self.resend_ms:
            raise ValueError("confirm needs the store's own receipts, so resend_ms can't be 0")
        log = as_name(self.feed, "feed"), self.log.words(self.feed_length, self.feed_bytes)
        object.__setattr__(self, "_log", None if self.feed is None else log)
        object.__setattr__(self, "_codec", Codec(self.model, self.dumps, self.loads))
        object.__setattr__(self, "_cluster", isinstance(self.redis, RedisCluster | AsyncCluster))

    def transaction(self) -> Transaction[T]:
        """An empty transaction, to add steps to and then `commit`."""
        return Transaction(self._codec, self._log, [])

    def join(self, transaction: Transaction[Any]) -> Transaction[T]:
        """The same transaction, for steps that have this store's type and go to its feed."""
        return Transaction(self._codec, self._log, transaction.steps)

    def _resends(self, error: Exception, resent: int) -> bool:
        """A cluster client that is told the node resends nothing, so the store does that."""
        return (
            self._cluster
            and type(error) in self.redis.ERRORS_ALLOW_RETRY
            and resent < self.redis.retry.get_retries()
        )


def slot_is_moving(error: Exception) -> bool:
    # The cluster client follows TRYAGAIN and redirects for a moment, and then says this instead.
    return isinstance(error, TryAgainError) or str(error) == "TTL exhausted."
