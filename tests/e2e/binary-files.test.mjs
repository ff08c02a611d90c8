import assert from "node:assert/strict";
import { test } from "node:test";
import { BOTH_BROWSERS, suite } from "./support/index.mjs";

const GRANTS = ["@grant CAT.agent.opfs", "@grant CAT.agent.conversation"];

suite("binary files", BOTH_BROWSERS, (margay) => {
  for (const world of ["page", "content"]) {
    test(`files, uploads and tool attachments are transferred over the port unchanged (${world})`, async () => {
      margay.model.reply({ toolCalls: [{ name: "attach" }] }, "ok");
      const runRoundTrip = async () => {
        const { opfs, conversation } = CAT.agent;
        const results = [];
        // The core returns a small file as a typed array, and a large one as a blob.
        for (const size of [0, 5, 300_000]) {
          const bytes = new Uint8Array(size).map((_, index) => 255 - (index % 251));
          await opfs.write("a.bin", bytes);
          const { data } = await opfs.read("a.bin", "blob");
          results.push((await data.bytes()).toHex() === bytes.toHex());
        }
        const attachments = ["one", "two"].map((text) => ({
          name: text,
          data: new Blob([text], { type: "text/csv" }),
        }));
        const chat = await conversation.create({
          tools: [{ name: "attach", handler: () => ({ content: "", attachments }) }],
        });
        await chat.chat([await chat.upload(new Blob(["upload"], { type: "text/plain;charset=utf-8" }), "a")]);
        for (const { content } of await chat.getMessages()) {
          for (const { attachmentId } of Array.isArray(content) ? content.filter((block) => block.attachmentId) : []) {
            const { data } = await opfs.readAttachment(attachmentId);
            results.push(`${data.type} ${await data.text()}`);
          }
        }
        return results;
      };
      const results = await margay.run(runRoundTrip, null, { meta: [...GRANTS, `@inject-into ${world}`] });
      assert.deepEqual(results, [true, true, true, "text/plain upload", "text/csv one", "text/csv two"]);
    });
  }
});
