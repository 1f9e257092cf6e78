"""JSON state on the vstate module for Redis and Valkey, through redis-py."""

from .async_store import AsyncStore
from .clauses import (
    Condition,
    Edit,
    Log,
    Witness,
    chosen,
    count,
    first,
    not_,
    now,
    optional,
    was,
)
from .codec import records
from .errors import (
    GapError,
    GaveUpError,
    ReceiptError,
    RefusedError,
    UnconfirmedError,
    UnknownOutcomeError,
)
from .json_text import encode
from .mirror import AsyncMirror, Mirror
from .paths import path, pointer
from .results import Change, Entry, Json, MirrorChange, Record, version_time
from .retry import Confirm, Retry
from .store import Store
from .transaction import Step, Transaction

__all__ = [
    "AsyncMirror",
    "AsyncStore",
    "Change",
    "Condition",
    "Confirm",
    "Edit",
    "Entry",
    "GapError",
    "GaveUpError",
    "Json",
    "Log",
    "Mirror",
    "MirrorChange",
    "ReceiptError",
    "Record",
    "RefusedError",
    "Retry",
    "Step",
    "Store",
    "Transaction",
    "UnconfirmedError",
    "UnknownOutcomeError",
    "Witness",
    "chosen",
    "count",
    "encode",
    "first",
    "not_",
    "now",
    "optional",
    "path",
    "pointer",
    "records",
    "version_time",
    "was",
]
