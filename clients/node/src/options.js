// A store's settings, and the check that every object of options gets.

/**
 * @typedef {object} Options
 * @property {number} attempts
 * @property {number} windowMs
 * @property {number} firstPauseMs
 * @property {number} longestPauseMs
 * @property {number} receiptMs the life of a receipt that is named in `once`
 * @property {number} resendMs the life of the store's own receipts; 0 makes none
 * @property {string | undefined} feed a stream that logs this store's writes
 * @property {number | null} feedLength about how many records it keeps; null never trims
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
  feed: undefined,
  feedLength: 100_000,
  log: {},
  stringify: (value) => (typeof value === "bigint" ? String(value) : JSON.stringify(value)),
  parse: JSON.parse,
};

/** @param {Partial<Options>} given @returns {Options} */
export function withDefaults(given) {
  const entries = Object.entries(known(given ?? {}, Object.keys(DEFAULTS)));
  return { ...DEFAULTS, ...Object.fromEntries(entries.filter(([, value]) => value !== undefined)) };
}

/**
 * JavaScript would ignore a misspelled option, and so drop a condition or a TTL without a word.
 * @template {object} O @param {O} options @param {readonly string[]} names
 */
export function known(options, names) {
  if (typeof options !== "object" || options === null) {
    throw new TypeError(`expected an object with some of: ${names.join(", ")}`);
  }
  for (const name in options) {
    if (!names.includes(name)) {
      throw new TypeError(`unknown key "${name}": expected some of: ${names.join(", ")}`);
    }
  }
  return options;
}

/**
 * JavaScript would take a string for a list of its characters.
 * @template {readonly unknown[]} L @param {L} items
 */
export function list(items) {
  if (typeof items === "string") throw new TypeError(`expected a list, and got "${items}"`);
  return items;
}
