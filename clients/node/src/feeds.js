// Following a feed, and noticing when records are gone.
import { text } from "./arguments.js";
import { GapError } from "./errors.js";
import { Attempts, SLICE_MS } from "./retry.js";
import { borrow } from "./waiters.js";

/** @typedef {{ id: string, fields: Record<string, string> }} FeedRecord */

export const BEGINNING = "0-0";
const [OLDEST, PAGE] = ["0", 100];

/**
 * The id that the feed gave last, and how many records it has lost.
 * @param {Attempts} op @returns {Promise<{ last: string, lost: number }>}
 */
export async function extent(op) {
  const feed = op.full(op.key);
  try {
    const info = named(await op.call("XINFO", feed, ["STREAM", feed]));
    return { last: info["last-generated-id"], lost: info["entries-added"] - info.length };
  } catch (error) {
    if (!String(error).includes("no such key")) throw error;
    return { last: BEGINNING, lost: 0 };
  }
}

/**
 * The question for the end goes out in the call, ahead of the client's later commands.
 * @param {Attempts} op @param {string} after
 */
export function follow(op, after) {
  text(op.key, "a feed");
  const start =
    text(after, "the id to follow from") === "$"
      ? extent(op)
      : Promise.resolve({ last: after, lost: after === BEGINNING ? 0 : undefined });
  // The first iteration reports a failure, and there may never be one.
  start.catch(() => {});
  return recordsFrom(op, start);
}

/**
 * A feed is trimmed from its oldest end, so nothing is missed while the last record that was read
 * is still there. Without such a record, the number of lost ones must stay as it is.
 * @param {Attempts} call @param {Promise<{ last: string, lost: number | undefined }>} start
 * @returns {AsyncGenerator<FeedRecord>}
 */
async function* recordsFrom({ redis, options, key: feed, signal }, start) {
  let { last: after, lost } = await start;
  const loan = borrow(redis);
  try {
    for (;;) {
      const op = new Attempts(loan.redis, feed, options, signal);
      const key = op.full(feed);
      if (/^[1-9]\d*$/.test(after)) {
        // A time names no record, so this starts from the last one before it.
        const [earlier] = await op.call("XREVRANGE", key, [key, `${after}-0`, "-", "COUNT", 1]);
        [after, lost] = earlier ? [earlier[0], undefined] : [BEGINNING, 0];
      }
      /** @type {[string, string[]][]} */
      const records = await op.call("XRANGE", key, [key, after, "+", "COUNT", PAGE]);
      if (records[0]?.[0] === after) {
        records.shift();
        lost = undefined;
      } else {
        const now = await extent(op);
        if (now.last === after || (lost === undefined && after === OLDEST)) lost = now.lost;
        if (now.lost !== lost) throw new GapError(feed, after);
      }
      // XREAD only waits: it doesn't tell of a gap.
      if (!records.length) {
        await op.call("XREAD", key, ["COUNT", 1, "BLOCK", SLICE_MS, "STREAMS", key, after]);
      }
      for (const [id, fields] of records) {
        [after, lost] = [id, undefined];
        yield { id, fields: named(fields) };
      }
    }
  } finally {
    loan.giveBack();
  }
}

/**
 * A map comes as its names and values in turn, unless the client has `replyMapping: "resp3"`.
 * @param {any[] | Record<string, any>} map @returns {Record<string, any>}
 */
export function named(map) {
  if (!Array.isArray(map)) return map;
  return Object.fromEntries(map.flatMap((name, i) => (i % 2 ? [] : [[name, map[i + 1]]])));
}
