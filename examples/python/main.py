"""Four threads count to 100 on one key: python main.py [PORT] [--cluster]"""

import argparse
from concurrent.futures import ThreadPoolExecutor

from redis import Redis, RedisCluster

from vstate import Entry, Store

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("port", type=int, nargs="?", default=6399)
parser.add_argument("--cluster", action="store_true")
args = parser.parse_args()

client = RedisCluster if args.cluster else Redis
store = Store(client(host="127.0.0.1", port=args.port))
KEY = "example:visits"


def visit(_: int) -> Entry:
    return store.update(KEY, lambda state: {"n": state["n"] + 1})


store.put(KEY, {"n": 0}, ttl_ms=600_000)
with ThreadPoolExecutor(4) as pool:
    last = max(pool.map(visit, range(100)), key=lambda entry: entry.version)
print(f"n = {last.value['n']} at version {last.version}")
