// JSON state on vstate, for ioredis. Copy this file into your project.
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "ioredis";

/**
 * A version stays a string: a number would round it.
 * @template T
 * @typedef {{ version: string, value: T }} Entry
 */
/** @typedef {[status: string, version: string, payload: string]} Outcome */
/** @typedef {typeof DEFAULTS} Options */

const DEFAULTS = {
  attempts: 30,
  windowMs: 10_000,
  firstPauseMs: 5,
  longestPauseMs: 250,
  receiptMs: 600_000,
};

/** The entry is MISSING or MALFORMED, so a retry can't help. */
export class RefusedError extends Error {
  /** @param {string} key @param {string} status */
  constructor(key, status) {
    super(`can't update ${JSON.stringify(key)}: it is ${status}`);
    this.name = "RefusedError";
    this.key = key;
    this.status = status;
  }
}

/** Other writers kept winning. */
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

/** @template {object} T */
export class Store {
  #redis;
  #options;

  /**
   * @param {import("ioredis").Redis | import("ioredis").Cluster} redis
   * @param {Partial<Options>} [options]
   */
  constructor(redis, options) {
    this.#redis = redis;
    this.#options = { ...DEFAULTS, ...options };
  }

  /** @param {string} key @returns {Promise<Entry<T> | null>} */
  async get(key) {
    const reply = await this.#call("GET", [key]);
    return reply && { version: reply[0], value: JSON.parse(reply[1]) };
  }

  /** @param {string} key @param {T} value @param {number} [ttlMs] @returns {Promise<Entry<T>>} */
  async put(key, value, ttlMs) {
    const expiry = ttlMs === undefined ? [] : ["PX", ttlMs];
    return { version: await this.#call("SET", [key], JSON.stringify(value), ...expiry), value };
  }

  /** @param {string} key */
  async remove(key) {
    await this.#call("DEL", [key], "ANY");
  }

  /**
   * Stores `change(current value)`, calling it again whenever another writer was first.
   *
   * ioredis resends a command whose reply was lost, which can apply a change twice. To prevent
   * that, name a receipt key in `once`: one per operation, in the key's cluster slot. Calling
   * again with the same receipt changes nothing, and returns the current entry.
   *
   * Aborting `signal` rejects before the next attempt, also during a pause.
   *
   * @param {string} key
   * @param {(value: T) => T | Promise<T>} change
   * @param {{ once?: string, signal?: AbortSignal }} [options]
   * @returns {Promise<Entry<T>>}
   */
  async update(key, change, { once, signal } = {}) {
    const start = performance.now();
    let current = await this.#read(key);
    for (let attempts = 1; ; attempts++) {
      signal?.throwIfAborted();
      const value = await change(current.value);
      const { outcome, appliedBefore } = await this.#swap(key, current.version, value, once);
      if (appliedBefore) return this.#read(key);
      if (outcome[0] === "OK") return { version: outcome[1], value };
      current = entry(key, outcome);

      const spent = performance.now() - start;
      const left = this.#options.windowMs - spent;
      if (attempts >= this.#options.attempts) {
        throw new GaveUpError(key, attempts, spent, "attempt cap");
      }
      // The first replay is made at once, however late it is.
      if (attempts === 1) continue;
      if (left <= 0) throw new GaveUpError(key, attempts, spent, "time window");
      await sleep(Math.min(pauseMs(this.#options, attempts - 2), left), null, { signal });
      // The entry may have moved during the pause. If not, no payload is sent.
      const latest = await this.#call("CHECK", [key], current.version, "GET");
      if (latest[0] !== "OK") current = entry(key, latest);
    }
  }

  /**
   * The witness -1 matches nothing, so this reads. Unlike GET it tells a malformed entry, and
   * gives a legacy entry's digest, which moves when an old client writes.
   * @param {string} key @returns {Promise<Entry<T>>}
   */
  async #read(key) {
    return entry(key, await this.#call("CHECK", [key], -1, "GET"));
  }

  /**
   * @param {string} key @param {string} version @param {T} value @param {string} [once]
   * @returns {Promise<{ outcome: Outcome, appliedBefore?: boolean }>}
   */
  async #swap(key, version, value, once) {
    const step = [version, JSON.stringify(value), "KEEPTTL", "GET"];
    if (once === undefined) return { outcome: await this.#call("CAS", [key], ...step) };
    const steps = ["CAS", ...step, "ONCE", this.#options.receiptMs];
    const [, outcome, receipt] = await this.#call("TXN", [key, once], ...steps);
    return { outcome, appliedBefore: receipt[0] === "EXISTS" };
  }

  /**
   * ioredis's `call` knows no module's keys, so it would neither prefix nor route them.
   * @param {string} name @param {string[]} keys @param {(string | number)[]} args
   */
  #call(name, keys, ...args) {
    const prefixed = keys.map((key) => (this.#redis.options.keyPrefix ?? "") + key);
    const words = [...(name === "TXN" ? [keys.length] : []), ...prefixed, ...args];
    const command = new Command(`VSTATE.${name}`, words, { replyEncoding: "utf8" });
    command.getKeys = () => prefixed;
    this.#redis.sendCommand(command);
    return command.promise;
  }
}

/** @param {string} key @param {Outcome} outcome */
function entry(key, [status, version, payload]) {
  if (status !== "STALE") throw new RefusedError(key, status);
  return { version, value: JSON.parse(payload) };
}
