// File inputs of the extension's pages: legacy encodings, repacked zips and duplicate file names.
import assert from "node:assert/strict";
import { test } from "node:test";
import { getLastMessageJson, openChat } from "./support/chat.mjs";
import { createUserscript, suite, waitUntil } from "./support/index.mjs";
import { checkPage, clickButton, openSection } from "./support/pages.mjs";
import { createZip } from "./support/zip.mjs";

const collection = { space: "owner", kind: "document" };
/** "中文" */
const GBK_BYTES = Buffer.from("d6d0cec4", "hex");
/** "文档" */
const OTHER_GBK_BYTES = Buffer.from("cec4b5b5", "hex");
const concatBytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const createScript = (name, ...meta) =>
  createUserscript([`@name ${name}`, "@namespace n", "@match *://a.test/*", ...meta], "");
const chooseFile = (page, name, buffer, mimeType = "") =>
  page.locator("input[type=file]").setInputFiles({ name, mimeType, buffer });

async function chooseEncoding(page, encoding, expectedPreview) {
  const dialog = page.getByRole("dialog", { name: "Choose the text encoding" });
  await dialog.getByLabel("Encoding", { exact: true }).selectOption(encoding);
  await dialog.getByLabel("Preview").getByText(expectedPreview).waitFor();
  await clickButton(page, "Use this encoding");
}

suite("files in the extension's pages", {}, (margay) => {
  const readDocument = (name) => margay.call("knowledge.read", { collection, name }).catch(() => null);

  test("the chat prompts for an attachment's encoding, with a preview", async (context) => {
    const { page, getButton, sendMessage, waitForAssistantMessage } = await openChat(context, margay);
    await chooseFile(page, "rows.csv", Buffer.from("name\nMüller,café", "latin1"), "application/vnd.ms-excel");
    await page.getByText("“rows.csv” is not UTF-8 text").waitFor();
    await checkPage(page, "encoding-dialog");
    await page.getByLabel("Encoding", { exact: true }).selectOption("euc-kr");
    await page.getByText("not valid in this encoding").waitFor();
    assert.ok(await getButton("Use this encoding").isDisabled());
    await chooseEncoding(page, "windows-1252", "Müller,café");
    await page.getByRole("dialog").waitFor({ state: "detached" });
    margay.model.reply("Read");
    await sendMessage("Look");
    await waitForAssistantMessage("Read");
    assert.match(getLastMessageJson(margay.model.requests[0]), /rows\.csv\\":\\nname\\nMüller,café/);
  });

  test("Knowledge prompts for the encoding of HTML without a charset, and reports the cause on Cancel", async (context) => {
    const page = await openSection(context, margay, "knowledge");
    await chooseFile(page, "a.html", concatBytes("<p>", GBK_BYTES));
    await clickButton(page, "Cancel");
    await page.getByText("line 1 is not valid UTF-8").waitFor();
    await chooseFile(page, "a.html", concatBytes("<meta charset=utf-8><p>", GBK_BYTES));
    await chooseEncoding(page, "gb18030", "中文");
    await waitUntil(async () => (await readDocument("a.html")) === "中文");
  });

  test("Knowledge offers to replace a document with a newer copy", async (context) => {
    await margay.call("knowledge.import", { collection, name: "prices.txt", content: "Tea costs 3." });
    const page = await openSection(context, margay, "knowledge");
    await chooseFile(page, "prices.txt", Buffer.from("Tea costs 4."));
    await page.getByRole("dialog").getByText("prices.txt").waitFor();
    await checkPage(page, "knowledge-replace");
    await clickButton(page, "Cancel");
    assert.equal(await readDocument("prices.txt"), "Tea costs 3.");
    await chooseFile(page, "prices.txt", Buffer.from("Tea costs 4."));
    await clickButton(page, "Replace");
    await page.getByText("Replaced prices.txt").waitFor();
    assert.equal(await readDocument("prices.txt"), "Tea costs 4.");
  });

  test("Files lists attachments by name, and warns before deleting those in use", async (context) => {
    const chat = await openChat(context, margay);
    await chooseFile(chat.page, "contract.txt", Buffer.from("Terms"));
    margay.model.reply("Read");
    await chat.sendMessage("Look");
    await chat.waitForAssistantMessage("Read");
    const page = await openSection(context, margay, "files/owner/uploads");
    await page.getByRole("listitem").filter({ hasText: "contract.txt" }).getByText("Conversations: 1").waitFor();
    await checkPage(page, "files-uploads");
    await page.getByRole("link", { name: "Up one folder" }).click();
    await clickButton(page, "Delete uploads");
    await page.getByRole("dialog").getByText("contract.txt").waitFor();
    await checkPage(page, "files-delete-attachments");
    await clickButton(page, "Delete anyway");
    await page.getByText("No files here").waitFor();
  });

  test("a script file may be UTF-16, or in an encoding that the user chooses", async (context) => {
    const page = await openSection(context, margay, "scripts");
    const [prefix, suffix] = createScript("NAME").split("NAME");
    for (const [bytes, encoding] of [
      [Buffer.from(`\ufeff${prefix}中文${suffix}`, "utf16le")],
      [concatBytes(prefix, GBK_BYTES, suffix), "gb18030"],
    ]) {
      const pageOpened = page.context().waitForEvent("page");
      await chooseFile(page, "a.user.js", bytes);
      if (encoding) await chooseEncoding(page, encoding, "中文");
      const installPage = await pageOpened;
      await installPage.getByRole("heading", { name: "中文" }).waitFor();
      await installPage.close();
    }
  });

  test("a skill's zip may have names and references in a legacy encoding", async (context) => {
    const page = await openSection(context, margay, "skills/import");
    const skill = "---\nname: tea\ndescription: Brews\nreferences: [中文.md]\n---\nRead the reference.";
    const zip = await createZip([
      ["tea/SKILL.md", skill],
      [concatBytes("tea/references/", GBK_BYTES, ".md"), "Steep for three minutes."],
    ]);
    await chooseFile(page, "tea.zip", zip);
    await chooseEncoding(page, "gb18030", "references/中文.md");
    await clickButton(page, "Import 1");
    await page.getByText("Skills imported: 1").waitFor();
    const names = await margay.run(
      async () => {
        const { id } = (await CAT.agent.skills.list()).find(({ slug }) => slug === "tea");
        return (await CAT.agent.skills.get(id)).references.map(({ name }) => name);
      },
      null,
      { meta: ["@grant CAT.agent.skills"] },
    );
    assert.deepEqual(names, ["中文.md"]);
  });
});

suite("repacked backups", { models: [] }, (margay) => {
  const findScript = async (name) => (await margay.call("scripts.list")).find(({ metadata }) => metadata.name === name);

  async function importZip(context, zip, scriptCount) {
    const page = await openSection(context, margay, "backup");
    await chooseFile(page, "backup.zip", zip);
    await clickButton(page, `Import ${scriptCount}`);
    return page;
  }

  test("Violentmonkey's settings are imported with GBK, CP850 and NFD file names, in a Zip64 archive", async (context) => {
    const storedNames = {
      中文: GBK_BYTES,
      文档: OTHER_GBK_BYTES,
      Søk: Buffer.from("539b6b", "hex"),
      Café: "Cafe\u0301",
    };
    const names = Object.keys(storedNames);
    const createSettings = (index) => ({ config: { enabled: 0 }, custom: { exclude: [`*/private${index}`] } });
    const files = [
      ...names.map((name) => [concatBytes("Downloads/old/", storedNames[name], ".user.js"), createScript(name)]),
      [
        "Downloads/old/violentmonkey",
        { scripts: Object.fromEntries(names.map((name, index) => [name, createSettings(index)])) },
      ],
      ["Downloads/.DS_Store", "\0"],
      ["__MACOSX/Downloads/old/._Café.user.js", "\0"],
    ];
    const page = await importZip(context, await createZip(files, { zip64: true }), 4);
    await page.getByText("Scripts imported: 4").waitFor();
    assert.equal(await page.getByText("Left out").count(), 0);
    for (const [index, name] of names.entries()) {
      const { enabled, metadata } = await findScript(name);
      assert.deepEqual([enabled, metadata.rules.excludes], [false, [`*/private${index}`]], name);
    }
  });

  test("files with duplicate names keep their own settings", async (context) => {
    const files = ["One", "Two"].flatMap((name, index) => [
      ["old\\__.user.js", createScript(name)],
      ["old\\__.options.json", { settings: { enabled: index === 0 } }],
    ]);
    const page = await importZip(context, await createZip(files), 2);
    await page.getByText("Scripts imported: 2").waitFor();
    assert.deepEqual([(await findScript("One")).enabled, (await findScript("Two")).enabled], [true, false]);
  });

  test("scripts with unreachable dependencies are listed first, with a count and Retry", async (context) => {
    let isReachable = false;
    const url = margay.site.route("/lib.js", () => (isReachable ? { body: "var lib;" } : { status: 503 }));
    const files = [
      ["Plain.user.js", createScript("Plain")],
      ["A.user.js", createScript("Dependent A", `@require ${url}`)],
      ["B.user.js", createScript("Dependent B", `@require ${url}`)],
      ["scriptcat-config.json", {}],
    ];
    const page = await importZip(context, await createZip(files), 3);
    await page.locator(".banner").first().getByText("Scripts not imported: 2").waitFor();
    await checkPage(page, "backup-import-failures");
    isReachable = true;
    await clickButton(page, "Retry");
    await page.getByText("Scripts imported: 3").waitFor();
    assert.equal(await page.getByRole("alert").count(), 0);
    await page.getByText("Left out: 1").waitFor();
  });
});
