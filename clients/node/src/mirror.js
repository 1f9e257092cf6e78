// A local copy of a recorded prefix, as a map that keeps itself current.
import { AsyncLocalStorage } from "node:async_hooks";
import { wrong } from "./arguments.js";
import { textOf } from "./bytes.js";
import { entry } from "./codec.js";
import { Attempts } from "./retry.js";
import { track } from "./tracking.js";

/** @import { Entry } from "./codec.js" */
/** @import { Options } from "./options.js" */
/** @import { Stored } from "./replay.js" */
/**
 * A change to a mirror. It has an entry, or else the error that decoding it gave. A delete has what
 * the mirror last held, and its cause: "expired", "evicted", "removed", or null if a listing found
 * the key gone.
 * @template T
 * @typedef {object} MirrorChange
 * @property {string} key
 * @property {"create" | "update" | "delete"} op
 * @property {Entry<T> | null} entry
 * @property {string | null} cause
 * @property {Error | null} error
 */
/** @template T @typedef {(changes: MirrorChange<T>[], mirror: Mirror<T>) => unknown} Listener */

/**
 * A read-only map of keys to entries. Its values are shared, so don't change them. Once the mirror
 * has ended, every read throws the reason.
 * @template T
 */
export class Mirror {
  /** @type {Map<string, Entry<T>>} */
  #entries = new Map();
  /** @type {Map<string, Error>} */
  #errors = new Map();
  #caughtUp = false;
  /** Its reason is why the mirror has ended. */
  #end = new AbortController();
  #op;
  #closed = false;
  /** Whether anyone would be given a failure. */
  #awaited = false;
  #running;
  /** Tells the listener's own code from other code that runs while that awaits. */
  #context = new AsyncLocalStorage();
  /** Stands for the call of the listener that is running. @type {object | null} */
  #call = null;

  /**
   * Use `store.mirror`.
   * @param {Attempts} call has the prefix as its key @param {Listener<T> | null | undefined} listener
   * @param {(mirror: Mirror<T>) => void} ready @param {(reason: unknown) => void} failed
   */
  constructor({ redis, key, options, signal }, listener, ready, failed) {
    if (listener != null && typeof listener !== "function") {
      throw wrong("the listener", "a function", listener);
    }
    signal?.throwIfAborted();
    this.#op = new Attempts(redis, key, options, this.#end.signal);
    const cancel = () => this.#end.abort(signal?.reason);
    signal?.addEventListener("abort", cancel);
    this.#running = this.#keep(listener, ready, failed).finally(() =>
      signal?.removeEventListener("abort", cancel),
    );
  }

  /** False while the mirror recovers, when the map has its last exact state, and once it has ended. */
  get caughtUp() {
    return this.#caughtUp && !this.#end.signal.aborted;
  }

  /** The entries that can't be decoded, which the map leaves out. @returns {ReadonlyMap<string, Error>} */
  get errors() {
    this.#end.signal.throwIfAborted();
    return new Map(this.#errors);
  }

  get size() {
    return this.#map.size;
  }

  /** @param {string} key */
  get(key) {
    return this.#map.get(key);
  }

  /** @param {string} key */
  has(key) {
    return this.#map.has(key);
  }

  keys() {
    return new Map(this.#map).keys();
  }

  values() {
    return new Map(this.#map).values();
  }

  /** Like every iteration, it has the entries at one instant, which later changes leave alone. */
  entries() {
    return new Map(this.#map).entries();
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  /** @param {(entry: Entry<T>, key: string, mirror: Mirror<T>) => void} visit @param {unknown} [self] */
  forEach(visit, self) {
    this.#map.forEach((entry, key) => visit.call(self, entry, key, this));
  }

  /** Settles when the mirror has ended and its listener has returned. It rejects unless it was closed. */
  async wait() {
    if (this.#call && this.#call === this.#context.getStore()) {
      throw new Error("a listener can't wait for its own mirror");
    }
    this.#awaited = true;
    await this.#running;
    if (!this.#closed) this.#end.signal.throwIfAborted();
  }

  /** Ends the mirror and its connection at once. The listener isn't called again. */
  close() {
    this.#closed ||= !this.#end.signal.aborted;
    this.#end.abort(new Error(`the mirror of ${JSON.stringify(this.#op.key)} is closed`));
  }

  get #map() {
    this.#end.signal.throwIfAborted();
    return this.#entries;
  }

  /**
   * @param {Listener<T> | null | undefined} listener
   * @param {(mirror: Mirror<T>) => void} ready @param {(reason: unknown) => void} failed
   */
  async #keep(listener, ready, failed) {
    const { signal } = this.#end;
    let returned = false;
    try {
      for await (const batch of track(this.#op, signal)) {
        signal.throwIfAborted();
        const changes = (batch ?? []).map(([name, now]) => this.#apply(name, now));
        this.#caughtUp = batch !== null;
        if (listener) await this.#context.run((this.#call = {}), listener, changes, this);
        this.#call = null;
        if (!this.#closed) signal.throwIfAborted();
        if (!returned) ready(this);
        returned = true;
      }
    } catch (error) {
      if (returned && !signal.aborted && !this.#awaited) {
        process.emitWarning(`the mirror of ${JSON.stringify(this.#op.key)} has ended: ${error}`);
      }
      this.#end.abort(error);
      failed(signal.reason);
    } finally {
      this.#context.disable();
    }
  }

  /** @param {string} name @param {Stored | string | null} now @returns {MirrorChange<T>} */
  #apply(name, now) {
    const key = fromLatin1(name).slice(this.#op.full("").length);
    const before = { entry: this.#entries.get(key) ?? null, error: this.#errors.get(key) ?? null };
    this.#errors.delete(key);
    if (now === null || typeof now === "string") {
      this.#entries.delete(key);
      return { key, op: "delete", cause: now, ...before };
    }
    const op = before.entry || before.error ? "update" : "create";
    try {
      const entry = decode(this.#op.options, key, now);
      this.#entries.set(key, entry);
      return { key, op, cause: null, entry, error: null };
    } catch (thrown) {
      const error = thrown instanceof Error ? thrown : new Error(String(thrown));
      this.#entries.delete(key);
      this.#errors.set(key, error);
      return { key, op, cause: null, entry: null, error };
    }
  }
}

const fromLatin1 = (/** @type {string} */ bytes) => textOf(Buffer.from(bytes, "latin1"));

/** @param {Options} options @param {string} key @param {Stored} stored */
function decode(options, key, { version, payload }) {
  if (!key.isWellFormed()) throw new TypeError(`the key ${JSON.stringify(key)} isn't UTF-8`);
  return entry(options, key, version, fromLatin1(payload));
}
