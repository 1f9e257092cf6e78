// Read, change and swap, until no other writer gets in between.
import { optionalKey, record, text } from "./arguments.js";
import { swapWords } from "./clauses.js";
import { checkFrame, encode, entry } from "./codec.js";
import { ReceiptError, RefusedError } from "./errors.js";
import { ask, guarded, outcomesIn } from "./sending.js";

/** @import { Write } from "./clauses.js" */
/** @import { Entry, Outcome } from "./codec.js" */
/** @import { Attempts } from "./retry.js" */
/** @import { Part } from "./sending.js" */

/** One call of `updateMany`, or with `single` of `update`, whose key must exist. */
export class Update {
  #op;
  #keys;
  #once;
  #single;
  #write;
  /** @type {Map<string, [version: string, payload: string] | null>} */
  #held = new Map();
  /** What the codec makes of each payload, where that isn't the payload itself. @type {Map<string, string>} */
  #bases = new Map();

  /**
   * @param {Attempts} op @param {readonly string[]} keys
   * @param {Write & { once?: string | null }} options @param {boolean} single
   */
  constructor(op, keys, { once, ...write }, single) {
    if (!Array.isArray(keys) || !keys.length) throw new TypeError("an update needs a list of keys");
    this.#op = op;
    this.#keys = [...new Set(keys)].map((key) => text(key));
    this.#once = optionalKey(once, "once");
    this.#single = single;
    this.#write = swapWords(write);
  }

  /**
   * @param {(values: any) => any} change @param {Part | undefined} log
   * @returns {Promise<Record<string, any>>}
   */
  async run(change, log) {
    const op = this.#op;
    // Each read comes with a look at a named receipt, so `change` never sees its own result.
    let applied = await this.#read();
    while (!applied) {
      op.signal?.throwIfAborted();
      const changes = await this.#ask(change);
      const parts = [...this.#steps(changes), ...(log ? [log] : [])];
      const outcomes = await guarded(op, this.#withReceipt(parts, op.options.receiptMs));
      if (outcomes.every(([status]) => status === "OK")) return this.#written(changes, outcomes);
      applied = this.#learn(outcomes);
      // An entry may have moved during the pause. If not, no payload is sent.
      if (!applied && (await op.backOff())) {
        applied = this.#learn(await this.#look(this.#steps(new Map())));
      }
    }
    return this.#byKey((key) => this.#entry(key));
  }

  /** @param {(values: any) => any} change @returns {Promise<Map<string, unknown>>} */
  async #ask(change) {
    const [values, [key]] = [this.#byKey((key) => this.#entry(key)?.value ?? null), this.#keys];
    // This comes first, since `change` may alter a value in place.
    this.#bases.clear();
    for (const [key, held] of this.#held) {
      const base = held && encode(this.#op.options, values[key]);
      if (base && base !== held[1]) this.#bases.set(key, base);
    }
    if (this.#single) return new Map([[key, await change(values[key])]]);
    const changes = new Map(Object.entries(record(await change(values), "the change's result")));
    const unread = [...changes.keys()].filter((key) => !this.#held.has(key));
    if (unread.length) throw new TypeError(`the change names keys that weren't read: ${unread}`);
    return changes;
  }

  /** @param {Map<string, unknown>} changes @returns {Part[]} */
  #steps(changes) {
    return this.#keys.map((key) => {
      const [full, witness] = [this.#op.full(key), this.#held.get(key)?.[0] ?? "ABSENT"];
      if (!changes.has(key)) return [full, ["CHECK", witness, "GET"]];
      if (changes.get(key) === null && !this.#single) return [full, ["DEL", witness, "GET"]];
      const payload = encode(this.#op.options, changes.get(key));
      const base = this.#bases.get(key);
      return [
        full,
        ["CAS", witness, payload, ...(base ? ["BASE", base] : []), ...this.#write, "GET"],
      ];
    });
  }

  /** @param {Map<string, unknown>} changes @param {Outcome[]} outcomes */
  #written(changes, outcomes) {
    return this.#byKey((key, i) => {
      const [[, version, merged], value] = [outcomes[i], changes.get(key)];
      if (!changes.has(key)) return this.#entry(key);
      if (!version || value === null) return null;
      const differs = merged && this.#bases.has(key);
      return differs ? entry(this.#op.options, key, version, merged) : { version, value };
    });
  }

  /** @param {(key: string, place: number) => unknown} make */
  #byKey(make) {
    return Object.fromEntries(this.#keys.map((key, i) => [key, make(key, i)]));
  }

  /** @param {string} key @returns {Entry<unknown> | null} */
  #entry(key) {
    const held = this.#held.get(key);
    return held ? entry(this.#op.options, key, ...held) : null;
  }

  /**
   * An update sends other bytes each time, so it tells the server what counts as the same.
   * @param {Part[]} parts @param {number} lifeMs @returns {Part[]}
   */
  #withReceipt(parts, lifeMs) {
    if (!this.#once) return parts;
    const same = JSON.stringify(["update", ...this.#keys.map((key) => this.#op.full(key))]);
    return [...parts, [this.#op.full(this.#once), ["ONCE", lifeMs, "AS", same]]];
  }

  /** Tells whether the named receipt says that this update has been applied. */
  async #read() {
    const full = this.#keys.map((key) => this.#op.full(key));
    if (this.#once) {
      return this.#learn(await this.#look(full.map((key) => [key, ["CHECK", "ANY", "GET"]])), true);
    }
    const reply = await this.#op.call(this.#single ? "VSTATE.GET" : "VSTATE.MGET", full[0], full);
    const found = this.#single ? [reply] : reply;
    this.#keys.forEach((key, i) => this.#hold(key, found[i]?.[0], found[i]?.[1]));
    return false;
  }

  /** @param {Part[]} checks */
  async #look(checks) {
    const [op, parts] = [this.#op, this.#withReceipt(checks, 0)];
    const outcomes = outcomesIn(await ask(op, parts));
    // The call that applied it may be the one that no replica confirmed.
    return op.options.confirm && outcomes.at(-1)?.[0] === "APPLIED" ? guarded(op, parts) : outcomes;
  }

  /** @param {Outcome[]} outcomes */
  #learn(outcomes, every = false) {
    const last = outcomes.at(-1)?.[0];
    if (this.#once && last === "EXISTS") throw new ReceiptError(this.#once);
    this.#keys.forEach((key, i) => {
      const [status, version, payload] = outcomes[i];
      if (every || status !== "OK") this.#hold(key, version, payload);
    });
    return last === "APPLIED";
  }

  /** @param {string} key @param {string | null | undefined} version @param {string} payload */
  #hold(key, version, payload) {
    if (version) checkFrame(key, version, payload);
    else if (this.#single) throw new RefusedError(key, "MISSING");
    this.#held.set(key, version ? [version, payload] : null);
  }
}
