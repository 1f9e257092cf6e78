// Applying a recorded prefix's records to the stored payloads. Every string here is bytes.

/** @typedef {{ version: string, payload: string }} Stored */
/**
 * By key, what it holds now. For a key that is gone it has the cause, or null if that isn't known.
 * @typedef {Map<string, Stored | string | null>} Batch
 */
/**
 * The changes that a batch makes. A key may have a delete and then a create.
 * @typedef {[string, Stored | string | null][]} Net
 */

/** The records can't be applied to what is held, so the prefix must be listed again. */
export class OutOfStepError extends Error {}

export class Replay {
  #prefix;
  #held;
  #strict;
  /** The transaction that hasn't ended yet. @type {Batch} */
  #open = new Map();
  /** Its expiries and evictions, which a later create mustn't hide. @type {Batch} */
  #lapses = new Map();

  /**
   * A listing has each key as of some moment, so its replay isn't `strict`: it passes over `changes`
   * that the listing has already seen.
   * @param {string} prefix @param {Map<string, Stored>} held @param {boolean} strict
   */
  constructor(prefix, held, strict) {
    this.#prefix = prefix;
    this.#held = held;
    this.#strict = strict;
  }

  /**
   * If the record ends a transaction, this applies that to what is held, and gives its net effect.
   * @param {Record<string, string | undefined>} fields
   */
  take(fields) {
    const { key, op = "", more, cause = "removed" } = fields;
    if (op === "reset" && Object.keys(fields).length === 1) {
      throw new OutOfStepError("the feed was reset");
    }
    if (key === undefined || more === undefined || !/^(create|update|delete)$/.test(op)) return;
    if (key.startsWith(this.#prefix)) {
      const now = op === "delete" ? cause : this.#written(key, fields);
      if (now !== undefined) this.#open.set(key, now);
      if (op === "delete" && cause !== "removed" && !this.#lapses.has(key))
        this.#lapses.set(key, cause);
    }
    if (more !== "0") return;
    const net = [this.#lapses, this.#open].flatMap((batch) => settle(this.#held, batch));
    [this.#lapses, this.#open] = [new Map(), new Map()];
    return net;
  }

  /** @param {string} key @param {Record<string, string | undefined>} fields */
  #written(key, { version = "", previous, new: whole, changes }) {
    if (!/^-?\d+$/.test(version)) return;
    if (whole !== undefined) return { version, payload: whole };
    if (changes === undefined) return;
    const base = this.#open.get(key) ?? this.#held.get(key);
    if (typeof base === "object") {
      // A write that LOG records in the same stream comes twice.
      if (base.version === version) return;
      const payload = base.version === previous ? spliced(base.payload, changes) : null;
      if (payload !== null) return { version, payload };
    }
    if (this.#strict) throw new OutOfStepError("a record's changes don't fit");
  }
}

/**
 * Applies a batch, and gives the part of it that made a difference.
 * @param {Map<string, Stored>} held @param {Batch} batch
 */
export function settle(held, batch) {
  /** @type {Net} */
  const net = [];
  for (const [key, now] of batch) {
    if (now === null || typeof now === "string") {
      if (held.delete(key)) net.push([key, now]);
      continue;
    }
    const before = held.get(key);
    if (before?.version === now.version && before.payload === now.payload) continue;
    held.set(key, now);
    net.push([key, now]);
  }
  return net;
}

/** Null if the changes don't fit. @param {string} base @param {string} changes */
function spliced(base, changes) {
  const head = /(\d+),(\d+),(\d+):/y;
  const parts = [];
  let kept = 0;
  while (head.lastIndex < changes.length) {
    const found = head.exec(changes);
    if (!found) return null;
    const [offset, count, length] = found.slice(1).map(Number);
    const end = head.lastIndex + length;
    if (offset < kept || offset + count > base.length || changes[end] !== ";") return null;
    parts.push(base.slice(kept, offset), changes.slice(head.lastIndex, end));
    [kept, head.lastIndex] = [offset + count, end + 1];
  }
  // Unlike `+`, `join` copies, and so lets go of the earlier payload.
  return [...parts, base.slice(kept)].join("");
}
