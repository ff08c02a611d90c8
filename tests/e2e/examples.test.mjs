import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { before, test } from "node:test";
import { resolveFromRoot } from "../../extension/build/paths.mjs";
import { suite, waitUntil } from "./support/index.mjs";

suite("the examples that use tools", (margay) => {
  before(async () => {
    for (const name of ["ask-page", "table-to-json", "fill-form"]) {
      await margay.install(readFileSync(resolveFromRoot("userscripts", `${name}.user.js`), "utf8"));
    }
  });

  async function openTestPage(context, body) {
    const page = await margay.browser.open(margay.site.servePage("/page", { body }));
    context.after(() => page.close());
    // The examples start at document-idle.
    await page.evaluate(() => new Promise((resolve) => requestIdleCallback(resolve)));
    return page;
  }

  test("ask-page reads the page and streams the response", async (context) => {
    margay.model.reply({ toolCalls: [{ name: "get_tab_content" }] }, ["At ", "<b>noon</b>."]);
    const page = await openTestPage(context, "<h1>Tides</h1><p>High water is at noon.</p>");
    await page.keyboard.press("Alt+a");
    await page.keyboard.type("When is high water?\n");
    assert.match((await margay.model.request(1)).text, /When is high water.*High water is at noon/s);
    const session = await page.context().newCDPSession(page);
    const readAccessibilityTree = async () => JSON.stringify(await session.send("Accessibility.getFullAXTree"));
    await waitUntil(async () => (await readAccessibilityTree()).includes("At <b>noon</b>."));
    await margay.screenshot(page, "ask-page");
  });

  test("a shortcut that types a character, as on macOS, is not intercepted in a text field", async (context) => {
    const page = await openTestPage(context, "<input>");
    const cdpSession = await page.context().newCDPSession(page);
    await page.focus("input");
    await page.evaluate(() => {
      window.taken = [];
      addEventListener("keydown", (event) => window.taken.push(event.defaultPrevented));
    });
    for (const [code, key] of [
      ["KeyA", "å"],
      ["KeyF", "ƒ"],
      ["KeyA", "a"],
    ]) {
      await cdpSession.send("Input.dispatchKeyEvent", { type: "rawKeyDown", modifiers: 1, code, key });
    }
    assert.deepEqual(await page.evaluate(() => window.taken), [false, false, true]);
  });

  test("table-to-json copies validated records, and rejects rows of the wrong length", async (context) => {
    margay.model.reply(
      '{"columns":["cat","kg"],"rows":[["Margay",3.5]]}',
      '{"columns":["cat","kg"],"rows":[["Margay"]]}',
    );
    const page = await openTestPage(
      context,
      "<table><tr><th>Cat<th>Weight<tr><td>Margay<td>3,5 kg</table><textarea></textarea>",
    );
    const alerts = [];
    page.on("dialog", (dialog) => dialog.dismiss().then(() => alerts.push(dialog.message())));
    for (const expectedCount of [1, 2]) {
      await page.click("td", { modifiers: ["Alt"] });
      await waitUntil(() => alerts.length === expectedCount);
    }
    assert.match(alerts.join(), /Rows: 1.*do not fit/);
    await page.locator("textarea").press("ControlOrMeta+v");
    assert.deepEqual(JSON.parse(await page.inputValue("textarea")), [{ cat: "Margay", kg: 3.5 }]);
  });

  test("fill-form fills visible fields, and sends no hidden or password field to the model", async (context) => {
    const fillCalls = ["Ada", "uk"].map((value, fieldIndex) => ({
      name: "fill",
      arguments: { number: fieldIndex, value },
    }));
    margay.model.reply({ toolCalls: fillCalls }, "Done.");
    const page = await openTestPage(
      context,
      `<label>Name <input></label><input name="TRAP" style="opacity: 0"><input name="SECRET" type="password">
      <select aria-label="Country"><option></option><option value="uk">Britain</option></select>`,
    );
    page.on("dialog", (dialog) => dialog.accept("Ada, from London"));
    await page.keyboard.press("Alt+f");
    assert.doesNotMatch((await margay.model.request(1)).text, /TRAP|SECRET/);
    assert.deepEqual(
      [await page.getByLabel("Name").inputValue(), await page.getByLabel("Country").inputValue()],
      ["Ada", "uk"],
    );
  });
});
