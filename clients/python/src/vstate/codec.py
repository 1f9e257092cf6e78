"""Between values and JSON text."""

import dataclasses
import json
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from typing import Any, Generic

from .errors import RefusedError
from .models import Numeral, build, is_pydantic, plain
from .results import Entry, Json, T

Dumps = Callable[[Any], str | bytes]
Loads = Callable[[bytes], Any]

_BROKEN_FRAME = re.compile(rb'\{"@v":\d|\Z')


class _HoldsDecimalError(Exception):
    """The json module can't write a Decimal as a number."""


def _unless_decimal(value: Any) -> Any:
    if isinstance(value, Decimal):
        raise _HoldsDecimalError
    return plain(value)


_compact = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_unless_decimal).encode


def encode(value: Any) -> str:
    """Compact JSON, in which a Decimal is a number with all its digits."""
    if type(value) is int:
        # The commonest operand isn't worth setting up an encoder for.
        return str(value)
    try:
        return _compact(value)
    except _HoldsDecimalError:
        pass
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise ValueError(f"{value} is not a JSON number")
        return str(value)
    if isinstance(value, dict):
        # A member with a stand-in value gives the name as the json module would write it.
        members = (_compact({name: 0})[1:-2] + encode(item) for name, item in value.items())
        return "{" + ",".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(encode, value)) + "]"
    return encode(plain(value))


_parse = json.JSONDecoder().decode


def _decode_pick(text: bytes) -> Any:
    """json.loads would first guess the encoding, which takes as long as the parsing."""
    return _parse(text.decode("utf-8", "surrogatepass"))


def check_frame(key: str, version: int, payload: bytes) -> None:
    """The server gives a malformed entry as version 0, with its broken frame."""
    if version <= 0 and _BROKEN_FRAME.match(payload):
        raise RefusedError(key, "MALFORMED", version)


class Codec(Generic[T]):
    """`dumps` and `loads` serve operands and picks, `encode` and `decode` whole payloads."""

    def __init__(self, model: Any, dumps: Dumps | None, loads: Loads | None) -> None:
        self.dumps: Dumps = dumps or encode
        self.loads: Loads = loads or _decode_pick
        self.encode: Callable[[T], str | bytes] = self.dumps
        self.decode: Callable[[bytes], T] = loads or json.loads
        if is_pydantic(model):
            self.encode = partial(model.model_dump_json, by_alias=True)
            self.decode = model.model_validate_json
            if dumps:
                self.encode = lambda value: dumps(model.model_dump(value, by_alias=True))
            if loads:
                self.decode = lambda payload: model.model_validate(loads(payload))
        elif dataclasses.is_dataclass(model):
            parse = loads or partial(json.loads, parse_float=Numeral)
            self.decode = lambda payload: build(model, parse(payload))
            if dumps:
                self.encode = lambda value: dumps(dataclasses.asdict(value))  # type: ignore[call-overload]
        elif model is not None:
            raise TypeError("the model must be a dataclass or a pydantic model")

    def entry(self, key: str, version: bytes | int, payload: bytes) -> Entry[T]:
        number = int(version)
        if number <= 0:
            check_frame(key, number, payload)
            # The server drops a byte-order mark only from what is written through it.
            payload = payload.removeprefix(BOM_UTF8)
        try:
            return Entry(number, self.decode(payload))
        except Exception as error:
            # Callers catch their decoder's own errors. This is `add_note`, which 3.10 lacks.
            vars(error).setdefault("__notes__", []).append(f"can't decode {key!r}")
            raise

    def picked(self, sources: Sequence[str], texts: Sequence[bytes | None] | None) -> Json:
        members = {}
        for place, text in enumerate(texts or ()):
            if text:
                members[sources[place]] = self.loads(text)
        return members
