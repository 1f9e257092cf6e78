"""What only Python's mirrors have. `make test-clients` runs it on a server that can record."""

import asyncio
import multiprocessing
import os
import threading
import time

import pytest
from pydantic import BaseModel, ValidationError
from redis import AuthenticationError, Redis
from redis.asyncio import Redis as AsyncRedis

from vstate import AsyncStore, Store
from vstate.pace import Pace
from vstate.replay import OutOfStepError, Replay, Stored

ADDRESS = {"host": "127.0.0.1", "port": int(os.environ["VSTATE_PORT"])}


@pytest.fixture(autouse=True)
def redis():
    with Redis(**ADDRESS) as redis:
        redis.flushall()
        redis.config_set("vstate.feeds", "job: feed 1mb changes")
        Store(redis).put("job:1", {"n": 1})
        yield redis


def eventually(ready):
    deadline = time.monotonic() + 60
    while not ready():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def named(redis):
    return [client for client in redis.client_list() if client["name"] == "mirror"]


@pytest.mark.parametrize("options", [{"decode_responses": True}, {"protocol": 2}, {"protocol": 3}])
def test_it_is_a_map_whatever_the_client_decodes(options):
    store = Store(Redis(**ADDRESS, **options))
    with store.mirror("job:") as jobs:
        before = jobs.items()
        second = store.put("job:é", {"n": "ü"})
        eventually(lambda: "job:é" in jobs)
        assert jobs == {"job:1": store.get("job:1"), "job:é": second}
        assert len(before) == 1 and jobs.get("job:3") is None


def test_a_model_validates_each_entry(redis):
    class Job(BaseModel):
        n: int

    redis.set("job:2", '{"n":"many"}')
    with Store(redis, model=Job).mirror("job:") as jobs:
        assert [entry.value for entry in jobs.values()] == [Job(n=1)]
        assert isinstance(jobs.errors["job:2"], ValidationError)


def test_closing_leaves_no_thread_and_no_connection(redis):
    threads = threading.enumerate()
    with Store(Redis(**ADDRESS, client_name="mirror")).mirror("job:") as jobs:
        assert len(named(redis)) == 1
    assert threading.enumerate() == threads and not jobs.caught_up
    eventually(lambda: not named(redis))
    with pytest.raises(RuntimeError, match="is closed"):
        jobs.get("job:1")


def test_closing_leaves_no_task_and_no_connection(redis):
    async def main():
        async with await AsyncStore(AsyncRedis(**ADDRESS, client_name="mirror")).mirror("job:"):
            assert len(named(redis)) == 1
        assert asyncio.all_tasks() == {asyncio.current_task()}
        eventually(lambda: not named(redis))

    asyncio.run(main())


def test_a_listener_can_close_its_mirror(redis):
    def close(changes, mirror):
        if "job:2" in mirror:
            mirror.close()

    jobs = Store(redis).mirror("job:", close)
    redis.set("job:2", "{}")
    jobs.wait()


def test_a_failure_that_nobody_waits_for_is_logged(redis, caplog):
    jobs = Store(redis).mirror("job:")
    redis.config_set("vstate.feeds", "")
    eventually(lambda: "the mirror of 'job:' has ended" in caplog.text)
    with pytest.raises(RuntimeError, match="vstate.feeds"):
        len(jobs)


def test_a_wrong_password_or_listener_fails_at_once(redis):
    with pytest.raises(AuthenticationError):
        Store(Redis(**ADDRESS, username="nobody", password="wrong")).mirror("job:")
    for listener in ["text", asyncio.sleep]:
        with pytest.raises(TypeError, match="listener"):
            Store(redis).mirror("job:", listener)


def test_a_forked_process_cannot_read_the_copy(redis):
    def read():
        with pytest.raises(RuntimeError, match="fork"):
            len(jobs)

    with Store(redis).mirror("job:") as jobs:
        child = multiprocessing.get_context("fork").Process(target=read)
        child.start()
        child.join()
        assert child.exitcode == 0 and len(jobs) == 1


def test_a_silent_server_is_noticed_without_a_timeout_of_the_clients(redis):
    with Store(Redis(**ADDRESS, socket_timeout=None)).mirror("job:") as jobs:
        redis.client_pause(7000)
        eventually(lambda: not jobs.caught_up)
        eventually(lambda: jobs.caught_up)


@pytest.mark.parametrize(
    ("size", "steps"), [(20_000, [(0, 32), (0.6, 32), (0, 100)]), (100, [(0.6, 32), (0.6, 100)])]
)
def test_only_small_pages_grow_though_they_come_slowly(size, steps):
    pace = Pace()
    for delay, count in steps:
        page = [size] * pace.ask()
        time.sleep(delay)
        pace.saw(page)
        assert pace.ask() == count


@pytest.mark.parametrize(
    ("previous", "changes"),
    [(b"0", b"0,1,1:x;"), (b"1", b"2,9,0:;"), (b"1", b"1,1,0:;0,1,0:;"), (b"1", b"0,1,5:x;")],
)
def test_changes_that_do_not_fit_are_not_applied(previous, changes):
    record = {b"key": b"k", b"op": b"update", b"version": b"2", b"more": b"0"}
    replay = Replay(b"", {b"k": Stored(1, b"abc")}, strict=True)
    with pytest.raises(OutOfStepError):
        replay.take(record | {b"previous": previous, b"changes": changes})
