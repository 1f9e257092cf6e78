// JSON state on the vstate module for Redis and Valkey, through ioredis.
export { chosen, count, first, not, now, optional, was } from "./clauses.js";
export { versionTime } from "./codec.js";
export {
  GapError,
  GaveUpError,
  ReceiptError,
  RefusedError,
  UnconfirmedError,
  UnknownOutcomeError,
} from "./errors.js";
export { Numeral } from "./json.js";
export { path, pointer } from "./paths.js";
export { Store } from "./store.js";
export { Step, Transaction } from "./transaction.js";

/** @template T @typedef {import("./codec.js").Entry<T>} Entry */
/** @template T @typedef {import("./reads.js").Change<T>} Change */
/** @template T @typedef {import("./mirror.js").Mirror<T>} Mirror */
/** @template T @typedef {import("./mirror.js").MirrorChange<T>} MirrorChange */
/** @typedef {import("./codec.js").Picked} Picked */
/** @typedef {import("./clauses.js").Condition} Condition */
/** @typedef {import("./clauses.js").Edit} Edit */
/** @typedef {import("./clauses.js").Log} Log */
/** @typedef {import("./feeds.js").FeedRecord} FeedRecord */
/** @typedef {import("./options.js").Options} Options */
/** @typedef {import("./retry.js").Client} Client */
