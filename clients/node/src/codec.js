// Between values and the server's text.
import { RefusedError } from "./errors.js";

/** @import { Options } from "./options.js" */
/**
 * A version stays a string: a number would round it.
 * @template T
 * @typedef {{ version: string, value: T }} Entry
 */
/** @typedef {Entry<Record<string, unknown>>} Picked The members that were found, by source. */
/** @typedef {[status: string, version: string, fetched: any]} Outcome */

const EPOCH_MS = Date.UTC(2020, 0);

/**
 * When the version was stamped, to the millisecond. Null for an entry without a frame.
 * @param {string} version
 */
export function versionTime(version) {
  return BigInt(version) > 0 ? new Date(EPOCH_MS + Number(BigInt(version) >> 22n)) : null;
}

/** @param {Options} options @param {unknown} value */
export function encode({ stringify }, value) {
  // JSON.stringify would make null of NaN, and nothing of undefined.
  const text = typeof value === "number" && !Number.isFinite(value) ? undefined : stringify(value);
  if (text === undefined) throw new TypeError(`${String(value)} has no JSON form`);
  return text;
}

/**
 * The server gives a malformed entry as version 0, with its broken frame.
 * @param {string} key @param {string} version @param {string} payload
 */
export function checkFrame(key, version, payload) {
  if (Number(version) <= 0 && /^(\{"@v":\d|$)/.test(payload)) {
    throw new RefusedError(key, "MALFORMED", { version });
  }
}

/** @param {string} text from the server */
function checkText(text) {
  if (!text.isWellFormed()) throw new TypeError("the stored bytes aren't UTF-8");
  return text;
}

/**
 * @param {Options} options @param {string} key @param {string} version @param {string} payload
 * @returns {Entry<any>}
 */
export function entry({ parse }, key, version, payload) {
  checkFrame(key, version, payload);
  try {
    checkText(payload);
    // The server drops a byte-order mark only from what is written through it.
    return { version, value: parse(payload.startsWith("\uFEFF") ? payload.slice(1) : payload) };
  } catch (error) {
    // Callers catch their parser's own errors, so the type stays.
    if (error instanceof Error) {
      Reflect.set(error, "message", `can't decode ${JSON.stringify(key)}: ${error.message}`);
    }
    throw error;
  }
}

/** @param {Options} options @param {readonly string[]} sources @param {string[] | null} [texts] */
export function picked({ parse }, sources, texts) {
  /** @type {Record<string, unknown>} */
  const members = {};
  sources.forEach((source, i) => texts?.[i] && (members[source] = parse(checkText(texts[i]))));
  return members;
}
