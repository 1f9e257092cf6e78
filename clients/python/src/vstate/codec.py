"""Between values and JSON text."""

import dataclasses
import json
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic

from .arguments import wrong
from .errors import RefusedError, add_note
from .json_text import decode, encode, encode_decoded, encode_pydantic, is_pydantic
from .models import Numeral, build, check_same, decode_pydantic
from .results import Entry, Json, T

Dumps = Callable[[Any], str | bytes]
Loads = Callable[[bytes], Any]

_BROKEN_FRAME = re.compile(rb'\{"@v":\d|\Z')


def check_frame(key: str, version: int, payload: bytes) -> None:
    """The server gives a malformed entry as version 0, with its broken frame."""
    if version <= 0 and _BROKEN_FRAME.match(payload):
        raise RefusedError(key, "MALFORMED", version)


class Codec(Generic[T]):
    """`dumps` and `loads` serve operands and picks, `encode` and `decode` whole payloads."""

    def __init__(self, model: Any, dumps: Dumps | None, loads: Loads | None) -> None:
        self.dumps: Dumps = dumps or encode
        self.loads: Loads = loads or decode
        self.decode: Callable[[bytes], T] = self.loads
        self._encode: Callable[[T], str | bytes] = self.dumps
        if is_pydantic(model):
            self._encode, self.decode = encode_pydantic, partial(decode_pydantic, model)
            if dumps:
                self._encode = lambda value: dumps(model.model_dump(value, by_alias=True))
            if loads:
                self.decode = lambda payload: model.model_validate(loads(payload))
        elif dataclasses.is_dataclass(model):
            parse = loads or partial(json.loads, parse_float=Numeral)
            self.decode = lambda payload: build(model, parse(payload))
            if dumps:
                self._encode = lambda value: dumps(dataclasses.asdict(value))  # type: ignore[call-overload]
        elif model is not None:
            raise TypeError("the model must be a dataclass or a pydantic model")
        # A caller's own `dumps` decides for itself what a value is written as.
        checked = model is not None and self.dumps is encode
        self.encode = self._encode_checked if checked else self._encode
        self._encode_again = self._encode if model or dumps or loads else encode_decoded

    def _encode_checked(self, value: T) -> str | bytes:
        """Aliases, unions and serializers can each lose a member, so this reads the text back."""
        text = self._encode(value)
        check_same(value, self.decode(text.encode() if isinstance(text, str) else text))
        return text

    def base(self, value: T, payload: bytes) -> bytes | None:
        """What the value that was just decoded is written as, unless that is its payload."""
        text = self._encode_again(value)
        base = text.encode() if isinstance(text, str) else text
        return None if base == payload else base

    def entry(self, key: str, version: bytes | int, payload: bytes) -> Entry[T]:
        number = int(version)
        if number <= 0:
            check_frame(key, number, payload)
            # The server drops a byte-order mark only from what is written through it.
            payload = payload.removeprefix(BOM_UTF8)
        try:
            return Entry(number, self.decode(payload))
        except Exception as error:
            add_note(error, f"can't decode {key!r}")
            raise

    def picked(self, sources: Sequence[str], texts: Sequence[bytes | None] | None) -> Json:
        members = {}
        for place, text in enumerate(texts or ()):
            if text:
                members[sources[place]] = self.loads(text)
        return members


def records(picked: Sequence[Any], model: type[T]) -> list[T]:
    """Makes a dataclass or a pydantic model of each record that "@" or a path has picked."""
    if not isinstance(picked, list | tuple):
        raise wrong("the picked records", "a list", picked)
    codec: Codec[T] = Codec(model, None, None)
    made = []
    for place, record in enumerate(picked):
        try:
            # A pick has lost no number's value, so its text serves as a payload would.
            made.append(codec.decode(encode(record).encode()))
        except Exception as error:
            add_note(error, f"can't decode record {place}")
            raise
    return made
