import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { BOTH_BROWSERS, createUserscript, suite, waitUntil } from "./support/index.mjs";
import { checkPage, clickButton, openSection } from "./support/pages.mjs";
import { waitForDataAttribute } from "./support/tabs.mjs";

/** The code starts on line 6. */
const createSource = (code, metaLine = "@grant CAT.agent.conversation") =>
  createUserscript(["@name Thrower", "@match *://*/errors", metaLine], code);

suite("a script's errors", { ...BOTH_BROWSERS, models: [] }, (margay, browser) => {
  async function visitPage(context) {
    const tab = await margay.browser.open(margay.site.servePage("/errors"));
    context.after(() => tab.close());
    return tab;
  }
  const waitForError = (id) => waitUntil(async () => (await margay.call("scripts.errors", { id }))[0]);

  beforeEach(async () => {
    for (const { id } of await margay.call("scripts.list")) await margay.call("scripts.remove", { id });
  });

  test("a rejected CAT.agent call has the caller's line and a readable class name", async (context) => {
    await margay.addModel();
    const code = `const conversation = await CAT.agent.conversation.create();
      const errors = await Promise.all([
        CAT.agent.conversation.create({ model: "missing" }).catch((error) => error),
        conversation.upload(42).catch((error) => error),
      ]);
      const describe = ({ constructor, stack }) => [constructor.name, Number(/user\\.js:(\\d+)/.exec(stack)?.[1])];
      document.documentElement.dataset.errors = JSON.stringify(errors.map(describe));
      await conversation.chat("");`;
    const { id } = await margay.install(createSource(code));
    assert.deepEqual(JSON.parse(await waitForDataAttribute(await visitPage(context), "errors")), [
      ["MargayError", 8],
      ["MargayError", 9],
    ]);
    const { message, line } = await waitForError(id);
    assert.deepEqual([message, line], ["Error: The message is empty. Give some text or an attachment.", 13]);
  });

  test("GM_info has the @run-in values", async (context) => {
    const code = 'document.documentElement.dataset.runIn = JSON.stringify(GM_info.script["run-in"]);';
    for (const [metaLine, expected] of [
      ["@run-in normal-tabs", ["normal-tabs"]],
      ["@grant none", []],
    ]) {
      await margay.install(createSource(code, metaLine));
      assert.deepEqual(JSON.parse(await waitForDataAttribute(await visitPage(context), "runIn")), expected);
    }
  });

  // Firefox reports a script's syntax error only to its own console.
  if (browser !== "chromium") return;

  test("a missing brace is reported in the script, marked in the editor, and outdated once fixed", async (context) => {
    const invalidCode = "function run() {\n  console.log(1);\n\n";
    const { id } = await margay.install(createSource(invalidCode));
    await visitPage(context);
    const { message, line } = await waitForError(id);
    assert.match(message, /^SyntaxError: Unexpected end of script/);
    assert.equal(line, 7);

    const page = await openSection(context, margay, `scripts/edit/${id}`);
    const editor = page.getByRole("textbox", { name: "Code" });
    await page.getByRole("button", { name: "Line 6: Syntax error: this “{” is never closed." }).waitFor();
    assert.equal(await page.locator(".cm-lintRange-error").textContent(), "{");
    await page.getByRole("tab", { name: "Errors 1" }).waitFor();
    await checkPage(page, "script-syntax-error");
    await editor.fill(createSource("let a;\nlet a;"));
    await page.getByRole("button", { name: /^Line 7: .*'a' has already been declared$/ }).waitFor();
    await editor.fill(createSource("if (a) {\n}}\nif (b) {"));
    await page.getByRole("button", { name: "Line 7: Syntax error: this “}” closes nothing." }).waitFor();

    await editor.fill(createSource("if (!document.body?.id) return;\nawait using resource = null;\nawait 1_000n;"));
    await page.locator(".script-syntax-error button").waitFor({ state: "detached" });
    await clickButton(page, "Save");
    await page.getByRole("tab", { name: "Errors", exact: true }).click();
    await page.getByText("Older code").waitFor();
    await checkPage(page, "script-outdated-error");
  });
});
