// What only Node's mirror has. `make test-clients` runs it on a server that can record.
import assert from "node:assert/strict";
import { getEventListeners, once } from "node:events";
import { after, beforeEach, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { Store } from "vstate";
import { OutOfStepError, Replay } from "../src/replay.js";

const address = { host: "127.0.0.1", port: Number(process.env.VSTATE_PORT) };
const redis = new Redis(address);
const store = new Store(redis);
after(() => redis.disconnect());
beforeEach(async () => {
  await redis.flushall();
  await redis.config("SET", "vstate.feeds", "job: feed 1mb changes");
  await store.put("job:1", { n: 1 });
});

async function eventually(ready) {
  for (const deadline = Date.now() + 60_000; !(await ready()); await sleep(5)) {
    assert(Date.now() < deadline);
  }
}

function storeWith(t, options) {
  const client = new Redis({ ...address, lazyConnect: true, ...options });
  t.after(() => client.disconnect());
  return new Store(client);
}

test("it is a map, by the names that the caller knows", async (t) => {
  const prefixed = storeWith(t, { keyPrefix: "job:", replyMapping: "resp3", stringNumbers: true });
  const jobs = await prefixed.mirror("");
  t.after(() => jobs.close());
  const second = await prefixed.put("é", { n: 2n ** 60n });
  await eventually(() => jobs.has("é"));
  const expected = new Map(Object.entries({ 1: await store.get("job:1"), é: second }));
  assert.deepEqual(new Map(jobs), expected);
  const visited = [];
  jobs.forEach((entry, key) => visited.push([key, entry]));
  assert.deepEqual(visited, [...jobs.entries()]);
  assert.deepEqual([...jobs.keys(), ...jobs.values()], [...expected.keys(), ...expected.values()]);
});

test("its iterators are snapshots", async (t) => {
  const jobs = await store.mirror("job:");
  t.after(() => jobs.close());
  const begun = [jobs.keys(), jobs.values(), jobs.entries(), jobs[Symbol.iterator]()];
  await store.put("job:2", {});
  await eventually(() => jobs.has("job:2"));
  for (const iterator of begun) assert.equal([...iterator].length, 1);
});

test("closing leaves no connection, and nothing on the signal", async (t) => {
  const { signal } = new AbortController();
  const connected = async () => (await redis.client("LIST")).includes("name=mirror");
  const jobs = await storeWith(t, { connectionName: "mirror" }).mirror("job:", null, { signal });
  assert(await connected());
  jobs.close();
  await jobs.wait();
  assert.deepEqual([getEventListeners(signal, "abort"), jobs.caughtUp], [[], false]);
  assert.throws(() => jobs.get("job:1"), /is closed/);
  await eventually(async () => !(await connected()));
});

test("a listener can close its mirror", async () => {
  const jobs = await store.mirror("job:", (_, mirror) => mirror.has("job:2") && mirror.close());
  await store.put("job:2", {});
  await jobs.wait();
});

test("a listener can't wait for its mirror, but others can meanwhile", async () => {
  let release;
  const jobs = await store.mirror("job:", async (_, mirror) => {
    if (!mirror.has("job:2")) return;
    await new Promise((resolve) => (release = resolve));
    await mirror.wait();
  });
  await store.put("job:2", {});
  await eventually(() => release);
  let ended = false;
  const waiting = jobs.wait().finally(() => (ended = true));
  await redis.ping();
  assert(!ended);
  release();
  await assert.rejects(waiting, /a listener can't wait/);
});

test("a failure that nobody waits for is a warning", async () => {
  const [jobs, warned] = [await store.mirror("job:"), once(process, "warning")];
  await redis.config("SET", "vstate.feeds", "");
  assert.match((await warned)[0].message, /the mirror of "job:" has ended/);
  assert.throws(() => jobs.size, /vstate\.feeds/);
});

test("a wrong password, database or argument fails at once", async (t) => {
  const stranger = storeWith(t, { username: "nobody", password: "wrong" });
  await assert.rejects(stranger.mirror("job:"), /WRONGPASS/);
  await assert.rejects(storeWith(t, { db: 99 }).mirror("job:"), /out of range/);
  await assert.rejects(store.mirror("job:", {}), TypeError);
  await assert.rejects(store.mirror(["job:"]), TypeError);
  await assert.rejects(store.mirror("job:", null, { signal: AbortSignal.abort() }), /aborted/);
});

test("a silent server is noticed", async (t) => {
  const jobs = await store.mirror("job:");
  t.after(() => jobs.close());
  await redis.client("PAUSE", 7000);
  await eventually(() => !jobs.caughtUp);
  await eventually(() => jobs.caughtUp);
});

test("changes that don't fit aren't applied", () => {
  const record = { key: "k", op: "update", version: "2", previous: "1", more: "0" };
  const replay = new Replay("", new Map([["k", { version: "1", payload: "abc" }]]), true);
  const broken = ["2,9,0:;", "1,1,0:;0,1,0:;", "0,1,5:x;"].map((changes) => ({ changes }));
  for (const fields of [{ previous: "0", changes: "0,1,1:x;" }, ...broken]) {
    assert.throws(() => replay.take({ ...record, ...fields }), OutOfStepError);
  }
});
