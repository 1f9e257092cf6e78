"""JSON state on the vstate module for Redis and Valkey, through redis-py."""

from .async_store import AsyncStore
from .clauses import (
    Condition,
    Edit,
    Log,
    Witness,
    Words,
    count,
    first,
    not_,
    now,
    optional,
    was,
)
from .codec import encode
from .errors import GapError, GaveUpError, ReceiptError, RefusedError
from .results import Change, Entry, Json, Record, version_time
from .retry import SLICE_MS, Attempts, Retry
from .store import Store
from .transaction import Step, Transaction

__all__ = [
    "SLICE_MS",
    "AsyncStore",
    "Attempts",
    "Change",
    "Condition",
    "Edit",
    "Entry",
    "GapError",
    "GaveUpError",
    "Json",
    "Log",
    "ReceiptError",
    "Record",
    "RefusedError",
    "Retry",
    "Step",
    "Store",
    "Transaction",
    "Witness",
    "Words",
    "count",
    "encode",
    "first",
    "not_",
    "now",
    "optional",
    "version_time",
    "was",
]
