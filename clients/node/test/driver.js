// Lets the cases in tests/clients call the store. driver.rs there describes the protocol.
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { Cluster, Redis } from "ioredis";
import { GaveUpError, RefusedError, Store } from "./store.js";

const address = (name) => ({ host: "127.0.0.1", port: Number(process.env[name]) });
const single = new Redis(address("VSTATE_PORT"));
const cluster = new Cluster([address("VSTATE_CLUSTER_PORT")]);

async function run(send, lines) {
  const receive = async () => JSON.parse((await lines.next()).value);
  const r = await receive();
  const { key, once, ttlMs, attempts, windowMs, pauseMs, feed } = r;
  const options = { attempts, windowMs, firstPauseMs: pauseMs, longestPauseMs: pauseMs, feed };
  const store = new Store(r.cluster ? cluster : single, options);
  const controller = new AbortController();
  const { signal } = controller;
  const listenForCancel = () => lines.next().then(() => controller.abort());

  async function change(value) {
    send({ change: value });
    const answer = await receive();
    if (answer.last) listenForCancel();
    if (answer.value === null) throw new Error("the change threw");
    return answer.value;
  }

  if (r.op === "wait" || r.op === "follow") listenForCancel();
  return {
    get: () => store.get(key),
    pick: () => store.pick(key, ...r.pick),
    put: () => store.put(key, r.value, ttlMs),
    create: () => store.create(key, r.value, { ttlMs, once }),
    remove: () => store.remove(key),
    update: () => store.update(key, change, { once, signal }),
    edit: () => store.edit(key, r.edit, { once }),
    renew: () => store.renew(key, r.witness, ttlMs),
    wait: () => store.wait(key, r.witness, r.timeoutMs, { when: r.when, signal }),
    async follow() {
      for await (const record of store.follow(key, r.after, { signal })) send({ record });
    },
  }[r.op]();
}

const server = createServer({ noDelay: true }, async (socket) => {
  const send = (message) => socket.write(JSON.stringify(message) + "\n");
  socket.on("error", () => {});
  try {
    send({ ok: (await run(send, createInterface(socket)[Symbol.asyncIterator]())) ?? null });
  } catch (error) {
    if (error instanceof RefusedError) send({ refused: error.status });
    else if (error instanceof GaveUpError) send({ gaveUp: error.message });
    else send(error.name === "AbortError" ? { cancelled: true } : { error: String(error) });
  }
});
server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));
