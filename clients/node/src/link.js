// A connection to one primary, which follows no redirect and never connects anew. So all that comes
// over it is from one server, and no failover goes unseen.
import { once } from "node:events";
import { Command } from "ioredis";
import { slot } from "./keys.js";
import { SLICE_MS } from "./retry.js";

/** @import { Cluster, Redis } from "ioredis" */
/** @import { Client } from "./retry.js" */

const SILENCE_MS = 5000;
const PASSING =
  /^(MOVED|ASK|TRYAGAIN|CLUSTERDOWN|MASTERDOWN|READONLY|LOADING|BUSY|OOM|UNBLOCKED|ERR max number) /;
const SETTINGS = {
  lazyConnect: true,
  enableOfflineQueue: true,
  retryStrategy: null,
  sentinelRetryStrategy: () => null,
  reconnectOnError: null,
  maintNotifications: /** @type {const} */ ("disabled"),
  disconnectTimeout: 0,
  protocol: /** @type {const} */ (2),
  replyMapping: /** @type {const} */ ("legacy"),
};

/** The client's timeout begins when a slice of blocking is over. @param {number | undefined} ms */
const pastSlice = (ms) => ms && ms + SLICE_MS;

/** A later link may do better. The client's error is the `cause`. */
export class LinkError extends Error {}

/** Its strings are bytes, one to a character. They take less memory than small Buffers. */
export class Link {
  #client;
  #db;
  /** @type {Redis | undefined} */
  #redis;
  /** What ended the connection, which ioredis doesn't tell a command. @type {Error | undefined} */
  #failure;
  #closing = new AbortController();

  /** @param {Client} client @param {number | undefined} db */
  constructor(client, db) {
    this.#client = client;
    this.#db = db;
  }

  /** @param {string} route the full key @param {boolean} reroute whether to ask who has its slot */
  async open(route, reroute) {
    const client = this.#client;
    const node = client.isCluster
      ? await this.#owner(/** @type {Cluster} */ (client), route, reroute)
      : /** @type {Redis} */ (client);
    this.#closing.signal.throwIfAborted();
    const { sentinelCommandTimeout = SILENCE_MS, commandTimeout, socketTimeout } = node.options;
    const redis = node.duplicate({
      ...SETTINGS,
      sentinelCommandTimeout,
      commandTimeout: pastSlice(commandTimeout),
      socketTimeout: pastSlice(socketTimeout),
      db: this.#db,
    });
    this.#redis = redis.on("error", (error) => (this.#failure ??= error));
    redis.once("connect", () => {
      const silent = () => redis.stream.destroy(new Error("the server has fallen silent"));
      redis.stream.setTimeout(SILENCE_MS, silent);
    });
    await this.#outcome(redis.connect());
    // ioredis goes on in database 0 if SELECT fails.
    if (this.#failure) throw this.#failure;
  }

  /**
   * Sends the commands together, and gives their replies.
   * @param {[name: string, ...words: (string | number)[]][]} commands @returns {Promise<any[]>}
   */
  async ask(...commands) {
    const redis = /** @type {Redis} */ (this.#redis);
    const replies = commands.map(([name, ...words]) => {
      const bytes = words.map((word) => Buffer.from(String(word), "latin1"));
      return redis.sendCommand(new Command(name, bytes, { replyEncoding: "latin1" }));
    });
    redis.stream.setTimeout(SILENCE_MS);
    return this.#outcome(Promise.all(replies));
  }

  close() {
    this.#closing.abort();
    this.#redis?.disconnect();
  }

  /** @template R @param {Promise<R>} pending */
  async #outcome(pending) {
    try {
      return await pending;
    } catch (error) {
      const cause = this.#failure ?? /** @type {Error} */ (error);
      if (cause.name === "ReplyError" && !PASSING.test(cause.message)) throw cause;
      throw new LinkError(cause.message, { cause });
    } finally {
      // Between commands the server has nothing to say.
      this.#redis?.stream?.setTimeout(0);
    }
  }

  /** @param {Cluster} cluster @param {string} route @param {boolean} reroute */
  async #owner(cluster, route, reroute) {
    if (cluster.status === "end") throw new Error("the cluster's client is closed");
    if (cluster.status === "wait") cluster.connect().catch(() => {});
    if (cluster.status !== "ready") {
      await this.#outcome(this.#event(cluster, "ready"));
    } else if (reroute) {
      cluster.refreshSlotsCache();
      await this.#outcome(this.#event(cluster, "refresh"));
    }
    const address = cluster.slots[slot(route)]?.[0];
    const node = cluster
      .nodes()
      .find(({ options: { host, port } }) => `${host}:${port}` === address);
    if (!node) throw new LinkError(`no node serves ${JSON.stringify(route)}`);
    return node;
  }

  /** @param {Cluster} cluster @param {string} name */
  async #event(cluster, name) {
    const timer = setTimeout(() => {
      this.#failure = new Error("the cluster doesn't answer");
      this.close();
    }, SILENCE_MS);
    await once(cluster, name, { signal: this.#closing.signal }).finally(() => clearTimeout(timer));
  }
}
