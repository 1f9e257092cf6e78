// Committing steps, with their feed and a named receipt.
import { optionalKey } from "./arguments.js";
import { ReceiptError } from "./errors.js";
import { guarded, unguarded } from "./sending.js";
import { Step } from "./transaction.js";

/** @import { Attempts } from "./retry.js" */

/** The steps that a feed has records of. @type {unknown[]} */
const LOGGED = ["CAS", "DEL", "EDIT", "PATCH"];

/** The LOG step that all the writes ask for. @param {Step<unknown>[]} steps */
function logOf(steps) {
  const logs = steps.filter(({ words }) => LOGGED.includes(words[0])).map(({ log }) => log);
  if (logs.some((log) => log !== logs[0] && JSON.stringify(log) !== JSON.stringify(logs[0]))) {
    throw new TypeError(
      "the steps are from stores with different feeds or log settings, " +
        "and a transaction logs all its writes to one feed",
    );
  }
  return logs[0];
}

/** @param {Attempts} op @param {Step<unknown>[]} steps @param {unknown} name of the receipt */
export async function commit(op, steps, name) {
  const [once, log] = [optionalKey(name, "once"), logOf(steps)];
  const parts = steps.map(({ part }) => part);
  if (log) parts.push(log);
  if (once) parts.push([op.full(once), ["ONCE", op.options.receiptMs]]);
  const outcomes = await guarded(op, parts);
  if (once && outcomes[parts.length - 1][0] !== "OK") throw new ReceiptError(once);
  Step.settle(steps, outcomes);
}

/**
 * A server that is out of memory has no room for a receipt, and a removal makes room.
 * @param {Attempts} op @param {Step<unknown>[]} steps @param {unknown} once
 */
export async function commitEvenIfFull(op, steps, once) {
  try {
    await commit(op, steps, once);
  } catch (error) {
    if (once || logOf(steps) || !String(error).startsWith("ReplyError: OOM")) throw error;
    Step.settle(steps, await unguarded(op, [steps[0].part]));
  }
}
