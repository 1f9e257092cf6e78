// JSON state on vstate, for ioredis. Copy this file into your project.
import { setTimeout as sleep } from "node:timers/promises";
import { Command, Redis } from "ioredis";

/**
 * A version stays a string: a number would round it.
 * @template T
 * @typedef {{ version: string, value: T }} Entry
 */
/** @typedef {[status: string, version: string, fetched: any]} Outcome */
/** @typedef {typeof DEFAULTS} Options */
/** @typedef {Redis | import("ioredis").Cluster} Client */
/** @typedef {(string | number)[]} Words */
/** @typedef {Entry<Record<string, unknown>>} Picked The members that were found, by pointer. */
/** @typedef {[pointer: string, test: string, operand?: unknown]} Condition */
/**
 * Changes to members, by JSON Pointer, that are made if all of `when` holds.
 * @typedef {object} Edit
 * @property {Condition[]} [when] such as `["/status", "EQ", "queued"]` or `["/worker", "ABSENT"]`
 * @property {Record<string, unknown>} [put]
 * @property {Record<string, number>} [incr]
 * @property {Record<string, unknown>} [append]
 * @property {string[]} [remove]
 * @property {string[]} [pick]
 */

const DEFAULTS = {
  attempts: 30,
  windowMs: 10_000,
  firstPauseMs: 5,
  longestPauseMs: 250,
  receiptMs: 600_000,
  /** @type {string | undefined} A stream that logs this store's writes. */
  feed: undefined,
  feedLength: 100_000,
};

// Blocking calls are sent a second at a time, so that a `commandTimeout` doesn't end them.
const SLICE_MS = 1000;

/** The status is MISSING, MALFORMED or UNMET, so a retry can't help. */
export class RefusedError extends Error {
  /** @param {string} key @param {string} status */
  constructor(key, status) {
    super(`can't use ${JSON.stringify(key)}: it is ${status}`);
    this.name = "RefusedError";
    this.key = key;
    this.status = status;
  }
}

/** Other writers kept winning, or the key's slot kept moving. */
export class GaveUpError extends Error {
  /**
   * @param {string} key @param {number} attempts @param {number} spentMs
   * @param {"attempt cap" | "time window"} bound
   */
  constructor(key, attempts, spentMs, bound) {
    const effort = `${attempts} attempts in ${Math.round(spentMs)} ms`;
    super(`gave up on ${JSON.stringify(key)} after ${effort}: the ${bound} ran out`);
    this.name = "GaveUpError";
    this.key = key;
    this.attempts = attempts;
    this.spentMs = spentMs;
    this.bound = bound;
  }
}

/** @param {Pick<Options, "firstPauseMs" | "longestPauseMs">} options @param {number} earlier */
export function pauseMs({ firstPauseMs, longestPauseMs }, earlier) {
  const full = Math.min(firstPauseMs * 2 ** Math.min(earlier, 60), longestPauseMs);
  return (full * (1 + Math.random())) / 2;
}

/** What one operation has used of its bounds. */
class Attempts {
  #start = performance.now();
  #made = 0;

  /** @param {Client} redis @param {string} key @param {Options} options @param {AbortSignal} [signal] */
  constructor(redis, key, options, signal) {
    this.redis = redis;
    this.key = key;
    this.options = options;
    this.signal = signal;
  }

  /** Tells whether it paused. The first replay is made at once, however late it is. */
  async backOff() {
    const { key, options, signal } = this;
    const [made, spent] = [++this.#made, performance.now() - this.#start];
    if (made >= options.attempts) throw new GaveUpError(key, made, spent, "attempt cap");
    if (made === 1) return false;
    if (spent >= options.windowMs) throw new GaveUpError(key, made, spent, "time window");
    await sleep(Math.min(pauseMs(options, made - 2), options.windowMs - spent), null, { signal });
    return true;
  }

  /**
   * ioredis's `call` knows no module's keys, so it would neither prefix nor route them.
   * @param {string} name @param {string[]} keys @param {Words} args
   */
  async call(name, keys, ...args) {
    const prefixed = keys.map((key) => (this.redis.options.keyPrefix ?? "") + key);
    const words = [...(name === "TXN" ? [keys.length] : []), ...prefixed, ...args];
    for (;;) {
      this.signal?.throwIfAborted();
      const command = new Command(`VSTATE.${name}`, words, { replyEncoding: "utf8" });
      command.getKeys = () => prefixed;
      this.redis.sendCommand(command);
      try {
        return await command.promise;
      } catch (error) {
        // The cluster client retries TRYAGAIN on random nodes for a while, and then quotes the last
        // reply, which may be a redirect.
        if (!/ReplyError: (TRYAGAIN|MOVED|ASK) /.test(String(error))) throw error;
        await this.backOff();
      }
    }
  }
}

/**
 * ioredis resends a command whose reply was lost, which can apply a write twice. To prevent that,
 * name a receipt key in `once`: one per operation, in the key's cluster slot. Calling again with
 * the same receipt changes nothing, and succeeds.
 *
 * Aborting a `signal` rejects: at once in a pause, and within a second in a wait.
 *
 * @template {object} T
 */
export class Store {
  #redis;
  #options;

  /** @param {Client} redis @param {Partial<Options>} [options] */
  constructor(redis, options) {
    this.#redis = redis;
    this.#options = { ...DEFAULTS, ...options };
  }

  /** @param {string} key @returns {Promise<Entry<T> | null>} */
  async get(key) {
    const reply = await this.#begin(key).call("GET", [key]);
    return reply && { version: reply[0], value: JSON.parse(reply[1]) };
  }

  /** @param {string} key @param {[string, ...string[]]} pick @returns {Promise<Picked | null>} */
  async pick(key, ...pick) {
    const reply = await this.#begin(key).call("GET", [key], ...editWords({ pick }));
    return reply && picked(pick, reply[0], reply[1]);
  }

  /** @param {string} key @param {T} value @param {number} [ttlMs] @returns {Promise<Entry<T>>} */
  async put(key, value, ttlMs) {
    const [op, words] = [this.#begin(key), [JSON.stringify(value), ...expiry(ttlMs)]];
    if (!this.#options.feed) return { version: await op.call("SET", [key], ...words), value };
    const { outcome } = await this.#write(op, undefined, "CAS", "ANY", ...words);
    return { version: outcome[1], value };
  }

  /**
   * @param {string} key @param {T} value @param {{ ttlMs?: number, once?: string }} [options]
   * @returns {Promise<Entry<T> | null>} null if the key exists
   */
  async create(key, value, { ttlMs, once } = {}) {
    const [op, words] = [this.#begin(key), [JSON.stringify(value), ...expiry(ttlMs)]];
    const { outcome, applied } = await this.#write(op, once, "CAS", "ABSENT", ...words);
    if (applied) return this.#read(op);
    return outcome[0] === "OK" ? { version: outcome[1], value } : null;
  }

  /** @param {string} key */
  async remove(key) {
    await this.#write(this.#begin(key), undefined, "DEL", "ANY");
  }

  /**
   * Stores `change(current value)`, calling it again whenever another writer was first.
   * @param {string} key
   * @param {(value: T) => T | Promise<T>} change
   * @param {{ once?: string, signal?: AbortSignal }} [options]
   * @returns {Promise<Entry<T>>}
   */
  async update(key, change, { once, signal } = {}) {
    const op = this.#begin(key, signal);
    let current = await this.#read(op);
    // `change` must not see this operation's own result, so each read is followed by a look at
    // the receipt.
    while (once === undefined || (await op.call("CHECK", [once], "ABSENT"))[0] === "OK") {
      signal?.throwIfAborted();
      const value = await change(current.value);
      const words = [current.version, JSON.stringify(value), "KEEPTTL", "GET"];
      const { outcome, applied } = await this.#write(op, once, "CAS", ...words);
      if (applied) break;
      if (outcome[0] === "OK") return { version: outcome[1], value };
      current = entry(key, outcome);
      if (await op.backOff()) {
        // The entry may have moved during the pause. If not, no payload is sent.
        const latest = await op.call("CHECK", [key], current.version, "GET");
        if (latest[0] !== "OK") current = entry(key, latest);
      }
    }
    return this.#read(op);
  }

  /**
   * Gives what the edit picks. A condition that doesn't hold is a RefusedError, with UNMET.
   * @param {string} key @param {Edit} edit @param {{ once?: string }} [options]
   */
  async edit(key, edit, { once } = {}) {
    const words = ["PRESENT", ...editWords(edit)];
    const { outcome, applied } = await this.#write(this.#begin(key), once, "EDIT", ...words);
    const [status, version, texts] = outcome;
    if (status !== "OK" && !(applied && status === "UNMET")) throw new RefusedError(key, status);
    return picked(edit.pick ?? [], version, texts);
  }

  /**
   * Sets a new TTL, and keeps the version. False unless the key is still at that version.
   * @param {string} key @param {string} version @param {number} ttlMs
   */
  async renew(key, version, ttlMs) {
    return (await this.#begin(key).call("RENEW", [key], version, "PX", ttlMs))[0] === "OK";
  }

  /**
   * Blocks while the witness and all the conditions hold.
   * @param {string} key @param {string} witness a version, ABSENT, PRESENT or ANY
   * @param {number} timeoutMs @param {{ when?: Condition[], signal?: AbortSignal }} [options]
   * @returns {Promise<Entry<T> | null>} null on timeout
   */
  async wait(key, witness, timeoutMs, { when, signal } = {}) {
    const [redis, deadline] = [this.#connect(), performance.now() + timeoutMs];
    try {
      do {
        // To the server, 0 would mean for ever.
        const ms = Math.max(1, Math.min(Math.ceil(deadline - performance.now()), SLICE_MS));
        const op = new Attempts(redis, key, this.#options, signal);
        const outcome = await op.call("WAIT", [key], witness, ms, ...editWords({ when }), "GET");
        if (outcome) return entry(key, outcome);
      } while (performance.now() < deadline);
      return null;
    } finally {
      redis.disconnect();
    }
  }

  /**
   * Yields the records after the one with this id, and then each new one.
   * @param {string} feed @param {string} [after] @param {{ signal?: AbortSignal }} [options]
   * @returns {AsyncGenerator<{ id: string, fields: Record<string, string> }>}
   */
  async *follow(feed, after = "0", { signal } = {}) {
    const redis = this.#connect();
    try {
      for (;;) {
        signal?.throwIfAborted();
        /** @type {[string, string[]][]} */
        const records = await redis.xrange(feed, `(${after}`, "+", "COUNT", 100);
        // XREAD only waits, as the shape of its reply depends on the client's settings.
        if (!records.length)
          await redis.xread("COUNT", 1, "BLOCK", SLICE_MS, "STREAMS", feed, after);
        for (const [id, flat] of records) {
          const pairs = flat.flatMap((name, i) => (i % 2 ? [] : [[name, flat[i + 1]]]));
          after = id;
          yield { id, fields: Object.fromEntries(pairs) };
        }
      }
    } finally {
      redis.disconnect();
    }
  }

  /** @param {string} key @param {AbortSignal} [signal] */
  #begin(key, signal) {
    return new Attempts(this.#redis, key, this.#options, signal);
  }

  /** A blocking call on the shared connection would stall every other caller. */
  #connect() {
    const [redis, options] = [this.#redis, { enableOfflineQueue: true }];
    const own = redis instanceof Redis ? redis.duplicate(options) : redis.duplicate([], options);
    // A command that fails reports the error.
    return own.on("error", () => {});
  }

  /**
   * The witness -1 matches nothing, so this reads. Unlike GET it tells a malformed entry, and
   * gives a legacy entry's digest, which moves when an old client writes.
   * @param {Attempts} op @returns {Promise<Entry<T>>}
   */
  async #read(op) {
    return entry(op.key, await op.call("CHECK", [op.key], -1, "GET"));
  }

  /**
   * Gives the step's outcome, and whether an earlier call has left the receipt.
   * @param {Attempts} op @param {string | undefined} once @param {string} name @param {Words} args
   * @returns {Promise<{ outcome: Outcome, applied: boolean }>}
   */
  async #write(op, once, name, ...args) {
    const { feed, feedLength, receiptMs } = this.#options;
    const keys = [op.key, feed, once].filter((key) => key !== undefined);
    if (keys.length === 1) return { outcome: await op.call(name, keys, ...args), applied: false };
    if (feed !== undefined) args.push("LOG", "MAXLEN", "~", feedLength, "NEW");
    if (once !== undefined) args.push("ONCE", receiptMs);
    const reply = await op.call("TXN", keys, name, ...args);
    return { outcome: reply[1], applied: once !== undefined && reply.at(-1)[0] === "EXISTS" };
  }
}

/** @param {number} [ttlMs] */
function expiry(ttlMs) {
  return ttlMs === undefined ? [] : ["PX", ttlMs];
}

/** @param {Edit} edit */
function editWords({ when = [], put = {}, incr = {}, append = {}, remove = [], pick = [] }) {
  /** @param {unknown} value */
  const json = (value) => JSON.stringify(value);
  return [
    ...when.map(([pointer, test, ...operand]) => ["IF", pointer, test, ...operand.map(json)]),
    ...Object.entries({ PUT: put, INCR: incr, APPEND: append }).flatMap(([name, operands]) =>
      Object.entries(operands).map(([pointer, value]) => [name, pointer, json(value)]),
    ),
    ...remove.map((pointer) => ["REMOVE", pointer]),
    ...pick.map((pointer) => ["PICK", pointer]),
  ].flat();
}

/** @param {string} key @param {Outcome} outcome */
function entry(key, [status, version, payload]) {
  if (version === null || status === "MALFORMED") throw new RefusedError(key, status);
  return { version, value: JSON.parse(payload) };
}

/** @param {string[]} pointers @param {string} version @param {string[]} [texts] @returns {Picked} */
function picked(pointers, version, texts) {
  const found = pointers.flatMap((name, i) => (texts?.[i] ? [[name, JSON.parse(texts[i])]] : []));
  return { version, value: Object.fromEntries(found) };
}
