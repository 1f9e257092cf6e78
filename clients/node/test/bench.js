// The contestants for benches/src/clients.rs, which describes the protocol.
import assert from "node:assert";
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { Redis } from "ioredis";
import { Store } from "vstate";

const redis = new Redis(Number(process.argv[2]), "127.0.0.1");
const [store, bare] = [new Store(redis), new Store(redis, { resendMs: 0 })];
const edit = () => ["PRESENT", "INCR", "/n", JSON.stringify(1), "PICK", "/n"];
const add = (value) => ({ ...value, n: value.n + 1 });
const receipt = () => `bench:a:vstate-once:{bench:a}:${randomUUID()}`;
const session = receipt();
let number = 0;

const contestants = {
  "raw-get": async () => JSON.parse((await redis.call("VSTATE.GET", "bench:a"))[1]),
  get: () => store.get("bench:a"),
  async "raw-txn"() {
    const once = ["ONCE", 90_000, "CALL", ++number, Date.now() + 60_000];
    const reply = await redis.call("VSTATE.TXN", 2, "bench:a", session, "EDIT", ...edit(), ...once);
    return JSON.parse(reply[1][2][0]);
  },
  edit: () => store.edit("bench:a", { incr: { "/n": 1 }, pick: ["/n"] }),
  "raw-edit": async () => JSON.parse((await redis.call("VSTATE.EDIT", "bench:a", ...edit()))[2][0]),
  "bare-edit": () => bare.edit("bench:a", { incr: { "/n": 1 }, pick: ["/n"] }),
  async "raw-update"() {
    const [version, payload] = await redis.call("VSTATE.GET", "bench:a");
    const step = ["CAS", version, JSON.stringify(add(JSON.parse(payload))), "KEEPTTL", "GET"];
    const reply = await redis.call("VSTATE.TXN", 2, "bench:a", receipt(), ...step, "ONCE", 90_000);
    return reply[0] === "OK";
  },
  update: () => store.update("bench:a", add),
};

for await (const line of createInterface(process.stdin)) {
  const [[name, ms], start] = [line.split(" "), performance.now()];
  let calls = 0;
  for (; performance.now() - start < Number(ms); calls++) assert(await contestants[name]());
  console.log(String(((performance.now() - start) * 1000) / calls));
}
await redis.quit();
