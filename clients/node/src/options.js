// A store's settings.
import { known, optionalKey, whole } from "./arguments.js";
import { parse, stringify } from "./json.js";

/** @typedef {{ replicas: number, timeoutMs: number }} Confirm */
/**
 * @typedef {object} Options
 * @property {number} attempts
 * @property {number} windowMs
 * @property {number} firstPauseMs
 * @property {number} longestPauseMs
 * @property {number} receiptMs the life of a receipt that is named in `once`
 * @property {number} resendMs the life of the store's own receipts; 0 makes none
 * @property {Confirm | null} confirm how many replicas must confirm each write, and within what time
 * @property {string | null | undefined} feed a stream that logs this store's writes
 * @property {number | null} feedBytes about how much the feed keeps; null for no bound
 * @property {number | null} feedLength about how many records it keeps at most
 * @property {import("./clauses.js").Log} log what a record holds
 * @property {(value: any) => string | undefined} stringify for payloads and operands
 * @property {(text: string) => any} parse for payloads and picks
 */

/** @type {Options} */
const DEFAULTS = {
  attempts: 30,
  windowMs: 10_000,
  firstPauseMs: 5,
  longestPauseMs: 250,
  receiptMs: 600_000,
  resendMs: 90_000,
  confirm: null,
  feed: undefined,
  feedBytes: 128 * 2 ** 20,
  feedLength: null,
  log: {},
  stringify,
  parse,
};

/** @param {Partial<Options>} given @returns {Options} */
export function withDefaults(given) {
  const entries = Object.entries(known(given ?? {}, Object.keys(DEFAULTS)));
  const set = Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  const options = { ...DEFAULTS, ...set };
  options.receiptMs = whole(options.receiptMs, "receiptMs");
  options.resendMs = whole(options.resendMs, "resendMs", 0);
  options.feed = optionalKey(options.feed, "feed");
  if (options.confirm !== null) {
    const { replicas, timeoutMs } = known(options.confirm, ["replicas", "timeoutMs"]);
    options.confirm = {
      replicas: whole(replicas, "replicas"),
      timeoutMs: whole(timeoutMs, "timeoutMs"),
    };
    if (!options.resendMs) {
      throw new TypeError("confirm needs the store's own receipts, so resendMs can't be 0");
    }
  }
  return options;
}
