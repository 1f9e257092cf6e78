// Putting a caller's values into paths and pointers, where they can't change the meaning.
import { list, whole, wrong } from "./arguments.js";
import { escaped, stringify } from "./json.js";

/** @import { Numeral } from "./json.js" */

const QUOTED = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/gs;

/**
 * A tag that writes each value as a literal: path`$.tasks[?@.id==${id}].state`.
 * @param {readonly string[]} parts
 * @param {(string | number | bigint | boolean | Numeral | null)[]} values
 */
export function path(parts, ...values) {
  if (typeof parts === "string" || list(parts).length !== values.length + 1) {
    throw new TypeError("path is a tag: write path`…`, without parentheses");
  }
  const filled = values.map((value, i) => {
    if (/["']/.test(parts[i].replace(QUOTED, ""))) {
      throw new TypeError("a value in a path brings its own quotes, so it can't stand in others");
    }
    const literal = stringify(value);
    if (/^[[{]/.test(literal)) {
      throw wrong("a value in a path", "a string, a number, a boolean or null", value);
    }
    return parts[i] + literal;
  });
  return filled.join("") + parts.at(-1);
}

/**
 * The pointer through these names and indexes: `pointer("holders", worker)`.
 * @param {string | number} name @param {(string | number)[]} more
 */
export function pointer(name, ...more) {
  const token = (/** @type {unknown} */ step) =>
    typeof step === "string" ? escaped(step) : whole(step, "a step that isn't a string", 0);
  return `/${[name, ...more].map(token).join("/")}`;
}
