"""Names for the keys that a store makes itself, and patterns for the keys that it lists."""

import re
from binascii import crc_hqx
from itertools import count

from .results import text

# Is in the name of every key that a store makes itself, so that a listing can pass over them.
OWN = ":vstate-once:"
_SLOTS = 16384


def hash_tag(key: str) -> str | None:
    """The part of the key that decides its cluster slot, if that isn't all of it."""
    tag, closed, _ = text(key).partition("{")[2].partition("}")
    return tag if tag and closed else None


def beside(key: str, name: str) -> str:
    """A key in the same slot. It begins with `key`, so that the same ACL patterns allow it."""
    key = text(key)
    if key and "{" not in key and "}" not in key:
        return f"{key}{OWN}{{{key}}}:{name}"
    if hash_tag(key):
        return f"{key}{OWN}{name}"
    # Stray braces would spoil a hash tag, so this looks for an ending that gives the same slot.
    stem = f"{key}{OWN}{name}:"
    slot, crc = crc_hqx(key.encode(), 0) % _SLOTS, crc_hqx(stem.encode(), 0)
    return stem + str(next(n for n in count() if crc_hqx(b"%d" % n, crc) % _SLOTS == slot))


def starting_with(prefix: str) -> str:
    """A pattern for SCAN."""
    return re.sub(r"[\\*?\[\]]", r"\\\g<0>", text(prefix)) + "*"
