"""Lets the cases in tests/clients call both stores. driver.rs there describes the protocol."""

import asyncio
import json
import os
import re
import socket
import socketserver
import threading
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, partial
from inspect import isawaitable

import redis
import redis.asyncio
from mirror_call import MirrorCall, MirrorFailedError, described

import vstate
from vstate import AsyncStore, Change, Edit, Entry, Log, Retry, Store

loop = asyncio.new_event_loop()
threading.Thread(target=loop.run_forever, daemon=True).start()
connecting = threading.Lock()


@cache
def connect(sync, cluster, port, shared, sentinel, timeout_ms):
    """The stores of a client share its sessions, so each name in `shared` has a client."""
    clients = redis if sync else redis.asyncio
    options = {"socket_timeout": timeout_ms / 1000} if timeout_ms else {}
    if cluster:
        steps = {} if sync else {"reinitialize_steps": 0}
        return clients.RedisCluster("127.0.0.1", port, **steps, **options)
    db = int(os.environ["VSTATE_DB"])
    if sentinel:
        return clients.Sentinel([("127.0.0.1", port)]).master_for("m", db=db, **options)
    return clients.Redis(host="127.0.0.1", port=port, db=db, **options)


@dataclass
class Account:
    id: int
    balance: Decimal


@dataclass
class Narrow:
    status: str


def source(text):
    word, _, rest = text.partition(" ")
    helper = {"FIRST": vstate.first, "COUNT": vstate.count, "OPTIONAL": vstate.optional}
    helper["WAS"] = vstate.was
    return helper[word](source(rest)) if word in helper else text


def operand(value):
    if value == {"$chosen": True}:
        return vstate.chosen()
    return vstate.now(value["$now"]) if isinstance(value, dict) and "$now" in value else value


def condition(words):
    if words[0] == "NOT":
        return vstate.not_(condition(words[1:]))
    return (source(words[0]), words[1], *map(operand, words[2:]))


def keywords(given):
    """The parts of an edit, or the options of a write."""

    def convert(name, part):
        if name == "when":
            return [condition(words) for words in part]
        if isinstance(part, dict):
            return {source(at): operand(value) for at, value in part.items()}
        return [source(at) for at in part] if name in ("pick", "remove") else part

    snake = partial(re.sub, "[A-Z]", lambda capital: "_" + capital[0].lower())
    return {snake(name): convert(name, part) for name, part in given.items()}


def edit(given):
    parts = {name: part for name, part in given.items() if name not in ("for", "first", "or")}
    choice = {}
    if "first" in given:
        choice["for_"] = vstate.first(given["for"], given["first"])
    elif "for" in given:
        choice["for_"] = source(given["for"]) if isinstance(given["for"], str) else given["for"]
    if "or" in given:
        choice["or_"] = operand(given["or"])
    return Edit(**choice, **keywords(parts))


def witness(text):
    return int(text) if isinstance(text, str) and not text.isalpha() else text


def write(target, r, **once):
    """A store and a transaction have these in common, or only a transaction has them."""
    key, held = r["key"], witness(r.get("witness", "PRESENT"))
    options = keywords(r.get("options", {})) | once
    return {
        "put": lambda: target.put(key, r["value"], r.get("ttlMs"), **once),
        "create": lambda: target.create(key, r["value"], r.get("ttlMs"), **once),
        "putIf": lambda: target.put_if(key, held, r["value"], **options),
        "edit": lambda: target.edit(key, edit(r["edit"]), witness=held, **options),
        "remove": lambda: target.remove(key, **once),
        "removeIf": lambda: target.remove_if(key, held, **options),
        "renew": lambda: target.renew(key, held, r.get("ttlMs")),
        "patch": lambda: target.patch(key, r["value"], witness=held, **options),
        "check": lambda: target.check(key, held, **options),
        "index": lambda: target.index(key, r["text"]),
        "count": lambda: target.count(key, r["text"], *r["into"]),
        "emit": lambda: target.emit(key, r["fields"], r.get("length")),
    }[r["op"]]()


def shown(result):
    if isinstance(result, Entry):
        return {"version": str(result.version), "value": result.value}
    if isinstance(result, Change):
        return shown(result._asdict())
    if isinstance(result, dict):
        return {name: shown(item) for name, item in result.items()}
    return [shown(item) for item in result] if isinstance(result, list | tuple) else result


class Call(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.cancel, self.task = threading.Event(), None
        self.sending = threading.Lock()

    def send(self, **message):
        with self.sending:
            self.wfile.write(json.dumps(message).encode() + b"\n")

    def listen_for_cancel(self):
        def listen():
            self.rfile.readline()
            self.interrupt()

        threading.Thread(target=listen, daemon=True).start()

    def interrupt(self):
        self.cancel.set()
        if self.task:
            loop.call_soon_threadsafe(self.task.cancel)

    def change(self, value):
        self.send(change=value)
        answer = json.loads(self.rfile.readline())
        if answer.get("last"):
            self.listen_for_cancel()
        if answer["value"] is None:
            raise ValueError("the change threw")
        return answer["value"]

    async def as_task(self, coroutine):
        self.task = asyncio.current_task()
        if self.cancel.is_set():
            self.task.cancel()
        return await coroutine

    def done(self, result, cancels=True):
        if isawaitable(result):
            coroutine = self.as_task(result) if cancels else result
            return asyncio.run_coroutine_threadsafe(coroutine, loop).result()
        return result

    def each(self, items):
        if hasattr(items, "__next__"):
            yield from items
        else:
            while item := self.done(anext(items, None)):
                yield item

    def commit(self, store, r):
        txn = store.transaction()
        steps = [
            write(replace(store, feed=step["feed"]).join(txn) if "feed" in step else txn, step)
            for step in r["steps"]
        ]
        self.done(store.commit(txn, once=r.get("once")))
        return [step and step.result for step in steps]

    def exact(self, store, key):
        store = replace(store, model=Account)
        self.done(store.update(key, lambda account: replace(account, id=account.id + 1)))
        deposit = Edit(incr={"/balance": Decimal("0.20000000000000000001")}, pick=["/balance"])
        balance = self.done(store.edit(key, deposit)).value["/balance"]
        return [str(self.done(store.get(key)).value.id), str(balance)]

    def records(self, store, r):
        try:
            status, picked = "OK", self.done(write(store, r | {"op": "edit"})).value
        except vstate.RefusedError as error:
            status, picked = error.status, error.picked
        accounts = vstate.records(picked[r["text"]], Account)
        return [status, *(f"{account.id} {account.balance}" for account in accounts)]

    def narrow(self, store, r):
        store, done = replace(store, model=Narrow), Narrow("done")
        if "keys" in r:
            self.done(store.update_many(r["keys"], lambda jobs: dict.fromkeys(jobs, done)))
        else:
            self.done(store.update(r["key"], lambda job: done))

    def copy(self, store, r):
        self.done(store.put(r["to"], self.done(store.get(r["key"])).value))

    def follow(self, records, hold, step):
        if hold:
            self.send(called=True)
            self.rfile.readline()
        if not step:
            self.listen_for_cancel()
        for record in self.each(records):
            self.send(record=record._asdict())
            if step and json.loads(self.rfile.readline()).get("last"):
                self.listen_for_cancel()

    def run(self, r):
        sync = r["store"] == "redis-py"
        with connecting:
            where = r["cluster"], r["port"], r.get("shared"), r.get("sentinel")
            # A busy machine mustn't look like a lost connection to the mirrors, which tell of each.
            usual = 60_000 if r["op"] == "mirror" else None
            client = connect(sync, *where, r.get("clientTimeoutMs", usual))
        retry = Retry(r["attempts"], r["windowMs"] / 1000, *[r["pauseMs"] / 1000] * 2)
        store = (Store if sync else AsyncStore)(client, retry, feed=r.get("feed"))
        if "log" in r:
            store = replace(store, log=Log(**keywords(r["log"])), feed_length=r["feedLength"])
        if "resendMs" in r:
            store = replace(store, resend_ms=r["resendMs"])
        if "feedBytes" in r:
            store = replace(store, feed_bytes=r["feedBytes"])
        if "confirm" in r:
            store = replace(store, confirm=vstate.Confirm(**keywords(r["confirm"])))
        key, once = r["key"], r.get("once")
        cancel = {"cancel": self.cancel} if sync else {}
        change = self.change if sync else lambda value: asyncio.to_thread(self.change, value)
        updating = {"once": once, **keywords(r.get("options", {})), **cancel}
        until = (r["timeoutMs"], *map(condition, r["when"]))
        if r["op"].startswith("wait"):
            self.listen_for_cancel()
        operations = {
            "get": lambda: store.get(key),
            "getMany": lambda: store.get_many(r["keys"]),
            "pick": lambda: store.pick(key, *map(source, r["pick"])),
            "scan": lambda: list(self.each(store.scan(key))),
            "update": lambda: store.update(key, change, **updating),
            "updateMany": lambda: store.update_many(r["keys"], change, **updating),
            "commit": lambda: self.commit(store, r),
            "wait": lambda: store.wait(key, witness(r["witness"]), *until, **cancel),
            "waitChange": lambda: store.wait_change(key, witness(r["witness"]), *until, **cancel),
            "waitAny": lambda: store.wait_any(
                dict(zip(r["keys"], map(witness, r["witnesses"]), strict=True)), *until, **cancel
            ),
            "position": lambda: store.position(key),
            "follow": lambda: self.follow(
                store.follow(key, r["after"], **cancel), r.get("hold"), r.get("step")
            ),
            "mirror": lambda: MirrorCall(self, r).run(
                replace(store, model=Account) if r.get("typed") else store, cancel
            ),
            "records": lambda: self.records(store, r),
            "narrow": lambda: self.narrow(store, r),
            "copy": lambda: self.copy(store, r),
            "path": lambda: vstate.path(r["template"], *r["values"]),
            "pointer": lambda: vstate.pointer(*r["names"]),
            "time": lambda: (
                (time := vstate.version_time(int(r["witness"]))) and round(time.timestamp() * 1000)
            ),
            "exact": lambda: self.exact(store, key),
        }
        return shown(self.done(operations.get(r["op"], lambda: write(store, r, once=once))()))

    def finish(self):
        # Closing the file would wait for a thread that still reads from it.
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RD)
        super().finish()

    def handle(self):
        try:
            self.send(ok=self.run(json.loads(self.rfile.readline())))
        except vstate.RefusedError as error:
            version = None if error.version is None else str(error.version)
            details = {"key": error.key, "picked": error.picked, "step": error.step}
            self.send(refused=error.status, version=version, **details)
        except vstate.GaveUpError as error:
            self.send(gaveUp=str(error))
        except vstate.ReceiptError as error:
            self.send(receipt=str(error))
        except vstate.GapError as error:
            self.send(gap=str(error))
        except vstate.UnknownOutcomeError as error:
            self.send(unknown=str(error))
        except vstate.UnconfirmedError as error:
            self.send(unconfirmed=str(error))
        except MirrorFailedError as error:
            self.send(**error.args[0])
        except CancelledError:
            self.send(cancelled=True)
        except Exception as error:
            self.send(error=described(error))


socketserver.ThreadingTCPServer.request_queue_size = 512
server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Call)
print(server.server_address[1], flush=True)
server.serve_forever()
