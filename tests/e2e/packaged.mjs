// The last step of `./build.sh package`: unpacks each store zip outside the checkout, and runs a conversation in it.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { unzipSync } from "fflate";
import { resolveFromRoot } from "../../extension/build/paths.mjs";
import { createTemporaryDirectory } from "../../extension/launcher/processes.mjs";
import { BOTH_BROWSERS, suite } from "./support/index.mjs";

function unpackStoreZip(browser) {
  const { version } = JSON.parse(readFileSync(resolveFromRoot("dist", browser, "manifest.json"), "utf8"));
  const files = unzipSync(readFileSync(resolveFromRoot(`dist/margay-${version}-${browser}.zip`)));
  const directory = createTemporaryDirectory("unpacked").path;
  for (const [name, bytes] of Object.entries(files).filter(([name]) => !name.endsWith("/"))) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), bytes);
  }
  return directory;
}

async function runConversation(_, { callTest, collectChunks }) {
  const conversation = await CAT.agent.conversation.create({
    tools: [{ name: "title", handler: () => document.title }],
  });
  const chunks = await collectChunks(conversation.chatStream("Where am I?"));
  await callTest();
  const deltas = chunks.filter(({ type }) => type === "content_delta");
  return [deltas, await conversation.getMessages()].map((list) => list.map(({ content }) => content));
}

for (const browser of BOTH_BROWSERS.browsers) {
  suite("the store zip", { browsers: [browser], extensionDir: unpackStoreZip(browser) }, (margay) => {
    test("streams and stores a turn with a tool call", async () => {
      margay.model.reply({ toolCalls: [{ name: "title" }] }, ["On a ", "test page"]);
      const [deltas, storedMessages] = await margay.run(runConversation, null, {
        onScriptCall: () => margay.killWorker(),
      });
      assert.equal(deltas.join(""), "On a test page");
      assert.deepEqual(storedMessages, ["Where am I?", "", "Test page", "On a test page"]);
    });
  });
}
