import assert from "node:assert/strict";
import { test } from "node:test";
import { importSource } from "./support/import-source.mjs";

// The runtime captures these built-ins when it loads.
Object.assign(globalThis, {
  window: globalThis,
  Document: class {
    get fonts() {
      return undefined;
    }
  },
});
const { formatLogArguments } = await importSource("userscript/sandbox/log-format.ts");
const formatLine = (...args) => formatLogArguments(args);

test("formats primitives, objects and errors", () => {
  class Point {
    x = 1;
  }
  assert.equal(formatLine(), "");
  assert.equal(formatLine("a", 1, null, undefined, 2n, Symbol("s"), test), "a 1 null undefined 2 [symbol] [function]");
  assert.equal(formatLine({ a: [1, "b"], c: {} }, new Point()), '{a: [1, "b"], c: {}} Point {x: 1}');
  assert.equal(formatLine(new TypeError("bad"), new Map(), new Uint8Array(9)), "TypeError: bad Map [] [Uint8Array]");
  assert.equal(formatLine(new Map([["a", new Set([1, 2])]])), 'Map [["a", Set [1, 2]]]');
  assert.equal(formatLine(new Date(0), new URL("https://a.test/")), "1970-01-01T00:00:00.000Z https://a.test/");
});

test("applies the console's substitutions", () => {
  assert.equal(formatLine("%c%s has %d%", "color: red", "cat", 4, "more"), "cat has 4% more");
  assert.equal(formatLine("%s and %s", "one"), "one and %s");
  assert.equal(formatLine("100%s"), "100%s");
});

test("runs no getter or toString, and accepts a revoked proxy", () => {
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  const value = {
    get secret() {
      return assert.fail("The getter ran.");
    },
    toString: () => assert.fail("toString ran."),
  };
  assert.equal(formatLine(value, proxy), "{secret: [getter], toString: [function]} [object]");
});

test("bounds the text of cyclic and large values", () => {
  const cyclic = {};
  cyclic.self = cyclic;
  assert.equal(formatLine(cyclic), "{self: {self: {self: {self: {…}}}}}");
  for (const value of ["x".repeat(1e7), new Set(Array(1e5).keys()), new Array(2 ** 32 - 1), `x${"😀".repeat(2_000)}`]) {
    const text = formatLine(value, "end");
    assert.equal(text.length, 2_001);
    assert.ok(text.endsWith("…") && text.isWellFormed());
  }
});
