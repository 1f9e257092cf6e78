// Run by `make test-clients`, which starts the servers behind proxies that can lose a reply.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { getEventListeners } from "node:events";
import { after, beforeEach, describe, test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Cluster, Redis } from "ioredis";
import { now, path, pointer, Store } from "vstate";
import { pauseMs } from "../src/retry.js";

const address = (name) => ({ host: "127.0.0.1", port: Number(process.env[name]) });
const clients = {
  single: () => new Redis(address("VSTATE_PORT")),
  "single with keyPrefix": () => new Redis({ ...address("VSTATE_PORT"), keyPrefix: "app:" }),
  "single with RESP3 maps": () => new Redis({ ...address("VSTATE_PORT"), replyMapping: "resp3" }),
  cluster: () => new Cluster([address("VSTATE_CLUSTER_PORT")]),
  "cluster with keyPrefix": () =>
    new Cluster([address("VSTATE_CLUSTER_PORT")], { redisOptions: { keyPrefix: "{app}:" } }),
};

const add = ({ n }) => ({ n: n + 1 });

/** A change that a rival gets ahead of, the first `times` that it runs. */
function beaten(rival, times = Infinity) {
  const change = async (state) => {
    if (change.seen.push(state.n) <= times) await rival();
    return add(state);
  };
  change.seen = [];
  return change;
}

test("pauses double up to the ceiling, with jitter", () => {
  for (const [earlier, full] of Object.entries({ 0: 1, 1: 2, 2: 4, 3: 5, 5000: 5 })) {
    const draw = () => pauseMs({ firstPauseMs: 1, longestPauseMs: 5 }, Number(earlier));
    const pauses = Array.from({ length: 50 }, draw);
    assert(new Set(pauses).size > 1 && pauses.every((ms) => full / 2 <= ms && ms <= full));
  }
});

for (const [name, connect] of Object.entries(clients)) {
  describe(name, () => {
    const redis = connect();
    const store = new Store(redis);
    const rival = () => store.update(key, add);
    let key;
    beforeEach(() => store.put((key = `{${randomUUID()}}`), { n: 0 }, 900_000));
    after(() => redis.quit());

    test("values and versions come back exactly, under the client's prefix", async () => {
      const entry = await store.put(key, { text: "é\0😀" });
      assert.deepEqual(await store.get(key), entry);
      assert.equal(await redis.get(key), `{"@v":${entry.version},"text":"é\\u0000😀"}`);
      await store.remove(key);
      assert.equal(await store.get(key), null);
    });

    test("contending updates all land, and keep the TTL", async () => {
      const patient = new Store(redis, { attempts: 1000, windowMs: 60_000 });
      const landed = [];
      const work = async () => {
        for (let i = 0; i < 25; i++) landed.push((await patient.update(key, add)).value.n);
      };
      await Promise.all(Array.from({ length: 8 }, work));
      assert.equal(new Set(landed).size, 200);
      assert.deepEqual((await store.get(key)).value, { n: 200 });
      assert((await redis.pttl(key)) > 0);
    });

    test("waits and feeds find their keys, on a connection of their own", async () => {
      const feed = `${key}:feed`;
      const waiting = store.wait(key, "PRESENT", 60_000, { when: [["/n", "EQ", 0]] });
      const records = store.follow(feed);
      const first = records.next();
      const { version } = await new Store(redis, { feed }).edit(key, { incr: { "/n": 1 } });
      assert.deepEqual(await waiting, { version, value: { n: 1 } });
      assert.equal((await first).value.fields.version, version);
      await records.return();
    });

    test("a replay starts from the rival's state", async () => {
      const change = beaten(rival, 3);
      assert.deepEqual((await store.update(key, change)).value, { n: 4 });
      assert.deepEqual(change.seen, [0, 1, 2, 3]);
    });

    test("a legacy entry is adopted without losing an old client's write", async () => {
      await redis.set(key, '{"n":1}');
      const change = beaten(() => redis.set(key, '{"n":7}'), 1);
      assert.deepEqual((await store.update(key, change)).value, { n: 8 });
    });

    for (const status of ["MISSING", "MALFORMED"]) {
      test(`it stops at once on ${status}`, async () => {
        const spoil = () => (status === "MISSING" ? store.remove(key) : redis.set(key, '{"@v":1'));
        const change = beaten(spoil);
        await assert.rejects(store.update(key, change), { name: "RefusedError", status });
        await assert.rejects(store.update(key, change), { name: "RefusedError", status });
        assert.deepEqual(change.seen, [0]);
      });
    }

    for (const [options, attempts, bound] of [
      [{ attempts: 4, windowMs: 60_000 }, 4, "attempt cap"],
      [{ windowMs: 0 }, 2, "time window"],
    ]) {
      test(`giving up names the ${bound}`, async () => {
        const change = beaten(rival);
        const message = RegExp(`"${key}" after ${attempts} attempts in \\d+ ms: the ${bound} ran`);
        await assert.rejects(new Store(redis, options).update(key, change), { message });
        assert.equal(change.seen.length, attempts);
      });
    }

    test("one replay is allowed past the window", async () => {
      const entry = await new Store(redis, { windowMs: 0 }).update(key, beaten(rival, 1));
      assert.deepEqual(entry.value, { n: 2 });
    });

    test("aborting ends a pause of hours", async () => {
      const slow = new Store(redis, { windowMs: 1e8, firstPauseMs: 1e7, longestPauseMs: 1e7 });
      const [change, controller] = [beaten(rival), new AbortController()];
      const update = slow.update(key, change, { signal: controller.signal });
      while (getEventListeners(controller.signal, "abort").length === 0) await nextTurn();
      controller.abort();
      await assert.rejects(update, { name: "AbortError" });
      assert.equal(change.seen.length, 2);
    });

    test("a lost reply applies twice only without receipts", async () => {
      for (const [resendMs, n] of [
        [undefined, 1],
        [0, 3],
      ]) {
        const marker = `lose-reply:${randomUUID()}`;
        const change = (state) => ({ ...add(state), marker });
        const entry = await new Store(redis, { resendMs }).update(key, change);
        assert.equal(entry.value.n, n);
        assert.deepEqual(await store.get(key), entry);
      }
    });

    test("many keys are read, listed and awaited by the names that the caller knows", async () => {
      const [other, entry] = [`${key}:other`, await store.get(key)];
      assert.deepEqual(await store.getMany([other, key]), [null, entry]);
      const changes = await store.waitAny({ [key]: "ABSENT", [other]: "ABSENT" }, 60_000);
      assert.deepEqual(changes, [{ key, status: "EXISTS", entry }]);
      const listing = store.scan(key);
      assert.deepEqual((await listing.next()).value, [key, entry]);
      assert((await listing.next()).done);
    });

    test("a misspelled option or an operand without a JSON form changes nothing", async () => {
      const entry = await store.get(key);
      for (const call of [
        () => new Store(redis, { ttl: 1 }),
        () => new Store(redis, { log: { neww: false } }),
        () => store.put(key, {}, { ttl: 1 }),
        () => store.create(key, {}, { ttl: 1 }),
        () => store.edit(key, { incr: { "/n": 1 } }, 5000),
        () => store.edit(key, { incr: { "/n": 1 } }, { when: [["/n", "EQ", 1]] }),
        () => store.edit(key, { put: { "/n": undefined } }),
        () => store.edit(key, { put: { "/n": NaN } }),
        () => store.edit(key, { put: { "/n": { at: now() } } }),
        () => store.edit(key, { incr: { "/n": 1 }, put: new Map([["/a", 1]]) }),
        () => store.edit(key, { incr: { "/n": 1 }, when: ["/n", "ABSENT"] }),
        () => store.edit(key, { incr: { "/n": 1 }, pick: "/" }),
        () => store.edit(key, { remove: "/" }),
        () => store.remove(key, entry.version),
        () => store.removeIf(key, "ANY", { if: [["/n", "EQ", 1]] }),
        () => store.update(key, add, { receipt: "a" }),
        () => store.update(key, () => {}),
        () => store.wait(key, "PRESENT", { when: [] }),
        () => store.put(undefined, {}),
        () => store.put("\ud800", {}),
        () => store.getMany([[key]]),
        () => store.putIf(key, Number(entry.version), {}),
        () => store.putIf(key, "ANY", {}, { ifChanged: "false" }),
        () => store.putIf(key, "ANY", {}, { when: null }),
        () => store.putIf(key, "ANY", {}, { when: [["/n", "EQ"]] }),
        () => store.putIf(key, "ANY", {}, { when: [["/n", "PRESENT", 1]] }),
        () => store.edit(key, { remove: [["/n"]] }),
        () => store.edit(key, { put: { "/n": now([1]) } }),
        () => store.renew(key, entry.version),
        () => store.updateMany([key], () => new Map([[key, {}]])),
        () => store.wait([key], "ANY", 0),
        () => store.follow(key, ["0"]),
        () => store.transaction().index(key, ["a", "DEL", "ANY"]),
        () => store.transaction().count(key, ["a"]),
        () => store.transaction().emit(key, { a: ["b", "FIELD", "c", "d"] }),
        () => new Store(redis, { confirm: { replicas: 1 } }),
        () => path("$.a"),
        () => pointer("a", ["b"]),
        () => store.transaction().check(key, "ANY", { ttlMs: 1 }),
      ]) {
        await assert.rejects(async () => call(), TypeError, String(call));
      }
      assert.deepEqual(await store.get(key), entry);
    });

    test("a TTL may be a number, its text or an option", async () => {
      for (const write of ["put", "create"]) {
        for (const ttl of [500_000, "500000", { ttlMs: 500_000 }]) {
          await store.remove(key);
          await store[write](key, {}, ttl);
          assert((await redis.pttl(key)) > 400_000);
        }
      }
    });

    test("an operation that is run again changes nothing", async () => {
      const first = await store.update(key, add, { once: `${key}:op` });
      assert.deepEqual(await store.update(key, add, { once: `${key}:op` }), first);
      assert.deepEqual(await store.get(key), first);
    });
  });
}

test("a step that is joined keeps its own client's prefix", async (t) => {
  const both = [clients.single(), clients["single with keyPrefix"]()];
  t.after(() => both.forEach((redis) => redis.disconnect()));
  const [[plain, prefixed], key] = [both.map((redis) => new Store(redis)), randomUUID()];
  const txn = plain.transaction();
  const step = prefixed.join(txn).put(key, {});
  await plain.commit(txn);
  assert.deepEqual([await plain.get(key), await prefixed.get(key)], [null, step.result]);
});

test("a plain client works on a server that checks slots", async (t) => {
  const redis = new Redis(address("VSTATE_CLUSTER_PORT"));
  t.after(() => redis.disconnect());
  // The first node has both slots.
  for (const tag of "bfbf") {
    const [store, key] = [new Store(redis), `{${tag}}${randomUUID()}`];
    assert.deepEqual(await store.put(key, {}), await store.get(key));
  }
});

test("a wait follows a later select, and its connection closes with the client", async () => {
  const [connectionName, key, observer] = [randomUUID(), randomUUID(), clients.single()];
  const redis = new Redis({ ...address("VSTATE_PORT"), connectionName });
  const open = async () => (await observer.client("LIST")).split(connectionName).length - 1;
  const store = new Store(redis);
  for (const db of [1, 2]) {
    await redis.select(db);
    assert.deepEqual(await store.put(key, { db }), await store.wait(key, "ABSENT", 60_000));
  }
  assert.equal(await open(), 3);
  await redis.quit();
  // An idle connection would close by itself after ten seconds.
  const deadline = performance.now() + 8000;
  while ((await open()) > 0) assert(performance.now() < deadline);
  await observer.quit();
});
