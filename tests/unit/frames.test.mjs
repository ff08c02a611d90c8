import assert from "node:assert/strict";
import { test } from "node:test";
import { importSource } from "./support/import-source.mjs";

const { BlobParam, createChunkListener, postInChunks, toJson } = await importSource("protocol/frames.ts");

const CHUNK_LENGTH = 8 * 2 ** 20;

test("toJson replaces lone surrogates and keeps pairs", () => {
  assert.equal(toJson({ text: "a\ud83d", list: ["🐆"] }), '{"text":"a\ufffd","list":["🐆"]}');
});

test("toJson replaces each blob with its index", () => {
  const [firstBlob, secondBlob] = [new Blob(["a"]), new Blob(["bc"])];
  const blobs = [];
  assert.equal(toJson({ a: new BlobParam(firstBlob), b: [new BlobParam(secondBlob)] }, blobs), '{"a":0,"b":[1]}');
  assert.ok(blobs.length === 2 && blobs[0] === firstBlob && blobs[1] === secondBlob);
});

for (const [length, expectedLengths] of [
  [CHUNK_LENGTH, [CHUNK_LENGTH]],
  [CHUNK_LENGTH + 1, [CHUNK_LENGTH + 1, 2]],
  [CHUNK_LENGTH * 2, [CHUNK_LENGTH + 1, CHUNK_LENGTH + 1]],
]) {
  test(`a text of ${length} characters is sent in ${expectedLengths.length} messages`, () => {
    const text = '"'.padEnd(length, "+.abc");
    const messages = [];
    postInChunks({ postMessage: (message) => messages.push(message) }, text);
    assert.deepEqual(
      messages.map((message) => message.length),
      expectedLengths,
    );
    const receivedMessages = [];
    messages.forEach(createChunkListener((joinedText) => receivedMessages.push(joinedText), assert.fail));
    assert.ok(receivedMessages.length === 1 && receivedMessages[0] === text);
  });
}

test("a binary message between chunks does not affect the text", () => {
  const receivedMessages = [];
  const recordMessage = (message) => receivedMessages.push(message);
  ["+[1,", { id: 1 }, ".2]", "+[", ".]"].forEach(createChunkListener(recordMessage, recordMessage));
  assert.deepEqual(receivedMessages, [{ id: 1 }, "[1,2]", "[]"]);
});
