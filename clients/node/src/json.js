// JSON text that says exactly what a value is, and values that are exactly what the text says.
import { randomUUID } from "node:crypto";

const NUMBER = /^-?(0|[1-9]\d*)(?:\.(\d+))?(?:[eE]([-+]?\d+))?$/;
// A number holds any of up to 15 digits with an exponent of up to two.
const MAY_ROUND = /\d[\d.]{15}|\d[eE][-+]?\d{3}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const DEEPEST = 1000;

/** A JSON number that a JavaScript number would round. `String` gives its digits. */
export class Numeral {
  #member;

  /** @param {string} digits @param {string} [member] its name, for an error's message */
  constructor(digits, member) {
    if (typeof digits !== "string" || !NUMBER.test(digits)) {
      throw new TypeError("a Numeral takes the text of a JSON number");
    }
    this.digits = digits;
    this.#member = member ? `the member ${JSON.stringify(member)}` : "this Numeral";
    Object.freeze(this);
  }

  toString() {
    return this.digits;
  }

  toJSON() {
    return this.digits;
  }

  /** @returns {never} */
  valueOf() {
    throw new TypeError(`a number would round ${this.#member}: to allow that, use parseFloat`);
  }
}

/** As `JSON.parse`, but what it would round is a BigInt or a Numeral. @param {string} text */
export function parse(text) {
  const value = JSON.parse(text);
  if (!MAY_ROUND.test(text)) return value;
  const mark = randomUUID();
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    token[0] === '"' || fits(token) ? token : `"${mark}${token}"`,
  );
  if (marked.length === text.length) return value;
  return JSON.parse(marked, (name, item) => {
    if (typeof item !== "string" || !item.startsWith(mark)) return item;
    const digits = item.slice(mark.length);
    return /[.eE]/.test(digits) ? new Numeral(digits, name) : BigInt(digits);
  });
}

/** @param {string} digits */
function fits(digits) {
  const number = Number(digits);
  if (!/[.eE]/.test(digits)) return Number.isSafeInteger(number);
  return Number.isFinite(number) && magnitude(String(number)) === magnitude(digits);
}

/** One spelling for all those of a number, less its sign. @param {string} digits */
function magnitude(digits) {
  const [, whole, fraction = "", exponent = 0] = NUMBER.exec(digits) ?? [];
  const all = (whole + fraction).replace(/^0+/, "");
  let end = all.length;
  while (all[end - 1] === "0") end--;
  return all && `${all.slice(0, end)}e${Number(exponent) - fraction.length + all.length}`;
}

/**
 * As `JSON.stringify`, but it writes a BigInt and a Numeral, and what it would write as something
 * else is an error that names the member. A member that is undefined is left out.
 * @param {unknown} value @returns {string}
 */
export function stringify(value) {
  return isPlain(value, 0) ? JSON.stringify(value) : write(value, "", 0);
}

/** Whether `JSON.stringify` is sure to be exact. @param {any} value @param {number} depth */
function isPlain(value, depth) {
  if (typeof value === "string" || typeof value === "boolean" || value === null) return true;
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  if (typeof value !== "object" || depth > DEEPEST) return false;
  if (Array.isArray(value)) {
    for (let i = 0; i < value.length; i++) if (!isPlain(value[i], depth + 1)) return false;
    return true;
  }
  if (Object.getPrototypeOf(value) !== Object.prototype) return false;
  for (const name in value) if (!isPlain(value[name], depth + 1)) return false;
  return true;
}

/** @param {any} value @param {string} at @param {number} depth @returns {string} */
function write(value, at, depth) {
  const fault = (/** @type {string} */ why) =>
    new TypeError(`can't write ${at.slice(0, 200) || "the value"}: ${why}`);
  if (depth > DEEPEST) throw fault("it is nested too deeply, or contains itself");
  if (typeof value === "bigint" || value instanceof Numeral) return String(value);
  if (typeof value === "number") {
    if (!Number.isFinite(value)) throw fault(`${value} is not a JSON number`);
    // Above 2^53, `String` fills up with zeros.
    return String(Number.isInteger(value) && Math.abs(value) < 1e21 ? BigInt(value) : value);
  }
  if (typeof value !== "object" || value === null) {
    if (isPlain(value, 0)) return JSON.stringify(value);
    throw fault(`${typeof value} has no JSON form`);
  }
  if (value instanceof Date && Number.isNaN(value.getTime())) throw fault("the date is invalid");
  if (typeof value.toJSON === "function" && !ArrayBuffer.isView(value)) {
    return write(value.toJSON(), at, depth + 1);
  }
  if (Array.isArray(value)) {
    return `[${Array.from(value, (item, i) => write(item, `${at}/${i}`, depth + 1))}]`;
  }
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  if (kind !== "Object") throw fault(`${kind} has no JSON form`);
  const members = Object.entries(value).filter(([, item]) => item !== undefined);
  const member = (/** @type {[string, unknown]} */ [name, item]) =>
    `${JSON.stringify(name)}:${write(item, `${at}/${escaped(name)}`, depth + 1)}`;
  return `{${members.map(member)}}`;
}

/** A name as a pointer spells it. @param {string} name */
export function escaped(name) {
  return name.replaceAll("~", "~0").replaceAll("/", "~1");
}
