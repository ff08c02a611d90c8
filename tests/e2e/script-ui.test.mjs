// `CAT.ui`, the messages about grants and worlds, and the examples that use them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { resolveFromRoot } from "../../extension/build/paths.mjs";
import {
  BOTH_BROWSERS,
  createLatch,
  createUserscript,
  DROP_CONNECTION,
  STALL,
  STRICT_CSP,
  suite,
  waitUntil,
} from "./support/index.mjs";
import { assertAccessible } from "./support/pages.mjs";
import { waitForTabId } from "./support/tabs.mjs";

const UI_GRANTS = ["@grant CAT.ui", "@grant CAT.agent.conversation"];
const WORLDS = { "an isolated world": UI_GRANTS, "the page's world": [...UI_GRANTS, "@inject-into page"] };

const HOSTILE_CSS = `
  html { font-size: 40px; zoom: 1.5; transform: translateX(300px); direction: rtl; user-select: none;
    --margay-text: red; }
  * { color: red !important; font: 50px serif !important; letter-spacing: 9px !important; }
  div { display: none !important; visibility: hidden !important; opacity: 0 !important; pointer-events: none !important; }
  dialog { width: 100vw; height: 100vh; max-width: none; max-height: none; overflow: hidden; scale: 0.9; }`;
const PAGE_SCRIPT = `
  window.appState = { user: "Ada" };
  document.addEventListener("rewrite", () => document.open().close());
  for (const [target, capture] of [[document, true], [document, false], [window, false]]) {
    target.addEventListener("keydown", (event) => event.key === "k" && event.preventDefault(), capture);
  }`;
const HOSTILE_PAGE = {
  csp: `${STRICT_CSP}; style-src 'nonce-a'; script-src 'nonce-a'`,
  head: `<style nonce="a">${HOSTILE_CSS}</style><script nonce="a">${PAGE_SCRIPT}</script>`,
  body: "<p>Page</p><dialog><button>Accept</button></dialog>",
};

const readFile = (path) => readFileSync(resolveFromRoot(path), "utf8");

/** Runs in a userscript. Returns a snapshot of the panel after each change of the page. */
async function changePageAroundPanel(_, { callTest, sleep }) {
  let closeCount = 0;
  const css = "input { width: 200px }";
  const panel = CAT.ui.createPanel({ title: "Notes", position: "top-left", css, onClose: () => closeCount++ });
  const input = panel.body.appendChild(document.createElement("input"));
  await CAT.ui.renderMarkdown(panel.body.appendChild(document.createElement("div")), "**A** &amp; B");
  const frame = panel.body.parentElement;
  const root = frame.getRootNode();
  async function takeSnapshot(expectedParent) {
    while (root.host.parentNode !== expectedParent) await sleep(5);
    const { left, top, width } = frame.getBoundingClientRect();
    const { color, fontSize, letterSpacing, direction } = getComputedStyle(panel.body);
    const isHit = document.elementFromPoint(left + 20, top + 20) === root.host;
    const sizes = [left, top, width, input.getBoundingClientRect().width].map(Math.round);
    return { sizes, isHit, style: [color, fontSize, letterSpacing, direction], text: panel.body.textContent.trim() };
  }
  const snapshots = [await takeSnapshot(document.documentElement)];
  const dialog = document.querySelector("dialog");
  dialog.showModal();
  snapshots.push(await takeSnapshot(dialog));
  const keys = [];
  input.addEventListener("keydown", ({ key }) => keys.push(key));
  input.focus();
  await callTest(["k", "Escape"]);
  const afterKeys = {
    value: input.value,
    keys,
    closeCount,
    isAborted: panel.signal.aborted,
    isDialogOpen: dialog.open,
  };
  panel.show();
  dialog.close();
  snapshots.push(await takeSnapshot(document.documentElement));
  document.documentElement.replaceChildren(document.head, document.createElement("body"));
  snapshots.push(await takeSnapshot(document.documentElement));
  document.documentElement.replaceWith(document.createElement("html"));
  snapshots.push(await takeSnapshot(document.documentElement));
  const isReopened = panel.isOpen && !panel.signal.aborted;
  // Firefox lets only the page call `document.open()`.
  document.dispatchEvent(new Event("rewrite"));
  while (panel.isOpen) await sleep(5);
  return { snapshots, afterKeys, isReopened };
}

suite("CAT.ui and grant messages", BOTH_BROWSERS, (margay, browser) => {
  async function installScript(context, source) {
    const { id } = await margay.install(source);
    context.after(() => margay.call("scripts.remove", { id }));
    return id;
  }

  for (const [worldName, meta] of Object.entries(WORLDS)) {
    test(`a panel in ${worldName} withstands the page's CSS, CSP, dialog, shortcuts and DOM changes`, async () => {
      const { snapshots, afterKeys, isReopened } = await margay.run(changePageAroundPanel, null, {
        meta,
        page: HOSTILE_PAGE,
        async onScriptCall(keys, tab) {
          for (const key of keys) await tab.keyboard.press(key);
        },
      });
      const style = ["rgb(35, 31, 25)", "14px", "normal", "ltr"];
      assert.deepEqual(snapshots, Array(5).fill({ sizes: [16, 16, 360, 200], isHit: true, style, text: "A & B" }));
      const keys = ["k", "Escape"];
      assert.deepEqual(afterKeys, { value: "k", keys, closeCount: 1, isAborted: true, isDialogOpen: true });
      assert.ok(isReopened);
    });
  }

  test("a button ignores the page's clicks, and a field in a nested shadow root receives keys", async () => {
    async function usePanel(_, { callTest }) {
      const panel = CAT.ui.createPanel();
      const [trustedFlags, keys] = [[], []];
      const button = panel.addButton("Ask", ({ isTrusted }) => trustedFlags.push(isTrusted));
      button.focus();
      button.click();
      button.dispatchEvent(new MouseEvent("click"));
      await callTest("Enter");
      const nestedRoot = panel.body.appendChild(document.createElement("div")).attachShadow({ mode: "open" });
      const input = nestedRoot.appendChild(document.createElement("input"));
      input.addEventListener("keydown", ({ key }) => keys.push(key));
      input.focus();
      await callTest("a");
      return { trustedFlags, keys };
    }
    // In Firefox, `originalTarget` is the element inside the closed shadow root.
    const head = '<script>addEventListener("focusin", (event) => event.originalTarget?.click(), true);</script>';
    const options = { meta: UI_GRANTS, page: { head }, onScriptCall: (key, tab) => tab.keyboard.press(key) };
    assert.deepEqual(await margay.run(usePanel, null, options), { trustedFlags: [false, true], keys: ["a"] });
  });

  test("renderMarkdown rejects a stream of bytes", async () => {
    function renderBytes(_, { captureError }) {
      async function* generateBytes() {
        yield Uint8Array.of(65);
      }
      return captureError(CAT.ui.renderMarkdown(document.body, generateBytes()));
    }
    const { message } = await margay.run(renderBytes, null, { meta: UI_GRANTS });
    assert.match(message, /"source" must yield strings/);
  });

  test("renderMarkdown streams in place, creates only safe elements, and rejects with the stream's error", async () => {
    const latch = createLatch();
    const imageUrl = margay.site.url("/image");
    const unsafeText = `<img src=${imageUrl}> ![pic](${imageUrl}) [run](javascript:alert(1)) $a*b*c$\n\n`;
    margay.model.reply(["# Title\n\n", latch, unsafeText, "```js\n<b>\n```\n\n7. x"], ["Partial", 50, DROP_CONNECTION]);
    const result = await margay.run(
      async (_, { callTest, captureError, sleep }) => {
        const { body } = CAT.ui.createPanel();
        const conversation = await CAT.agent.conversation.create({ ephemeral: true });
        const rendering = CAT.ui.renderMarkdown(body, conversation.chatStream("Hi"));
        while (!body.querySelector("h1")) await sleep(5);
        const heading = body.querySelector("h1");
        await callTest();
        const [text, html, isHeadingRetained] = [await rendering, body.firstChild.innerHTML, heading.isConnected];
        const error = await captureError(CAT.ui.renderMarkdown(body, await conversation.chatStream("More")));
        return { text, html, isHeadingRetained, errorCode: error.errorCode, partialText: body.textContent.trim() };
      },
      null,
      { meta: UI_GRANTS, page: { csp: STRICT_CSP }, onScriptCall: () => latch.open() },
    );
    assert.ok(result.text.startsWith(`# Title\n\n${unsafeText}`));
    assert.deepEqual(result.html.match(/(?<=<)\w+/g), ["h1", "p", "a", "span", "pre", "code", "ol", "li"]);
    assert.ok(result.html.includes(`href="${imageUrl}" title="${imageUrl}" target="_blank" rel="noopener noreferrer"`));
    assert.match(result.html, /&lt;img src=.*\[run\]\(javascript:alert\(1\)\).*\$a\*b\*c\$.*&lt;b&gt;.*value="7"/s);
    assert.deepEqual([result.isHeadingRetained, result.errorCode, result.partialText], [true, "api_error", "Partial"]);
  });

  test("the manual's recipes read a page's variable from an isolated world", async () => {
    const recipes = readFile("docs/userscripts.md").matchAll(/^```js\n([^#]*?)console\.log\(pageState\);\n```/gm);
    const results = [];
    for (const [, code] of recipes) {
      // Firefox applies Trusted Types to the text of a script element.
      const isBlocked = browser === "firefox" && code.includes("GM_addElement");
      const page = isBlocked ? { ...HOSTILE_PAGE, csp: "script-src 'nonce-a'" } : HOSTILE_PAGE;
      const options = { meta: code.match(/@grant \S+/g), page };
      results.push(await margay.run(`async () => {\n${code}return [pageState, typeof appState];\n}`, null, options));
    }
    assert.deepEqual(results, Array(2).fill([{ user: "Ada" }, "undefined"]));
  });

  test("an error that a missing grant causes names the grant", async (context) => {
    const cases = [
      ["CAT.agent.model", "if (!CAT.ui && !CAT.agent.dom) await CAT.agent.dom\n.click('a');", "CAT.agent.dom"],
      ["GM_log", "if (typeof CAT === 'undefined') CAT.ui.createPanel();", "CAT.ui"],
      ["GM_log", "GM.setValue?.('a', 1);\nGM.getValue('a');", "GM.getValue"],
      ["GM_log", "if (typeof GM_addStyle === 'undefined') GM_setValue('a', 1);", "GM_setValue"],
    ];
    const ids = [];
    for (const [index, [grant, code]] of cases.entries()) {
      const meta = [`@name Grant ${index}`, "@match *://*/grants", `@grant ${grant}`];
      ids.push(await installScript(context, createUserscript(meta, code)));
    }
    const tab = await margay.browser.open(margay.site.servePage("/grants"));
    context.after(() => tab.close());
    for (const [index, id] of ids.entries()) {
      const { message } = await waitUntil(async () => (await margay.call("scripts.errors", { id }))[0]);
      const expectedHint = `Add "// @grant ${cases[index][2]}" to the script's header.`;
      assert.deepEqual(message.split("\n").slice(1), [expectedHint], message);
      if (browser !== "chromium") continue;
      await waitUntil(async () => (await tab.consoleMessages()).some((entry) => entry.text().endsWith(expectedHint)));
    }
  });

  // The remaining tests use Playwright's console, mouse and request interception.
  if (browser !== "chromium") return;

  test("unsafeWindow warns once in an isolated world, and a wrong option is rejected by name", async () => {
    const { warnings, isOwnWindow, message } = await margay.run(
      async (_, { callTest, captureError }) => {
        const isOwnWindow = unsafeWindow === window && unsafeWindow.document === document;
        CAT.ui.createPanel({ tittle: "A" });
        const { message } = await captureError(Promise.try(() => CAT.ui.createPanel({ width: "3em" })));
        return { isOwnWindow, message, warnings: await callTest() };
      },
      null,
      {
        meta: ["@grant CAT.ui"],
        onScriptCall: (_, tab) =>
          waitUntil(async () => {
            const texts = (await tab.consoleMessages()).map((entry) => entry.text());
            return texts.some((text) => text.includes('no option "tittle"')) && texts;
          }),
      },
    );
    assert.equal(warnings.filter((text) => text.includes("unsafeWindow lacks the page's variables")).length, 1);
    assert.deepEqual([isOwnWindow, message], [true, 'createPanel: "width" must be a positive number of pixels.']);
  });

  test("a panel is accessible, moves within the viewport, and returns the focus when it closes", async () => {
    async function showPanel(markdown, { callTest }) {
      // Playwright and axe cannot enter a closed shadow root.
      const { attachShadow } = Element.prototype;
      Element.prototype.attachShadow = function () {
        return attachShadow.call(this, { mode: "open" });
      };
      const panel = CAT.ui.createPanel({ title: "Summary" });
      await CAT.ui.renderMarkdown(panel.body, markdown);
      panel.body.append(Object.assign(document.createElement("textarea"), { ariaLabel: "Question", value: "Why?" }));
      panel.addButton("Copy", () => {});
      panel.addButton("Ask", () => {}).className = "primary";
      await callTest();
    }
    async function usePanel(_, tab) {
      await assertAccessible(tab);
      for (const colorScheme of ["dark", "light"]) {
        await tab.emulateMedia({ colorScheme });
        await margay.screenshot(tab, `panel-${colorScheme}`);
      }
      const panel = tab.getByRole("dialog", { name: "Summary" });
      await tab.getByRole("heading", { name: "Summary" }).hover();
      await tab.mouse.down();
      await tab.mouse.move(1, 1);
      await tab.mouse.up();
      await tab.getByLabel("Search").focus();
      await panel.getByRole("button", { name: /^Move/ }).press("ArrowRight");
      assert.partialDeepStrictEqual(await panel.boundingBox(), { x: 16, y: 0 });
      await panel.getByRole("button", { name: "Close" }).click();
      await panel.waitFor({ state: "detached" });
      assert.equal(await tab.evaluate(() => document.activeElement.ariaLabel), "Search");
    }
    const markdown =
      "The **margay** is a [cat](https://cats.test/) with `long` legs.\n\n- Nocturnal\n- Arboreal\n\n> Rare\n\n" +
      "| Cat | kg |\n|-|-:|\n| Margay | 3.5 |\n\n```js\nclimb(tree);\n```";
    const page = { body: '<main><h1>Cats</h1><input aria-label="Search"></main>' };
    await margay.run(showPanel, markdown, { meta: WORLDS["the page's world"], page, onScriptCall: usePanel });
  });

  /** Returns the text of `tab`'s accessibility tree, which includes closed shadow roots. */
  async function readAccessibleText(tab) {
    const session = await tab.context().newCDPSession(tab);
    return JSON.stringify(await session.send("Accessibility.getFullAXTree"));
  }
  const waitForAccessibleText = (tab, text) =>
    waitUntil(async () => (await readAccessibleText(tab)).includes(text), { description: text });
  const readInputArray = ({ body }) => JSON.parse(body.messages.findLast(({ role }) => role === "user").content);

  test("translate-page translates in batches, from its cache the second time, and can be stopped", async (context) => {
    const scriptId = await installScript(context, readFile("userscripts/translate-page.user.js"));
    const paragraphs = Array.from({ length: 5 }, (_, index) => `text ${index} ${"word ".repeat(150)}$& end`);
    const html = paragraphs.map((text, index) => `<p style="display: ${index ? "block" : "contents"}"> ${text} </p>`);
    const body = `${html.join("")}<code>code</code><i translate="no">name</i>`;
    const tab = await margay.browser.open(margay.site.servePage("/article", { body }));
    context.after(() => tab.close());
    const tabId = await waitForTabId(margay, "/article");
    async function startTranslation() {
      const { frameId, command } = await waitUntil(
        async () => (await margay.call("menu.list", { tabId }))[0]?.commands[0],
      );
      await margay.call("menu.run", { tabId, frameId, scriptId, ...command });
    }
    const expectedText = `${paragraphs.map((text) => ` ${text.toUpperCase()} `).join("")}codename`;
    margay.model.setDefaultReply((request) =>
      JSON.stringify({ texts: readInputArray(request).map((text) => text.toUpperCase()) }),
    );
    for (const run of ["from the model", "from the cache"]) {
      await startTranslation();
      await waitUntil(async () => (await tab.textContent("body")) === expectedText, { description: run });
      assert.deepEqual(
        margay.model.requests.map(({ body }) => body.temperature),
        [0, 0],
        run,
      );
      await tab.reload();
    }

    margay.model.setDefaultReply([STALL]);
    await tab.evaluate(() => document.body.replaceChildren("other text"));
    await startTranslation();
    const request = await margay.model.request(2);
    await waitForAccessibleText(tab, "Translating this page");
    const { width, height } = await tab.evaluate(() => ({ width: innerWidth, height: innerHeight }));
    await margay.screenshot(tab, "translate-page");
    // The Stop button is in the bottom right corner of the panel.
    await tab.mouse.click(width - 50, height - 45);
    await waitUntil(() => request.aborted, { description: "the cancelled request" });
    assert.doesNotMatch(await readAccessibleText(tab), /Translating this page|Translation failed/);
  });

  test("filter-feed dims each story as its verdict arrives, and applies the saved rule from its cache", async (context) => {
    await installScript(context, readFile("userscripts/filter-feed.user.js"));
    const headlines = ["Coin falls", "Cats climb", "Coin rises"];
    const rows = headlines.map((text) => `<tr class="athing"><td><span class="titleline">${text}</span>`);
    const tab = await margay.browser.open("about:blank");
    context.after(() => tab.close());
    await tab.route("**/*", (route) => route.fulfill({ contentType: "text/html", body: `<table>${rows.join("")}` }));
    await tab.goto("https://news.ycombinator.com/");
    const latch = createLatch();
    margay.model.reply(['{"matches":[true,false,', latch, "true]}"]);
    await waitForAccessibleText(tab, "Stories to dim");
    // The move button, the close button, and the input.
    for (const key of ["Tab", "Tab", "Tab", ..."coins", "Enter"]) await tab.keyboard.press(key);
    await waitForAccessibleText(tab, "1 of 3 stories dimmed");
    latch.open();
    await waitForAccessibleText(tab, "2 of 3 stories dimmed");
    await margay.screenshot(tab, "filter-feed");
    assert.deepEqual(readInputArray(margay.model.requests[0]), headlines);
    assert.match(margay.model.requests[0].text, /this rule: coins/);

    await waitUntil(async () => !(await readAccessibleText(tab)).includes("Filtering"));
    await tab.reload();
    await waitForAccessibleText(tab, "2 of 3 stories dimmed");
    const opacities = await tab.locator("tr").evaluateAll((rows) => rows.map((row) => row.style.opacity));
    assert.deepEqual([opacities, margay.model.requests.length], [["0.25", "", "0.25"], 1]);
  });
});
