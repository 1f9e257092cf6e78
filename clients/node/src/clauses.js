// Conditions, edits and picks, and the words in which the server takes them.
// A source or a target is a JSON Pointer or a JSONPath. `first` and its kin put a keyword before it.
import { flag, known, list, record, text, whole } from "./arguments.js";
import { encode } from "./codec.js";

/** @import { Options } from "./options.js" */
/** @typedef {(string | number)[]} Words */
/** @typedef {[source: string, test: string, operand?: unknown]} Condition */
/**
 * Changes to members, by target, that are made if all of `when` holds.
 * @typedef {object} Edit
 * @property {string} [for] a path that chooses records, at which targets and picks with "@" start
 * @property {unknown} [or] if `for` matches nothing, this is appended to its array and is the record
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
/** @typedef {{ ttlMs?: number | null, ifNew?: boolean, ifChanged?: boolean }} Write */

const SOURCE = "a pointer or a path";
const OPERATIONS = /** @type {const} */ (["put", "incr", "append", "default", "min", "max"]);
const EDIT = ["for", "or", "when", ...OPERATIONS, "remove", "pick"];
const FOR = /^(FIRST (?:\d+ )?|OPTIONAL |)(\$.*)$/s;
const [COMPARISONS, PRESENCES] = [
  ["EQ", "NE", "LT", "LE", "GT", "GE", "IN"],
  ["PRESENT", "ABSENT"],
];

/** Only the first value that the path selects, or in `for` the first n records. @param {string} path */
export function first(path, n = 1) {
  const most = whole(n, "the number of records");
  return `FIRST ${most === 1 ? "" : `${most} `}${text(path, "a path")}`;
}

/** The number of the path's matches, to pick or to test. @param {string} path */
export const count = (path) => `COUNT ${text(path, "a path")}`;

/** A target or a `for` that may select nothing, without the edit being refused. @param {string} path */
export const optional = (path) => `OPTIONAL ${text(path, "a path")}`;

/** A pick from the payload before the write. @param {string} source */
export const was = (source) => `WAS ${text(source, SOURCE)}`;

/** Holds if the condition doesn't. @param {Condition} condition @returns {Condition} */
export function not(condition) {
  const [source, ...test] = list(condition);
  return [`NOT ${text(source, SOURCE)}`, ...test];
}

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
export const now = (offsetMs = 0) => new Now(whole(offsetMs, "the offset", -Infinity));

export class Chosen {
  /** @returns {never} */
  toJSON() {
    throw new TypeError("chosen() can only be the whole value of an append");
  }
}

/** Each record that `for` chooses, as it was before the edits, as the value of an `append`. */
export const chosen = () => new Chosen();

/** @param {Options} options @param {Edit} edit @returns {Words} */
function forWords(options, { for: path, or }) {
  if (path === undefined || path === null) {
    if (or !== undefined) throw new TypeError('"or" needs "for"');
    return [];
  }
  const found = FOR.exec(text(path, '"for"'));
  if (!found) {
    throw new TypeError('"for" takes a path that begins with "$", or first or optional of one');
  }
  const words = ["FOR", ...found[1].split(" ").slice(0, -1), found[2]];
  return or === undefined ? words : [...words, "OR", operand(options, or)];
}

/** @param {Options} options @param {Edit} edit */
export function editWords(options, edit) {
  const words = forWords(options, known(edit, EDIT)).concat(conditionWords(options, edit.when));
  for (const name of OPERATIONS) {
    const operands = edit[name];
    if (operands === undefined || operands === null) continue;
    for (const [target, value] of Object.entries(record(operands, name))) {
      const copies = name === "append" && value instanceof Chosen;
      words.push(name.toUpperCase(), ...split(target), copies ? "@" : operand(options, value));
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
    // With an operand too few or too many, the server would take other words for the test's.
    const name = text(test, "a condition's test").toUpperCase();
    const compares = COMPARISONS.includes(name);
    if (!compares && !PRESENCES.includes(name)) {
      throw new TypeError(
        `a condition's test must be one of ${[...COMPARISONS, ...PRESENCES].join(", ")}`,
      );
    }
    if (rest.length !== Number(compares)) {
      throw new TypeError(`${name} takes ${compares ? "one" : "no"} operand`);
    }
    words.push("IF", ...split(source), test, ...rest.map((value) => operand(options, value)));
  }
  return words;
}

/** @param {readonly string[]} [sources] */
export function pickWords(sources = []) {
  /** @type {Words} */
  const words = [];
  for (const source of list(sources)) {
    const parts = split(source);
    if (parts[0] !== "WAS") words.push("PICK");
    words.push(...parts);
  }
  return words;
}

/** @param {Write} write @returns {Words} */
export function writeWords({ ttlMs, ifNew, ifChanged }) {
  const words = ttlMs === undefined || ttlMs === null ? [] : ["PX", whole(ttlMs, "ttlMs")];
  if (flag(ifNew, "ifNew")) words.push("IFNEW");
  if (flag(ifChanged, "ifChanged")) words.push("IFCHANGED");
  return words;
}

/** For a CAS that keeps the TTL unless it is given one. @param {Write} write */
export function swapWords(write) {
  const words = writeWords(write);
  return words[0] === "PX" ? words : [...words, "KEEPTTL"];
}

/** @param {Record<string, string>} fields @param {number | null} length @returns {Words} */
export function recordWords(fields, length) {
  const named = Object.entries(record(fields, "fields")).flatMap(([name, value]) => [
    "FIELD",
    text(name, "a field's name"),
    Number.isFinite(value) ? value : text(value, `the field "${name}"`),
  ]);
  return length === null ? named : ["MAXLEN", "~", whole(length, "a stream's length"), ...named];
}

/** @param {Options} options @returns {Words} */
export function logWords({ log, feedLength, feedBytes }) {
  const {
    new: after = true,
    old,
    pick,
    fields = {},
  } = known(log, ["new", "old", "pick", "fields"]);
  const payloads = [...(flag(after, "new") ? ["NEW"] : []), ...(flag(old, "old") ? ["OLD"] : [])];
  const size = feedBytes === null ? [] : ["MAXBYTES", whole(feedBytes, "feedBytes")];
  return ["LOG", ...recordWords(fields, feedLength), ...size, ...payloads, ...pickWords(pick)];
}

/** @param {Options} options @param {unknown} value */
function operand(options, value) {
  // A caller's own `stringify` may not ask for toJSON.
  if (value instanceof Chosen) return value.toJSON();
  return value instanceof Now ? value.word : encode(options, value);
}

/**
 * A pointer begins with "/" and a path with "$" or "@", so neither is taken for a keyword.
 * @param {string} source @returns {string[]}
 */
function split(source) {
  if (text(source, SOURCE)[0] === "/" || source[0] === "$" || source[0] === "@") return [source];
  if (/^FIRST \d/.test(source))
    throw new TypeError('only "for" takes first with a number of records');
  const keyword = /^(NOT|WAS|FIRST|COUNT|OPTIONAL) /.exec(source)?.[1];
  if (!keyword) throw new TypeError('a pointer begins with "/", and a path with "$" or "@"');
  return [keyword, ...split(source.slice(keyword.length + 1))];
}
