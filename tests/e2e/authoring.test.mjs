// The author's tools: the log view, reloading tabs after a change, and the manual's Vite recipe.
import assert from "node:assert/strict";
import { globSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, test } from "node:test";
import { build, createServer } from "vite";
import { resolveFromRoot } from "../../extension/build/paths.mjs";
import { createProjectDirectory, writeSources } from "../unit/support/type-check.mjs";
import { startHttpServer } from "./support/http.mjs";
import { BOTH_BROWSERS, createUserscript, STRICT_CSP, sleep, suite, waitUntil } from "./support/index.mjs";
import { checkPage, clickButton, openSection } from "./support/pages.mjs";

const MARKUP = '<img src="x" onerror="alert(1)">';

const createSource = (meta, code) => createUserscript(["@name Draft", "@match *://run.test/*", ...meta], code);
const readLogTexts = (page) =>
  page.evaluate(() => [...document.querySelectorAll(".script-log-text")].map((element) => element.textContent));
const waitForTitle = (tab, title) =>
  waitUntil(async () => (await tab.evaluate(() => document.title).catch(() => "")) === title, {
    description: `the title "${title}"`,
  });

async function waitForLog(page, expectedTexts) {
  let texts;
  await waitUntil(async () => {
    texts = await readLogTexts(page);
    return texts.join("\n") === expectedTexts.join("\n");
  }).catch((error) => assert.deepEqual(texts, expectedTexts, error));
}

/** Creates a project with the manual's vite.config.ts, changed only in its port and its site. */
async function createViteProject(context, sources) {
  const root = createProjectDirectory(context);
  const portReservation = await startHttpServer(() => {});
  await portReservation.close();
  const [, config] = /^```ts\n(\/\/ vite\.config\.ts.*?)^```/ms.exec(
    readFileSync(resolveFromRoot("docs/authoring.md"), "utf8"),
  );
  writeSources(root, {
    ...sources,
    "package.json": '{ "type": "module" }',
    "vite.config.ts": config.replace("5173", portReservation.port).replace("https://example.com", "*://run.test"),
  });
  mkdirSync(join(root, "node_modules"));
  symlinkSync(resolveFromRoot("userscripts"), join(root, "node_modules/margay-types"));
  symlinkSync(resolveFromRoot("node_modules/vite-plugin-monkey"), join(root, "node_modules/vite-plugin-monkey"));
  return { root, origin: `http://127.0.0.1:${portReservation.port}` };
}

suite("the author's tools", BOTH_BROWSERS, (margay, browser) => {
  const CHROMIUM_ONLY = { skip: browser !== "chromium" };

  async function visitPage(context, { path = "/page", host = "run.test", ...pageOptions } = {}) {
    margay.site.servePage(path, pageOptions);
    const tab = await margay.browser.open(margay.site.url(`${path}?token=secret`, host));
    context.after(() => tab.close());
    return tab;
  }

  afterEach(async () => {
    for (const { id } of await margay.call("scripts.list")) await margay.call("scripts.remove", { id });
  });

  for (const world of browser === "chromium" ? ["page", "content"] : ["content"]) {
    test(`the log shows earlier and new lines of a script injected into ${world}`, async (context) => {
      const code = `GM_log("start", { count: 1 });
        console.warn("from console", location.pathname);
        document.addEventListener("log", () => GM_log(${JSON.stringify(MARKUP)}, "error"));
        document.title = "ready";`;
      const { id } = await margay.install(createSource(["@grant GM_log", `@inject-into ${world}`], code));
      const tab = await visitPage(context);
      await waitForTitle(tab, "ready");
      const page = await margay.openPage(`manage.html#/scripts/edit/${id}/log`);
      context.after(() => page.close());
      await waitForLog(page, ["start {count: 1}"]);

      await tab.evaluate(() => document.dispatchEvent(new Event("log")));
      await waitForLog(page, ["start {count: 1}", MARKUP]);
      await margay.call("scripts.setCapturesConsole", { id, enabled: true });
      await visitPage(context, { path: "/second" });
      await waitForLog(page, ["start {count: 1}", MARKUP, "start {count: 1}", "from console /second"]);
    });
  }

  test("the log filters, survives a worker restart, limits the rate, and clears", CHROMIUM_ONLY, async (context) => {
    const code = `document.addEventListener("log", ({ detail }) => {
        for (let index = 0; index < detail; index++) GM_log("line " + index);
      });
      GM_log("Found 12 posts", "debug");
      GM_log("Slow response", "warn", { durationMs: 4200 });
      setTimeout(() => { throw new Error("No feed"); }, 20);`;
    const { id } = await margay.install(createSource(["@grant GM_log"], code));
    const page = await openSection(context, margay, `scripts/edit/${id}/log`);
    await page.getByText("No log lines").waitFor();
    const tab = await visitPage(context);
    const writeLines = (detail) =>
      tab.evaluate((detail) => document.dispatchEvent(new CustomEvent("log", { detail })), detail);
    const texts = ["Found 12 posts", "Slow response {durationMs: 4200}", "Error: No feed · Line 11"];
    await waitForLog(page, texts);
    assert.match(
      await page.locator(".script-log-row").nth(1).textContent(),
      /^\d\d:\d\d:\d\d\.\d{3}WarningSlow.*run\.test:\d+\/page$/,
    );
    await checkPage(page, "script-log");
    await page.getByLabel("Level").selectOption("warn");
    await waitForLog(page, texts.slice(1));
    await page.getByLabel("Filter by text or page").fill("FEED");
    await waitForLog(page, texts.slice(2));
    await page.getByLabel("Filter by text or page").fill("");
    await page.getByLabel("Level").selectOption("debug");

    await margay.killWorker();
    await writeLines(1);
    await waitForLog(page, [...texts, "line 0"]);

    await clickButton(page, "Clear");
    await page.getByText("No log lines").waitFor();
    await page.reload();
    await writeLines(1_000);
    await page.getByText("Lines omitted by the rate limit").first().waitFor();
    const burstTexts = await readLogTexts(page);
    assert.deepEqual(burstTexts.slice(0, 2), ["line 0", "line 1"]);
    assert.ok(burstTexts.length < 1_000);
  });

  test("logging starts no worker, and the console keeps the script's line", CHROMIUM_ONLY, async (context) => {
    const code = `document.addEventListener("log", () => { GM_log("unseen"); console.info("located"); });
      document.title = "ready";`;
    const source = createSource(["@grant GM_log"], code);
    await margay.install(source);
    const tab = await visitPage(context);
    await waitForTitle(tab, "ready");
    await margay.killWorker();
    await waitUntil(async () => !(await margay.browser.isWorkerRunning()));
    const message = tab.waitForEvent("console", (message) => message.text() === "located");
    await tab.evaluate(() => document.dispatchEvent(new Event("log")));
    const { url, lineNumber } = (await message).location();
    assert.match(url, /Draft\.user\.js$/);
    assert.match(source.split("\n")[lineNumber], /located/);
    await sleep(500);
    assert.equal(await margay.browser.isWorkerRunning(), false);
  });

  test("following a source reloads matching tabs if the remembered option is on", CHROMIUM_ONLY, async (context) => {
    const createVersion = (title) => createSource([], `document.title = "${title}";`);
    const serveVersion = (title) => margay.site.route("/dev.user.js", { body: createVersion(title) });
    const countLoads = (path) => margay.site.requests.filter((request) => request.path === path).length;
    const { id } = await margay.install(createVersion("one"));
    const tab = await visitPage(context);
    await visitPage(context, { path: "/other", host: "other.test" });
    const page = await openSection(context, margay, `scripts/edit/${id}`);
    const option = page.getByLabel("Reload the script’s tabs after each change");

    async function followVersion(title) {
      await clickButton(page, "Follow a file or server");
      await page.getByLabel("Address").fill(serveVersion(title));
      await clickButton(page, "Follow");
      await page.getByRole("textbox", { name: "Code" }).getByText(title).waitFor();
    }

    await followVersion("two");
    await option.click();
    await waitUntil(async () => (await margay.call("scripts.get", { id })).settings.reloadsTabs);
    await page.reload();
    await followVersion("two");
    assert.ok(await option.isChecked());
    serveVersion("three");
    await waitForTitle(tab, "three");
    assert.deepEqual([countLoads("/page"), countLoads("/other")], [2, 1]);
  });

  test("the Vite recipe gives CAT to the modules and not to the page", async (context) => {
    const createLabelModule = (label) => `export const label: string = "${label}";`;
    const { root, origin } = await createViteProject(context, {
      "src/label.ts": createLabelModule("one"),
      "src/main.ts": `import { GM_getValue } from "$";
        import { label } from "./label";
        const conversation = await CAT.agent.conversation.create({ ephemeral: true });
        const { content } = await conversation.chat("Hi");
        document.title = [label, GM_getValue("key", "default"), content].join(" ");
        import.meta.hot?.accept("./label", (module) => { document.title = "updated " + module?.label; });`,
    });
    const server = await createServer({ root, logLevel: "error", server: { open: false } });
    context.after(() => server.close());
    await server.listen();
    margay.model.setDefaultReply("Hello");
    const { id } = await margay.install(await (await fetch(`${origin}/__vite-plugin-monkey.install.user.js`)).text());
    // Firefox applies the page's `connect-src` to Vite's WebSocket.
    const csp = browser === "firefox" ? STRICT_CSP.replace("connect-src", "connect-src ws:") : STRICT_CSP;
    const tab = await visitPage(context, { csp });
    await waitForTitle(tab, "one default Hello");
    const exposedNames = await tab.evaluate(() =>
      [window, document].flatMap(Object.getOwnPropertyNames).filter((name) => /^(CAT|GM|__monkey)/.test(name)),
    );
    assert.deepEqual(exposedNames, []);

    await waitUntil(() => server.ws.clients.size > 0);
    writeSources(root, { "src/label.ts": createLabelModule("two") });
    await waitForTitle(tab, "updated two");

    if (browser !== "chromium") return;
    await margay.call("scripts.remove", { id });
    await build({ root, logLevel: "error" });
    await margay.install(readFileSync(globSync(join(root, "dist/*.user.js"))[0], "utf8"));
    await waitForTitle(await visitPage(context), "two default Hello");
  });
});
