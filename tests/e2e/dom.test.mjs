import assert from "node:assert/strict";
import { test } from "node:test";
import { BOTH_BROWSERS, STRICT_CSP, suite } from "./support/index.mjs";
import { respondToPrompt } from "./support/prompts.mjs";

const meta = ["@grant CAT.agent.dom", "@grant CAT.agent.opfs"];
const FORM_HTML = `<style>body { margin: 0 }</style>
  <input id="name" oninput="this.dataset.isTrusted = event.isTrusted"><div id="rich" contenteditable></div>
  <button id="go" onclick="confirm('Sure?'); document.body.append(Object.assign(document.createElement('p'), { id: 'made', textContent: 'Made' }))">Go</button>
  <div style="height: 1500px"></div><div id="box" style="width: 40px; height: 30px; background: #00f"></div>
  <script>window.state = { n: 7 }</script>`;

suite("CAT.agent.dom on a matched site", BOTH_BROWSERS, (margay) => {
  const runInPage = (fn, args, page = { body: FORM_HTML }) => margay.run(fn, args, { meta, page });

  test("reads, fills, clicks, waits, scrolls and monitors", async () => {
    const result = await runInPage(async (_, { captureError }) => {
      const { dom } = CAT.agent;
      const readIsTrusted = () => document.querySelector("#name").dataset.isTrusted;
      await dom.fill("#name", "plain");
      const untrustedFill = [document.querySelector("#name").value, readIsTrusted()];
      await dom.fill("#name", "typed", { trusted: true });
      await dom.fill("#rich", "<b>text</b>");
      const trustedFill = [
        document.querySelector("#name").value,
        readIsTrusted(),
        document.querySelector("#rich").textContent,
      ];
      const waitBeforeClick = await dom.waitFor("#made", { timeout: 0 });
      await dom.startMonitor();
      const [waitAfterClick, clickResult] = await Promise.all([
        dom.waitFor("#made"),
        dom.click("#go", { trusted: true }),
      ]);
      const [monitorStatus, changes] = [await dom.peekMonitor(), await dom.stopMonitor()];
      const [pageContent, scrollResult] = [await dom.readPage({ removeTags: ["button"] }), await dom.scroll("bottom")];
      return {
        plain: untrustedFill,
        typed: trustedFill,
        before: waitBeforeClick,
        after: waitAfterClick,
        click: clickResult,
        peek: monitorStatus,
        changes,
        read: pageContent,
        scroll: scrollResult,
        missing: await captureError(dom.click("#no")),
      };
    });
    assert.deepEqual(
      [result.plain, result.typed],
      [
        ["plain", "false"],
        ["typed", "true", "<b>text</b>"],
      ],
    );
    assert.deepEqual([result.before.found, result.after.element.text, result.click.navigated], [false, "Made", false]);
    assert.deepEqual(result.peek, { hasChanges: true, dialogCount: 1, nodeCount: 1 });
    assert.deepEqual(result.changes, {
      dialogs: [{ type: "confirm", message: "Sure?" }],
      addedNodes: [{ tag: "p", id: "made", text: "Made" }],
    });
    assert.ok(result.read.html.includes("Made") && !/<button|<script|<style/.test(result.read.html));
    assert.ok(result.scroll.atBottom && result.scroll.scrollTop > 0);
    assert.match(result.missing.message, /#no/);
  });

  test("rejects invalid field values, types only into the target, clicks an SVG and reads nested matches once", async () => {
    const body = `<select><option value="FR">France<option value="DE">Germany</select><input type="checkbox">
      <input type="number" value="1"><input id="shown"><input id="unseen" hidden><input id="off" disabled>
      <svg onclick="document.title = 'clicked'"></svg><div>a<div>b</div></div><div>c</div>`;
    const fillFields = async (_, { captureError }) => {
      const { fill, click, readPage } = CAT.agent.dom;
      const errorMessages = [];
      await fill("select", "DE", { trusted: true });
      for (const field of ["select", "[type=checkbox]", "[type=number]"]) {
        errorMessages.push((await captureError(fill(field, "Germany")))?.message);
      }
      for (const id of ["shown", "unseen", "off"]) await fill(`#${id}`, id, { trusted: true });
      await click("svg");
      const values = [...document.querySelectorAll("select, input")].map(({ value }) => value);
      return [errorMessages.join(), values, document.title, (await readPage({ selector: "div" })).html];
    };
    const [errorMessages, ...otherResults] = await runInPage(fillFields, null, { body });
    assert.match(errorMessages, /no option with the value "Germany".*Click it.*number field/);
    const html = "<div>a<div>b</div></div>\n<div>c</div>";
    assert.deepEqual(otherResults, [["DE", "on", "1", "shown", "unseen", "off"], "clicked", html]);
  });

  test("runs code in either world, also under a strict CSP", async () => {
    const runInBothWorlds = async (_, { captureError }) => {
      const { executeScript } = CAT.agent.dom;
      const worldResults = [
        await executeScript("return window.state", { world: "MAIN" }),
        await executeScript("return typeof window.state"),
      ];
      return [...worldResults, (await captureError(executeScript("throw new Error('mine')"))).message];
    };
    assert.deepEqual(await runInPage(runInBothWorlds), [{ n: 7 }, "undefined", "Error: mine"]);
    assert.deepEqual(await runInPage(runInBothWorlds, null, { csp: STRICT_CSP }), [null, "undefined", "Error: mine"]);
  });

  test("captures screenshots of an element and of the full page", async () => {
    const [elementImage, fullPageImage, isSaved] = await runInPage(async () => {
      const measureImage = async (path) => {
        const image = await createImageBitmap((await CAT.agent.opfs.read(path, "blob")).data);
        const context = new OffscreenCanvas(1, 1).getContext("2d");
        context.drawImage(image, -20, 15 - image.height);
        const [red, , blue] = [0, 1, 2].map((channel) => context.getImageData(0, 0, 1, 1).data[channel]);
        return { width: image.width, tall: image.height > 1500, blue: blue > 200 && red < 60 };
      };
      const { size, dataUrl } = await CAT.agent.dom.screenshot({ selector: "#box", saveTo: "box.jpg" });
      await CAT.agent.dom.screenshot({ fullPage: true, saveTo: "all.jpg" });
      return [
        await measureImage("box.jpg"),
        await measureImage("all.jpg"),
        size > 0 && dataUrl.startsWith("data:image/jpeg") && scrollY === 0,
      ];
    });
    assert.deepEqual(
      [elementImage, fullPageImage.tall, fullPageImage.blue, isSaved],
      [{ width: 40, tall: false, blue: true }, true, true, true],
    );
  });
});

suite("CAT.agent.dom on other sites", (margay) => {
  test("prompts for permission, and lists only the tabs that the script may access", async () => {
    margay.site.servePage("/first", { title: "First", body: '<a href="/second">next</a>' });
    margay.site.servePage("/second", { body: "SECOND" });
    const script = await margay.installTestScript(meta);
    const { result } = await script.start(
      async (url, { captureError }) => {
        const { dom } = CAT.agent;
        const navigationError = await captureError(dom.navigate(url));
        const { tabId, title } = await dom.navigate(url);
        const isListedBeforeGrant = (await dom.listTabs()).some((tab) => tab.tabId === tabId);
        const readError = await captureError(dom.readPage({ tabId }));
        const { navigated } = await dom.click("a", { tabId });
        const isListedAfterGrant = (await dom.listTabs()).some((tab) => tab.tabId === tabId);
        const { html } = await dom.readPage({ tabId, selector: "body" });
        return [
          navigationError.errorCode,
          title,
          isListedBeforeGrant,
          readError.errorCode,
          navigated,
          isListedAfterGrant,
          html.includes("SECOND"),
        ];
      },
      margay.site.url("/first", "other.test"),
    );
    assert.match(await respondToPrompt(margay, "Don't allow"), /CAT\.agent\.dom[\s\S]*other\.test/);
    for (const buttonName of ["Allow once", "Don't allow", "Always allow"]) await respondToPrompt(margay, buttonName);
    assert.deepEqual(await result, ["permission_denied", "First", false, "permission_denied", true, true, true]);
  });

  test("a script in a frame cannot access the top-level page", async () => {
    margay.site.servePage("/inner", { body: "INNER" });
    margay.site.servePage("/outer", {
      body: `OUTER<iframe src="${margay.site.url("/inner", "frame.test")}"></iframe>`,
    });
    const code = `const own = await CAT.agent.dom.readPage();
      const around = await CAT.agent.dom.screenshot().catch((error) => error.errorCode);
      document.title = [own.html.includes("INNER"), own.html.includes("OUTER"), around].join();`;
    await margay.install(
      `// ==UserScript==\n// @name Framed\n// @match *://frame.test/*\n// ${meta[0]}\n// ==/UserScript==\n${code}`,
    );
    const page = await margay.browser.open(margay.site.url("/outer", "top.test"));
    assert.match(await respondToPrompt(margay, "Don't allow"), /top\.test/);
    const title = await page.frames()[1].waitForFunction(() => document.title.includes(",") && document.title);
    assert.equal(await title.jsonValue(), "true,false,permission_denied");
  });
});
