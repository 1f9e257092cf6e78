// Checks on what a caller gives, so that a value is sent as what it stands for or not at all.
// ioredis would make several arguments of an array, and text of anything else.

/** @param {string} what @param {string} expected @param {unknown} value */
export function wrong(what, expected, value) {
  const kind = value === null ? "null" : Array.isArray(value) ? "an array" : typeof value;
  return new TypeError(`${what} must be ${expected}, not ${kind}`);
}

/** Half of a surrogate pair would be sent as U+FFFD. @param {unknown} value */
export function text(value, what = "a key") {
  if (typeof value !== "string") throw wrong(what, "a string", value);
  if (!value.isWellFormed()) throw new TypeError(`${what} has half of a surrogate pair`);
  return value;
}

/**
 * A key that may be null, for none. An empty one is a mistake that all callers would share.
 * @param {unknown} value @param {string} what
 */
export function optionalKey(value, what) {
  if (value === "") throw new TypeError(`${what} is empty: give a key, or null`);
  return value === undefined || value === null ? undefined : text(value, what);
}

/** It may be given as its digits. @param {unknown} value @param {string} what */
export function whole(value, what, least = 1) {
  const number = typeof value === "string" && /^\d+$/.test(value) ? Number(value) : value;
  if (typeof number !== "number") throw wrong(what, "a number", value);
  if (!Number.isSafeInteger(number)) throw new TypeError(`${what} must be a whole number`);
  if (number < least) throw new TypeError(`${what} must be at least ${least}`);
  return number;
}

/** @param {unknown} value @param {string} what */
export function flag(value, what) {
  if (value !== undefined && typeof value !== "boolean") throw wrong(what, "a boolean", value);
  return value;
}

/** @param {unknown} value */
export function asWitness(value) {
  if (typeof value === "bigint") return String(value);
  if (typeof value === "string" && /^(PRESENT|ABSENT|ANY|-?\d+)$/i.test(value)) return value;
  throw new TypeError('a witness must be a version as a string, "ABSENT", "PRESENT" or "ANY"');
}

/** @template {readonly unknown[]} L @param {L} items */
export function list(items) {
  if (!Array.isArray(items)) throw wrong("a list", "an array", items);
  return /** @type {L} */ (items);
}

/**
 * `Object.entries` finds nothing in a Map, and indexes in an array or a string.
 * @template {object} O @param {O} value @param {string} what
 */
export function record(value, what) {
  if (typeof value !== "object" || value === null || Symbol.iterator in value) {
    throw wrong(what, "a plain object", value);
  }
  return value;
}

/**
 * JavaScript would ignore a misspelled option, and so drop a condition or a TTL without a word.
 * @template {object} O @param {O} options @param {readonly string[]} names
 */
export function known(options, names) {
  if (typeof options !== "object" || options === null || Symbol.iterator in options) {
    throw new TypeError(`expected an object with some of: ${names.join(", ")}`);
  }
  for (const name in options) {
    if (!names.includes(name)) {
      throw new TypeError(`unknown key "${name}": expected some of: ${names.join(", ")}`);
    }
  }
  return options;
}
