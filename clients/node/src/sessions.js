// The store's own receipts. A session is one receipt key that serves one call after another.
import { randomUUID } from "node:crypto";
import { beside, slot } from "./keys.js";

/** @import { Client } from "./retry.js" */
/** @import { Part } from "./sending.js" */
/** @typedef {{ key: string, number: number, idleSince: number }} Session */

// How long a reading of the server's clock is good for, and how far the client's two clocks may
// disagree about its age. They do after a suspend, which the monotonic one leaves out.
const [GOOD_FOR_MS, DRIFT_MS] = [3_600_000, 3000];

/** All the stores of a client share its sessions. @type {WeakMap<Client, Map<number | string, Sessions>>} */
const pools = new WeakMap();
/** Plain clients whose server checks slots, as a proxy or a lone node does. @type {WeakSet<Client>} */
export const bySlot = new WeakSet();

/** @param {string} firstKey @returns {Session} */
export const newSession = (firstKey) => ({
  key: beside(firstKey, randomUUID()),
  number: 0,
  idleSince: 0,
});

/**
 * Lives are kept apart, or a short one could end before an earlier call's deadline.
 * @param {Client} redis @param {number} lifeMs @param {string} key
 */
export function sessionsFor(redis, lifeMs, key) {
  let all = pools.get(redis);
  if (!all) pools.set(redis, (all = new Map()));
  const kind = redis.isCluster || bySlot.has(redis) ? `${lifeMs} ${slot(key)}` : lifeMs;
  let sessions = all.get(kind);
  if (!sessions) all.set(kind, (sessions = new Sessions(lifeMs)));
  return sessions;
}

/** The free sessions of one life and one slot, and their server's clock. */
export class Sessions {
  #lifeMs;
  /** @type {Session[]} */
  #free = [];
  /** @type {{ server: number, monotonic: number, wall: number } | undefined} */
  #reading;

  /** @param {number} lifeMs */
  constructor(lifeMs) {
    this.#lifeMs = lifeMs;
  }

  take() {
    return this.#free.pop();
  }

  /** @param {Session} session */
  giveBack(session) {
    session.idleSince = performance.now();
    this.#free.push(session);
    if (this.#free[0].idleSince < session.idleSince - this.#lifeMs) this.#free.shift();
  }

  /** When the server is to start turning a call away, on its clock. 0 if that isn't known. */
  deadline() {
    if (!this.#reading) return 0;
    const { server, monotonic, wall } = this.#reading;
    const age = performance.now() - monotonic;
    if (age > GOOD_FOR_MS || Math.abs(Date.now() - wall - age) > DRIFT_MS) return 0;
    return Math.floor(server + age + (this.#lifeMs * 2) / 3);
  }

  /** @param {Session} session @param {number} deadline @returns {Part} */
  nextCall(session, deadline) {
    return [session.key, ["ONCE", this.#lifeMs, "CALL", ++session.number, deadline]];
  }

  /** @param {string | number} serverMs */
  hear(serverMs) {
    this.#reading = { server: Number(serverMs), monotonic: performance.now(), wall: Date.now() };
  }

  forgetTheTime() {
    this.#reading = undefined;
  }
}
