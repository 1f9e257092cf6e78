"""Names for the keys that a store makes itself, and patterns for the keys that it lists."""

import re
from binascii import crc_hqx
from itertools import count

from redis.crc import key_slot

from .arguments import as_text
from .results import text

# Is in the name of every key that a store makes itself, so that a listing can pass over them.
OWN = ":vstate-once:"
_SLOTS = 16384


def hash_tag(key: str) -> str | None:
    """The part of the key that decides its cluster slot, if that isn't all of it."""
    tag, closed, _ = text(key).partition("{")[2].partition("}")
    return tag if tag and closed else None


def slot(key: str) -> int:
    return key_slot(_binary(key))


def beside(key: str, name: str) -> bytes:
    """A key in the same slot. It begins with `key`, so that the same ACL patterns allow it."""
    first, own, ending = _binary(key), OWN.encode(), name.encode()
    if first and b"{" not in first and b"}" not in first:
        return b"%s%s{%s}:%s" % (first, own, first, ending)
    if hash_tag(first.decode("latin-1")):
        return first + own + ending
    # Stray braces would spoil a hash tag, so this looks for an ending that gives the same slot.
    stem = b"%s%s%s:" % (first, own, ending)
    wanted, crc = slot(key), crc_hqx(stem, 0)
    return stem + b"%d" % next(n for n in count() if crc_hqx(b"%d" % n, crc) % _SLOTS == wanted)


def _binary(key: str | bytes) -> bytes:
    return key if isinstance(key, bytes) else key.encode() if isinstance(key, str) else b"%d" % key


def starting_with(prefix: str) -> str:
    """A pattern for SCAN."""
    return re.sub(r"[\\*?\[\]]", r"\\\g<0>", text(as_text(prefix, "a prefix"))) + "*"
