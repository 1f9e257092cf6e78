// Connections for calls that block, which would stall every other caller on the shared one.

/** @import { Cluster, Redis } from "ioredis" */
/** @import { Client } from "./retry.js" */
/** @typedef {{ redis: Client, db: number | undefined, timer: NodeJS.Timeout }} Idle */

const IDLE_MS = 10_000;

/** All the stores of a client share its idle connections. @type {WeakMap<Client, Set<Idle>>} */
const pools = new WeakMap();

/** A connection like the client's, for one call. @param {Client} client */
export function borrow(client) {
  const [pool, db] = [poolOf(client), selected(client)];
  const idle = [...pool].reverse().find((one) => one.db === db && one.redis.status !== "end");
  if (idle) forget(pool, idle);
  const redis = idle?.redis ?? connect(client, db);
  function giveBack() {
    // A connection that outlived the client would keep the process running.
    if (client.status === "end" || redis.status !== "ready") return redis.disconnect();
    /** @type {Idle} */
    const kept = { redis, db, timer: setTimeout(() => close(pool, kept), IDLE_MS).unref() };
    pool.add(kept);
  }
  return { redis, giveBack };
}

/** @param {Client} client */
function poolOf(client) {
  const known = pools.get(client);
  if (known) return known;
  /** @type {Set<Idle>} */
  const pool = new Set();
  pools.set(client, pool);
  client.on("end", () => pool.forEach((idle) => close(pool, idle)));
  return pool;
}

/** The client's options don't show a later `select`. @param {Client} client */
export function selected(client) {
  if (client.isCluster) return undefined;
  const { condition, options } = /** @type {Redis} */ (client);
  return condition?.select ?? options.db;
}

/** @param {Client} client @param {number | undefined} db @returns {Client} */
function connect(client, db) {
  const own = client.isCluster
    ? /** @type {Cluster} */ (client).duplicate([], { enableOfflineQueue: true })
    : /** @type {Redis} */ (client).duplicate({ enableOfflineQueue: true, db });
  // A command that fails reports the error.
  return own.on("error", () => {});
}

/** @param {Set<Idle>} pool @param {Idle} idle */
function forget(pool, idle) {
  pool.delete(idle);
  clearTimeout(idle.timer);
}

/** @param {Set<Idle>} pool @param {Idle} idle */
function close(pool, idle) {
  forget(pool, idle);
  idle.redis.disconnect();
}
