// Scripts in pages with an unusual lifecycle: rewritten by document.open(), prerendered, or open across an extension
// reload.
import assert from "node:assert/strict";
import { test } from "node:test";
import { BOTH_BROWSERS, createLatch, createUserscript, STALL, sleep, suite, waitUntil } from "./support/index.mjs";

const WORLDS = ["page", "content"];
const VALUE_GRANTS = ["@grant GM_getValue", "@grant GM_setValue"];

suite("a page's lifecycle", BOTH_BROWSERS, (margay, browser) => {
  for (const world of WORLDS) {
    test(`starts scripts and records their errors after document.open() (${world})`, async () => {
      const ids = [];
      for (const runAt of ["body", "end", "idle"]) {
        const meta = [`@name ${runAt} ${world}`, `@match *://*/rewritten-${world}*`, `@run-at document-${runAt}`];
        const code = `sessionStorage.${runAt} = GM_getValue("k", document.body?.textContent);
          setTimeout(() => { throw new Error("late") });`;
        ids.push(
          (await margay.install(createUserscript([...meta, ...VALUE_GRANTS, `@inject-into ${world}`], code))).id,
        );
      }
      const pendingScriptUrl = margay.site.route("/pending.js", (_, response) => response);
      for (const [name, closeCode] of Object.entries({
        now: "document.close()",
        later: "setTimeout(() => document.close(), 50)",
      })) {
        const rewriteCode = `document.open(); document.write("<p>Rewritten</p>"); ${closeCode}`;
        const head = `<script>setTimeout(() => { ${rewriteCode} }, 100)</script><script src="${pendingScriptUrl}"></script>`;
        margay.site.servePage(`/rewritten-${world}-${name}`, { head });
        const tab = await margay.browser.open("about:blank");
        await tab.evaluate(
          (url) => void setTimeout(() => location.assign(url)),
          margay.site.url(`/rewritten-${world}-${name}`),
        );
        for (const runAt of ["body", "end", "idle"]) {
          const text = await waitUntil(() => tab.evaluate((key) => sessionStorage[key], runAt).catch(() => {}));
          // Firefox ends the first document with DOMContentLoaded, which starts the earlier scripts there.
          if (browser === "chromium" || runAt === "idle") assert.equal(text, "Rewritten");
        }
        // Firefox fires no error event for an isolated world.
        if (browser === "chromium" || world === "page")
          await waitUntil(async () => (await margay.call("scripts.errors", { id: ids[2] })).length);
        await tab.close();
      }
    });
  }

  if (browser === "chromium") {
    test("defers a prerendered page's calls with side effects until activation", async () => {
      margay.model.setDefaultReply("ok");
      const makeCalls = async () => {
        const reportEvent = (event) => fetch(`/report?${event}`);
        await reportEvent(`read-${await GM.getValue("k", 0)}-${document.prerendering}`);
        const conversation = CAT.agent.conversation.create().then((conversation) => conversation.chat("Hi"));
        const request = GM.xmlHttpRequest({ url: "/report?request" });
        await Promise.all([GM.setValue("k", 1), conversation, request]);
        await reportEvent("finished");
      };
      const grants = [...VALUE_GRANTS, "@grant GM_xmlhttpRequest", "@grant CAT.agent.conversation"];
      const ids = [];
      for (const world of WORLDS) {
        const meta = [`@name ${world}`, "@match *://*/prerendered", `@inject-into ${world}`, ...grants];
        ids.push((await margay.install(createUserscript(meta, makeCalls))).id);
      }
      const activation = createLatch();
      margay.site.route("/report", {});
      margay.site.route("/activate", () => activation.then(() => ({})));
      margay.site.servePage("/prerendered");
      const head = `<script type="speculationrules">{"prerender":[{"urls":["/prerendered"]}]}</script>
        <script>fetch("/activate").then(() => location.assign("/prerendered"))</script>`;
      const listReports = () =>
        margay.site.requests.filter(({ path }) => path === "/report").map(({ url }) => url.split("?")[1]);
      // An attached debugger disables prerendering.
      await margay.detach();
      const tab = await margay.browser.open(margay.site.servePage("/index", { head }));
      await waitUntil(() => listReports().length >= 2);
      await sleep(1000);
      assert.deepEqual([listReports(), margay.model.requests.length], [["read-0-true", "read-0-true"], 0]);
      activation.open();
      await waitUntil(() => listReports().filter((event) => event === "finished").length === 2);
      assert.equal(margay.model.requests.length, 2);
      await tab.close();
      for (const id of ids) assert.deepEqual(await margay.call("values.list", {}, { as: id }), { k: "1" });
    });

    test("reports the limit of 100 isolated scripts, and assigns a freed world to the next script", async () => {
      const scripts = await margay.call("scripts.list");
      for (const { id } of scripts) await margay.call("scripts.remove", { id });
      const ids = [];
      for (let index = 0; index < 100; index++) {
        const meta = [`@name filler ${index}`, "@match *://filler.test/*", "@inject-into content"];
        ids.push((await margay.install(createUserscript(meta))).id);
      }
      const listModels = (_, { captureError }) => captureError(CAT.agent.model.list());
      const script = await margay.installTestScript(["@grant CAT.agent.model"], listModels);
      assert.match((await script.run(listModels)).message, /at most 100 scripts/);
      await margay.call("scripts.setEnabled", { id: ids[0], enabled: false });
      assert.equal(await script.run(listModels), null);
    });
  }
});

suite("a reloaded extension", BOTH_BROWSERS, (margay, browser) => {
  test("rejects calls from pages that were already open, with an instruction to reload", async () => {
    margay.model.setDefaultReply({ text: ["Hel", STALL] });
    const makeCalls = async (_, { callTest, captureError }) => {
      const conversation = await CAT.agent.conversation.create();
      const inFlightError = captureError(conversation.chat("Hi"));
      await callTest();
      const errors = [
        await inFlightError,
        await captureError(conversation.chat("Hi")),
        await captureError(GM.setValue("k", 1)),
      ];
      errors.push(await captureError((async () => GM_setValue("k", 2))()));
      return [errors.map((error) => /Reload the page/.test(error?.message)), GM_getValue("k", "unset")];
    };
    const extensionReloaded = createLatch();
    const results = [];
    // Firefox terminates scripts in isolated worlds when the extension unloads.
    for (const world of browser === "chromium" ? WORLDS : ["page"]) {
      const script = await margay.installTestScript([
        ...VALUE_GRANTS,
        "@grant CAT.agent.conversation",
        `@inject-into ${world}`,
      ]);
      results.push((await script.start(makeCalls, null, { onScriptCall: () => extensionReloaded })).result);
    }
    await waitUntil(() => margay.model.requests.length === results.length);
    const page = await margay.openPage("offscreen.html");
    await page.evaluate(() => void setTimeout(() => chrome.runtime.reload()));
    await sleep(2000);
    extensionReloaded.open();
    for (const result of results) assert.deepEqual(await result, [[true, true, true, true], "unset"]);
  });
});
