import { known, list, text } from "./arguments.js";
import { logWords, pickWords } from "./clauses.js";
import { entry, picked } from "./codec.js";
import { RefusedError } from "./errors.js";
import { extent, follow } from "./feeds.js";
import { Mirror } from "./mirror.js";
import { withDefaults } from "./options.js";
import { fetchAll, scan, waitAny } from "./reads.js";
import { Attempts } from "./retry.js";
import { Transaction, ttlOptions } from "./transaction.js";
import { Update } from "./updates.js";
import { commit, commitEvenIfFull } from "./writes.js";

/** @import { Condition, Edit, Tests, Write } from "./clauses.js" */
/** @import { Entry, Picked } from "./codec.js" */
/** @import { FeedRecord } from "./feeds.js" */
/** @import { Listener } from "./mirror.js" */
/** @import { Options } from "./options.js" */
/** @import { Change } from "./reads.js" */
/** @import { Client } from "./retry.js" */
/** @import { Origin, Step } from "./transaction.js" */
/** @typedef {{ once?: string | null }} Once */
/** @typedef {Write & Once & { signal?: AbortSignal }} Updating */
/** @typedef {{ when?: Condition[], signal?: AbortSignal }} Until */

const UPDATING = ["once", "signal", "ttlMs", "ifNew", "ifChanged"];

/**
 * JSON state on vstate. A write that ioredis resends after a lost reply applies once.
 *
 * To make a call safe to repeat as well, name a receipt key in `once`: one for each operation, in
 * the key's cluster slot. If a different command has used it, the call throws a ReceiptError.
 *
 * A witness is a version, "ABSENT", "PRESENT" or "ANY". Aborting a `signal` rejects: at once in a
 * pause, and within a second in a wait.
 *
 * @template {object} [T=Record<string, any>]
 */
export class Store {
  #redis;
  #options;
  /** @type {Origin} */
  #origin;

  /** @param {Client} redis @param {Partial<Options>} [options] */
  constructor(redis, options = {}) {
    this.#redis = redis;
    this.#options = withDefaults(options);
    const [{ feed }, prefix] = [this.#options, redis.options.keyPrefix ?? ""];
    const words = logWords(this.#options);
    this.#origin = {
      options: this.#options,
      prefix,
      log: feed ? [prefix + feed, words] : undefined,
    };
  }

  /** @param {string} key @returns {Promise<Entry<T> | null>} */
  async get(key) {
    const op = this.#begin(key);
    const reply = await op.call("VSTATE.GET", op.full(key), [op.full(key)]);
    return reply && entry(this.#options, key, reply[0], reply[1]);
  }

  /**
   * Reads at one instant; in a cluster, at one instant for each hash tag.
   * @param {readonly string[]} keys @returns {Promise<(Entry<T> | null)[]>}
   */
  async getMany(keys) {
    const all = await fetchAll(this.#redis, this.#options, keys);
    return keys.map((key) => {
      const found = all.get(key);
      return found ? entry(this.#options, key, ...found) : null;
    });
  }

  /**
   * Reads some members, by pointer or by path.
   * @param {string} key @param {[string, ...string[]]} pick @returns {Promise<Picked | null>}
   */
  async pick(key, ...pick) {
    const op = this.#begin(key);
    const reply = await op.call("VSTATE.GET", op.full(key), [op.full(key), ...pickWords(pick)]);
    return reply && { version: reply[0], value: picked(this.#options, pick, reply[1]) };
  }

  /**
   * Yields each key that starts with the prefix and holds a JSON object, with its entry.
   * @param {string} prefix @returns {AsyncGenerator<[key: string, entry: Entry<T>]>}
   */
  scan(prefix) {
    return scan(this.#redis, this.#options, prefix);
  }

  /**
   * Replaces whatever the key holds, and its TTL.
   * @param {string} key @param {T} value @param {number | { ttlMs?: number } & Once} [ttlMs]
   * @returns {Promise<Entry<T>>}
   */
  async put(key, value, ttlMs) {
    const { once, ...ttl } = known(ttlOptions(ttlMs), ["ttlMs", "once"]);
    return this.#apply(this.transaction().put(key, value, ttl), once);
  }

  /**
   * @param {string} key @param {T} value
   * @param {number | { ttlMs?: number } & Once} [options] a number is the TTL
   * @returns {Promise<Entry<T> | null>} null if the key exists
   */
  async create(key, value, options) {
    const { once, ...ttl } = known(ttlOptions(options), ["ttlMs", "once"]);
    try {
      return await this.#apply(this.transaction().create(key, value, ttl), once);
    } catch (error) {
      if (error instanceof RefusedError) return null;
      throw error;
    }
  }

  /**
   * Writes if the witness and the conditions hold, or else throws a RefusedError.
   * @param {string} key @param {string} witness @param {T} value
   * @param {Tests & Write & Once} [options]
   */
  async putIf(key, witness, value, options = {}) {
    const { once, ...rest } = known(options, [
      "when",
      "pick",
      "ttlMs",
      "ifNew",
      "ifChanged",
      "once",
    ]);
    return this.#apply(this.transaction().putIf(key, witness, value, rest), once);
  }

  /** @param {string} key @param {Once} [options] */
  async remove(key, options = {}) {
    await this.#apply(
      this.transaction().remove(key),
      known(options, ["once"]).once,
      commitEvenIfFull,
    );
  }

  /**
   * Removes and gives what `was` picks, or else throws a RefusedError.
   * @param {string} key @param {string} witness @param {Tests & Once} [options]
   */
  async removeIf(key, witness, options = {}) {
    const { once, ...tests } = known(options, ["when", "pick", "once"]);
    return this.#apply(this.transaction().removeIf(key, witness, tests), once, commitEvenIfFull);
  }

  /**
   * Gives what the edit picks. A condition that doesn't hold is a RefusedError, with UNMET.
   * @param {string} key @param {Edit} edit @param {Write & Once & { witness?: string }} [options]
   */
  async edit(key, edit, options = {}) {
    const { once, ...rest } = known(options, ["witness", "ttlMs", "ifNew", "ifChanged", "once"]);
    return this.#apply(this.transaction().edit(key, edit, rest), once);
  }

  /**
   * Sets a new TTL, or none for null, and keeps the version. False unless that is the key's.
   * @param {string} key @param {string} version @param {number | null} ttlMs
   */
  async renew(key, version, ttlMs) {
    try {
      await this.#apply(this.transaction().renew(key, version, ttlMs), null, commitEvenIfFull);
      return true;
    } catch (error) {
      if (error instanceof RefusedError) return false;
      throw error;
    }
  }

  /** An empty transaction, to add steps to and then `commit`. @returns {Transaction<T>} */
  transaction() {
    return new Transaction(this.#origin, []);
  }

  /**
   * The same transaction, for steps that have this store's type and go to its feed.
   * @param {Transaction<any>} transaction @returns {Transaction<T>}
   */
  join(transaction) {
    return new Transaction(this.#origin, transaction.steps);
  }

  /**
   * Carries out all the steps, or throws a RefusedError for the first that doesn't hold.
   * @param {Transaction<any>} transaction @param {Once} [options]
   */
  async commit({ steps }, options = {}) {
    const { once } = known(options, ["once"]);
    if (steps.length) await commit(this.#begin(steps[0].key), [...steps], once);
  }

  /**
   * Stores `change(current value)`, calling it again whenever another writer was first. Members
   * that it leaves alone stay as they are stored.
   * @param {string} key @param {(value: T) => T | Promise<T>} change @param {Updating} [options]
   * @returns {Promise<Entry<T>>}
   */
  async update(key, change, options = {}) {
    const op = this.#begin(key, known(options, UPDATING).signal);
    return (await new Update(op, [key], options, true).run(change, this.#origin.log))[key];
  }

  /**
   * As `update`, in one transaction. Null stands for no key, so `change` can create and remove. A
   * key that it leaves out isn't written, but must not have changed either.
   * @template {string} K
   * @param {readonly K[]} keys
   * @param {(values: Record<K, T | null>) =>
   *   Partial<Record<NoInfer<K>, T | null>> | Promise<Partial<Record<NoInfer<K>, T | null>>>} change
   * @param {Updating} [options]
   * @returns {Promise<Record<K, Entry<T> | null>>}
   */
  async updateMany(keys, change, options = {}) {
    const op = this.#begin(list(keys)[0], known(options, UPDATING).signal);
    return new Update(op, keys, options, false).run(change, this.#origin.log);
  }

  /**
   * As `waitChange`, but it gives the entry, and throws a RefusedError if there is none.
   * @param {string} key @param {string} witness @param {number} timeoutMs @param {Until} [options]
   * @returns {Promise<Entry<T> | null>} null on timeout
   */
  async wait(key, witness, timeoutMs, options) {
    const change = await this.waitChange(key, witness, timeoutMs, options);
    if (change && !change.entry) throw new RefusedError(key, change.status);
    return change && change.entry;
  }

  /**
   * Blocks while the witness and all the conditions hold.
   * @param {string} key @param {string} witness @param {number} timeoutMs @param {Until} [options]
   * @returns {Promise<Change<T> | null>} null on timeout
   */
  async waitChange(key, witness, timeoutMs, options) {
    return (await this.waitAny({ [text(key)]: witness }, timeoutMs, options))[0] ?? null;
  }

  /**
   * Blocks while every key's witness and the conditions hold.
   * @param {Record<string, string>} witnesses @param {number} timeoutMs @param {Until} [options]
   * @returns {Promise<Change<T>[]>} empty on timeout
   */
  async waitAny(witnesses, timeoutMs, options = {}) {
    const until = known(options, ["when", "signal"]);
    return waitAny(this.#redis, this.#options, witnesses, timeoutMs, until);
  }

  /** The id to follow from, for a snapshot that is taken after this call. @param {string} feed */
  async position(feed) {
    return (await extent(this.#begin(feed))).last;
  }

  /**
   * Yields the records after the one with this id, and then each new one. "0" starts at the oldest,
   * and "$" at the end as it is now. Throws a GapError if records are gone.
   * @param {string} feed @param {string} [after] @param {{ signal?: AbortSignal }} [options]
   * @returns {AsyncGenerator<FeedRecord>}
   */
  follow(feed, after = "0", options = {}) {
    return follow(this.#begin(feed, known(options, ["signal"]).signal), after);
  }

  /**
   * A map of the entries under a prefix that `vstate.feeds` records. It is given once it has caught
   * up, and then keeps itself current.
   *
   * `listener(changes, mirror)` is called and awaited: for each listing, for each transaction, and
   * with no changes when the mirror falls behind. An error from it ends the mirror.
   * @param {string} prefix @param {Listener<T> | null} [listener]
   * @param {{ signal?: AbortSignal }} [options] @returns {Promise<Mirror<T>>}
   */
  async mirror(prefix, listener, options = {}) {
    const op = this.#begin(text(prefix, "a prefix"), known(options, ["signal"]).signal);
    return new Promise((ready, failed) => new Mirror(op, listener, ready, failed));
  }

  /** @param {string} key @param {AbortSignal} [signal] */
  #begin(key, signal) {
    return new Attempts(this.#redis, key, this.#options, signal);
  }

  /** @template R @param {Step<R>} step @param {unknown} once */
  async #apply(step, once, send = commit) {
    await send(this.#begin(step.key), [step], once);
    return step.result;
  }
}
