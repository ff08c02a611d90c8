// Documents that LibreOffice saved: see tests/fixtures/documents/generate.mjs.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { strToU8, zipSync } from "fflate";
import { write } from "hucre";
import { toDataUrl } from "./support/documents.mjs";
import { BOTH_BROWSERS, suite } from "./support/index.mjs";
import { queueToolCalls } from "./support/tools.mjs";

const collection = { space: "owner", kind: "document" };
const readFixture = (name) => readFileSync(new URL(`../fixtures/documents/${name}`, import.meta.url));

suite("documents saved by LibreOffice", BOTH_BROWSERS, (margay) => {
  /** Imports a file into Knowledge, and removes it when the test ends. */
  async function addDocument(context, name, bytes = readFixture(name)) {
    const entry = await margay.call("knowledge.import", { collection, name, content: toDataUrl(bytes) });
    context.after(() => margay.call("knowledge.remove", { collection, name }));
    return { ...entry, text: await margay.call("knowledge.read", { collection, name }) };
  }
  const findPassage = async (query) => (await margay.call("knowledge.search", { collection, query }))[0];

  test("a Word file keeps its exponents, equations, notes and merged cells", async (context) => {
    const { title, text } = await addDocument(context, "report.docx");
    assert.equal(title, "report.docx");
    assert.deepEqual(text.split("\n\n").slice(0, 5), [
      "# Field report",
      "Light covers 3 × 10^5 km in a second, and CO₂ is a gas.",
      "The price is ~~120~~ 95[^1] in München.",
      "The dose is (3/4)×10^5 units.",
      "The root is ((√(x)+1)/(a_(n))).",
    ]);
    assert.match(text, /\| North \| Oslo \|\n\| North \| Bergen \|/);
    assert.match(text, /\n\[\^1\]: Before tax\.$/);
    assert.equal((await findPassage("gasket120")).heading, "Field report | Part | Warehouse | Stock |");
    assert.match((await findPassage("CO2")).text, /CO₂/);
  });

  test("a PDF titled “untitled” uses its file name, and its hyphenated words are searchable", async (context) => {
    const { title, text } = await addDocument(context, "report.pdf");
    assert.equal(title, "report.pdf");
    assert.match(text, /Light covers 3 × 10\^5 km in a second, and CO₂ is a gas\./);
    assert.match((await findPassage("electroencephalographically")).text, /electro-\nencephalographically/);
  });

  for (const format of ["xlsx", "ods", "xls"]) {
    test(`an .${format} sheet keeps its print titles and grouped rows`, async (context) => {
      const { text } = await addDocument(context, `ledger.${format}`);
      const [ledgerSheet, ratesSheet] = text.split("\n\n## Rates (hidden)\n\n");
      assert.deepEqual(ledgerSheet.split("\n").slice(2, 8), [
        "| Item | Count | Tax | Share |",
        "| --- | --- | --- | --- |",
        "| Rent A B | 1 | 19% | 50% |",
        "| Tea | 2 | 100% | 100% |",
        "| Tea | 2 | 100% | 100% |",
        "| Total | 5 |  |  |",
      ]);
      assert.equal(ratesSheet, "| Rate per 10^5 |\n| --- |\n| 2.5% |");
    });

    test(`an .${format} sheet in the 1904 date system keeps its times, durations and dates`, async (context) => {
      const { text } = await addDocument(context, `hours.${format}`);
      assert.equal(text.split("\n").at(-1), "| 09:30 | 36:00 | -01:30 | 2026-03-01 |");
    });

    test(`an .${format} workbook is converted to one table per sheet`, async (context) => {
      const entry = await addDocument(context, `orders.${format}`);
      assert.equal(entry.format, format);
      assert.deepEqual(entry.text.split("\n").slice(0, 12), [
        "## Orders",
        "",
        "Orders, spring",
        "",
        "| Region | Customer | Postcode | Date | Time | Discount | Price | Total |",
        "| --- | --- | --- | --- | --- | --- | --- | --- |",
        "| East | Müller \\| Söhne | 01067 | 2026-03-01 | 09:30 | 7% | 1234.5 € | 0.3 |",
        "| East | 北京茶行 | 10115 | 2026-12-31 | 17:05 | 12.5% | -3 € | #DIV/0! |",
        "",
        "## 库存",
        "",
        "| Part | Warehouse | Stock |",
      ]);
      assert.equal((await findPassage("gasket120")).heading, "库存 | Part | Warehouse | Stock |");
    });
  }

  test("notes above a sheet's header row are excluded from its table", async (context) => {
    const rows = [["# Export"], ["Date:", "today"], [], ["a", "b", "c", "d"], [1, true, null, 2 ** 53 - 1]];
    const { text } = await addDocument(context, "notes.xlsx", await write({ sheets: [{ name: "S", rows }] }));
    const table = "| a | b | c | d |\n| --- | --- | --- | --- |\n| 1 | TRUE |  | 9007199254740991 |";
    assert.equal(text, `## S\n\n\\# Export\n\nDate: | today\n\n${table}`);
  });

  test("a sheet keeps a currency code, a duration in the 1904 date system and a formula with no result", async (context) => {
    const cells = new Map([
      ["0,0", { value: 12.5, style: { numFmt: '"CHF" 0.00' } }],
      ["0,1", { value: 1.5, style: { numFmt: "[h]:mm" } }],
      ["0,2", { formula: "A1*2" }],
      ["0,3", { formula: "T(A1)", formulaResult: "" }],
    ]);
    const sheets = [{ name: "S", rows: [[12.5, 1.5, null, null]], cells }];
    const { text } = await addDocument(context, "mac.xlsx", await write({ sheets, dateSystem: "1904" }));
    assert.equal(text.split("\n")[2], "| 12.5 CHF | 36:00 | =A1*2 |");
  });

  test("a duration of 60 days or more keeps its hours in the 1900 date system", async (context) => {
    const row = [59.5, 60, 60.5, 75];
    const cells = new Map(row.map((value, index) => [`0,${index}`, { value, style: { numFmt: "[h]:mm" } }]));
    const { text } = await addDocument(context, "a.xlsx", await write({ sheets: [{ name: "S", rows: [row], cells }] }));
    assert.equal(text.split("\n")[2], "| 1428:00 | 1440:00 | 1452:00 | 1800:00 |");
  });

  test("a damaged or oversized workbook is rejected with the cause", async (context) => {
    const truncatedBytes = readFixture("orders.xlsx").subarray(0, 4000);
    await assert.rejects(addDocument(context, "a.xlsx", truncatedBytes), /not a spreadsheet, or is damaged/);
    const row = `<table:table-row table:number-rows-repeated="9000">
      <table:table-cell table:number-columns-repeated="1000" office:value-type="float" office:value="1"/></table:table-row>`;
    const namespaces = ["office", "table"].map(
      (name) => `xmlns:${name}="urn:oasis:names:tc:opendocument:xmlns:${name}:1.0"`,
    );
    const content = `<office:document-content ${namespaces.join(" ")}><office:body><office:spreadsheet><table:table table:name="A">${row}
      </table:table></office:spreadsheet></office:body></office:document-content>`;
    const mimetype = [strToU8("application/vnd.oasis.opendocument.spreadsheet"), { level: 0 }];
    const oversizedZip = zipSync({ mimetype, "content.xml": strToU8(content) });
    await assert.rejects(addDocument(context, "a.ods", oversizedZip), /at most 5,000,000 cells/);
    const malformedZip = zipSync({ mimetype, "content.xml": strToU8(content.slice(0, -30)) });
    await assert.rejects(addDocument(context, "a.ods", malformedZip), /damaged or has a password/);
    await assert.rejects(addDocument(context, "a.xls", readFixture("orders.xls").subarray(0, 4000)), /or is damaged/);
  });

  test("upload and opfs_read send each document's text to a text-only model", async () => {
    await margay.addModel({ id: "text-only", vision: false });
    const files = ["report.docx", "report.pdf", "orders.xls"].map((name) => [name, toDataUrl(readFixture(name))]);
    queueToolCalls(margay, ...files.map(([path]) => ["opfs_read", { path }]));
    const results = await margay.run(
      async (_, { callTest }) => {
        const conversation = await CAT.agent.conversation.create({ model: "text-only" });
        const blocks = [];
        for (const [name, url] of await callTest("files")) {
          await CAT.agent.opfs.write(name, url);
          blocks.push(await conversation.upload(url, name));
        }
        return (await conversation.chat(blocks)).toolCalls.map(({ result }) => JSON.parse(result).content);
      },
      null,
      { meta: ["@grant CAT.agent.conversation", "@grant CAT.agent.opfs"], onScriptCall: () => files },
    );
    const expectedTexts = ["(3/4)×10^5", "## Page 1", "北京茶行"];
    for (const [index, expected] of expectedTexts.entries()) {
      assert.ok(margay.model.requests[0].text.includes(expected), `the attachment lacks ${expected}`);
      assert.ok(results[index].includes(expected), `opfs_read lacks ${expected}`);
    }
  });
});
