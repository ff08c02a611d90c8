import assert from "node:assert/strict";
import { test } from "node:test";
import { assertSdkTypes } from "../e2e/support/sdk-types.mjs";

test("the SDK type check reports each invalid body, and no valid one", async () => {
  const cases = [
    ["openai", { model: "m", messages: [] }, { messages: [{ role: "tool", content: "no call id" }] }],
    ["responses", { model: "m", input: [] }, { tool_choice: { type: "function", function: { name: "f" } } }],
    ["anthropic", { model: "m", max_tokens: 1, messages: [] }, { tool_choice: { type: "required" } }],
    ["gemini", { contents: [] }, { toolConfig: { functionCallingConfig: { mode: "REQUIRED" } } }],
    ["gemini", { contents: [] }, { contents: [{ parts: [{ functionResponse: { images: [] } }] }] }],
  ];
  const requests = cases.flatMap(([wire, body, invalidFields]) => [
    { wire, body },
    { wire, body: { ...body, ...invalidFields } },
  ]);
  await assert.rejects(assertSdkTypes(requests), ({ message }) => {
    const reportedIndexes = new Set(message.matchAll(/^requests\[(\d+)\]/gm).map(([, index]) => Number(index)));
    assert.deepEqual([...reportedIndexes], [1, 3, 5, 7, 9], message);
    return true;
  });
});
