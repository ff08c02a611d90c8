import assert from "node:assert/strict";
import { test } from "node:test";
import { createPdf, toDataUrl } from "./support/documents.mjs";
import { suite } from "./support/index.mjs";
import { checkPage, openSection } from "./support/pages.mjs";
import { respondToPrompt } from "./support/prompts.mjs";
import { queueToolCalls, runToolTurn } from "./support/tools.mjs";

const GRANTS = ["@grant CAT.agent.conversation", "@grant CAT.agent.opfs"];
const HANDBOOK_PDF = createPdf("Handbook", ["Parcels ship daily.", "Refunds take a week."]);

suite("knowledge", (margay) => {
  /** Runs one turn and clicks `buttonNames` in its prompts, in order. Returns the tool results and prompt texts. */
  async function runTurn(script, calls, ...buttonNames) {
    queueToolCalls(margay, ...calls);
    const { tab, result } = await script.start(runToolTurn);
    const prompts = [];
    for (const buttonName of buttonNames) prompts.push(await respondToPrompt(margay, buttonName));
    const results = await result;
    await tab.close();
    return Object.assign(results, { prompts });
  }

  test("files and uploads become searchable with citations, in three languages and after a restart", async () => {
    const script = await margay.installTestScript(GRANTS, runToolTurn);
    const files = {
      "docs/handbook.pdf": toDataUrl(HANDBOOK_PDF),
      "uploads/zh.md": "# 配送\n包裹每天发出。\n# 退款政策\n退款需要七天。",
      "ja.txt": "東京タワーのガイドは毎日あります。",
    };
    for (const [path, content] of Object.entries(files))
      await margay.call("files.write", { path, content }, { as: script.id });
    const importResults = await runTurn(script, [
      ["document_temp_process", { filePath: "docs/handbook.pdf", documentId: "handbook" }],
      ["document_temp_process", { filePath: "zh.md", documentId: "zh" }],
      ["document_temp_process", { filePath: "ja.txt", documentId: "ja" }],
      ["document_temp_process", { filePath: "../owner/a.txt", documentId: "x" }],
    ]);
    assert.deepEqual(importResults[0], { documentId: "handbook", title: "Handbook", chunks: 2 });
    assert.match(importResults[3].error, /"\.\."/);

    await margay.killWorker();
    const searches = [
      { query: "REFUND" },
      { query: "怎么退款" },
      { query: "ｶﾞｲﾄﾞ" },
      { query: "refund", documentTypes: ["md"] },
    ];
    const [englishResult, chineseResult, japaneseResult, filteredResult] = await runTurn(
      script,
      searches.map((search) => ["rag_search", search]),
    );
    const text = "## Page 2\n\nRefunds take a week.";
    assert.deepEqual(englishResult.results, [
      { citation: "[1]", documentId: "handbook", title: "Handbook", section: "Page 2", part: "2 of 2", text },
    ]);
    assert.deepEqual(
      [chineseResult.results[0].section, japaneseResult.results[0].documentId, filteredResult.results],
      ["退款政策", "ja", []],
    );

    const otherScript = await margay.installTestScript(GRANTS, runToolTurn);
    assert.deepEqual((await runTurn(otherScript, [["rag_search", { query: "refund" }]]))[0].results, []);
    await Promise.all([script.remove(), otherScript.remove()]);
  });

  const WRITE_TOOLS = {
    workspace_memory: { kind: "memory", call: (content) => ({ action: "write", key: "plan", content }) },
    wiki_write: { kind: "wiki", call: (content, action) => ({ action, slug: "plan", content, archiveId: "main" }) },
    document_temp_process: { kind: "document", call: (content) => ({ filePath: content, documentId: "plan" }) },
  };
  for (const [toolName, { kind, call: createArguments }] of Object.entries(WRITE_TOOLS)) {
    test(`${toolName} prompts before it overwrites another conversation's entry or changes a workspace`, async () => {
      const script = await margay.installTestScript(GRANTS, runToolTurn);
      for (const path of ["one", "two", "three"])
        await margay.call("files.write", { path, content: path }, { as: script.id });
      const createWriteCall = (content, action = "update") => [toolName, createArguments(content, action)];
      const readStoredEntry = (space) => margay.call("knowledge.read", { collection: { space, kind }, name: "plan" });
      await runTurn(script, [createWriteCall("one", "create"), createWriteCall("two")]);
      const deniedTurn = await runTurn(script, [createWriteCall("three")], "Don't allow");
      assert.match(deniedTurn[0].error, /did not allow/);
      assert.match(deniedTurn.prompts[0], /Replace "plan"\s+Content\s+three/);
      assert.equal(await readStoredEntry(script.id), "two");
      await runTurn(script, [createWriteCall("three")], "Allow once");
      assert.equal(await readStoredEntry(script.id), "three");

      const id = await margay.call("workspaces.save", { id: "", name: "Team", members: { [script.id]: "editor" } });
      await runTurn(script, [createWriteCall("one"), createWriteCall("two")], "Allow once", "Don't allow");
      assert.deepEqual([await readStoredEntry(id), await readStoredEntry(script.id)], ["one", "three"]);
      await margay.call("workspaces.remove", { id });
      await script.remove();
    });
  }

  test("memories and wiki pages are read without a prompt", async () => {
    const script = await margay.installTestScript(GRANTS, runToolTurn);
    await runTurn(script, [
      ["workspace_memory", { action: "write", content: "The user has two cats." }],
      ["wiki_write", { action: "create", slug: "Pets", content: "Feeding is in [[Cat food]]." }],
      ["wiki_write", { action: "create", slug: "cat-food", content: "Twice a day." }],
    ]);
    const [searchResult, readResult, missingKeyResult, queryResult, listResult, duplicateResult] = await runTurn(
      script,
      [
        ["memory_search", { query: "cat" }],
        ["workspace_memory", { action: "read" }],
        ["workspace_memory", { action: "read", key: "dogs" }],
        ["wiki_query", { query: "feeding" }],
        ["wiki_query", { list: true }],
        ["wiki_write", { action: "create", slug: "pets", content: "x" }],
      ],
    );
    assert.deepEqual(searchResult.memories, [{ key: "general", content: "The user has two cats." }]);
    assert.deepEqual([readResult, missingKeyResult.otherKeys], [searchResult.memories[0], ["general"]]);
    assert.deepEqual(
      queryResult.pages.map(({ content }) => content),
      ["Feeding is in [[Cat food]].", "Twice a day."],
    );
    assert.deepEqual(
      listResult.pages.map(({ slug }) => slug),
      ["cat-food", "pets"],
    );
    assert.match(duplicateResult.error, /exists/);
    await script.remove();
  });

  test("the user adds, searches, edits and deletes entries in the Knowledge section", async (context) => {
    const page = await openSection(context, margay, "knowledge");
    await page.getByText("No documents yet").waitFor();
    await checkPage(page, "knowledge-empty");
    await page.locator("input[type=file]").setInputFiles([
      { name: "broken.pdf", mimeType: "application/pdf", buffer: Buffer.from("%PDF-1.4 cut") },
      { name: "handbook.pdf", mimeType: "application/pdf", buffer: HANDBOOK_PDF },
      { name: "价格.csv", mimeType: "application/vnd.ms-excel", buffer: Buffer.from("item,price\n<b>tea</b>,3") },
    ]);
    await page.getByText(/broken.pdf.* could not be read/).waitFor();
    await page.getByText("价格.csv").waitFor();
    await checkPage(page, "knowledge-documents");
    await page.getByRole("searchbox").fill("tea");
    await page.getByText("<b>tea</b>,3").waitFor();
    await page.getByRole("button", { name: "Open 价格.csv" }).click();
    assert.equal(await page.getByLabel("The text that a model can search").inputValue(), "item,price\n<b>tea</b>,3");
    await checkPage(page, "knowledge-document");
    await page.keyboard.press("Escape");
    await page.getByRole("button", { name: "Delete 价格.csv" }).click();
    await page.getByText("Nothing matches").waitFor();

    await page.getByRole("tab", { name: "Wiki" }).click();
    await page.getByRole("button", { name: "Add a page" }).click();
    await page.getByLabel("Name").fill("Road map");
    await page.getByLabel("Content").fill("First draft");
    await checkPage(page, "knowledge-form");
    await page.getByRole("button", { name: "Save" }).click();
    await page.getByRole("button", { name: "Open Road map" }).click();
    await page.getByLabel("Content").fill("Second draft");
    await page.keyboard.press("Escape");
    await page.getByRole("button", { name: "Open Road map" }).click();
    await page.getByRole("button", { name: "Save" }).click();
    await page.getByRole("dialog").waitFor({ state: "detached" });
    const getCollection = (kind) => ({ space: "owner", kind });
    assert.equal(
      await margay.call("knowledge.read", { collection: getCollection("wiki"), name: "road-map" }),
      "Second draft",
    );

    await page.getByRole("button", { name: "Open Road map" }).click();
    await page.getByLabel("Content").fill("Mine");
    await page.keyboard.press("Escape");
    const [{ version }] = await margay.call("knowledge.list", getCollection("wiki"));
    await margay.call("knowledge.write", {
      collection: getCollection("wiki"),
      name: "Road map",
      content: "Theirs",
      replaces: version,
    });
    await page.getByRole("button", { name: "Open Road map" }).click();
    await page.getByRole("button", { name: "Save" }).click();
    await page.getByText("This has changed since").waitFor();
    await checkPage(page, "knowledge-conflict");
    await page.getByRole("button", { name: "Save mine anyway" }).click();
    await page.getByRole("dialog").waitFor({ state: "detached" });
    assert.equal(await margay.call("knowledge.read", { collection: getCollection("wiki"), name: "road-map" }), "Mine");
    assert.deepEqual(
      (await margay.call("knowledge.list", getCollection("document"))).map(({ name }) => name),
      ["handbook.pdf"],
    );
  });
});
