// Conditions, edits and picks, and the words in which the server takes them.
// A source or a target is a JSON Pointer or a JSONPath. `first` and its kin put a keyword before it.
import { encode } from "./codec.js";
import { known, list } from "./options.js";

/** @import { Options } from "./options.js" */
/** @typedef {(string | number)[]} Words */
/** @typedef {[source: string, test: string, operand?: unknown]} Condition */
/**
 * Changes to members, by target, that are made if all of `when` holds.
 * @typedef {object} Edit
 * @property {Condition[]} [when] such as `["/status", "EQ", "queued"]` or `["/worker", "ABSENT"]`
 * @property {Record<string, unknown>} [put]
 * @property {Record<string, number | bigint | object>} [incr] an object must stringify to a number
 * @property {Record<string, unknown>} [append]
 * @property {Record<string, unknown>} [default]
 * @property {Record<string, unknown>} [min]
 * @property {Record<string, unknown>} [max]
 * @property {string[]} [remove]
 * @property {string[]} [pick]
 */
/**
 * What a record of the store's feed holds, besides the key and its versions.
 * @typedef {object} Log
 * @property {boolean} [new] the payload after the write; true by default
 * @property {boolean} [old] the payload before it
 * @property {string[]} [pick]
 * @property {Record<string, string>} [fields]
 */
/** @typedef {{ when?: Condition[], pick?: string[] }} Tests */
/** @typedef {{ ttlMs?: number, ifNew?: boolean, ifChanged?: boolean }} Write */

const OPERATIONS = /** @type {const} */ (["put", "incr", "append", "default", "min", "max"]);
const EDIT = ["when", ...OPERATIONS, "remove", "pick"];

/** Only the first value that the path selects. @param {string} path */
export const first = (path) => `FIRST ${path}`;

/** The number of the path's matches, to pick or to test. @param {string} path */
export const count = (path) => `COUNT ${path}`;

/** A target that may select nothing, without the edit being refused. @param {string} path */
export const optional = (path) => `OPTIONAL ${path}`;

/** A pick from the payload before the write. @param {string} source */
export const was = (source) => `WAS ${source}`;

/** Holds if the condition doesn't. @param {Condition} condition @returns {Condition} */
export const not = ([source, ...test]) => [`NOT ${source}`, ...test];

export class Now {
  /** @param {number} offsetMs */
  constructor(offsetMs) {
    this.word = offsetMs === 0 ? "NOW" : `NOW${offsetMs < 0 ? "" : "+"}${offsetMs}`;
  }

  /** @returns {never} */
  toJSON() {
    throw new TypeError("now() must be a whole operand, and not a part of one");
  }
}

/** The server's Unix time in milliseconds, as the whole operand of an edit or a condition. */
export const now = (offsetMs = 0) => new Now(offsetMs);

/** @param {Options} options @param {Edit} edit */
export function editWords(options, edit) {
  const words = conditionWords(options, known(edit, EDIT).when);
  for (const name of OPERATIONS) {
    const operands = edit[name];
    if (!operands) continue;
    if (Symbol.iterator in Object(operands)) {
      throw new TypeError(`${name} takes an object, such as { "/n": 1 }`);
    }
    for (const [target, value] of Object.entries(operands)) {
      words.push(name.toUpperCase(), ...split(target), operand(options, value));
    }
  }
  for (const target of list(edit.remove ?? [])) words.push("REMOVE", ...split(target));
  return words.concat(pickWords(edit.pick));
}

/** @param {Options} options @param {Condition[]} [conditions] */
export function conditionWords(options, conditions = []) {
  /** @type {Words} */
  const words = [];
  for (const condition of list(conditions)) {
    const [source, test, ...rest] = list(condition);
    words.push("IF", ...split(source), test, ...rest.map((value) => operand(options, value)));
  }
  return words;
}

/** @param {readonly string[]} [sources] */
export function pickWords(sources = []) {
  /** @type {Words} */
  const words = [];
  for (const source of list(sources)) {
    if (!source.startsWith("WAS ")) words.push("PICK");
    words.push(...split(source));
  }
  return words;
}

/** @param {Write} write @returns {Words} */
export function writeWords({ ttlMs, ifNew, ifChanged }) {
  const words = ttlMs === undefined ? [] : ["PX", ttlMs];
  if (ifNew) words.push("IFNEW");
  if (ifChanged) words.push("IFCHANGED");
  return words;
}

/** For a CAS that keeps the TTL unless it is given one. @param {Write} write */
export function swapWords(write) {
  return write.ttlMs === undefined ? [...writeWords(write), "KEEPTTL"] : writeWords(write);
}

/** @param {Record<string, string>} fields @param {number | null} length @returns {Words} */
export function recordWords(fields, length) {
  const named = Object.entries(fields).flatMap(([name, value]) => ["FIELD", name, value]);
  return length === null ? named : ["MAXLEN", "~", length, ...named];
}

/** @param {Options} options @returns {Words} */
export function logWords({ log, feedLength }) {
  const {
    new: after = true,
    old,
    pick,
    fields = {},
  } = known(log, ["new", "old", "pick", "fields"]);
  const payloads = [...(after ? ["NEW"] : []), ...(old ? ["OLD"] : [])];
  return ["LOG", ...recordWords(fields, feedLength), ...payloads, ...pickWords(pick)];
}

/** @param {Options} options @param {unknown} value */
function operand(options, value) {
  return value instanceof Now ? value.word : encode(options, value);
}

/**
 * A pointer begins with "/" and a path with "$", so neither is taken for a keyword.
 * @param {string} source @returns {string[]}
 */
function split(source) {
  const keyword = /^(NOT|WAS|FIRST|COUNT|OPTIONAL) /.exec(source)?.[1];
  return keyword ? [keyword, ...split(source.slice(keyword.length + 1))] : [source];
}
