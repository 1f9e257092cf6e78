"""Users' own types. Run by `make test-clients`, which starts the server."""

import json
import os
import uuid
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from decimal import Decimal
from enum import Enum
from functools import partial

import pydantic
import pytest
from redis import Redis

from vstate import Edit, Store, encode, now


@pytest.fixture(scope="module")
def redis():
    return Redis(host="127.0.0.1", port=int(os.environ["VSTATE_PORT"]))


@pytest.fixture
def key():
    return str(uuid.uuid4())


class State(Enum):
    QUEUED = "queued"


@dataclass
class Task:
    cost: Decimal
    load: float
    span: tuple[int, State] = (0, State.QUEUED)


@dataclass
class Job:
    id: uuid.UUID
    since: datetime
    tasks: list[Task]
    by_rank: dict[int, Task] = field(default_factory=dict)
    parent: "Job | None" = None


class Invoice(pydantic.BaseModel):
    number: int = pydantic.Field(alias="no")
    total: Decimal


def test_nested_dataclasses_come_back_as_they_were(redis, key):
    task, since = Task(Decimal("0.10000000000000000001"), 0.5), datetime.now(timezone.utc)
    job = Job(uuid.uuid4(), since, [task], {7: task}, Job(uuid.uuid4(), since, []))
    store = Store(redis, model=Job)
    assert store.put(key, job) == store.get(key)
    assert b'"cost":0.10000000000000000001,' in redis.get(key)

    store.edit(key, Edit(append={"/tasks": task}, put={"/unknown": 1}))
    updated = store.update(key, lambda job: replace(job, parent=None)).value
    assert updated == replace(job, tasks=[task, task], parent=None)
    assert type(updated.tasks[0].load) is float


def test_pydantic_models_are_validated_and_keep_their_aliases(redis, key):
    store, invoice = Store(redis, model=Invoice), Invoice(no=2**70, total="0.10000000000000000001")
    assert store.put(key, invoice) == store.get(key)
    store.edit(key, Edit(put={"/no": "none", "/copy": invoice}))
    assert store.pick(key, "/copy/no").value == {"/copy/no": 2**70}
    with pytest.raises(pydantic.ValidationError):
        store.get(key)


def test_with_ones_own_functions_a_pydantic_decimal_is_an_exact_number(redis, key):
    loads = partial(json.loads, parse_float=Decimal)
    store = Store(redis, model=Invoice, dumps=encode, loads=loads)
    store.put(key, Invoice(no=1, total="0.10000000000000000001"))
    store.edit(key, Edit(incr={"/total": 1}))
    store.update(key, lambda invoice: invoice)
    assert redis.get(key).endswith(b'"no":1,"total":1.10000000000000000001}')


def test_a_transaction_holds_the_types_of_several_stores(redis, key):
    tasks, invoices = Store(redis, model=Task), Store(redis, model=Invoice)
    txn = tasks.transaction()
    task = txn.create(key, Task(Decimal(1), 1.0))
    invoice = invoices.join(txn).create(f"{key}:invoice", Invoice(no=1, total=2))
    with pytest.raises(RuntimeError, match="hasn't been committed"):
        _ = task.result
    tasks.commit(txn)
    assert (task.result, invoice.result) == (tasks.get(key), invoices.get(f"{key}:invoice"))


def test_ones_own_encoder_serves_payloads_operands_and_dataclasses(redis, key):
    def dumps(value):
        return json.dumps(value, default=lambda other: f"<{other}>").encode()

    Store(redis, model=Task, dumps=dumps).put(key, Task(Decimal(1), 1.0, (0, 0)))
    Store(redis, dumps=dumps).edit(key, Edit(put={"/load": 2j}))
    assert Store(redis).get(key).value == {"cost": "<1>", "load": "<2j>", "span": [0, 0]}


@pytest.mark.parametrize("value", [Decimal("NaN"), float("inf"), now(), {1}])
def test_what_json_cannot_hold_is_an_error(value):
    with pytest.raises((TypeError, ValueError)):
        encode({"beside": Decimal(1), "value": value})


def test_a_model_of_another_kind_is_an_error(redis):
    with pytest.raises(TypeError, match="a dataclass or a pydantic model"):
        Store(redis, model=State)
