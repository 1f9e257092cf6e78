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

from .clauses import Log, Words
from .codec import Codec, Dumps, Loads
from .results import T
from .retry import Retry
from .transaction import Transaction

R = TypeVar("R")
# A key to route by and a command; or the seconds of a pause; or the user's function, to call.
Request = tuple[str, Words] | float | Callable[[], Any]
Operation = Generator[Request, Any, R]


@dataclass(frozen=True)
class BaseStore(Generic[T]):
    redis: Any
    retry: Retry = Retry()
    receipt_ms: int = 600_000  # the life of a receipt that is named in `once`
    feed: str | None = None  # a stream that logs this store's writes
    feed_length: int | None = 100_000  # None never trims
    _: KW_ONLY
    log: Log = field(default_factory=Log, hash=False)
    resend_ms: int = 90_000  # the life of the store's own receipts; 0 makes none
    model: type[T] | None = None  # a dataclass or a pydantic model
    dumps: Dumps | None = None
    loads: Loads | None = None

    # Clients that give something else in place of a reply.
    _UNFIT: ClassVar[tuple[type, ...]] = ()
    _codec: Codec[T] = field(init=False, repr=False, compare=False)
    _cluster: bool = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if isinstance(self.redis, self._UNFIT):
            raise TypeError(
                "Store takes a client from redis, AsyncStore one from redis.asyncio, and neither "
                f"takes a pipeline: got {type(self.redis).__module__}.{type(self.redis).__name__}"
            )
        object.__setattr__(self, "_codec", Codec(self.model, self.dumps, self.loads))
        object.__setattr__(self, "_cluster", isinstance(self.redis, RedisCluster | AsyncCluster))

    def transaction(self) -> Transaction[T]:
        """An empty transaction, to add steps to and then `commit`."""
        return Transaction(self._codec, [])

    def join(self, transaction: Transaction[Any]) -> Transaction[T]:
        """The same transaction, for steps whose values are of this store's type."""
        return Transaction(self._codec, transaction.steps)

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
