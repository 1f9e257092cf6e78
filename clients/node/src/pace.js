// How many records or entries a mirror asks for at a time.

/** @import { Net } from "./replay.js" */

const [FEW, MOST, PAGE_BYTES] = [8, 100, 4 << 20];

/** @param {Iterable<number>} sizes */
const fitting = (sizes) => Math.floor(PAGE_BYTES / [...sizes].reduce((a, b) => Math.max(a, b), 1));

export class Pace {
  #wanted = FEW;
  /** The sizes of those held payloads that could make a page too large. @type {Map<string, number>} */
  #large;

  /** @param {Pace} [other] has the same payloads */
  constructor(other) {
    this.#large = other ? other.#large : new Map();
  }

  /** One huge entry leaves a few a page, or the mirror couldn't keep up with the others. */
  get count() {
    return Math.min(this.#wanted, Math.max(FEW, fitting(this.#large.values())));
  }

  /** @param {Net} changes */
  hold(changes) {
    for (const [key, now] of changes) {
      const size = now && typeof now === "object" ? now.payload.length : 0;
      if (size > PAGE_BYTES / MOST) this.#large.set(key, size);
      else this.#large.delete(key);
    }
    return changes;
  }

  /** Pages grow only while they are full. @param {number[]} sizes */
  saw(sizes) {
    const wanted = Math.max(FEW, sizes.length * (sizes.length === this.count ? 4 : 1));
    this.#wanted = Math.max(
      1,
      Math.min(MOST, wanted, sizes.length ? fitting(sizes) : this.#wanted),
    );
  }
}
