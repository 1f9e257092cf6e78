// Read, change and swap, until no other writer gets in between.
import { createHash } from "node:crypto";
import { swapWords } from "./clauses.js";
import { checkFrame, encode, entry } from "./codec.js";
import { ReceiptError, RefusedError } from "./errors.js";
import { beside } from "./keys.js";
import { receiptFor, send, withLog } from "./writes.js";

/** @import { Write } from "./clauses.js" */
/** @import { Entry, Outcome } from "./codec.js" */
/** @import { Attempts } from "./retry.js" */
/** @import { Part } from "./writes.js" */

// A negative witness makes the server report a legacy entry's digest in place of its version 0.
const ASK_FOR_DIGEST = -1;

/** One call of `updateMany`, or with `single` of `update`, whose key must exist. */
export class Update {
  #op;
  #keys;
  #once;
  #single;
  #write;
  /** @type {Map<string, [version: string, payload: string] | null>} */
  #held = new Map();

  /**
   * @param {Attempts} op @param {readonly string[]} keys
   * @param {Write & { once?: string }} options @param {boolean} single
   */
  constructor(op, keys, { once, ...write }, single) {
    if (!Array.isArray(keys) || !keys.length) throw new TypeError("an update needs a list of keys");
    this.#op = op;
    this.#keys = [...new Set(keys)];
    this.#once = once;
    this.#single = single;
    this.#write = swapWords(write);
  }

  /** @param {(values: any) => any} change @returns {Promise<Record<string, any>>} */
  async run(change) {
    const [op, once] = [this.#op, this.#once];
    const receipt = receiptFor(op, once, true);
    await this.#read();
    // `change` must not see this operation's own result, so each read is followed by a look at
    // the receipt.
    while (once === undefined || !(await this.#wasApplied(once))) {
      op.signal?.throwIfAborted();
      const changes = await this.#ask(change);
      const parts = this.#steps(changes);
      if (once !== undefined) {
        parts.push([this.#marker(once), ["RENEW", "ANY", "PX", op.options.receiptMs]]);
      }
      const outcomes = await send(op, withLog(op, parts, receipt));
      if (outcomes.every(([status]) => status === "OK")) return this.#written(changes, outcomes);
      if (receipt && outcomes[parts.length - 1][0] !== "OK") {
        if (once === undefined) break;
        continue;
      }
      await this.#learn(outcomes);
      // An entry may have moved during the pause. If not, no payload is sent.
      if (await op.backOff()) await this.#learn(await send(op, this.#steps(new Map())));
    }
    await this.#read();
    return this.#byKey((key) => this.#entry(key));
  }

  /** @param {(values: any) => any} change @returns {Promise<Map<string, unknown>>} */
  async #ask(change) {
    const [values, [key]] = [this.#byKey((key) => this.#entry(key)?.value ?? null), this.#keys];
    if (this.#single) return new Map([[key, await change(values[key])]]);
    const changes = new Map(Object.entries(await change(values)));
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
      return [full, ["CAS", witness, payload, ...this.#write, "GET"]];
    });
  }

  /** @param {Map<string, unknown>} changes @param {Outcome[]} outcomes */
  #written(changes, outcomes) {
    return this.#byKey((key, i) => {
      const version = outcomes[i][1];
      return changes.has(key) ? version && { version, value: changes.get(key) } : this.#entry(key);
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

  async #read() {
    const full = this.#keys.map((key) => this.#op.full(key));
    const reply = await this.#op.call(this.#single ? "VSTATE.GET" : "VSTATE.MGET", full[0], full);
    const found = this.#single ? [reply] : reply;
    for (const [i, key] of this.#keys.entries())
      await this.#hold(key, found[i]?.[0], found[i]?.[1]);
  }

  /** @param {Outcome[]} outcomes */
  async #learn(outcomes) {
    for (const [i, key] of this.#keys.entries()) {
      const [status, version, payload] = outcomes[i];
      if (status !== "OK") await this.#hold(key, version, payload);
    }
  }

  /** @param {string} key @param {string | null | undefined} version @param {string} payload */
  async #hold(key, version, payload) {
    if (version === "0") {
      // Version 0 stays when an old client writes, whereas the digest moves.
      [[, version, payload]] = await send(this.#op, [
        [this.#op.full(key), ["CHECK", ASK_FOR_DIGEST, "GET"]],
      ]);
    }
    if (version) checkFrame(key, version, payload);
    else if (this.#single) throw new RefusedError(key, "MISSING");
    this.#held.set(key, version ? [version, payload] : null);
  }

  /** @param {string} once */
  #marker(once) {
    const keys = this.#keys.map((key) => this.#op.full(key)).join("\0");
    const name = createHash("sha256").update(keys).digest("hex").slice(0, 24);
    return beside(this.#op.full(once), name);
  }

  /**
   * An update sends other bytes each time, so the server can't tell that a receipt is its own.
   * Therefore it creates a marker that is named after its keys, and renews that in its transaction.
   * Only the receipt of an update of these keys then holds the marker's version.
   * @param {string} once
   */
  async #wasApplied(once) {
    const [[status, , receipt], [, version]] = await send(this.#op, [
      [this.#op.full(once), ["CHECK", "ABSENT", "GET"]],
      [this.#marker(once), ["CAS", "ABSENT", "{}", "PX", this.#op.options.receiptMs]],
    ]);
    if (status !== "OK" && !(version && receipt.includes(version))) throw new ReceiptError(once);
    return status !== "OK";
  }
}
