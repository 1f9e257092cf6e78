"""Shows the entries under a recorded prefix as they change: python dashboard.py [PORT]"""

import argparse
import sys
from collections import deque
from contextlib import suppress

from redis import Redis, RedisCluster

from vstate import Json, Mirror, MirrorChange, Store

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("port", type=int, nargs="?", default=6399)
parser.add_argument("--cluster", action="store_true")
parser.add_argument("--prefix", default="example:")
args = parser.parse_args()

client = RedisCluster if args.cluster else Redis
store = Store(client(host="127.0.0.1", port=args.port))
CLEAR = "\033[H\033[J" if sys.stdout.isatty() else ""
latest: deque[str] = deque(maxlen=5)


def draw(changes: list[MirrorChange[Json]], mirror: Mirror[Json]) -> None:
    latest.extend(f"{change.cause or change.op} {change.key}" for change in changes)
    lines = [f"{key:24} {entry.value!s:.54}" for key, entry in sorted(mirror.items())]
    lines += [f"{key:24} can't be decoded" for key in mirror.errors]
    state = "live" if mirror.caught_up else "catching up"
    print(f"{CLEAR}{state}: {len(mirror)} entries", *lines, "", *latest, sep="\n", flush=True)


with suppress(KeyboardInterrupt), store.mirror(args.prefix, draw) as mirror:
    mirror.wait()
