"""The steps of a transaction. Every write of a store is a transaction of one step or more."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from .arguments import as_text, as_whole, as_witness
from .clauses import (
    Condition,
    Edit,
    Witness,
    Words,
    condition_words,
    field_words,
    length_words,
    pick_words,
    swap_words,
    write_words,
)
from .codec import Codec
from .errors import RefusedError
from .results import Entry, Json, T

R = TypeVar("R")
# A status, a version or None, and perhaps what was fetched.
Outcome = list[Any]


class Step(Generic[R]):
    """Has its `result` once its transaction is committed."""

    __slots__ = ("_codec", "_log", "_outcome", "_picks", "_read", "key", "words")

    def __init__(
        self,
        key: str,
        words: Words,
        codec: Codec[Any],
        log: tuple[str, Words] | None,
        picks: Sequence[str],
        read: Callable[["Step[R]", Outcome], R],
    ) -> None:
        self.key, self.words, self._log = key, words, log
        self._codec, self._picks, self._read = codec, picks, read
        self._outcome: Outcome | None = None

    @property
    def result(self) -> R:
        return self._read(self, self._committed())

    @property
    def picked(self) -> Json:
        """The members that the step's picks found, by their sources."""
        return self._found(self._committed())

    def _committed(self) -> Outcome:
        if self._outcome is None:
            raise RuntimeError("the transaction hasn't been committed")
        return self._outcome

    def _found(self, outcome: Outcome) -> Json:
        return self._codec.picked(self._picks, outcome[2]) if self._picks else {}

    def _refusal(self, outcome: Outcome, place: int) -> RefusedError:
        version = outcome[1] and int(outcome[1])
        return RefusedError(self.key, outcome[0].decode(), version, self._found(outcome), place)

    def _conclude(self, outcome: Outcome) -> R:
        """The result of a transaction's only step."""
        if outcome[0] != b"OK":
            raise self._refusal(outcome, 0)
        return self._read(self, outcome)


def settle(steps: Sequence[Step[Any]], outcomes: Sequence[Outcome]) -> None:
    """Gives each step its outcome, or raises the first refusal."""
    for place, step in enumerate(steps):
        if outcomes[place][0] != b"OK":
            raise step._refusal(outcomes[place], place)
    for place, step in enumerate(steps):
        step._outcome = outcomes[place]


def _picks(step: Step[Entry], outcome: Outcome) -> Entry:
    return Entry(int(outcome[1]), step._found(outcome))


def _picks_if_there(step: Step[Entry | None], outcome: Outcome) -> Entry | None:
    return None if outcome[1] is None else Entry(int(outcome[1]), step._found(outcome))


class Transaction(Generic[T]):
    """Steps on different keys, which a store's `commit` carries out all or not at all.

    Get one from a store's `transaction`. Steps are named after the store's operations.
    """

    __slots__ = ("_codec", "_log", "steps")

    def __init__(
        self, codec: Codec[T], log: tuple[str, Words] | None, steps: list[Step[Any]]
    ) -> None:
        self._codec, self._log, self.steps = codec, log, steps

    def put(self, key: str, value: T, ttl_ms: int | None = None) -> Step[Entry[T]]:
        return self._swap(key, "ANY", value, write_words(ttl_ms))

    def create(self, key: str, value: T, ttl_ms: int | None = None) -> Step[Entry[T]]:
        return self._swap(key, "ABSENT", value, write_words(ttl_ms))

    def put_if(
        self,
        key: str,
        witness: Witness,
        value: T,
        *,
        when: Sequence[Condition] = (),
        pick: Sequence[str] = (),
        ttl_ms: int | None = None,
        if_new: bool = False,
        if_changed: bool = False,
    ) -> Step[Entry[T]]:
        write = swap_words(ttl_ms, if_new, if_changed)
        return self._swap(key, witness, value, (*self._options(when, pick), *write), pick)

    def edit(
        self,
        key: str,
        edit: Edit,
        *,
        witness: Witness = "PRESENT",
        ttl_ms: int | None = None,
        if_new: bool = False,
        if_changed: bool = False,
    ) -> Step[Entry]:
        options = edit.words(self._codec.dumps) + write_words(ttl_ms, if_new, if_changed)
        return self._add(key, ("EDIT", as_witness(witness)) + options, edit.pick, _picks)

    def patch(
        self,
        key: str,
        patch: Json,
        *,
        witness: Witness = "PRESENT",
        when: Sequence[Condition] = (),
        pick: Sequence[str] = (),
        ttl_ms: int | None = None,
        if_new: bool = False,
        if_changed: bool = False,
    ) -> Step[Entry]:
        """Applies a JSON Merge Patch."""
        options = (*self._options(when, pick), *write_words(ttl_ms, if_new, if_changed))
        return self._add(
            key, ("PATCH", as_witness(witness), self._codec.dumps(patch), *options), pick, _picks
        )

    def check(
        self,
        key: str,
        witness: Witness,
        *,
        when: Sequence[Condition] = (),
        pick: Sequence[str] = (),
    ) -> Step[Entry | None]:
        """Writes nothing, but the witness and the conditions must hold."""
        return self._add(
            key, ("CHECK", as_witness(witness), *self._options(when, pick)), pick, _picks_if_there
        )

    def renew(self, key: str, witness: Witness, ttl_ms: int | None) -> Step[Entry]:
        deadline = ("PERSIST",) if ttl_ms is None else ("PX", as_whole(ttl_ms, "ttl_ms"))
        return self._add(key, ("RENEW", as_witness(witness), *deadline), (), _picks)

    def remove(self, key: str) -> Step[Json]:
        return self.remove_if(key, "ANY")

    def remove_if(
        self,
        key: str,
        witness: Witness,
        *,
        when: Sequence[Condition] = (),
        pick: Sequence[str] = (),
    ) -> Step[Json]:
        return self._add(
            key, ("DEL", as_witness(witness), *self._options(when, pick)), pick, Step._found
        )

    def index(self, key: str, value: str) -> None:
        """Stores a plain string, which expires with the entry of the first step."""
        self._add(
            key, ("INDEX", as_text(value, "an index's value")), (), lambda step, outcome: None
        )

    def count(self, key: str, field: str, *into: str) -> Step[int]:
        """Adds 1 to a field of a hash, and puts the count at pointers in the first step's value."""
        words: Words = ("COUNT", as_text(field, "a count's field"))
        for pointer in into:
            words += ("INTO", as_text(pointer, "a pointer"))
        if into and self.steps:
            numbered = self.steps[0]
            if not numbered._picks and numbered.words[-1] != "GET":
                numbered.words += ("GET",)
        return self._add(key, words, (), lambda step, outcome: int(outcome[1]))

    def emit(self, stream: str, fields: Mapping[str, str], length: int | None = None) -> Step[str]:
        """Adds a record to a stream that keeps about `length` of them. The result is its id."""
        words = ("EMIT", *length_words(length), *field_words(fields))
        return self._add(stream, words, (), lambda step, outcome: str(outcome[1], "ascii"))

    def _swap(
        self, key: str, witness: Witness, value: T, options: Words, pick: Sequence[str] = ()
    ) -> Step[Entry[T]]:
        def read(step: Step[Entry[T]], outcome: Outcome) -> Entry[T]:
            # A payload comes back only if a count has changed it.
            numbered = isinstance(outcome[-1], bytes) and len(outcome) > 2
            return Entry(int(outcome[1]), self._codec.decode(outcome[2]) if numbered else value)

        return self._add(
            key, ("CAS", as_witness(witness), self._codec.encode(value), *options), pick, read
        )

    def _options(self, when: Sequence[Condition], pick: Sequence[str]) -> Words:
        return (*condition_words(when, self._codec.dumps), *pick_words(pick))

    def _add(
        self, key: str, words: Words, picks: Sequence[str], read: Callable[[Step[R], Outcome], R]
    ) -> Step[R]:
        log = None if words[0] == "RENEW" else self._log
        step = Step(as_text(key), words, self._codec, log, picks, read)
        self.steps.append(step)
        return step
