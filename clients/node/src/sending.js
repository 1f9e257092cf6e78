// Sending a transaction so that it applies at most once, and having replicas confirm it.
import { ReceiptError, UnconfirmedError, UnknownOutcomeError } from "./errors.js";
import { slices } from "./retry.js";
import { bySlot, newSession, sessionsFor } from "./sessions.js";
import { borrow } from "./waiters.js";

/** @import { Cluster } from "ioredis" */
/** @import { Words } from "./clauses.js" */
/** @import { Outcome } from "./codec.js" */
/** @import { Confirm } from "./options.js" */
/** @import { Attempts, Line } from "./retry.js" */
/** @typedef {[fullKey: string, step: Words]} Part */

// A call may be turned away once to learn the time, and once because a lost copy was refused.
const FREE = 2;
const COMMANDS = new Map(
  ["CAS", "CHECK", "DEL", "EDIT", "PATCH", "RENEW"].map((verb) => [verb, `VSTATE.${verb}`]),
);

/**
 * A single step goes as its own command: that is cheaper, and a DEL needs no free memory.
 * @param {Attempts} op @param {Part[]} parts @param {Line} [line] @returns {Promise<any[]>}
 */
export function ask(op, parts, line) {
  const [key, step] = parts[0];
  const command = parts.length === 1 && COMMANDS.get(String(step[0]));
  if (command) return op.call(command, key, [key, ...step.slice(1)], line);
  /** @type {Words} */
  const words = [parts.length];
  for (const part of parts) words.push(part[0]);
  for (const part of parts) for (const word of part[1]) words.push(word);
  return op.call("VSTATE.TXN", key, words, line);
}

/** @param {any[]} reply @returns {Outcome[]} */
export const outcomesIn = (reply) =>
  Array.isArray(reply[1]) ? reply.slice(1) : [/** @type {Outcome} */ (reply)];

/** @param {Attempts} op @param {Part[]} parts */
export async function unguarded(op, parts) {
  const { confirm } = op.options;
  return outcomesIn(await (confirm ? confirmed(op, parts, confirm) : ask(op, parts)));
}

/**
 * A session goes back only after a reply. Until then a copy of its call may be on its way.
 * @param {Attempts} op @param {Part[]} parts @returns {Promise<Outcome[]>}
 */
export async function guarded(op, parts) {
  const [{ resendMs, confirm }, key] = [op.options, parts[0][0]];
  if (!resendMs) return unguarded(op, parts);
  let sessions = sessionsFor(op.redis, resendMs, key);
  const reused = sessions.take();
  let session = reused ?? newSession(key);
  for (let stale = 0; ;) {
    const deadline = sessions.deadline();
    const call = sessions.nextCall(session, deadline);
    // Without a deadline the server only tells its time, and needs no payload for that.
    const all = deadline ? [...parts, call] : [call];
    let reply;
    try {
      reply = await (confirm ? confirmed(op, all, confirm) : ask(op, all));
    } catch (error) {
      const code = /^ReplyError: (\w+)/.exec(String(error))?.[1];
      if (session === reused && (code === "NOPERM" || code === "CROSSSLOT")) {
        // The key may be allowed, but not together with a session that is beside another.
        if (code === "CROSSSLOT") bySlot.add(op.redis);
        [sessions, session] = [sessionsFor(op.redis, resendMs, key), newSession(key)];
        continue;
      }
      if (code === "TOOLATE") {
        // The server's clock may have jumped, as it can in a failover.
        sessions.forgetTheTime();
        throw new UnknownOutcomeError(op.key, { cause: error });
      }
      if (code ? code !== "NOPERM" : error instanceof UnconfirmedError) sessions.giveBack(session);
      throw error;
    }
    const [status, serverMs] = reply[all.length];
    if (status === "EXISTS") throw new ReceiptError(session.key);
    sessions.hear(serverMs);
    if (status === "OK") {
      sessions.giveBack(session);
      return reply.slice(1, -1);
    }
    // Nothing has applied, and this number never will.
    if (++stale > FREE) await op.backOff();
  }
}

/** @param {Attempts} op @param {Part[]} parts @param {Confirm} confirm */
async function confirmed(op, parts, confirm) {
  const loan = borrow(op.redis);
  /** @type {Line} */
  const line = { redis: loan.redis };
  try {
    const reply = await ask(op, parts, line);
    if (reply[0] !== "OK" && reply.at(-2)?.[0] !== "APPLIED") return reply;
    const enough = await replicasHaveIt(op, line, confirm).catch((cause) => {
      throw new UnconfirmedError(op.key, confirm.replicas, { cause });
    });
    if (!enough) throw new UnconfirmedError(op.key, confirm.replicas);
    return reply;
  } finally {
    loan.giveBack();
  }
}

/**
 * WAIT covers only what its own connection wrote, and even a replay writes to its session. ioredis
 * connects anew without a word, so this watches the socket.
 * @param {Attempts} op @param {Line} line @param {Confirm} confirm
 */
async function replicasHaveIt(op, line, { replicas, timeoutMs }) {
  const { socket } = line;
  if (line.redis.isCluster) {
    const nodes = /** @type {Cluster} */ (line.redis).nodes();
    const node = nodes.find(({ stream }) => stream === socket);
    if (!node) return false;
    line.redis = node;
  }
  for (const ms of slices(timeoutMs)) {
    const count = Number(await op.call("WAIT", "", [replicas, ms], line));
    if (line.socket !== socket) break;
    if (count >= replicas) return true;
  }
  return false;
}
