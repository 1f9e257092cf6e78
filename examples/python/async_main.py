"""Four tasks count to 100 on one key: python async_main.py [PORT] [--cluster]"""

import argparse
import asyncio

from redis.asyncio import Redis, RedisCluster

from vstate import AsyncStore, Edit

KEY = "example:visits"


async def work(store: AsyncStore) -> None:
    for _ in range(25):
        await store.edit(KEY, Edit(incr={"/n": 1}))


async def main(port: int, cluster: bool) -> None:
    redis = (
        RedisCluster("127.0.0.1", port, reinitialize_steps=0)
        if cluster
        else Redis(host="127.0.0.1", port=port)
    )
    async with redis:
        store = AsyncStore(redis)
        await store.put(KEY, {"n": 0}, ttl_ms=600_000)
        done = store.wait(KEY, "PRESENT", 60_000, ("/n", "LT", 100))
        last, _ = await asyncio.gather(done, asyncio.gather(*(work(store) for _ in range(4))))
        print(f"n = {last.value['n']} at version {last.version}" if last else "timed out")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("port", type=int, nargs="?", default=6399)
parser.add_argument("--cluster", action="store_true")
asyncio.run(main(**vars(parser.parse_args())))
