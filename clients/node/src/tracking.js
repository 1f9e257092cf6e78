// Keeping a copy of a recorded prefix: list it, follow its stream, and after a fault start over.
import { setTimeout as sleep } from "node:timers/promises";
import { BEGINNING } from "./feeds.js";
import { Link, LinkError } from "./link.js";
import { Pace } from "./pace.js";
import { OutOfStepError, Replay, settle } from "./replay.js";
import { pauseMs, SLICE_MS } from "./retry.js";
import { endOf, feedOf, listing, OvertakenError, Pages } from "./source.js";
import { selected } from "./waiters.js";

/** @import { Batch, Net, Stored } from "./replay.js" */
/** @import { Attempts } from "./retry.js" */

// Each listing scans the database, so a mirror that is overtaken again and again pauses for longer.
const [OVERTAKEN, WARN_AT] = [{ firstPauseMs: 10, longestPauseMs: 5000 }, 8];

/**
 * Yields the differences of each listing, then each transaction, and null when the copy falls
 * behind. It reads no further while its caller is busy. Until the first listing, `op`'s bounds apply.
 * @param {Attempts} op has the prefix as its key @param {AbortSignal} signal
 * @returns {AsyncGenerator<Net | null, never>}
 */
export async function* track(op, signal) {
  const [route, db] = [op.full(op.key), selected(op.redis)];
  const prefix = Buffer.from(route).toString("latin1");
  /** @type {Map<string, Stored>} */
  const held = new Map();
  const pace = new Pace();
  /** @type {Link | undefined} */
  let link;
  let [begun, reroute, failures, overtaken] = [false, false, 0, 0];
  const hangUp = () => (link = void link?.close());
  signal.addEventListener("abort", hangUp);
  try {
    for (;;) {
      let caughtUpAt = 0;
      try {
        signal.throwIfAborted();
        const fresh = !link;
        const own = (link ??= new Link(op.redis, db));
        if (fresh) await own.open(route, reroute);
        const { pages, batch } = await catchUp(own, prefix, held, pace);
        [begun, caughtUpAt, failures] = [true, performance.now(), 0];
        yield pace.hold(batch);
        for await (const changes of follow(own, prefix, held, pages)) yield pace.hold(changes);
      } catch (error) {
        signal.throwIfAborted();
        // A slot that is still moving has the same owner.
        if (error instanceof LinkError && !/^(ASK|TRYAGAIN) /.test(error.message)) {
          reroute = true;
          hangUp();
        }
        if (caughtUpAt && performance.now() - caughtUpAt > OVERTAKEN.longestPauseMs) overtaken = 0;
        if (caughtUpAt) yield null;
        if (!(error instanceof LinkError || error instanceof OutOfStepError)) throw error;
        if (!begun) {
          await backOff(op, error);
        } else if (error instanceof OvertakenError) {
          if (++overtaken === WARN_AT) {
            process.emitWarning(
              `the mirror of ${JSON.stringify(op.key)} can't keep up: ${error.message}`,
            );
          }
          await sleep(pauseMs(OVERTAKEN, overtaken - 1), null, { signal });
        } else {
          await sleep(pauseMs(op.options, failures++), null, { signal });
        }
      }
    }
  } finally {
    hangUp();
  }
}

/** @param {Attempts} op @param {Error} error */
async function backOff(op, error) {
  try {
    await op.backOff();
  } catch (gaveUp) {
    op.signal?.throwIfAborted();
    // The client's own error names the address.
    if (error.cause instanceof Error && error.cause.name !== "ReplyError") throw error.cause;
    const spent = /** @type {Error} */ (gaveUp);
    throw Object.assign(spent, {
      message: `${spent.message}: ${error.message}`,
      cause: error.cause ?? error,
    });
  }
}

/** @param {Link} link @param {string} prefix @param {Map<string, Stored>} held @param {Pace} pace */
async function catchUp(link, prefix, held, pace) {
  const feed = await feedOf(link, prefix);
  const pages = new Pages(link, feed, await endOf(link, feed), pace);
  const listed = await listing(link, prefix, pages, new Pace(pace));
  if (pages.place.id === BEGINNING && listed.size)
    throw new OutOfStepError("the feed hasn't begun");
  // The slot may have begun to move, and then the listing lacks the keys that have gone.
  await confirm(link, prefix, feed);
  /** @type {Batch} */
  const batch = listed;
  for (const key of held.keys()) if (!listed.has(key)) batch.set(key, null);
  return { pages, batch: settle(held, batch) };
}

/** @param {Link} link @param {string} prefix @param {Map<string, Stored>} held @param {Pages} pages */
async function* follow(link, prefix, held, pages) {
  const replay = new Replay(prefix, held, true);
  for (let confirmed = performance.now(); ;) {
    for (const { fields } of await pages.next()) {
      const batch = replay.take(fields);
      if (batch?.length) yield batch;
    }
    // Other records can keep a stream busy after this prefix's rule has gone.
    if (performance.now() - confirmed >= SLICE_MS) {
      await confirm(link, prefix, pages.feed);
      confirmed = performance.now();
    }
  }
}

/** @param {Link} link @param {string} prefix @param {string} feed */
async function confirm(link, prefix, feed) {
  if ((await feedOf(link, prefix)) !== feed)
    throw new OutOfStepError("the rule has another stream");
}
