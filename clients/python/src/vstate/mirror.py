"""A local copy of a recorded prefix, as a map that keeps itself current."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, ItemsView, Iterator, KeysView, Mapping, ValuesView
from concurrent.futures import CancelledError
from contextlib import suppress
from inspect import iscoroutinefunction
from time import monotonic
from types import TracebackType
from typing import Any

from typing_extensions import Self

from .arguments import wrong
from .base import BaseStore, Operation
from .replay import Net, Stored
from .results import Entry, MirrorChange, T
from .retry import check_cancel
from .shared import Shared
from .tracking import Tracker

# An event loop holds its tasks only weakly.
_tasks: set["asyncio.Task[None]"] = set()


class _Copy(Mapping[str, Entry[T]]):
    """What a mirror is to its readers."""

    def __init__(self, store: BaseStore[T], prefix: str, listener: Any) -> None:
        if listener is not None and not callable(listener):
            raise wrong("the listener", "a function", listener)
        self._tracker = Tracker(store, prefix, self._publish, each=listener is not None)
        self._codec, self._listener = store._codec, listener
        self._entries: dict[str, Entry[T]] = {}
        self._errors: dict[str, Exception] = {}
        self._lock, self._forks = threading.Lock(), Shared.forks
        self._caught_up = self._closed = False
        self._failure: tuple[BaseException, TracebackType | None] | None = None
        # How many callers would be given a failure. The first is the one that starts the mirror.
        self._waiting = 1

    @property
    def caught_up(self) -> bool:
        """False while the mirror recovers, when the map has its last exact state, and once it
        has ended.
        """
        ended = self._closed or self._failure or self._forks != Shared.forks
        return self._caught_up and not ended

    @property
    def errors(self) -> dict[str, Exception]:
        """The entries that can't be decoded, which the map leaves out."""
        with self._reading():
            return self._errors.copy()

    def __getitem__(self, key: str) -> Entry[T]:
        with self._reading():
            return self._entries[key]

    def get(self, key: str, default: Any = None) -> Entry[T] | None:  # type: ignore[override]
        with self._reading():
            return self._entries.get(key, default)

    def __contains__(self, key: object) -> bool:
        with self._reading():
            return key in self._entries

    def __len__(self) -> int:
        with self._reading():
            return len(self._entries)

    def __iter__(self) -> Iterator[str]:
        return iter(self._snapshot())

    def keys(self) -> KeysView[str]:
        return self._snapshot().keys()

    def values(self) -> ValuesView[Entry[T]]:
        return self._snapshot().values()

    def items(self) -> ItemsView[str, Entry[T]]:
        """The entries at one instant, which later changes leave alone."""
        return self._snapshot().items()

    def _snapshot(self) -> dict[str, Entry[T]]:
        with self._reading():
            return self._entries.copy()

    def _reading(self) -> threading.Lock:
        self._raise_failure()
        if self._closed:
            raise RuntimeError(f"the mirror of {self._tracker.prefix!r} is closed")
        return self._lock

    def _raise_failure(self) -> None:
        if self._forks != Shared.forks:
            raise RuntimeError("a mirror doesn't survive a fork: start it in the child process")
        if self._failure:
            # Each raise would otherwise make the traceback longer.
            raise self._failure[0].with_traceback(self._failure[1])

    def _fail(self, error: BaseException) -> None:
        self._failure = error, error.__traceback__
        if not self._waiting and not isinstance(error, CancelledError):
            message = "the mirror of %r has ended"
            logging.getLogger("vstate").error(message, self._tracker.prefix, exc_info=error)

    def _publish(self, batch: Net | None) -> Any:
        gone = {key for key, now in batch or () if not isinstance(now, Stored)}
        changes = [self._change(key, now, key in gone) for key, now in batch or ()]
        with self._lock:
            for key, op, entry, _, error in changes:
                self._errors.pop(key, None)
                if op == "delete" or not entry:
                    self._entries.pop(key, None)
                else:
                    self._entries[key] = entry
                if op != "delete" and error is not None:
                    self._errors[key] = error
            self._caught_up = batch is not None
        if self._listener is not None and not self._closed:
            return self._listener(changes, self)
        return None

    def _change(self, name: bytes, now: Stored | str | None, anew: bool) -> MirrorChange[T]:
        try:
            key, odd = name.decode(), False
        except UnicodeDecodeError:
            key, odd = repr(name), True
        if not isinstance(now, Stored):
            return MirrorChange(key, "delete", self._entries.get(key), now, self._errors.get(key))
        held = not anew and (key in self._entries or key in self._errors)
        try:
            if odd:
                raise ValueError(f"the key {key} isn't UTF-8")
            entry, error = self._codec.entry(key, *now), None
        except Exception as failure:
            # Its traceback would keep a whole page of records alive.
            entry, error = None, failure.with_traceback(None)
            error.__context__ = None
        return MirrorChange(key, "update" if held else "create", entry, None, error)


class _Stop(threading.Event):
    """Also counts as set if the caller's event is."""

    def __init__(self, cancel: threading.Event | None) -> None:
        super().__init__()
        self._cancel = cancel

    def is_set(self) -> bool:
        return super().is_set() or bool(self._cancel and self._cancel.is_set())

    def wait(self, timeout: float | None = None) -> bool:
        deadline = monotonic() + (timeout or 0)
        while not self.is_set() and (left := deadline - monotonic()) > 0:
            super().wait(min(left, 0.1))
        return self.is_set()


class Mirror(_Copy[T]):
    """A read-only map of keys to entries, safe to read from any thread. Its values are shared, so
    don't change them. Once the mirror has ended, every read raises the reason.
    """

    def _start(self, run: Callable[..., Any], cancel: threading.Event | None) -> Self:
        if iscoroutinefunction(self._listener):
            raise TypeError("an async listener needs an AsyncStore")
        self._stop, ready = _Stop(cancel), threading.Event()

        def keep() -> None:
            try:
                run(self._tracker.run(ready.set), self._stop)
            except BaseException as error:
                if not (self._closed and isinstance(error, CancelledError)):
                    self._fail(error)
            finally:
                ready.set()
                self._tracker.hang_up()

        check_cancel(cancel)
        self._thread = threading.Thread(target=keep, name="vstate mirror", daemon=True)
        self._thread.start()
        try:
            ready.wait()
        except BaseException:
            self._closed = True
            self._stop.set()
            raise
        self._waiting -= 1
        self._raise_failure()
        return self

    def wait(self) -> None:
        """Blocks until the mirror ends, and raises the reason unless it was closed."""
        self._waiting += 1
        try:
            self._thread.join()
        finally:
            self._waiting -= 1
        self._raise_failure()

    def close(self) -> None:
        """Waits up to a second for the mirror's thread, and for a listener that is running."""
        self._closed = True
        self._stop.set()
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncMirror(_Copy[T]):
    """As Mirror, but a task keeps it current. Cancelling a task that is in `wait` closes it."""

    async def _start(self, run: Callable[[Operation[Any]], Awaitable[Any]]) -> Self:
        ready = asyncio.Event()

        async def keep() -> None:
            try:
                await run(self._until_closed(self._tracker.run(ready.set)))
            except Exception as error:
                self._fail(error)
            finally:
                self._closed = True
                with suppress(Exception):
                    await (self._tracker.hang_up() or asyncio.sleep(0))

        self._task = asyncio.create_task(keep(), name="vstate mirror")
        _tasks.add(self._task)
        self._task.add_done_callback(_tasks.discard)
        self._task.add_done_callback(lambda _: ready.set())
        try:
            await self._closing_if_cancelled(ready.wait())
        finally:
            self._waiting -= 1
        return self

    def _until_closed(self, operation: Operation[Any]) -> Operation[None]:
        """A listener, or redis-py, can swallow the task's cancellation."""
        resume: Callable[[Any], Any] = operation.send
        answer = None
        while not self._closed:
            request = resume(answer)
            try:
                resume, answer = operation.send, (yield request)
            except Exception as error:
                resume, answer = operation.throw, error

    async def _closing_if_cancelled(self, waiting: Awaitable[Any]) -> None:
        try:
            await waiting
        except asyncio.CancelledError:
            self.close()
            raise
        self._raise_failure()

    async def wait(self) -> None:
        """Returns when the mirror has ended, and raises the reason unless it was closed."""
        if asyncio.current_task() is self._task:
            raise RuntimeError("a listener can't wait for its own mirror")
        self._waiting += 1
        try:
            await self._closing_if_cancelled(asyncio.wait([self._task]))
        finally:
            self._waiting -= 1

    def close(self) -> None:
        """Ends the mirror's task, and with it a listener that is running, unless that called."""
        if not self._closed and asyncio.current_task() is not self._task:
            self._task.cancel()
        self._closed = True

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()
        await asyncio.wait([self._task])
