// Benchmarks of exporting and restoring Margay backups.
import assert from "node:assert/strict";
import { strToU8, zipSync } from "fflate";
import { MEMORY_LIMIT_FLAGS } from "../e2e/support/chromium.mjs";
import { timeExport, timeImport } from "./page-timing.mjs";

const timeRestore = (margay, bytes) =>
  timeImport(margay, "backup", { bytes, buttonText: "Restore", successText: "Added:" });

async function createConversations(length) {
  await Promise.all(
    Array.from({ length }, async () => (await CAT.agent.conversation.create()).chat("note ".repeat(200))),
  );
}

/** Creates a backup ZIP of `megabytes` MB, in files of 25.5 MB. Forty such files are 4 MB below the size limit. */
function createFileBackup(megabytes) {
  const content = new Uint8Array(25.5 * 2 ** 20);
  const blobIds = Array.from({ length: megabytes / 25.5 }, (_, index) => String(index).padStart(32, "0"));
  const formatRecord = (blobId) => {
    const value = { owner: "owner", path: blobId, mimeType: "", size: content.length, modified: 0, blob: blobId };
    return `${JSON.stringify({ key: `file/owner/${blobId}/`, value })}\n`;
  };
  const recordsPath = "records/0000-file.jsonl";
  const manifest = { format: 1, createdAt: 0, secrets: false, parts: [[recordsPath, blobIds.length]] };
  const files = Object.fromEntries(blobIds.map((blobId) => [`files/${blobId}`, content]));
  return zipSync(
    {
      ...files,
      [recordsPath]: strToU8(blobIds.map(formatRecord).join("")),
      "margay.json": strToU8(JSON.stringify(manifest)),
    },
    { level: 1 },
  );
}

export const cases = [
  {
    name: "A backup of N conversations",
    size: 200,
    emptyProfile: true,
    async run(margay, conversationCount) {
      const script = await margay.installTestScript();
      await script.run(createConversations, conversationCount, { timeoutMs: 300_000 });
      const { measurement, bytes } = await timeExport(margay, "backup", "Download a backup");
      await script.remove();
      return { "exporting it": measurement, "restoring it": await timeRestore(margay, bytes) };
    },
  },
  {
    name: "Restoring N MB of files, under the limit tests' cap on memory",
    size: 102,
    chromiumOnly: true,
    emptyProfile: true,
    args: MEMORY_LIMIT_FLAGS,
    async run(margay, megabytes) {
      const measurement = await timeRestore(margay, createFileBackup(megabytes));
      const files = await margay.call("files.list", { path: "" });
      assert.equal(
        files.reduce((sum, { size }) => sum + size, 0),
        megabytes * 2 ** 20,
      );
      return measurement;
    },
  },
];
