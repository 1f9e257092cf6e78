// Four workers count to 100 on one key: node main.js [PORT] [--cluster]
import { parseArgs } from "node:util";
import { Cluster, Redis } from "ioredis";
import { Store } from "vstate";

const { values, positionals } = parseArgs({
  options: { cluster: { type: "boolean" } },
  allowPositionals: true,
});
const address = { host: "127.0.0.1", port: Number(positionals[0] ?? 6399) };
const redis = values.cluster ? new Cluster([address]) : new Redis(address);

/** @type {Store<{ n: number }>} */
const store = new Store(redis);
const key = "example:visits";

async function work() {
  for (let visit = 0; visit < 25; visit++) {
    await store.update(key, ({ n }) => ({ n: n + 1 }));
  }
}

await store.put(key, { n: 0 }, 600_000);
await Promise.all([work(), work(), work(), work()]);
const last = await store.get(key);
console.log(`n = ${last?.value.n} at version ${last?.version}`);
await redis.quit();
