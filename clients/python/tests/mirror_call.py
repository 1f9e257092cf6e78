"""The driver's side of a mirror."""

import asyncio
import json
import queue
import threading
from concurrent.futures import CancelledError
from contextlib import suppress


class MirrorFailedError(Exception):
    """Holds the call's last line."""


def described(error):
    return f"{type(error).__name__}: {error} {getattr(error, '__notes__', '')}"


class MirrorCall:
    def __init__(self, call, request):
        self.call, self.request, self.mirror = call, request, None
        self.verdicts = queue.SimpleQueue()

    def shown(self, entry):
        if not entry:
            return {"version": None, "value": None}
        value = (
            f"{entry.value.id} {entry.value.balance}" if "typed" in self.request else entry.value
        )
        return {"version": str(entry.version), "value": value}

    def tell(self, changes, mirror):
        changes = [
            {"key": key, "op": op, "cause": cause, "error": error and described(error)}
            | self.shown(entry)
            for key, op, entry, cause, error in changes
        ]
        self.call.send(changes=changes, caughtUp=mirror.caught_up, size=len(mirror))

    def hold(self):
        if self.verdicts.get().get("throw"):
            # A mirror retries after this error if it is the client's.
            raise ConnectionError("the listener threw")

    def listen(self, changes, mirror):
        self.tell(changes, mirror)
        if self.request.get("hold"):
            self.hold()

    async def listen_async(self, changes, mirror):
        self.tell(changes, mirror)
        if self.request.get("hold"):
            await asyncio.to_thread(self.hold)

    def read(self):
        try:
            entries = {key: self.shown(entry) for key, entry in self.mirror.items()}
            errors = sorted(self.mirror.errors)
        except Exception as error:
            return {"dead": described(error)}
        return {"entries": entries, "errors": errors, "caughtUp": self.mirror.caught_up}

    def receive(self):
        # The call's end closes the file.
        with suppress(ValueError, OSError):
            return json.loads(self.call.rfile.readline())

    def obey(self, sync):
        async def on_the_loop(action):
            action()

        def do(action):
            action() if sync else self.call.done(on_the_loop(action), cancels=False)

        while line := self.receive():
            if line.get("ask"):
                do(lambda: self.call.send(**self.read()))
            elif line.get("close"):
                do(self.mirror.close)
            else:
                self.verdicts.put(line)
        self.call.interrupt()
        self.verdicts.put({})

    def run(self, store, cancel):
        sync = bool(cancel)
        listener = (self.listen if sync else self.listen_async) if self.request["listen"] else None
        threading.Thread(target=self.obey, args=[sync], daemon=True).start()
        try:
            self.mirror = self.call.done(store.mirror(self.request["key"], listener, **cancel))
            self.call.send(ready=True)
            self.call.done(self.mirror.wait())
        except CancelledError:
            raise
        except Exception as error:
            dead = self.mirror is not None and "dead" in self.read()
            raise MirrorFailedError({"error": described(error), "dead": dead}) from error
