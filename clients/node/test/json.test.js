// The store's default `parse` and `stringify`.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Numeral, parse, stringify } from "../src/json.js";

test("a number that fits is a number, and any other keeps its digits", () => {
  for (const digits of [
    "9007199254740991",
    "0.30000000000000004",
    "1.500000000000000000",
    "1e308",
  ]) {
    assert.deepEqual(parse(`[${digits}]`), [Number(digits)]);
  }
  assert.deepEqual(parse('{"id": -924350378579310534}'), { id: -924350378579310534n });
  assert.equal(parse("9007199254740993"), 9007199254740993n);
  for (const digits of ["0.10000000000000000001", "1e400", "-1E-400", "9007199254740993.0"]) {
    const text = `{"text":"\\"${digits}","eur":${digits}}`;
    const value = parse(text);
    assert(value.eur instanceof Numeral);
    assert.deepEqual([value.text, `${value.eur}`], [`"${digits}`, digits]);
    assert.throws(() => value.eur + 1, /"eur"/);
    assert.equal(stringify(value), text);
  }
  assert.throws(() => new Numeral('1,"admin":true'), TypeError);
});

test("what JSON can hold is written exactly", () => {
  const job = new (class {
    id = 2 ** 60;
    since = new Date(0);
    owner = undefined;
  })();
  const text = '{"job":{"id":1152921504606846976,"since":"1970-01-01T00:00:00.000Z"},"n":[1,0.5]}';
  assert.equal(stringify({ job, n: [1n, 0.5] }), text);
});

test("what it can't hold is an error that names the member", () => {
  const cycle = [];
  cycle.push(cycle);
  const collections = [new Map([[1, 2]]), new Set([1]), Buffer.from("a"), Array(1), cycle];
  const others = [NaN, -Infinity, undefined, new Date(NaN), () => {}, Symbol(), /a/, new Error()];
  for (const value of [...collections, ...others, Promise.resolve()]) {
    assert.throws(() => stringify({ "a/b": [value] }), /^TypeError: can't write \/a~1b\/0/);
  }
});
