import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { createUserscript, suite, waitUntil } from "./support/index.mjs";
import { checkPage, clickButton, hasUnloadConfirmation, openSection } from "./support/pages.mjs";
import { clickPromptButton } from "./support/prompts.mjs";

const getEditor = (page) => page.getByRole("textbox", { name: "Code" });
const createSource = (name, meta = [], code = "") =>
  createUserscript([`@name ${name}`, "@match *://run.test/*", ...meta], code);

suite("the Scripts section", { models: [] }, (margay) => {
  const listScripts = () => margay.call("scripts.list");
  const getSource = async (id) => (await margay.call("scripts.get", { id })).source;

  async function visitPage(context) {
    margay.site.servePage("/page");
    const tab = await margay.browser.open(margay.site.url("/page", "run.test"));
    context.after(() => tab.close());
    return tab;
  }

  beforeEach(async () => {
    for (const { id } of await listScripts()) await margay.call("scripts.remove", { id });
  });

  test("saves a pasted script, and rejects an invalid one with the reason", async (context) => {
    const page = await openSection(context, margay, "scripts");
    await page.getByText("No scripts yet").waitFor();
    await checkPage(page, "scripts-empty");
    await page.getByRole("link", { name: "New script" }).click();
    const source = createSource("Pasted");
    await getEditor(page).evaluate((element, text) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", text);
      element.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }, source);
    await getEditor(page).press("Control+s");
    await page.getByRole("heading", { name: "Pasted" }).waitFor();
    const [{ id }] = await listScripts();
    assert.equal(await getSource(id), source);

    await getEditor(page).fill("alert(1)");
    await clickButton(page, "Save");
    await page.getByRole("alert").getByText("This is not a userscript").waitFor();
    await checkPage(page, "script-code");
    assert.equal(await getSource(id), source);
  });

  test("installs from a URL and from a file", async (context) => {
    const page = await openSection(context, margay, "scripts");
    async function approveInstall(openReviewPage) {
      const [reviewPage] = await Promise.all([page.context().waitForEvent("page"), openReviewPage()]);
      await clickButton(reviewPage, "Install");
      await clickPromptButton(reviewPage, "Done");
    }
    await clickButton(page, "From URL");
    await page.getByLabel("Address").fill(margay.site.route("/raw", { body: createSource("Linked") }));
    await approveInstall(() => clickButton(page, "Review"));
    const file = { name: "a.user.js", mimeType: "text/javascript", buffer: Buffer.from(createSource("Filed")) };
    await approveInstall(() => page.locator("input[type=file]").setInputFiles(file));
    await page.getByRole("link", { name: "Linked" }).waitFor();
    await page.getByRole("link", { name: "Filed" }).waitFor();
  });

  test("searches, disables one script or all with a tag, and removes with Undo", async (context) => {
    await margay.install(
      createSource("Reader", ["@tag work", "@version 2.1", "@description Makes articles easy to read."]),
    );
    await margay.install(createSource("Timesheet", ["@tag work", "@name:en-GB Timekeeper"]));
    await margay.install(createSource("Games"));
    const readEnabledFlags = async () => (await listScripts()).map((script) => Number(script.enabled)).join("");
    const page = await openSection(context, margay, "scripts");
    await page.getByRole("switch", { name: "Enable Games" }).click();
    await waitUntil(async () => (await readEnabledFlags()) === "110");
    await checkPage(page, "scripts");
    await page.getByLabel("Tag", { exact: true }).selectOption("work");
    await page.getByRole("switch", { name: /tagged/ }).click();
    await waitUntil(async () => (await readEnabledFlags()) === "000");
    await page.getByRole("searchbox").fill("ARTICLES easy");
    await page.getByRole("link", { name: "Timekeeper" }).waitFor({ state: "detached" });

    for (const buttonName of ["Undo", "Dismiss"]) {
      await clickButton(page, "Actions for Reader");
      await page.getByRole("menuitem", { name: "Remove" }).click();
      await page.getByText("with its values, conversations").waitFor();
      assert.equal((await listScripts()).length, 2);
      await clickButton(page, buttonName);
    }
    await waitUntil(async () => (await listScripts()).length === 2);
  });

  test("autocompletes API names and keeps unsaved text", async (context) => {
    const { id } = await margay.install(createSource("Typed"));
    const page = await openSection(context, margay, `scripts/edit/${id}`);
    await getEditor(page).press("Control+End");
    for (const [rawInput, expectedCompletion] of [
      ["CAT.agent.opfs.wr", "write"],
      [";GM_setVal", "GM_setValue"],
    ]) {
      await page.keyboard.type(rawInput);
      await page.getByRole("option").getByText(expectedCompletion, { exact: true }).click();
    }
    await page.getByRole("main").getByRole("link", { name: "Scripts" }).click();
    await page.getByText("Unsaved").waitFor();
    const isUnloadPrevented = () =>
      page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));
    assert.equal(await isUnloadPrevented(), true);

    await margay.install(createSource("Typed", [], "elsewhere"));
    await page.getByRole("link", { name: "Typed" }).click();
    await clickButton(page, "Save");
    await clickButton(page, "Save mine anyway");
    await page.getByText("Saved.").waitFor();
    assert.equal(await getSource(id), createSource("Typed", [], "CAT.agent.opfs.write;GM_setValue"));
    assert.equal(await isUnloadPrevented(), false);
  });

  test("overrides a script's match rules without changing its source", async (context) => {
    const source = createUserscript(["@name Moved", "@match *://elsewhere.test/*"], 'document.title = "ran";');
    const { id } = await margay.install(source);
    const page = await openSection(context, margay, `scripts/edit/${id}/sites`);
    await page.getByLabel("Your @match").fill("ttps://");
    await clickButton(page, "Save");
    await page.getByRole("alert").getByText("ttps://").waitFor();
    await page.getByLabel("Your @match").fill("*://run.test/*\n");
    await page.getByRole("tab", { name: "Code" }).click();
    await page.getByRole("tab", { name: "Sites" }).click();
    await checkPage(page, "script-sites-unsaved");
    await clickButton(page, "Discard changes");
    assert.equal(await page.getByLabel("Your @match").inputValue(), "");
    await clickButton(page, "Undo");
    await page.getByLabel("Keep the script’s own @match").uncheck();
    await page.getByLabel("Your tags").fill("one, two");
    await clickButton(page, "Save");
    await page.getByText("Saved.").waitFor();
    assert.equal(await hasUnloadConfirmation(page), false);
    await checkPage(page, "script-sites");
    const [{ metadata }] = await listScripts();
    assert.deepEqual([metadata.rules.matches, metadata.tags], [["*://run.test/*"], ["one", "two"]]);
    assert.equal(await getSource(id), source);
    const tab = await visitPage(context);
    await waitUntil(async () => (await tab.title()) === "ran");
  });

  test("edits stored values, and jumps from an error to its line", async (context) => {
    const code = 'const word = GM_getValue("word");\nthrow new Error("Got " + word);\n';
    const { id } = await margay.install(createSource("Thrower", ["@grant GM_getValue"], code));
    const page = await openSection(context, margay, `scripts/edit/${id}/values`);
    await page.getByText("No stored values").waitFor();
    await clickButton(page, "Add a value");
    await page.getByLabel("Name").fill("word");
    await page.getByLabel("Value, as JSON").fill("bare");
    await clickButton(page, "Save");
    await page.getByText("This is not JSON").waitFor();
    await page.getByLabel("Value, as JSON").fill('"first"');
    await clickButton(page, "Save");
    await clickButton(page, "Edit word");
    await page.getByLabel("Value, as JSON").fill('"second"');
    await clickButton(page, "Close");
    assert.equal(await hasUnloadConfirmation(page), true);
    await clickButton(page, "Edit word");
    await clickButton(page, "Save");
    await page.getByRole("listitem").getByText('"second"').waitFor();
    await checkPage(page, "script-values");
    await margay.call("values.set", { values: { other: '"from elsewhere"' } }, { as: id });
    await page.getByText('"from elsewhere"').waitFor();
    await clickButton(page, "Add a value");
    await page.getByLabel("Name").fill("other");
    await page.getByLabel("Value, as JSON").fill("1");
    await clickButton(page, "Save");
    await page.getByText("A value has this name already").waitFor();
    await checkPage(page, "script-value-taken");
    await clickButton(page, "Cancel");
    assert.equal(await hasUnloadConfirmation(page), false);

    await visitPage(context);
    await page.bringToFront();
    await clickButton(page, "Delete word");
    await clickButton(page, "Dismiss");
    await waitUntil(async () => !("word" in (await margay.call("values.list", {}, { as: id }))));
    await page.getByRole("tab", { name: "Errors 1" }).click();
    await page.getByText("Got second").waitFor();
    await checkPage(page, "script-errors");
    await page.getByRole("link", { name: "Line 7" }).click();
    await waitUntil(() => page.evaluate(() => getSelection().toString().startsWith("throw new Error")));
    await page.getByRole("tab", { name: "Errors" }).click();
    await clickButton(page, "Clear");
    await page.getByText("No errors").waitFor();
  });

  test("watches a development server and a file for changes", async (context) => {
    const { id } = await margay.install(createSource("Followed"));
    const waitForCode = (code) => waitUntil(async () => (await getSource(id)) === createSource("Followed", [], code));
    const serveScript = (code) => margay.site.route("/dev.user.js", { body: createSource("Followed", [], code) });
    const page = await openSection(context, margay, `scripts/edit/${id}`);
    await clickButton(page, "Follow a file or server");
    await page.getByLabel("Address").fill(margay.site.url("/dev.user.js", "remote.test"));
    await clickButton(page, "Follow");
    await page.getByText("Give an address on this computer").waitFor();
    await page.getByLabel("Address").fill(serveScript("one"));
    await clickButton(page, "Follow");
    await waitForCode("one");
    serveScript("two");
    await getEditor(page).getByText("two").waitFor();
    await checkPage(page, "script-following");
    await clickButton(page, "Stop");

    // The native file dialog cannot be automated, so a stub returns a file from OPFS.
    const writeFile = (text) =>
      page.evaluate(
        async (text) => {
          const handle = await (await navigator.storage.getDirectory()).getFileHandle("dev.user.js", { create: true });
          await new Blob([text]).stream().pipeTo(await handle.createWritable());
          window.showOpenFilePicker = async () => [handle];
        },
        createSource("Followed", [], text),
      );
    await writeFile("three");
    await clickButton(page, "Follow a file or server");
    await clickButton(page, "Choose a file");
    await waitForCode("three");
    await writeFile("four");
    await waitForCode("four");
  });
});
