// Sending commands within the bounds of an operation.
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "ioredis";
import { text } from "./arguments.js";
import { withText } from "./bytes.js";
import { GaveUpError } from "./errors.js";

/** @import { Words } from "./clauses.js" */
/** @import { Options } from "./options.js" */
/** @typedef {import("ioredis").Redis | import("ioredis").Cluster} Client */
/** @typedef {{ redis: Client, socket?: object }} Line A client, and the socket it last wrote to. */

// Blocking calls are sent a second at a time, so that a `commandTimeout` doesn't end them.
export const SLICE_MS = 1000;

/** The time for each command of a call that blocks. @param {number} timeoutMs */
export function* slices(timeoutMs) {
  const deadline = performance.now() + timeoutMs;
  do {
    // To the server, 0 would mean for ever.
    yield Math.max(1, Math.min(Math.ceil(deadline - performance.now()), SLICE_MS));
  } while (performance.now() < deadline);
}

/** @param {Pick<Options, "firstPauseMs" | "longestPauseMs">} options @param {number} earlier */
export function pauseMs({ firstPauseMs, longestPauseMs }, earlier) {
  const full = Math.min(firstPauseMs * 2 ** Math.min(earlier, 60), longestPauseMs);
  return (full * (1 + Math.random())) / 2;
}

/** What one operation has used of its bounds. */
export class Attempts {
  #start = performance.now();
  #made = 0;

  /** @param {Client} redis @param {string} key @param {Options} options @param {AbortSignal} [signal] */
  constructor(redis, key, options, signal) {
    this.redis = redis;
    this.key = key;
    this.options = options;
    this.signal = signal;
  }

  /** Tells whether it paused. The first replay is made at once, however late it is. */
  async backOff() {
    const { key, options, signal } = this;
    const [made, spent] = [++this.#made, performance.now() - this.#start];
    if (made >= options.attempts) throw new GaveUpError(key, made, spent, "attempt cap");
    if (made === 1) return false;
    if (spent >= options.windowMs) throw new GaveUpError(key, made, spent, "time window");
    await sleep(Math.min(pauseMs(options, made - 2), options.windowMs - spent), null, { signal });
    return true;
  }

  /** The key as the server knows it. ioredis knows no module's keys, so it prefixes none. @param {string} key */
  full(key) {
    return (this.redis.options.keyPrefix ?? "") + text(key);
  }

  /**
   * @param {string} name @param {string} route the full key to route by
   * @param {Words} words all that follows the name, with full keys
   * @param {Line} [line] in place of the shared client @returns {Promise<any>}
   */
  async call(name, route, words, line) {
    for (;;) {
      this.signal?.throwIfAborted();
      const command = new Command(name, words);
      command.getKeys = () => [route];
      if (line) {
        command.toWritable = (socket) => {
          line.socket = socket;
          return Command.prototype.toWritable.call(command, socket);
        };
      }
      (line?.redis ?? this.redis).sendCommand(command);
      try {
        return withText(await command.promise);
      } catch (error) {
        // The cluster client retries TRYAGAIN on random nodes for a while, and then quotes the last
        // reply, which may be a redirect.
        if (!/ReplyError: (TRYAGAIN|MOVED|ASK) /.test(String(error))) throw error;
        await this.backOff();
      }
    }
  }
}
