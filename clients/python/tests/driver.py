"""Lets the cases in tests/clients call both stores. driver.rs there describes the protocol."""

import asyncio
import json
import os
import socketserver
import threading
from concurrent.futures import CancelledError

import redis
import redis.asyncio

from async_store import AsyncStore
from store import Edit, Entry, GaveUpError, RefusedError, Retry, Store

loop = asyncio.new_event_loop()
threading.Thread(target=loop.run_forever, daemon=True).start()
single, cluster = (int(os.environ[name]) for name in ["VSTATE_PORT", "VSTATE_CLUSTER_PORT"])
stores = {
    ("redis-py", False): (Store, redis.Redis("127.0.0.1", single)),
    ("redis-py", True): (Store, redis.RedisCluster("127.0.0.1", cluster)),
    ("asyncio", False): (AsyncStore, redis.asyncio.Redis(host="127.0.0.1", port=single)),
    ("asyncio", True): (
        AsyncStore,
        redis.asyncio.RedisCluster("127.0.0.1", cluster, reinitialize_steps=0),
    ),
}


class Call(socketserver.StreamRequestHandler):
    def setup(self):
        super().setup()
        self.cancel, self.task = threading.Event(), None

    def send(self, **message):
        self.wfile.write(json.dumps(message).encode() + b"\n")

    def listen_for_cancel(self):
        def listen():
            self.rfile.readline()
            self.cancel.set()
            if self.task:
                loop.call_soon_threadsafe(self.task.cancel)

        threading.Thread(target=listen, daemon=True).start()

    def change(self, value):
        self.send(change=value)
        answer = json.loads(self.rfile.readline())
        if answer.get("last"):
            self.listen_for_cancel()
        if answer["value"] is None:
            raise ValueError("the change threw")
        return answer["value"]

    def relay(self, records):
        for record in records:
            self.send(record=record._asdict())

    async def relay_async(self, records):
        async for record in records:
            self.relay([record])

    async def as_task(self, coroutine):
        self.task = asyncio.current_task()
        if self.cancel.is_set():
            self.task.cancel()
        return await coroutine

    def run(self, r):
        kind, client = stores[r["store"], r["cluster"]]
        retry = Retry(r["attempts"], r["windowMs"] / 1000, *[r["pauseMs"] / 1000] * 2)
        store, key, once = kind(client, retry, feed=r.get("feed")), r["key"], r.get("once")
        sync = kind is Store
        cancel = {"cancel": self.cancel} if sync else {}
        change = self.change if sync else lambda value: asyncio.to_thread(self.change, value)
        relay = self.relay if sync else self.relay_async
        if r["op"] in ("wait", "follow"):
            self.listen_for_cancel()
        result = {
            "get": lambda: store.get(key),
            "pick": lambda: store.pick(key, *r["pick"]),
            "put": lambda: store.put(key, r["value"], r.get("ttlMs")),
            "create": lambda: store.create(key, r["value"], r.get("ttlMs"), once=once),
            "remove": lambda: store.remove(key),
            "update": lambda: store.update(key, change, once=once, **cancel),
            "edit": lambda: store.edit(key, Edit(**r["edit"]), once=once),
            "renew": lambda: store.renew(key, int(r["witness"]), r["ttlMs"]),
            "wait": lambda: store.wait(key, r["witness"], r["timeoutMs"], *r["when"], **cancel),
            "follow": lambda: relay(store.follow(key, r["after"], **cancel)),
        }[r["op"]]()
        if not sync:
            result = asyncio.run_coroutine_threadsafe(self.as_task(result), loop).result()
        if isinstance(result, Entry):
            return {"version": str(result.version), "value": result.value}
        return result

    def handle(self):
        try:
            self.send(ok=self.run(json.loads(self.rfile.readline())))
        except RefusedError as error:
            self.send(refused=error.status)
        except GaveUpError as error:
            self.send(gaveUp=str(error))
        except CancelledError:
            self.send(cancelled=True)
        except Exception as error:
            self.send(error=f"{type(error).__name__}: {error}")


socketserver.ThreadingTCPServer.request_queue_size = 128
server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Call)
print(server.server_address[1], flush=True)
server.serve_forever()
