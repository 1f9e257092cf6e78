// Sending steps, with the store's feed and a receipt.
import { randomUUID } from "node:crypto";
import { logWords } from "./clauses.js";
import { ReceiptError } from "./errors.js";
import { beside } from "./keys.js";
import { Step } from "./transaction.js";

/** @import { Words } from "./clauses.js" */
/** @import { Outcome } from "./codec.js" */
/** @import { Attempts } from "./retry.js" */
/** @typedef {[fullKey: string, step: Words]} Part */

const COMMANDS = new Map(
  ["CAS", "CHECK", "DEL", "EDIT", "PATCH", "RENEW"].map((verb) => [verb, `VSTATE.${verb}`]),
);

/**
 * A single step goes as its own command: that is cheaper, and a DEL needs no free memory.
 * @param {Attempts} op @param {Part[]} parts @returns {Promise<Outcome[]>}
 */
export async function send(op, parts) {
  const [key, step] = parts[0];
  const command = parts.length === 1 && COMMANDS.get(String(step[0]));
  if (command) return [await op.call(command, key, [key, ...step.slice(1)])];
  const words = [parts.length, ...parts.map((part) => part[0])];
  for (const part of parts) words.push(...part[1]);
  return (await op.call("VSTATE.TXN", key, words)).slice(1);
}

/**
 * The receipt that the caller named, or else the store's own if a resend needs a `guard`.
 * @param {Attempts} op @param {string | undefined} once @param {boolean} guard
 * @returns {Part | undefined}
 */
export function receiptFor(op, once, guard) {
  const { receiptMs, resendMs } = op.options;
  if (once !== undefined) return [op.full(once), ["ONCE", receiptMs]];
  if (guard && resendMs) return [beside(op.full(op.key), randomUUID()), ["ONCE", resendMs]];
}

/** @param {Attempts} op @param {Part[]} parts @param {Part | undefined} receipt */
export function withLog(op, parts, receipt) {
  if (op.options.feed !== undefined) parts.push([op.full(op.options.feed), logWords(op.options)]);
  if (receipt) parts.push(receipt);
  return parts;
}

/** @param {Attempts} op @param {Step<unknown>[]} steps @param {string | undefined} once */
export async function commit(op, steps, once, guard = true) {
  const receipt = receiptFor(op, once, guard);
  /** @type {Part[]} */
  const parts = steps.map((step) => [op.full(step.key), step.words]);
  const outcomes = await send(op, withLog(op, parts, receipt));
  if (receipt && outcomes[parts.length - 1][0] !== "OK") throw new ReceiptError(once ?? receipt[0]);
  Step.settle(steps, outcomes);
}
