import assert from "node:assert/strict";
import { test } from "node:test";
import { BOTH_BROWSERS, suite } from "./support/index.mjs";

const getDraftUri = (version) => `http://json-schema.org/draft-0${version}/schema#`;
const createObjectSchema = (fieldSchema, extraKeywords) => ({
  type: "object",
  properties: { a: fieldSchema },
  ...extraKeywords,
});
const stringSchema = { type: "string" };

/** Each case is a schema, a valid value of the field `a`, and an invalid one. */
const SCHEMA_CASES = {
  "draft 4": [
    createObjectSchema({ $ref: "#t" }, { $schema: getDraftUri(4), definitions: { t: { id: "#t", ...stringSchema } } }),
    "x",
    1,
  ],
  "draft 6": [createObjectSchema({ const: "x" }, { $schema: getDraftUri(6) }), "x", "y"],
  "draft 7": [createObjectSchema({ items: [stringSchema] }, { $schema: getDraftUri(7) }), ["x"], [1]],
  "no known draft": [
    createObjectSchema({ prefixItems: [stringSchema] }, { $schema: "http://json-schema.org/schema#" }),
    ["x"],
    [1],
  ],
  "a part in another draft": [createObjectSchema({ $schema: getDraftUri(7), ...stringSchema }), "x", 1],
  "a field called $schema": [
    createObjectSchema({ properties: { $schema: stringSchema } }),
    { $schema: "x" },
    { $schema: 1 },
  ],
  "a constant that holds $schema": [createObjectSchema({ const: { $schema: "x" } }), { $schema: "x" }, {}],
};

suite("JSON Schemas", BOTH_BROWSERS, (margay) => {
  const requestStructuredReply = async (responseSchema) => {
    const conversation = await CAT.agent.conversation.create();
    return conversation.chat("?", { responseSchema }).then(
      ({ data }) => ({ data }),
      ({ errorCode, message }) => ({ errorCode, message }),
    );
  };

  for (const [name, [schema, validValue, invalidValue]] of Object.entries(SCHEMA_CASES)) {
    test(`a schema with ${name} accepts valid data and rejects invalid data`, async () => {
      margay.model.reply(JSON.stringify({ a: validValue }), JSON.stringify({ a: invalidValue }));
      assert.deepEqual(await margay.run(requestStructuredReply, schema), { data: { a: validValue } });
      assert.match((await margay.run(requestStructuredReply, schema)).message, /does not fit responseSchema.*#\/a/);
    });
  }

  test("exponentially expanding references are rejected instead of blocking the worker", async () => {
    const createDoubleReference = (level) => ({ allOf: Array(2).fill({ $ref: `#/$defs/d${level + 1}` }) });
    const $defs = Object.fromEntries(
      Array.from({ length: 40 }, (_, level) => [`d${level}`, createDoubleReference(level)]),
    );
    const { errorCode, message } = await margay.run(requestStructuredReply, {
      $ref: "#/$defs/d0",
      $defs: { ...$defs, d40: {} },
    });
    assert.equal(errorCode, "invalid_argument");
    assert.match(message, /not a usable JSON Schema.*evaluations/);
  });
});
