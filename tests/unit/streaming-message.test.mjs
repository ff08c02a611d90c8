import assert from "node:assert/strict";
import { test } from "node:test";
import { importSource } from "./support/import-source.mjs";

const { applyChunk } = await importSource("chat/streaming-message.ts");

const applyChunks = (chunks, messages = []) => chunks.reduce(applyChunk, messages);

test("deltas and tool calls accumulate in one message for each round", () => {
  const messages = applyChunks([
    { type: "thinking_delta", thinking: "Hm" },
    { type: "thinking_delta", thinking: "m" },
    { type: "tool_call", toolCall: { id: "a", arguments: "" } },
    { type: "tool_call", toolCall: { id: "b", arguments: "{}" } },
    { type: "tool_call", toolCall: { id: "a", arguments: "[]" } },
    { type: "new_message" },
    { type: "content_delta", content: "Hel" },
    { type: "content_delta", content: "lo" },
  ]);
  assert.deepEqual(
    messages.map(({ content, thinking }) => [content, thinking?.content]),
    [
      ["", "Hmm"],
      ["Hello", undefined],
    ],
  );
  assert.deepEqual(messages[0].toolCalls, [
    { id: "a", arguments: "[]" },
    { id: "b", arguments: "{}" },
  ]);
});

test("a chunk copies the last message, and preserves the identity of unchanged objects", () => {
  const delta = { type: "content_delta", content: "a", restoredValues: ["x"] };
  const previousMessages = applyChunks([delta, { type: "new_message" }, delta]);
  const updatedMessages = applyChunk(previousMessages, delta);
  assert.deepEqual([previousMessages[1].content, updatedMessages[1].content], ["a", "aa"]);
  assert.equal(updatedMessages[0], previousMessages[0]);
  assert.equal(updatedMessages[1].restoredValues, previousMessages[1].restoredValues);
  assert.deepEqual(applyChunk(updatedMessages, { ...delta, restoredValues: ["x", "y"] })[1].restoredValues, ["x", "y"]);
});

test("the wait state lasts until the next chunk, and a sync chunk replaces the content", (context) => {
  context.mock.timers.enable({ apis: ["Date"], now: 1000 });
  const messagesWithWait = applyChunks([
    { type: "content_delta", content: "old" },
    { type: "waiting", reason: "retry", delayMs: 500 },
  ]);
  assert.deepEqual(messagesWithWait[0].wait, { reason: "retry", endTimestamp: 1500 });
  const [syncedMessage] = applyChunk(messagesWithWait, {
    type: "sync",
    streamingMessage: { content: "new", toolCalls: [] },
  });
  assert.deepEqual([syncedMessage.content, syncedMessage.wait], ["new", undefined]);
});
