// The steps of a transaction. Every write of a store is a transaction of one step or more.
import { asWitness, known, text, whole } from "./arguments.js";
import {
  conditionWords,
  editWords,
  pickWords,
  recordWords,
  swapWords,
  writeWords,
} from "./clauses.js";
import { encode, picked } from "./codec.js";
import { RefusedError } from "./errors.js";

/** @import { Edit, Tests, Words, Write } from "./clauses.js" */
/** @import { Entry, Outcome, Picked } from "./codec.js" */
/** @import { Options } from "./options.js" */
/** @import { Part } from "./sending.js" */
/**
 * What a step takes from its own store, whichever store commits it.
 * @typedef {{ options: Options, prefix: string, log: Part | undefined }} Origin
 */

const TESTS = ["when", "pick"];
const WRITE = ["ttlMs", "ifNew", "ifChanged"];
const [EDIT, PUT_IF, PATCH] = [
  ["witness", ...WRITE],
  [...TESTS, ...WRITE],
  ["witness", ...TESTS, ...WRITE],
];

/**
 * Has its `result` once its transaction is committed.
 * @template R
 */
export class Step {
  #options;
  #read;
  /** @type {Outcome | undefined} */
  #outcome;

  /**
   * @param {Origin} origin @param {string} key @param {Words} words @param {string[]} picks
   * @param {(outcome: Outcome, picked: Record<string, unknown>) => R} read
   */
  constructor({ options, prefix, log }, key, words, picks, read) {
    this.#options = options;
    this.#read = read;
    this.key = key;
    this.words = words;
    this.picks = picks;
    this.log = log;
    /** @type {Part} */
    this.part = [prefix + text(key), words];
  }

  /** @returns {R} */
  get result() {
    return this.#read(this.#committed(), this.picked);
  }

  /** The members that the step's picks found, by their sources. */
  get picked() {
    return picked(this.#options, this.picks, this.#committed()[2]);
  }

  #committed() {
    if (!this.#outcome) throw new Error("the transaction hasn't been committed");
    return this.#outcome;
  }

  /** Gives each step its outcome, or throws the first refusal. @param {Step<unknown>[]} steps @param {Outcome[]} outcomes */
  static settle(steps, outcomes) {
    steps.forEach((refused, step) => {
      const [status, version, texts] = outcomes[step];
      if (status === "OK") return;
      const details = { version, picked: picked(refused.#options, refused.picks, texts), step };
      throw new RefusedError(refused.key, status, details);
    });
    steps.forEach((step, i) => (step.#outcome = outcomes[i]));
  }
}

/** @param {Outcome} outcome @param {Record<string, unknown>} value @returns {Picked} */
const picks = (outcome, value) => ({ version: outcome[1], value });

/**
 * Steps on different keys, which a store's `commit` carries out all or not at all. Get one from a
 * store's `transaction`. Steps are named after the store's operations.
 * @template {object} T
 */
export class Transaction {
  #origin;
  #options;

  /** @param {Origin} origin @param {Step<unknown>[]} steps */
  constructor(origin, steps) {
    this.#origin = origin;
    this.#options = origin.options;
    this.steps = steps;
  }

  /** @param {string} key @param {T} value @param {number | { ttlMs?: number }} [ttl] */
  put(key, value, ttl) {
    return this.#swap(key, "ANY", value, writeWords(known(ttlOptions(ttl), ["ttlMs"])));
  }

  /** @param {string} key @param {T} value @param {number | { ttlMs?: number }} [ttl] */
  create(key, value, ttl) {
    return this.#swap(key, "ABSENT", value, writeWords(known(ttlOptions(ttl), ["ttlMs"])));
  }

  /** @param {string} key @param {string} witness @param {T} value @param {Tests & Write} [options] */
  putIf(key, witness, value, options = {}) {
    const words = [...this.#tests(known(options, PUT_IF)), ...swapWords(options)];
    return this.#swap(key, witness, value, words, options.pick);
  }

  /** @param {string} key @param {Edit} edit @param {Write & { witness?: string }} [options] */
  edit(key, edit, options = {}) {
    const { witness = "PRESENT" } = known(options, EDIT);
    const words = [
      "EDIT",
      asWitness(witness),
      ...editWords(this.#options, edit),
      ...writeWords(options),
    ];
    return this.#add(key, words, picks, edit.pick);
  }

  /**
   * Applies a JSON Merge Patch.
   * @param {string} key @param {object} patch @param {Tests & Write & { witness?: string }} [options]
   */
  patch(key, patch, options = {}) {
    const { witness = "PRESENT" } = known(options, PATCH);
    const words = [encode(this.#options, patch), ...this.#tests(options), ...writeWords(options)];
    return this.#add(key, ["PATCH", asWitness(witness), ...words], picks, options.pick);
  }

  /**
   * Writes nothing, but the witness and the conditions must hold.
   * @param {string} key @param {string} witness @param {Tests} [options]
   */
  check(key, witness, options = {}) {
    const words = ["CHECK", asWitness(witness), ...this.#tests(known(options, TESTS))];
    return this.#add(key, words, (o, value) => (o[1] ? picks(o, value) : null), options.pick);
  }

  /** @param {string} key @param {string} witness @param {number | null} ttlMs null for no TTL */
  renew(key, witness, ttlMs) {
    const deadline = ttlMs === null ? ["PERSIST"] : ["PX", whole(ttlMs, "ttlMs")];
    return this.#add(key, ["RENEW", asWitness(witness), ...deadline], picks);
  }

  /** @param {string} key */
  remove(key) {
    return this.removeIf(key, "ANY");
  }

  /** @param {string} key @param {string} witness @param {Tests} [options] */
  removeIf(key, witness, options = {}) {
    const words = ["DEL", asWitness(witness), ...this.#tests(known(options, TESTS))];
    return this.#add(key, words, (_, members) => members, options.pick);
  }

  /**
   * Stores a plain string, which expires with the entry of the first step.
   * @param {string} key @param {string} value
   */
  index(key, value) {
    this.#add(key, ["INDEX", text(value, "an index's value")], () => {});
  }

  /**
   * Adds 1 to a field of a hash, and puts the count at pointers in the first step's value.
   * @param {string} key @param {string} field @param {string[]} into
   */
  count(key, field, ...into) {
    const [numbered] = this.steps;
    if (into.length && numbered?.picks.length === 0 && numbered.words.at(-1) !== "GET") {
      numbered.words.push("GET");
    }
    const words = [
      "COUNT",
      text(field, "a count's field"),
      ...into.flatMap((pointer) => ["INTO", text(pointer, "a pointer")]),
    ];
    return this.#add(key, words, (outcome) => Number(outcome[1]));
  }

  /**
   * Adds a record to a stream that keeps about `length` of them. The result is its id.
   * @param {string} stream @param {Record<string, string>} fields @param {number | null} [length]
   */
  emit(stream, fields, length = null) {
    return this.#add(stream, ["EMIT", ...recordWords(fields, length)], (outcome) => outcome[1]);
  }

  /**
   * @param {string} key @param {string} witness @param {T} value @param {Words} more
   * @param {string[]} [pick] @returns {Step<Entry<T>>}
   */
  #swap(key, witness, value, more, pick) {
    /** A payload comes back only if a count has changed it. @param {Outcome} outcome */
    const read = ([, version, numbered]) => ({
      version,
      value: typeof numbered === "string" ? this.#options.parse(numbered) : value,
    });
    return this.#add(
      key,
      ["CAS", asWitness(witness), encode(this.#options, value), ...more],
      read,
      pick,
    );
  }

  /** @param {Tests} options */
  #tests({ when, pick }) {
    return [...conditionWords(this.#options, when), ...pickWords(pick)];
  }

  /**
   * @template R @param {string} key @param {Words} words
   * @param {(outcome: Outcome, picked: Record<string, unknown>) => R} read @param {string[]} [pick]
   */
  #add(key, words, read, pick = []) {
    const step = new Step(this.#origin, key, words, pick, read);
    this.steps.push(step);
    return step;
  }
}

/**
 * `put` and `create` take a TTL both ways.
 * @template {{ ttlMs?: number }} O @param {number | O} [ttl]
 */
export function ttlOptions(ttl) {
  return /** @type {O} */ (typeof ttl === "object" ? (ttl ?? {}) : { ttlMs: ttl });
}
