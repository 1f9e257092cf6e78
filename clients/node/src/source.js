// What a mirror reads from the server: a prefix's rule, its entries, and its stream.
import { BEGINNING, named } from "./feeds.js";
import { startingWith } from "./keys.js";
import { SCAN_COUNT } from "./reads.js";
import { OutOfStepError, Replay } from "./replay.js";
import { SLICE_MS } from "./retry.js";

/** @import { Link } from "./link.js" */
/** @import { Pace } from "./pace.js" */
/** @import { Stored } from "./replay.js" */
/** @import { FeedRecord } from "./feeds.js" */

const RECEIPT = "@vstate-receipt:";
const REPLAY_EVERY_MS = 10;

/** @param {string} bytes */
const shown = (bytes) => JSON.stringify(Buffer.from(bytes, "latin1").toString());

export class OvertakenError extends OutOfStepError {
  /** @param {string} feed */
  constructor(feed) {
    super(
      `the stream ${shown(feed)} has lost records before the mirror read them: ` +
        "if that goes on, give it a larger size in its rule in vstate.feeds",
    );
  }
}

/** @param {[string, string[]]} record @returns {FeedRecord} */
const parsed = ([id, fields]) => ({ id, fields: named(fields) });

/** The stream that records the prefix. @param {Link} link @param {string} prefix */
export async function feedOf(link, prefix) {
  const unrecorded = `the server doesn't record the prefix ${shown(prefix)}`;
  const [feed] = await link.ask(["VSTATE.FEED", prefix]).catch((cause) => {
    if (!cause.message.includes("unknown command")) throw cause;
    throw new Error(`${unrecorded}: it has no module that knows vstate.feeds`, { cause });
  });
  if (feed === null) throw new Error(`${unrecorded}: add a rule for it to vstate.feeds`);
  return /** @type {string} */ (feed);
}

/**
 * It reads each key as of some moment, and the records up to its end make that exact. It replays
 * them as it goes, since the stream may not hold them all.
 * @param {Link} link @param {string} prefix @param {Pages} pages @param {Pace} pace
 */
export async function listing(link, prefix, pages, pace) {
  const options = ["MATCH", startingWith(prefix), "COUNT", SCAN_COUNT, "TYPE", "string"];
  /** @type {Map<string, Stored>} */
  const listed = new Map();
  const replay = new Replay(prefix, listed, false);
  /** @type {string[]} */
  let found = [];
  for (let [cursor, replayed] = ["", performance.now()]; found.length || cursor !== "0";) {
    if (found.length) {
      const keys = found.splice(0, pace.count);
      /** @type {([string, string] | null)[][]} */
      const [entries] = await link.ask(["VSTATE.MGET", ...keys]);
      entries.forEach((entry, i) => {
        if (!entry || entry[1].startsWith(RECEIPT)) return;
        listed.set(keys[i], { version: entry[0], payload: entry[1] });
      });
      pace.saw(entries.map((entry) => entry?.[1].length ?? 0));
    } else {
      [[cursor, found]] = await link.ask(["SCAN", cursor || 0, ...options]);
    }
    if (performance.now() - replayed >= REPLAY_EVERY_MS) {
      await pages.replayToEnd(replay);
      replayed = performance.now();
    }
  }
  await pages.replayToEnd(replay);
  return listed;
}

/**
 * A place in a stream: the id that it gave last, and that record's fields if it still has them.
 * @typedef {{ id: string, fields?: Record<string, string> }} Place
 */

/** @param {Link} link @param {string} feed @returns {Promise<Place>} */
export async function endOf(link, feed) {
  try {
    const info = named((await link.ask(["XINFO", "STREAM", feed]))[0]);
    const [id, last] = [info["last-generated-id"], info["last-entry"]];
    return last?.[0] === id ? parsed(last) : { id };
  } catch (error) {
    if (!String(error).includes("no such key")) throw error;
    return { id: BEGINNING };
  }
}

/** A feed is trimmed from its oldest end, so nothing is missed while the last record read is there. */
export class Pages {
  #link;
  #pace;

  /** @param {Link} link @param {string} feed @param {Place} place @param {Pace} pace */
  constructor(link, feed, place, pace) {
    this.#pace = pace;
    this.#link = link;
    this.feed = feed;
    this.place = place;
  }

  /** @param {Replay} replay */
  async replayToEnd(replay) {
    const end = await endOf(this.#link, this.feed);
    while (this.place.id !== end.id) {
      for (const { fields } of await this.next(end.id)) replay.take(fields);
    }
  }

  /** Without `until` it waits up to a second for a record, and may be empty. @param {string} [until] */
  async next(until) {
    const [{ feed }, { id, fields }, count] = [this, this.place, this.#pace.count];
    const [read, [anchor]] = await this.#link.ask(
      until
        ? ["XRANGE", feed, `(${id}`, until, "COUNT", count]
        : ["XREAD", "COUNT", count, "BLOCK", SLICE_MS, "STREAMS", feed, id],
      // Only a check after the read covers the moment of the read.
      ["XRANGE", feed, id, id],
    );
    /** @type {[string, string[]][]} */
    const page = until ? read : (read?.[0][1] ?? []);
    const intact = anchor
      ? // In a stream that has begun anew, the id can name another record.
        ["key", "op", "version"].every((name) => parsed(anchor).fields[name] === fields?.[name])
      : !page.length && (await endOf(this.#link, feed)).id === id;
    if (!intact || (until && !page.length)) throw new OvertakenError(feed);
    const records = page.map(parsed);
    this.place = records.at(-1) ?? this.place;
    this.#pace.saw(page.map(([, words]) => words.reduce((sum, word) => sum + word.length, 0)));
    return records;
  }
}
