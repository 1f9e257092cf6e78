"""Users' own types. Run by `make test-clients`, which starts the server."""

import json
import os
import re
import uuid
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timezone
from decimal import Decimal
from enum import Enum
from functools import partial
from typing import Any, Literal, NamedTuple, NewType, TypedDict

import pydantic
import pytest
from redis import Redis

from vstate import Edit, Store, chosen, encode, now, records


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


@pytest.mark.parametrize(
    "value", [Decimal("NaN"), float("inf"), float("nan"), now(), {1}, b"a", {1: 2}, {None: 2}, 2j]
)
def test_what_json_cannot_hold_is_an_error_that_names_the_member(value):
    for beside in (1, Decimal(1)):
        with pytest.raises((TypeError, ValueError), match="/a~1b/0"):
            encode({"beside": beside, "a/b": [value]})


class Span(NamedTuple):
    since: date
    cost: Decimal


class Note(TypedDict):
    on: date


Rank = NewType("Rank", int)


@dataclass(frozen=True)
class Ordinary:
    tags: set[str]
    states: frozenset[State]
    by_state: dict[State, dict[Rank, date]]
    span: Span
    note: Note
    only: Literal[State.QUEUED]
    anything: Any
    tries: int = field(init=False, default=0)


def test_a_dataclass_of_ordinary_types_comes_back_as_it_was(redis, key):
    day, long, queued = date(2030, 1, 2), Decimal("0.10000000000000000001"), State.QUEUED
    value = Ordinary(
        {"b", "a"},
        frozenset(State),
        {queued: {7: day}},
        Span(day, long),
        {"on": day},
        queued,
        {"a": [long, 0.5]},
    )
    object.__setattr__(value, "tries", 3)
    store = Store(redis, model=Ordinary)
    store.put(key, value)
    assert store.update(key, lambda same: same).value == store.get(key).value == value


class Login(pydantic.BaseModel):
    password: pydantic.SecretStr
    tokens: dict[str, list[pydantic.SecretBytes]] = {}
    balance: Decimal = Decimal(0)
    tries: int = 0


@pytest.mark.parametrize("dumps", [None, encode])
def test_a_secret_is_stored_as_itself(redis, key, dumps):
    store = Store(redis, model=Login, dumps=dumps)
    store.put(key, Login(password="first"))
    second = pydantic.SecretStr("second")
    store.update(key, lambda login: login.model_copy(update={"password": second}))
    store.edit(key, Edit(put={"/old": Login(password="third", tokens={"a": [b"t"]})}))
    picks = store.pick(key, "/password", "/old/password", "/old/tokens/a/0").value
    assert list(picks.values()) == ["second", "third", "t"]


def test_a_long_number_is_read_exactly_and_stays_a_number(redis, key):
    payload = b'"password":"p","balance":0.10000000000000000001,"tries":0}'
    redis.execute_command("VSTATE.SET", key, b"{" + payload)
    store, long = Store(redis, model=Login), Decimal("0.10000000000000000001")
    assert store.get(key).value.balance == Store(redis).get(key).value["balance"] == long
    assert store.pick(key, "/balance").value == {"/balance": long}
    store.update(key, lambda login: login.model_copy(update={"tries": 1}))
    assert redis.get(key).endswith(payload.replace(b":0}", b":1}"))


class Lossy(pydantic.BaseModel):
    read_as: int = pydantic.Field(0, validation_alias="readAs")
    load: float | None = None
    blob: bytes = b""


@dataclass
class Vague:
    either: Task | Job | None = None
    counts: dict = field(default_factory=dict)
    blob: bytes | None = None


@pytest.mark.parametrize(
    ("value", "member"),
    [
        (Lossy(readAs=1), "/read_as"),
        (Lossy(load=float("nan")), "/load"),
        (Lossy(blob=b"\xff"), "/blob"),
        (Vague(either=Task(Decimal(1), 1.0)), "/either"),
        (Vague(counts={1: 2}), "/counts/1"),
        (Vague(blob=b"a"), "/blob"),
    ],
)
def test_a_member_that_would_not_come_back_is_named_and_not_written(redis, key, value, member):
    with pytest.raises((TypeError, ValueError), match=re.escape(f"can't write {member}:")):
        Store(redis, model=type(value)).put(key, value)
    assert not redis.exists(key)


def test_a_member_that_does_not_fit_its_field_is_named(redis, key):
    Store(redis).put(key, {"cost": 1, "load": 1, "span": [0, "lost"]})
    with pytest.raises(ValueError) as raised:
        Store(redis, model=Task).get(key)
    assert "'span'" in str(raised.value.__notes__)


def test_an_update_in_place_keeps_what_the_elements_type_lacks(redis, key):
    tasks = [{"cost": 1, "load": 0.5, "zone": "eu"}]
    stored = {"id": str(uuid.uuid4()), "since": "2030-01-02T03:04:05", "tasks": tasks}
    Store(redis).put(key, stored)

    def change(job):
        job.tasks[0].load = 0.75
        return job

    Store(redis, model=Job).update(key, change)
    [task] = Store(redis).get(key).value["tasks"]
    assert (task["load"], task["zone"]) == (0.75, "eu")


def test_a_model_of_another_kind_is_an_error(redis):
    with pytest.raises(TypeError, match="a dataclass or a pydantic model"):
        Store(redis, model=State)


def test_picked_records_become_models_as_payloads_do(redis, key):
    class Line(pydantic.BaseModel):
        cost: Decimal
        span: tuple[int, State]

    cost, store = Decimal("0.10000000000000000001"), Store(redis)
    store.put(key, {"tasks": [Task(cost, 0.5), {"cost": 1, "span": [1, "lost"]}]})
    picked = store.pick(key, "$.tasks[*]").value["$.tasks[*]"]
    assert records(picked[:1], Task) == [Task(cost, 0.5)]
    assert records(picked[:1], Line) == [Line(cost=cost, span=(0, State.QUEUED))]
    for model in (Task, Line):
        with pytest.raises(ValueError) as failure:
            records(picked, model)
        assert "span" in f"{failure.value} {failure.value.__notes__}"
        assert "can't decode record 1" in failure.value.__notes__
    with pytest.raises(TypeError, match="must be a list"):
        records(picked[0], Task)


def test_the_chosen_record_is_no_part_of_a_value(redis, key):
    with pytest.raises(TypeError, match="/task: Chosen"):
        Store(redis).edit(key, Edit(for_="$.a[*]", append={"/b": {"task": chosen()}}))
