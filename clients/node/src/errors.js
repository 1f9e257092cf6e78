// The failures that are the store's own. All others are ioredis's.

/** A witness or a condition didn't hold, and nothing has changed. */
export class RefusedError extends Error {
  /**
   * @param {string} key @param {string} status
   * @param {{ version?: string | null, picked?: Record<string, unknown>, step?: number }} [details]
   */
  constructor(key, status, { version = null, picked = {}, step = 0 } = {}) {
    super(`can't use ${JSON.stringify(key)}: it is ${status}`);
    this.name = "RefusedError";
    this.key = key;
    this.status = status;
    /** The key's current version, or null if there is no key. */
    this.version = version;
    /** The picks from the stored payload. */
    this.picked = picked;
    /** The refused step's place in its transaction, from 0. */
    this.step = step;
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

/** A different command has used the receipt that was named in `once`. This one didn't apply. */
export class ReceiptError extends Error {
  /** @param {string} receipt */
  constructor(receipt) {
    super(`the receipt ${JSON.stringify(receipt)} belongs to a different command`);
    this.name = "ReceiptError";
    this.receipt = receipt;
  }
}

/**
 * A write reached the server too late to be told from a new one. An earlier send may have applied,
 * and no later one will.
 */
export class UnknownOutcomeError extends Error {
  /** @param {string} key @param {{ cause?: unknown }} [options] */
  constructor(key, options) {
    const write = `a write to ${JSON.stringify(key)}`;
    super(`${write} came too late to be judged: the outcome is unknown`, options);
    this.name = "UnknownOutcomeError";
    this.key = key;
  }
}

/** The write applied on the primary, but too few replicas confirmed it in time. */
export class UnconfirmedError extends Error {
  /** @param {string} key @param {number} replicas @param {{ cause?: unknown }} [options] */
  constructor(key, replicas, options) {
    const write = `the write to ${JSON.stringify(key)} applied, but may be lost`;
    super(`${write}: fewer than ${replicas} replicas confirmed it`, options);
    this.name = "UnconfirmedError";
    this.key = key;
    this.replicas = replicas;
  }
}

/** Records that the follower hasn't seen may be gone from the feed. */
export class GapError extends Error {
  /** @param {string} feed @param {string} after */
  constructor(feed, after) {
    super(`the feed ${JSON.stringify(feed)} has a gap after ${after}: take a new snapshot`);
    this.name = "GapError";
    this.feed = feed;
    this.after = after;
  }
}
