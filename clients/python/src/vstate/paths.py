"""Putting a caller's values into paths and pointers, where they can't change the meaning."""

import re
from decimal import Decimal
from enum import Enum
from uuid import UUID

from .arguments import as_whole, wrong
from .json_text import encode

_QUOTED_OR_PLACE = re.compile(r""""(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|\{\}""", re.DOTALL)


def path(template: str, *values: str | float | Decimal | UUID | Enum | None) -> str:
    """Fills each {} with a value, as a literal: `path("$.tasks[?@.id=={}].state", id)`."""
    places = sum(found == "{}" for found in _QUOTED_OR_PLACE.findall(template))
    if places != len(values):
        raise ValueError(f"the path has {places} {{}} outside quotes, for {len(values)} values")
    literals = map(_literal, values)
    return _QUOTED_OR_PLACE.sub(lambda at: next(literals) if at[0] == "{}" else at[0], template)


def _literal(value: object) -> str:
    literal = encode(value)
    if literal[0] in "[{":
        raise wrong("a value in a path", "text, a number, a boolean or None", value)
    return literal


def pointer(name: str | int, *more: str | int) -> str:
    """The pointer through these names and indexes: `pointer("holders", worker)`."""
    return "".join(f"/{_token(step)}" for step in (name, *more))


def _token(step: str | int) -> str | int:
    if isinstance(step, str):
        return step.replace("~", "~0").replace("/", "~1")
    return as_whole(step, "a pointer's step that isn't text", 0)
