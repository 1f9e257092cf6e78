"""Run by `make test-clients`, which starts the servers behind proxies that can lose a reply."""

import asyncio
import gc
import multiprocessing
import os
import pickle
import re
import threading
import time
import uuid
from concurrent.futures import CancelledError, ThreadPoolExecutor

import pytest
from redis import ConnectionError, Redis, RedisCluster, ResponseError
from redis.asyncio import Redis as AsyncRedis

import vstate
from vstate import AsyncStore, Edit, GaveUpError, RefusedError, Retry, Store


@pytest.fixture(scope="module", params=["single", "decoding", "resp2", "cluster"])
def redis(request):
    if request.param == "cluster":
        return RedisCluster(host="127.0.0.1", port=int(os.environ["VSTATE_CLUSTER_PORT"]))
    port = int(os.environ["VSTATE_PORT"])
    options = {"decoding": {"decode_responses": True}, "resp2": {"protocol": 2}}
    return Redis(host="127.0.0.1", port=port, **options.get(request.param, {}))


@pytest.fixture
def store(redis):
    return Store(redis)


@pytest.fixture
def key(store):
    key = f"{{{uuid.uuid4()}}}"
    store.put(key, {"n": 0}, ttl_ms=900_000)
    return key


def add(state):
    return {"n": state["n"] + 1}


class Beaten:
    """A change that a rival gets ahead of, the first `times` that it runs."""

    def __init__(self, rival, times=1000):
        self.rival, self.times, self.seen = rival, times, []

    def __call__(self, state):
        self.seen.append(state["n"])
        if len(self.seen) <= self.times:
            self.rival()
        return add(state)


def test_values_and_versions_come_back_exactly(store, redis, key):
    entry = store.put(key, {"text": "é\0😀", "big": 10**30})
    assert store.get(key) == entry
    assert redis.strlen(key) > 0 and redis.pttl(key) == -1
    assert str(entry.version) in str(redis.get(key))
    store.remove(key)
    assert store.get(key) is None


def test_contending_updates_all_land_and_keep_the_ttl(redis, key):
    store = Store(redis, Retry(attempts=1000, window=60))
    with ThreadPoolExecutor(8) as pool:
        entries = sorted(pool.map(lambda _: store.update(key, add), range(200)))
    assert [entry.value["n"] for entry in entries] == list(range(1, 201))
    assert store.get(key) == entries[-1]
    assert redis.pttl(key) > 0


def test_picks_waits_and_feeds_work_whether_or_not_the_client_decodes(redis, key):
    store = Store(redis, feed=f"{key}:feed")
    version, picks = store.edit(key, Edit(put={"/n": "é"}, pick=["/n"]))
    assert picks == {"/n": "é"}
    assert store.wait(key, "ABSENT", 0) == (version, {"n": "é"})
    record = next(store.follow(store.feed))
    assert record.fields["version"] == str(version) and re.fullmatch(r"\d+-0", record.id)
    assert store.position(store.feed) == record.id
    assert list(store.scan(key)) == [(key, store.get(key))]


def test_a_replay_starts_from_the_rivals_state(store, key):
    change = Beaten(lambda: store.update(key, add), times=3)
    assert store.update(key, change).value == {"n": 4}
    assert change.seen == [0, 1, 2, 3]


def test_a_legacy_entry_is_adopted_without_losing_an_old_clients_write(store, redis, key):
    redis.set(key, '{"n":1}')
    assert store.update(key, Beaten(lambda: redis.set(key, '{"n":7}'), 1)).value == {"n": 8}


@pytest.mark.parametrize("status", ["MISSING", "MALFORMED"])
def test_it_stops_at_once_where_a_retry_cannot_help(store, redis, key, status):
    change = Beaten(lambda: store.remove(key) if status == "MISSING" else redis.set(key, '{"@v":1'))
    for _ in range(2):
        with pytest.raises(RefusedError, match=status):
            store.update(key, change)
    assert change.seen == [0]


@pytest.mark.parametrize(
    ("retry", "attempts", "bound"),
    [(Retry(attempts=4, window=60), 4, "attempt cap"), (Retry(window=0), 2, "time window")],
)
def test_giving_up_names_the_bound(store, redis, key, retry, attempts, bound):
    change = Beaten(lambda: store.update(key, add))
    message = rf"'{re.escape(key)}' after {attempts} attempts in \d+\.\d+ s: the {bound} ran out"
    with pytest.raises(GaveUpError, match=message):
        Store(redis, retry).update(key, change)
    assert len(change.seen) == attempts


def test_one_replay_is_allowed_past_the_window(store, redis, key):
    change = Beaten(lambda: store.update(key, add), times=1)
    assert Store(redis, Retry(window=0)).update(key, change).value == {"n": 2}


def test_pauses_double_up_to_the_ceiling_with_jitter():
    for earlier, full in [(0, 1), (1, 2), (2, 4), (3, 5), (5000, 5)]:
        pauses = {Retry(first_pause=1, longest_pause=5).pause(earlier) for _ in range(50)}
        assert len(pauses) > 1 and full / 2 <= min(pauses) and max(pauses) <= full


def test_cancelling_ends_a_pause_of_hours(store, redis, key):
    class SetWhileAwaited(threading.Event):
        def wait(self, timeout):
            threading.Thread(target=self.set).start()
            return super().wait(timeout)

    change = Beaten(lambda: store.update(key, add))
    with pytest.raises(CancelledError):
        Store(redis, Retry(9, 1e5, 1e4, 1e4)).update(key, change, cancel=SetWhileAwaited())
    assert len(change.seen) == 2


@pytest.mark.parametrize(("resend_ms", "applied"), [(90_000, 1), (0, 2)])
def test_a_lost_reply_applies_twice_only_without_receipts(redis, key, resend_ms, applied):
    store, marker = Store(redis, resend_ms=resend_ms), f"lose-reply:{uuid.uuid4()}"
    entry = store.update(key, lambda state: add(state) | {"marker": marker})
    assert entry.value["n"] == applied
    assert store.get(key) == entry


def test_a_change_that_returns_nothing_removes_nothing(store, key):
    with pytest.raises(ResponseError, match="BADJSON"):
        store.update(key, lambda state: None)
    assert store.get(key).value == {"n": 0}


def test_an_operation_that_is_run_again_changes_nothing(store, key):
    first = store.update(key, add, once=f"{key}:op")
    assert store.update(key, add, once=f"{key}:op") == first == store.get(key)


def test_a_client_from_a_url_does_not_resend():
    store = Store(Redis.from_url(f"redis://127.0.0.1:{os.environ['VSTATE_PORT']}"))
    key, value = str(uuid.uuid4()), {"marker": f"lose-reply:{uuid.uuid4()}"}
    with pytest.raises(ConnectionError):
        store.create(key, value)
    assert store.get(key).value == value


def test_a_cancelled_wait_logs_nothing_when_its_command_fails(caplog):
    async def cancel_a_wait():
        async with AsyncRedis(host="127.0.0.1", port=int(os.environ["VSTATE_PORT"])) as redis:
            await redis.hset(key := str(uuid.uuid4()), "another", "type")
            wait = asyncio.create_task(AsyncStore(redis).wait(key, "ABSENT", 1000))
            await asyncio.sleep(0)
            wait.cancel()
            await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()})

    asyncio.run(cancel_a_wait())
    gc.collect()
    assert "never retrieved" not in caplog.text


def test_a_string_in_place_of_a_list_is_an_error(store, key):
    entry = store.get(key)
    for call in [
        lambda: store.edit(key, Edit(remove="/")),
        lambda: store.edit(key, Edit(incr={"/n": 1}, pick="/")),
        lambda: store.edit(key, Edit(incr={"/n": 1}, when=("/n", "ABSENT"))),
        lambda: store.get_many(key),
        lambda: store.update_many(key, dict),
    ]:
        with pytest.raises(TypeError):
            call()
    assert store.get(key) == entry


def test_keys_and_ids_may_be_bytes_as_redis_py_gives_them(redis, key):
    store, name = Store(redis, feed=f"{key}:feed"), f"{key}:é".encode()
    store.create(name, {"n": 0})
    saved = store.position(store.feed).encode()
    store.edit(name, Edit(incr={"/n": 1}))
    entry = store.update(name, add, once=name + b":op")
    assert entry.value == {"n": 2}
    assert [store.wait(name, "ABSENT", 0)] == store.get_many([name]) == [entry]
    assert dict(store.scan(name)) == {name.decode(): entry}
    assert next(store.follow(store.feed, saved)).fields["new"] == '{"n":1}'


def test_a_client_that_gives_no_replies_is_an_error(redis):
    other = AsyncRedis(host="127.0.0.1", port=int(os.environ["VSTATE_PORT"]))
    for kind, wrong in [(Store, other), (AsyncStore, redis)]:
        for client in [wrong, redis.pipeline(), other.pipeline()]:
            with pytest.raises(TypeError, match="Store takes a client from redis"):
                kind(client)


def test_errors_reach_another_process():
    for error in [RefusedError("a", "STALE", 7, {"/n": 1}), GaveUpError("a", 2, 1, "attempt cap")]:
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


@pytest.mark.parametrize(
    "call",
    [
        lambda store, key: store.put(None, {}),
        lambda store, key: store.put(key, {}, True),
        lambda store, key: store.put(key, {}, 1.5),
        lambda store, key: store.put_if(key, 1e18, {}),
        lambda store, key: store.put_if(key, "ANY", {}, if_changed="false"),
        lambda store, key: store.put_if(key, "ANY", {}, when=[("/n", "EQ")]),
        lambda store, key: store.put_if(key, "ANY", {}, when=[("/n", "PRESENT", 1)]),
        lambda store, key: store.put_if(key, "ANY", {}, when=[{"/n": 1, "PRESENT": 1}]),
        lambda store, key: store.edit(key, Edit(remove=[["/n"]])),
        lambda store, key: store.edit(key, Edit(put=[("/n", 1)])),
        lambda store, key: store.edit(key, Edit(put={"/n": vstate.now("5")})),
        lambda store, key: store.wait(key, "ANY", None),
        lambda store, key: store.update_many([key], lambda values: [key]),
        lambda store, key: store.transaction().emit(key, {"a": None}),
        lambda store, key: Store(store.redis, confirm=(1, 100)),
    ],
)
def test_an_argument_of_another_type_is_not_sent(store, key, call):
    entry = store.get(key)
    with pytest.raises(TypeError):
        call(store, key)
    assert store.get(key) == entry


def sessions(redis, key):
    return list(redis.scan_iter(f"{key}:vstate-once:*", 10_000))


def test_the_stores_of_a_client_share_its_sessions_but_a_forked_child_does_not():
    redis, key = Redis("127.0.0.1", int(os.environ["VSTATE_PORT"])), str(uuid.uuid4())

    def count():
        Store(redis).edit(key, Edit(incr={"/n": 1}), witness="ANY")

    count()
    count()
    assert len(sessions(redis, key)) == 1
    child = multiprocessing.get_context("fork").Process(target=count)
    child.start()
    child.join()
    count()
    assert Store(redis).get(key).value == {"n": 4} and len(sessions(redis, key)) == 2


def test_a_plain_client_works_on_a_server_that_checks_slots():
    store = Store(Redis("127.0.0.1", int(os.environ["VSTATE_CLUSTER_PORT"])))
    # The first node has both slots.
    for tag in "bfbf":
        key = f"{{{tag}}}{uuid.uuid4()}"
        assert store.put(key, {}) == store.get(key)


def test_a_wait_goes_on_after_its_idle_connection_was_closed():
    name, url = str(uuid.uuid4()), f"redis://127.0.0.1:{os.environ['VSTATE_PORT']}"
    store = Store(redis := Redis.from_url(url, client_name=name))
    for _ in range(2):
        assert store.wait(name, "ABSENT", 0) is None
        [line] = [c for c in redis.client_list() if c["name"] == name and "wait" in c["cmd"]]
        redis.client_kill_filter(line["id"])


def test_the_connections_of_waits_close_with_their_event_loop():
    name, address = str(uuid.uuid4()), {"host": "127.0.0.1", "port": int(os.environ["VSTATE_PORT"])}
    observer, store = Redis(**address), AsyncStore(AsyncRedis(**address, client_name=name))

    def connections():
        return sum(client["name"] == name for client in observer.client_list())

    async def wait():
        assert await store.wait(name, "ABSENT", 0) is None
        assert connections() == 1

    for _ in range(2):
        asyncio.run(wait())
        deadline = time.monotonic() + 8
        while connections():
            assert time.monotonic() < deadline


def test_an_asyncio_follower_misses_no_other_clients_record_after_the_call():
    feed, address = str(uuid.uuid4()), {"host": "127.0.0.1", "port": int(os.environ["VSTATE_PORT"])}
    other = Redis(**address)
    other.xadd(feed, {"n": "old"}, "1-1")

    async def first_record():
        records = AsyncStore(AsyncRedis(**address)).follow(feed, "$")
        other.xadd(feed, {"n": "new"})
        return await asyncio.wait_for(anext(records), 30)

    assert asyncio.run(first_record()).fields == {"n": "new"}
