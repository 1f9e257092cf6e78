"""One of any number of workers on a run of tasks: python worker.py [PORT] [--cluster]

A task whose lease runs out is worked on again, so the work must be safe to repeat. Only one
result of each task is ever stored.
"""

import argparse
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from redis import Redis, RedisCluster, RedisError

from vstate import Edit, GaveUpError, RefusedError, Store, first, now, optional, path, records

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("port", type=int, nargs="?", default=6399)
parser.add_argument("--cluster", action="store_true")
parser.add_argument("--lease-ms", type=int, default=5000)
parser.add_argument("--task-ms", type=int, default=200, help="how long a task takes")
args = parser.parse_args()

client = RedisCluster if args.cluster else Redis
store = Store(client(host="127.0.0.1", port=args.port))
KEY, TASKS, BATCH = "example:run", 100, 5
QUEUED, UNFINISHED = '$.tasks[?@.state=="queued"]', '$.tasks[?@.state!="done"]'


@dataclass
class Task:
    id: int
    tries: int


def work(task: Task) -> int:
    time.sleep(args.task_ms / 1000)
    return task.id**2


def claim(owner: str) -> list[Task]:
    edit = Edit(
        for_=first(QUEUED, BATCH),
        put={"@.state": "running", "@.owner": owner, "@.until": now(args.lease_ms)},
        incr={"@.tries": 1},
        pick=["@"],
    )
    try:
        return records(store.edit(KEY, edit).value["@"], Task)
    except RefusedError as refusal:
        if refusal.status != "UNMET":
            raise
        return []


@contextmanager
def renewing(owner: str) -> Iterator[None]:
    """Renews from a thread, so that a task may take longer than a lease."""
    owned = path("$.tasks[?@.owner=={}]", owner)
    renewal = Edit(for_=optional(owned), put={"@.until": now(args.lease_ms)})
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(args.lease_ms / 3000):
            try:
                store.edit(KEY, renewal, if_changed=True)
            except (RedisError, GaveUpError) as error:
                print(f"can't renew, and will try again: {error}")

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def finish(owner: str, task: Task, result: int) -> bool:
    """False if the task was requeued meanwhile, and may be another worker's by now."""
    edit = Edit(
        for_=path("$.tasks[?@.id=={} && @.owner=={}]", task.id, owner),
        put={"@.state": "done", "@.result": result},
        remove=["@.owner", "@.until"],
    )
    try:
        store.edit(KEY, edit)
    except RefusedError:
        return False
    return True


def requeue_overdue() -> None:
    edit = Edit(
        for_=optional("$.tasks[?@.until<NOW]"),
        put={"@.state": "queued"},
        remove=["@.owner", "@.until"],
        pick=["@.id"],
    )
    for task_id in store.edit(KEY, edit, if_changed=True).value["@.id"]:
        print(f"requeued {task_id}")


def run_batch() -> bool:
    """False if no task is queued."""
    # A name for each claim, so that a late renewal can't extend the lease of a later one.
    owner = uuid.uuid4().hex
    batch = claim(owner)
    with renewing(owner):
        for task in batch:
            if not finish(owner, task, work(task)):
                # The tasks of a batch share a deadline, so the rest are lost too.
                print(f"lost {task.id}")
                break
            print(f"finished {task.id} on try {task.tries}")
    return bool(batch)


def wait_for_work() -> bool:
    """False if every task is done. A lease that runs out wakes nobody, hence the timeout."""
    store.wait(KEY, "PRESENT", args.lease_ms, (QUEUED, "ABSENT"), (UNFINISHED, "PRESENT"))
    left = store.pick(KEY, first(UNFINISHED))
    return bool(left and left.value[first(UNFINISHED)])


# The first worker makes the run.
tasks = [{"id": number, "state": "queued"} for number in range(TASKS)]
store.create(KEY, {"tasks": tasks}, ttl_ms=600_000)
requeue_overdue()
while run_batch() or wait_for_work():
    requeue_overdue()
print("every task is done")
