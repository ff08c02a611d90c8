// A cold start compiles every WASM part that it loads, so a plain turn must need only the main part.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { resolveFromRoot } from "../../extension/build/paths.mjs";
import { createTemporaryDirectory } from "../../extension/launcher/processes.mjs";
import { suite } from "./support/index.mjs";

const MAIN_PART = "core_bg.wasm";

/** Runs first in the worker. Records each WASM request, and sends the records to any page that requests them. */
function recordWasmRequests() {
  const requests = [];
  const originalFetch = fetch;
  globalThis.fetch = (resource, options) => {
    const file = String(resource.url ?? resource)
      .split("/")
      .at(-1);
    if (file.endsWith(".wasm")) requests.push({ file, timestamp: Date.now() });
    return originalFetch(resource, options);
  };
  const channel = new BroadcastChannel("wasm-requests");
  channel.onmessage = () => channel.postMessage(requests);
}

function readWasmRequests() {
  const channel = new BroadcastChannel("wasm-requests");
  channel.postMessage(null);
  return new Promise((resolve) => channel.addEventListener("message", ({ data }) => resolve(data)));
}

function createInstrumentedExtension() {
  const directory = createTemporaryDirectory("wasm-parts").path;
  cpSync(resolveFromRoot("dist/chromium"), directory, { recursive: true });
  const workerPath = join(directory, "background.js");
  writeFileSync(workerPath, `(${recordWasmRequests})();\n${readFileSync(workerPath, "utf8")}`);
  return directory;
}

async function runTurn(options, { callTest }) {
  await callTest();
  const conversation = await CAT.agent.conversation.create(options);
  const { content } = await conversation.chat("Hi");
  return { content, endTimestamp: Date.now() };
}

suite("WASM parts on a cold worker", { extensionDir: createInstrumentedExtension() }, (margay) => {
  /** Returns the files that the worker requested between its start and the end of one turn. */
  async function listLoadedParts(options) {
    const script = await margay.installTestScript(undefined, runTurn);
    await margay.killWorker();
    // The page that opens on installation would send management requests to the next worker.
    const extensionPages = margay.browser.context.pages().filter((page) => page.url().startsWith("chrome-extension:"));
    await Promise.all(extensionPages.map((page) => page.close()));
    // A stylesheet's document has the extension's origin, and sends no request that would load a part.
    const page = await margay.openPage("manage.css");
    const { content, endTimestamp } = await script.run(runTurn, options, { onScriptCall: () => margay.killWorker() });
    assert.equal(content, "Hello");
    const requests = await page.evaluate(readWasmRequests);
    await Promise.all([page.close(), script.remove()]);
    return requests.filter(({ timestamp }) => timestamp <= endTimestamp).map(({ file }) => file);
  }

  for (const ephemeral of [false, true]) {
    test(`a plain turn loads only the main part (ephemeral: ${ephemeral})`, async () => {
      margay.model.reply("Hello");
      assert.deepEqual(await listLoadedParts({ ephemeral }), [MAIN_PART]);
    });
  }

  test("a turn that calls a built-in tool loads the agent part", async () => {
    margay.model.reply({ toolCalls: [{ name: "list_tasks" }] }, "Hello");
    assert.ok((await listLoadedParts({})).includes("split_agent.wasm"));
  });
});
