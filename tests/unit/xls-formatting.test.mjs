import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { read } from "hucre";
import { importSource } from "./support/import-source.mjs";

const { addXlsFormatting } = await importSource("offscreen/xls-formatting.ts");

const WORKBOOK = readFileSync(new URL("../fixtures/documents/ledger.xls", import.meta.url));

test("a corrupted XLS file is read with its values unchanged, or throws an Error", async () => {
  let seed = 7;
  const nextInteger = (limit) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % limit;
  };
  let readCount = 0;
  for (let iteration = 0; iteration < 300; iteration++) {
    const bytes = Uint8Array.from(WORKBOOK);
    for (let index = 0; index < 20; index++) bytes[nextInteger(bytes.length)] = nextInteger(256);
    const sheets = (await read(bytes, { maxTotalCells: 10_000 }).catch(() => undefined))?.sheets;
    if (!sheets) continue;
    try {
      addXlsFormatting(bytes, { sheets });
    } catch (error) {
      assert.ok(error instanceof Error, `run ${iteration} threw ${error}`);
      continue;
    }
    readCount++;
    for (const { value, richText } of sheets.flatMap(({ cells }) => [...(cells?.values() ?? [])])) {
      if (richText) assert.equal(richText.map(({ text }) => text).join(""), value, `run ${iteration}`);
    }
  }
  assert.ok(readCount > 50, `only ${readCount} files were read`);
});
