// The driver's side of a mirror.
import { isLosslessNumber, parse } from "lossless-json";
import { Store } from "vstate";

/** A store's type is its `parse`. */
function account(text) {
  const { id, balance } = parse(text);
  if (!isLosslessNumber(balance)) throw new TypeError("the balance isn't a number");
  return `${id} ${balance}`;
}

const shown = (entry) => entry ?? { version: null, value: null };

function read(mirror) {
  try {
    const errors = [...mirror.errors.keys()].sort();
    return { entries: Object.fromEntries(mirror), errors, caughtUp: mirror.caughtUp };
  } catch (error) {
    return { dead: String(error) };
  }
}

/** Holds the call's last line. */
export class MirrorFailure extends Error {}

export async function mirrorCall(r, redis, settings, send, lines) {
  const store = new Store(redis, { ...settings, parse: r.typed && account });
  const controller = new AbortController();
  let mirror, release;

  async function listener(changes, { caughtUp, size }) {
    const told = changes.map(({ key, entry, error, ...rest }) => {
      return { key: key.toWellFormed(), error: error && String(error), ...rest, ...shown(entry) };
    });
    const verdict = r.hold && new Promise((resolve) => (release = resolve));
    send({ changes: told, caughtUp, size });
    if ((await verdict)?.throw) throw new Error("the listener threw");
  }

  async function obey() {
    for await (const text of lines) {
      const line = JSON.parse(text);
      if (line.ask) send(read(mirror));
      else if (line.close) mirror.close();
      else if (line.go || line.throw) release(line);
      else break;
    }
    controller.abort();
    release?.();
  }

  obey().catch(() => controller.abort());
  try {
    mirror = await store.mirror(r.key, r.listen ? listener : null, { signal: controller.signal });
    send({ ready: true });
    await mirror.wait();
  } catch (error) {
    if (error.name === "AbortError") throw error;
    const line = { error: String(error), dead: Boolean(mirror && read(mirror).dead) };
    throw Object.assign(new MirrorFailure(), { line });
  } finally {
    // It would go on dialling a port that another test may get.
    redis.disconnect();
  }
}
