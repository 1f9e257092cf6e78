// Lets the cases in tests/clients call the store. driver.rs there describes the protocol.
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { Cluster, Redis } from "ioredis";
import * as lossless from "lossless-json";
import * as vstate from "vstate";
import { mirrorCall, MirrorFailure } from "./mirror-call.js";

const clients = new Map();

function newClient({ cluster, port, sentinel, clientTimeoutMs }) {
  const address = { host: "127.0.0.1", port };
  const options = sentinel ? { sentinels: [address], name: "m" } : address;
  const redisOptions = { commandTimeout: clientTimeoutMs, socketTimeout: clientTimeoutMs };
  const client = cluster
    ? new Cluster([address], { redisOptions })
    : new Redis({ ...options, ...redisOptions });
  // Not in the options, which is all that a duplicate of the client would know.
  if (!cluster) client.select(Number(process.env.VSTATE_DB)).catch(() => {});
  return client.on("error", () => {});
}

/** The stores of a client share its sessions, so each name in `shared` has a client. */
function connect(r) {
  const name = `${r.port} ${r.shared}`;
  if (!clients.has(name)) clients.set(name, newClient(r));
  return clients.get(name);
}

function source(text) {
  const [, word, rest] = /^([A-Z]+) (.*)/s.exec(text) ?? [];
  return word ? vstate[word.toLowerCase()](source(rest)) : text;
}

function operand(value) {
  if (value?.$chosen) return vstate.chosen();
  return value?.$now === undefined ? value : vstate.now(value.$now);
}

function condition([at, ...rest]) {
  return at === "NOT" ? vstate.not(condition(rest)) : [source(at), ...rest.map(operand)];
}

/** The parts of an edit, or the options of a write. */
function converted(given = {}) {
  const map = (object, convert) => Object.fromEntries(Object.entries(object).map(convert));
  return map(given, ([name, part]) => {
    if (name === "ttlMs") return [name, part];
    if (Array.isArray(part)) return [name, part.map(name === "when" ? condition : source)];
    if (typeof part !== "object") return [name, part];
    return [name, map(part, ([at, value]) => [source(at), operand(value)])];
  });
}

function edit({ for: path, first, or, ...parts }) {
  const plain = typeof path === "string" ? source(path) : path;
  const choice = first === undefined ? plain : vstate.first(path, first);
  return { ...converted(parts), for: choice, or: operand(or) };
}

/** A store and a transaction have these in common, or only a transaction has them. */
function write(target, { op, key, value, witness, ttlMs, once, ...r }) {
  const named = once === undefined ? {} : { once };
  const [ttl, options] = [
    once === undefined ? ttlMs : { ttlMs, once },
    { ...converted(r.options), ...named },
  ];
  return {
    put: () => target.put(key, value, ttl),
    create: () => target.create(key, value, ttl),
    putIf: () => target.putIf(key, witness, value, options),
    edit: () => target.edit(key, edit(r.edit), { witness, ...options }),
    remove: () => target.remove(key, named),
    removeIf: () => target.removeIf(key, witness, options),
    renew: () => target.renew(key, witness, ttlMs),
    patch: () => target.patch(key, value, { witness, ...options }),
    check: () => target.check(key, witness, options),
    index: () => target.index(key, r.text),
    count: () => target.count(key, r.text, ...r.into),
    emit: () => target.emit(key, r.fields, r.length),
  }[op]();
}

async function exact(redis, key) {
  const store = new vstate.Store(redis, { stringify: lossless.stringify, parse: lossless.parse });
  await store.update(key, (account) => ({ ...account, id: BigInt(account.id.toString()) + 1n }));
  const incr = { "/balance": new lossless.LosslessNumber("0.20000000000000000001") };
  const { value } = await store.edit(key, { incr, pick: ["/balance"] });
  return [(await store.get(key)).value.id.toString(), value["/balance"].toString()];
}

async function records(store, r) {
  const { status = "OK", picked } = await write(store, { ...r, op: "edit" }).then(
    ({ value }) => ({ picked: value }),
    (error) => (error instanceof vstate.RefusedError ? error : Promise.reject(error)),
  );
  return [status, ...picked[r.text].map(({ id, balance }) => `${id} ${balance}`)];
}

async function narrow(redis, { key, keys }) {
  const store = new vstate.Store(redis, { parse: (text) => ({ status: JSON.parse(text).status }) });
  const done = { status: "done" };
  if (keys) await store.updateMany(keys, () => Object.fromEntries(keys.map((key) => [key, done])));
  else await store.update(key, () => done);
}

async function run(send, lines) {
  const receive = async () => JSON.parse((await lines.next()).value);
  const r = await receive();
  const { key, keys, once, witness, timeoutMs, attempts, windowMs, pauseMs } = r;
  const { feed, feedLength, feedBytes, resendMs, confirm } = r;
  const bounds = { attempts, windowMs, firstPauseMs: pauseMs, longestPauseMs: pauseMs };
  const log = converted(r.log);
  const settings = { ...bounds, feed, feedLength, feedBytes, log, resendMs, confirm };
  if (r.op === "mirror") return mirrorCall(r, newClient(r), settings, send, lines);
  const store = new vstate.Store(connect(r), settings);
  const controller = new AbortController();
  const { signal } = controller;
  const listenForCancel = () => lines.next().then(() => controller.abort());
  const [updating, until] = [
    { once, signal, ...r.options },
    { when: r.when.map(condition), signal },
  ];

  async function change(value) {
    send({ change: value });
    const answer = await receive();
    if (answer.last) listenForCancel();
    if (answer.value === null) throw new Error("the change threw");
    return answer.value;
  }

  if (r.op.startsWith("wait")) listenForCancel();
  const operations = {
    get: () => store.get(key),
    getMany: () => store.getMany(keys),
    pick: () => store.pick(key, ...r.pick.map(source)),
    update: () => store.update(key, change, updating),
    updateMany: () => store.updateMany(keys, change, updating),
    wait: () => store.wait(key, witness, timeoutMs, until),
    waitChange: () => store.waitChange(key, witness, timeoutMs, until),
    waitAny() {
      const witnesses = Object.fromEntries(keys.map((key, i) => [key, r.witnesses[i]]));
      return store.waitAny(witnesses, timeoutMs, until);
    },
    position: () => store.position(key),
    time: () => vstate.versionTime(witness)?.getTime(),
    exact: () => exact(connect(r), key),
    records: () => records(store, r),
    narrow: () => narrow(connect(r), r),
    copy: async () => void (await store.put(r.to, (await store.get(key)).value)),
    path: () => vstate.path(r.template.split("{}"), ...r.values),
    pointer: () => vstate.pointer(...r.names),
    async scan() {
      const all = [];
      for await (const item of store.scan(key)) all.push(item);
      return all;
    },
    async commit() {
      const txn = store.transaction();
      const joined = (feed) => new vstate.Store(connect(r), { ...settings, feed }).join(txn);
      const steps = r.steps.map((step) => write("feed" in step ? joined(step.feed) : txn, step));
      await store.commit(txn, { once });
      return steps.map((step) => step?.result);
    },
    async follow() {
      const records = store.follow(key, r.after, { signal });
      if (r.hold) {
        send({ called: true });
        await receive();
      }
      if (!r.step) listenForCancel();
      for await (const record of records) {
        send({ record });
        if (r.step && (await receive()).last) listenForCancel();
      }
    },
  };
  return operations[r.op] ? operations[r.op]() : write(store, r);
}

function failure(error) {
  const { status, key, version, picked, step, message } = error;
  if (error instanceof MirrorFailure) return error.line;
  if (error instanceof vstate.RefusedError) return { refused: status, key, version, picked, step };
  if (error instanceof vstate.GaveUpError) return { gaveUp: message };
  if (error instanceof vstate.ReceiptError) return { receipt: message };
  if (error instanceof vstate.GapError) return { gap: message };
  if (error instanceof vstate.UnknownOutcomeError) return { unknown: message };
  if (error instanceof vstate.UnconfirmedError) return { unconfirmed: message };
  return error.name === "AbortError" ? { cancelled: true } : { error: String(error) };
}

const server = createServer({ noDelay: true }, async (socket) => {
  const send = (message) => socket.write(JSON.stringify(message) + "\n");
  socket.on("error", () => {});
  try {
    send({ ok: (await run(send, createInterface(socket)[Symbol.asyncIterator]())) ?? null });
  } catch (error) {
    send(failure(error));
  }
});
server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));
