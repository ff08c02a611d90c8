// The production validator. tests/native/json_schema.rs runs the same cases on the native tests' validator.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { validateAgainstSchema } from "../../extension/src/background/schema.ts";
import cases from "../fixtures/json-schema-cases.json" with { type: "json" };

// In the extension, the bundler provides `require`.
globalThis.require = createRequire(import.meta.url);

const listErrors = (schema, value) => validateAgainstSchema(JSON.stringify(schema), JSON.stringify(value));

for (const { name, schema, valid = [], invalid = [], unusable } of cases) {
  test(name, () => {
    // The core tests whether a schema is usable by validating an empty object.
    if (unusable) assert.throws(() => listErrors(schema, {}));
    for (const value of valid) assert.deepEqual(listErrors(schema, value), [], JSON.stringify(value));
    for (const value of invalid) assert.notDeepEqual(listErrors(schema, value), [], JSON.stringify(value));
  });
}

test("each error names its location, and at most 10 are reported", () => {
  const errors = listErrors({ items: { type: "string" } }, Array(100).fill(0));
  assert.equal(errors.length, 10);
  assert.match(errors.join("\n"), /^#\/0: .*string/m);
});

// The native tests' validator differs in the following cases.

test("format is an assertion in draft 2020-12", () => {
  assert.deepEqual(listErrors({ format: "email" }, "a@example.com"), []);
  assert.match(listErrors({ format: "email" }, "a").join(), /format "email"/);
});

test("a malformed subschema throws when a value reaches it", () => {
  assert.throws(() => listErrors({ properties: { a: { $ref: "#/missing" } } }, { a: 1 }), /#\/missing/);
  assert.throws(() => listErrors({ properties: { a: { pattern: "(" } } }, { a: "x" }), /regular expression/);
});

test("a pattern may use Unicode properties, or escapes that the u flag forbids", () => {
  for (const pattern of [String.raw`^[\w\-\_]+$`, String.raw`^[\p{L}_-]+$`]) {
    assert.deepEqual(listErrors({ pattern }, "a-b_c"), []);
    assert.match(listErrors({ pattern }, "a b").join(), /pattern/);
  }
});
