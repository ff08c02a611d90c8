import assert from "node:assert/strict";
import { test } from "node:test";
import { BOTH_BROWSERS, suite } from "./support/index.mjs";

/** Returns the files of a backup. `calls` run to completion while the export waits for its first chunk callback. */
function exportDuringCalls(calls) {
  return new Promise((resolve, reject) => {
    const port = chrome.runtime.connect();
    const postFrame = (frame) => port.postMessage(JSON.stringify(frame));
    const files = {};
    let pendingCallbackId;
    const sendNextFrame = () =>
      postFrame(
        calls.length ? { id: 2 + calls.length, ...calls.shift() } : { callbackId: pendingCallbackId, params: null },
      );
    port.onMessage.addListener((text) => {
      for (const { id, callbackId, data, error } of JSON.parse(text)) {
        if (error) reject(new Error(error.message));
        else if (callbackId !== undefined) {
          if (data.name !== "margay.json") files[data.name] = atob(data.base64);
          pendingCallbackId = callbackId;
          sendNextFrame();
        } else if (id === 1) resolve(files);
        else if (id) sendNextFrame();
      }
    });
    postFrame({ id: 1, method: "backup.export", params: { secrets: false } });
  });
}

suite("an export", BOTH_BROWSERS, (margay) => {
  test("contains a snapshot of the records and files at its start", async () => {
    const collection = { space: "owner", kind: "memory" };
    await margay.call("conversation.create", { id: "c", instanceId: "h" });
    await margay.call("files.write", { path: "a.txt", content: "old" });
    await margay.call("knowledge.write", { collection, name: "a", content: "otter" });
    const page = await margay.openPage("manage.html");
    const initialFiles = await page.evaluate(exportDuringCalls, []);
    const concurrentFiles = await page.evaluate(exportDuringCalls, [
      { method: "conversation.delete", params: { id: "c" } },
      { method: "files.write", params: { path: "a.txt", content: "new" } },
      { method: "knowledge.remove", params: { collection, name: "a" } },
      { method: "knowledge.write", params: { collection, name: "b", content: "heron" } },
    ]);
    assert.deepEqual(concurrentFiles, initialFiles);
    const finalContents = Object.values(await page.evaluate(exportDuringCalls, []));
    assert.ok(
      Object.values(initialFiles).includes("old") && finalContents.includes("new") && !finalContents.includes("old"),
    );
  });
});
