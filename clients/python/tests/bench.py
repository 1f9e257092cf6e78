"""The contestants for benches/src/clients.rs, which describes the protocol."""

import asyncio
import json
import os
import sys
from itertools import count
from time import perf_counter, time

import redis
import redis.asyncio

from vstate import AsyncStore, Edit, Store

port, sync = int(sys.argv[1]), sys.argv[2] == "redis-py"
client = (redis if sync else redis.asyncio).Redis(host="127.0.0.1", port=port)
kind = Store if sync else AsyncStore
store, bare, send = kind(client), kind(client, resend_ms=0), client.execute_command


RECEIPT, numbers = "bench:a:vstate-once:{bench:a}:", count(1)
SESSION = RECEIPT + os.urandom(12).hex()
compact = json.JSONEncoder(separators=(",", ":")).encode


def raw_txn():
    step = ("EDIT", "PRESENT", "INCR", "/n", json.dumps(1), "PICK", "/n")
    once = ("ONCE", 90_000, "CALL", next(numbers), int(time() * 1000) + 60_000)
    return send("VSTATE.TXN", 2, "bench:a", SESSION, *step, *once)


def add(value):
    return value | {"n": value["n"] + 1}


def raw_swap(version, payload):
    step = ("CAS", version, compact(add(json.loads(payload))), "KEEPTTL", "GET")
    return send("VSTATE.TXN", 2, "bench:a", RECEIPT + os.urandom(12).hex(), *step, "ONCE", 90_000)


def raw_update():
    return raw_swap(*send("VSTATE.GET", "bench:a"))


async def async_raw_update():
    return await raw_swap(*await send("VSTATE.GET", "bench:a"))


def raw_edit():
    return send("VSTATE.EDIT", "bench:a", "PRESENT", "INCR", "/n", json.dumps(1), "PICK", "/n")


def picked(outcome):
    return int(outcome[1]), json.loads(outcome[2][0])


# A call, and what is left to do with its reply.
CONTESTANTS = {
    "raw-get": (lambda: send("VSTATE.GET", "bench:a"), lambda r: (int(r[0]), json.loads(r[1]))),
    "get": (lambda: store.get("bench:a"), bool),
    "raw-txn": (raw_txn, lambda reply: picked(reply[1])),
    "edit": (lambda: store.edit("bench:a", Edit(incr={"/n": 1}, pick=["/n"])), bool),
    "raw-edit": (raw_edit, picked),
    "bare-edit": (lambda: bare.edit("bench:a", Edit(incr={"/n": 1}, pick=["/n"])), bool),
    "raw-update": (raw_update if sync else async_raw_update, lambda reply: reply[0] == b"OK"),
    "update": (lambda: store.update("bench:a", add), bool),
}


async def main():
    for name, ms in map(str.split, sys.stdin):
        (call, finish), calls, start = CONTESTANTS[name], 0, perf_counter()
        while (spent := perf_counter() - start) < int(ms) / 1000:
            assert finish(call() if sync else await call())
            calls += 1
        print(spent * 1e6 / calls, flush=True)


asyncio.run(main())
