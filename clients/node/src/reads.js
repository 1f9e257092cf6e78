// Reading many entries, and waiting for entries to change.
import { asWitness, list, record, text, wrong } from "./arguments.js";
import { conditionWords } from "./clauses.js";
import { entry } from "./codec.js";
import { hashTag, OWN, startingWith } from "./keys.js";
import { Attempts, slices } from "./retry.js";
import { borrow } from "./waiters.js";

/** @import { Cluster, Redis } from "ioredis" */
/** @import { Condition } from "./clauses.js" */
/** @import { Entry } from "./codec.js" */
/** @import { Options } from "./options.js" */
/** @import { Client } from "./retry.js" */
/**
 * What ended a wait. The entry is null if there is no key.
 * @template T
 * @typedef {{ key: string, status: string, entry: Entry<T> | null }} Change
 */

// How many keys a listing asks for in one SCAN, and how many entries it reads at a time.
export const SCAN_COUNT = 1000;
const BATCH = 100;
// A brace alone doesn't tell: an index often holds a key that begins with a hash tag.
const OBJECT = /^\s*\{\s*["}]/;

/**
 * The version and the payload of each key, or null.
 * @param {Client} redis @param {Options} options @param {readonly string[]} keys
 */
export async function fetchAll(redis, options, keys) {
  /** @type {Map<string, string[]>} */
  const groups = new Map();
  for (const key of list(keys)) {
    const full = (redis.options.keyPrefix ?? "") + text(key);
    const tag = redis.isCluster ? (hashTag(full) ?? full) : "";
    if (!groups.has(tag)) groups.set(tag, []);
    groups.get(tag)?.push(key);
  }
  /** @type {Map<string, [version: string, payload: string] | null>} */
  const found = new Map();
  const fetchGroup = async (/** @type {string[]} */ group) => {
    const op = new Attempts(redis, group[0], options);
    const full = group.map((key) => op.full(key));
    const reply = await op.call("VSTATE.MGET", full[0], full);
    group.forEach((key, i) => found.set(key, reply[i]));
  };
  await Promise.all([...groups.values()].map(fetchGroup));
  return found;
}

/**
 * @param {Client} redis @param {Options} options @param {string} prefix
 * @returns {AsyncGenerator<[key: string, entry: Entry<any>]>}
 */
export async function* scan(redis, options, prefix) {
  const own = redis.options.keyPrefix ?? "";
  const pattern = startingWith(own + text(prefix, "a prefix"));
  // SCAN may give a key twice.
  const seen = new Set();
  for (const node of await primaries(redis)) {
    let cursor = "0";
    do {
      const [next, scanned] = await node.scan(
        cursor,
        "MATCH",
        pattern,
        "COUNT",
        SCAN_COUNT,
        "TYPE",
        "string",
      );
      cursor = next;
      const fresh = scanned.filter((key) => !key.includes(OWN) && !seen.has(key) && seen.add(key));
      while (fresh.length) {
        const keys = fresh.splice(0, BATCH).map((key) => key.slice(own.length));
        for (const [key, found] of await fetchAll(redis, options, keys)) {
          if (found && (Number(found[0]) > 0 || OBJECT.test(found[1])))
            yield [key, entry(options, key, ...found)];
        }
      }
    } while (cursor !== "0");
  }
}

/** @param {Client} redis @returns {Promise<Redis[]>} */
async function primaries(redis) {
  if (!redis.isCluster) return [/** @type {Redis} */ (redis)];
  // A cluster client knows only its startup nodes until it is ready.
  if (redis.status !== "ready") await redis.ping();
  return /** @type {Cluster} */ (redis).nodes("master");
}

/**
 * @param {Client} redis @param {Options} options @param {Record<string, string>} witnesses
 * @param {number} timeoutMs @param {{ when?: Condition[], signal?: AbortSignal }} until
 * @returns {Promise<Change<any>[]>}
 */
export async function waitAny(redis, options, witnesses, timeoutMs, { when, signal }) {
  const keys = Object.keys(record(witnesses, "the witnesses"));
  if (!keys.length) throw new TypeError("there is no key to wait on");
  if (typeof timeoutMs !== "number" || Number.isNaN(timeoutMs))
    throw wrong("the timeout", "a number", timeoutMs);
  const [own, one] = [redis.options.keyPrefix ?? "", keys.length === 1];
  const full = keys.map((key) => own + text(key));
  const before = [
    ...(one ? [] : [keys.length]),
    ...full,
    ...Object.values(witnesses).map(asWitness),
  ];
  const after = [...conditionWords(options, when), "GET"];
  const loan = borrow(redis);
  try {
    for (const ms of slices(timeoutMs)) {
      const op = new Attempts(loan.redis, keys[0], options, signal);
      const command = one ? "VSTATE.WAIT" : "VSTATE.MWAIT";
      const reply = await op.call(command, full[0], [...before, ms, ...after]);
      if (!reply) continue;
      /** @type {string[][]} */
      const rows = one ? [[full[0], ...reply]] : reply;
      return rows.map(([name, status, version, payload]) => {
        const key = name.slice(own.length);
        return { key, status, entry: version ? entry(options, key, version, payload) : null };
      });
    }
    return [];
  } finally {
    loan.giveBack();
  }
}
