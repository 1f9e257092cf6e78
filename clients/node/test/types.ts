// tests/clients compiles this against the installed package's declarations. It isn't run.
import { Redis } from "ioredis";
import { chosen, first, path, pointer, Store } from "vstate";
import type { Change, Entry, Mirror, MirrorChange } from "vstate";

type Job = { n: number };
const jobs = new Store<Job>(new Redis({ lazyConnect: true }));
const txn = jobs.transaction();

export const job: Entry<Job> = txn.create("a", { n: 1 }, 5000).result;
export const count: number = txn.count("counts", "a").result;
export const change: Change<Job> | null = await jobs.waitChange("a", job.version, 1000);
export const both: Record<"a" | "b", Entry<Job> | null> = await jobs.updateMany(
  ["a", "b"],
  ({ a }) => ({ b: a }),
);
await jobs.edit("a", { put: { [path`$.tasks[?@.id==${1}].n`]: 1, [pointer("a", 0)]: 2 } });
const move = { for: first("$.todo[*]", 2), append: { "/done": chosen() }, pick: ["@"] };
export const moved = (await jobs.edit("a", move)).value["@"] as Job[];
export const seen: MirrorChange<Job>[] = [];
export const mirror: Mirror<Job> = await jobs.mirror("job:", (changes) => seen.push(...changes));
export const copy: Map<string, Entry<Job>> = new Map(mirror);

// @ts-expect-error: a mirror is read-only
mirror.set("a", job);
// @ts-expect-error: a job has no text
await jobs.put("a", { n: "1" });
// @ts-expect-error: an edit has no such part
await jobs.edit("a", { set: { "/n": 1 } });
// @ts-expect-error: the other store holds other values
new Store<{ name: string }>(new Redis({ lazyConnect: true })).join(txn).put("b", { n: 1 });
