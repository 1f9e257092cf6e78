"""JSON state on the vstate module for Redis and Valkey, through redis-py."""

from .async_store import AsyncStore
from .base import slot_is_moving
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
from .raw import edited, entry, expiry, picked, txn
from .results import Change, Entry, Json, Record, version_time
from .retry import SLICE_MS, Attempts, Retry, slices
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
    "edited",
    "encode",
    "entry",
    "expiry",
    "first",
    "not_",
    "now",
    "optional",
    "picked",
    "slices",
    "slot_is_moving",
    "txn",
    "version_time",
    "was",
]
