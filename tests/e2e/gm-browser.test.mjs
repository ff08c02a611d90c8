import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { resolveFromRoot } from "../../extension/build/paths.mjs";
import { BOTH_BROWSERS, createUserscript, suite, waitUntil } from "./support/index.mjs";
import { checkPage, openPage } from "./support/pages.mjs";
import { evaluateInExtension, waitForDataAttribute, waitForTabId } from "./support/tabs.mjs";

const preferences = { "alerts.useSystemBackend": false };
const createGrants = (...names) => names.map((name) => `@grant ${name}`);

suite("menus, tabs and the browser", { ...BOTH_BROWSERS, models: [], preferences }, (margay, browser) => {
  const installScript = (name, meta, code) => margay.install(createUserscript([`@name ${name}`, ...meta], code));

  async function waitForCommands(tabId, expectedCount) {
    const listCommands = async () =>
      (await margay.call("menu.list", { tabId })).flatMap(({ id, commands }) =>
        commands.map(({ frameId, command }) => ({ tabId, frameId, scriptId: id, ...command })),
      );
    await waitUntil(async () => (await listCommands()).length === expectedCount, {
      description: `${expectedCount} commands`,
    });
    return listCommands();
  }

  for (const world of ["page", "content"]) {
    test(`a menu command works after a back/forward cache restore and a worker restart (${world})`, async () => {
      const meta = [
        `@match *://*/back-${world}`,
        `@inject-into ${world}`,
        ...createGrants("GM_registerMenuCommand", "GM_unregisterMenuCommand"),
      ];
      await installScript(`back-${world}`, meta, () => {
        let clickCount = 0;
        GM_registerMenuCommand("Count", () =>
          document.documentElement.setAttribute(`data-click${++clickCount}`, "yes"),
        );
        GM_unregisterMenuCommand(GM_registerMenuCommand("Gone", () => {}));
      });
      const tab = await margay.browser.open(margay.site.servePage(`/back-${world}`));
      const tabId = await waitForTabId(margay, `/back-${world}`);
      const runCommand = async (clickNumber) => {
        await margay.call("menu.run", (await waitForCommands(tabId, 1))[0]);
        await waitForDataAttribute(tab, `click${clickNumber}`);
      };
      await runCommand(1);
      await margay.killWorker();
      await runCommand(2);
      await tab.goto(margay.site.servePage("/elsewhere"));
      await waitForCommands(tabId, 0);
      await tab.evaluate(() => history.back());
      await margay.call("menu.run", (await waitForCommands(tabId, 1))[0]);
      // The click count reaches 3 only if the page was restored from the back/forward cache.
      const readThirdClickAttribute = () =>
        evaluateInExtension(
          margay,
          (tabId) =>
            chrome.scripting.executeScript({ target: { tabId }, func: () => document.documentElement.dataset.click3 }),
          tabId,
        );
      await waitUntil(async () => (await readThirdClickAttribute())[0].result);
      await tab.close();
    });
  }

  test("each frame's commands run in that frame, and a shared caption runs in every frame", async () => {
    await installScript("frames", ["@match *://*/frames*", "@grant GM.registerMenuCommand"], () => {
      const frameName = top === window ? "top" : "frame";
      const createListener = (label) => () => {
        top.document.title += ` ${label}@${frameName}`;
      };
      // The extra separator gives the shared command a different id in each frame.
      if (frameName === "frame") GM.registerMenuCommand("");
      GM.registerMenuCommand("Shared", createListener("shared"));
      GM.registerMenuCommand(frameName, createListener("own"));
    });
    margay.site.servePage("/frames-inner");
    const tab = await margay.browser.open(
      margay.site.servePage("/frames", { title: "T", body: '<iframe src="/frames-inner"></iframe>' }),
    );
    const commands = await waitForCommands(await waitForTabId(margay, "/frames"), 3);
    for (const command of commands) await margay.call("menu.run", command);
    const readRuns = () => tab.evaluate(() => document.title.split(" ").slice(1).sort());
    await waitUntil(async () => (await readRuns()).length === 4);
    assert.deepEqual(await readRuns(), ["own@frame", "own@top", "shared@frame", "shared@top"]);
    await tab.close();
  });

  test("a generated id does not collide with an explicit one, and a separator is not listed as a command", async () => {
    await installScript("ids", ["@match *://*/ids", "@grant GM_registerMenuCommand"], () => {
      GM_registerMenuCommand("A", () => {}, { id: 1 });
      GM_registerMenuCommand("");
      GM_registerMenuCommand("B", () => {});
    });
    const tab = await margay.browser.open(margay.site.servePage("/ids"));
    const commands = await waitForCommands(await waitForTabId(margay, "/ids"), 2);
    assert.deepEqual(
      commands.map(({ caption }) => caption),
      ["A", "B"],
    );
    await tab.close();
  });

  test("a command may have options and no listener", async () => {
    await installScript("label", ["@match *://*/label", "@grant GM_registerMenuCommand"], () => {
      addEventListener("error", () => (document.documentElement.dataset.failed = "yes"));
      const id = GM_registerMenuCommand("Label", { id: "label", title: "Hint", autoClose: false });
      GM_registerMenuCommand("Finish", () => (document.documentElement.dataset.id = id));
    });
    const tab = await margay.browser.open(margay.site.servePage("/label"));
    const commands = await waitForCommands(await waitForTabId(margay, "/label"), 2);
    assert.deepEqual([commands[0].title, commands[0].autoClose], ["Hint", false]);
    for (const command of commands) await margay.call("menu.run", command);
    assert.equal(await waitForDataAttribute(tab, "id"), "label");
    assert.equal(await tab.evaluate(() => "failed" in document.documentElement.dataset), false);
    await tab.close();
  });

  test("GM_log writes at the specified level, or like console.log without one", {
    skip: browser !== "chromium",
  }, async () => {
    const writeLogs = async (_, { callTest }) => {
      await callTest();
      GM_log("x", "error");
      await GM.log("y", "warn", "label");
      GM_log("z", "constructor", 1);
    };
    const messages = [];
    const onScriptCall = (_, tab) =>
      void tab.on("console", (message) => messages.push(`${message.type()} ${message.text()}`));
    await margay.run(writeLogs, null, { meta: createGrants("GM_log"), onScriptCall });
    assert.deepEqual(
      messages.filter((message) => !message.includes("404")),
      ["error [error] x", "warning [warn] y label", "log z constructor 1"],
    );
  });

  test("returns a resource as a blob URL", async () => {
    const meta = [`@resource text ${margay.site.route("/r.txt", { body: "é" })}`, "@grant GM_getResourceURL"];
    const readResource = async () => {
      const url = GM_getResourceURL("text", true);
      return [url.slice(0, 5), await (await fetch(url)).text()];
    };
    assert.deepEqual(await margay.run(readResource, null, { meta }), ["blob:", "é"]);
  });

  test("a tab that cannot be opened, such as a private one, is reported as closed", async () => {
    const openPrivateTab = (url) =>
      new Promise((resolve) => {
        const tab = GM_openInTab(url, { incognito: true });
        tab.onclose = () => resolve(tab.closed);
      });
    assert.equal(
      await margay.run(openPrivateTab, margay.site.servePage("/private"), { meta: createGrants("GM_openInTab") }),
      true,
    );
    assert.equal(
      margay.site.requests.some(({ path }) => path === "/private"),
      false,
    );
  });

  test("the popup runs a context-menu script and disables a script", async (context) => {
    const matchRule = "@match *://*/popup";
    await installScript(
      "Tidy this page",
      [matchRule, "@run-at context-menu"],
      "document.documentElement.dataset.tidy = 1",
    );
    const { id } = await installScript("<b>Reader</b>", [matchRule, "@grant GM_registerMenuCommand"], () => {
      const toggleDarkMode = () => GM_registerMenuCommand("Dark: on", () => {}, { id: "dark" });
      GM_registerMenuCommand("Dark: off", toggleDarkMode, { id: "dark", autoClose: false });
    });
    const tab = await margay.browser.open(margay.site.servePage("/popup"));
    const tabId = await waitForTabId(margay, "/popup");
    const [contextMenuCommand] = await waitForCommands(tabId, 2);
    assert.equal(await tab.evaluate(() => "tidy" in document.documentElement.dataset), false);
    await margay.call("menu.run", contextMenuCommand);
    await waitForDataAttribute(tab, "tidy");

    const path = `popup.html?tab=${tabId}`;
    const popup = browser === "chromium" ? await openPage(context, margay, path) : await margay.openPage(path);
    const commandSelector = '[aria-label="Commands of <b>Reader</b>"] button';
    await popup.click(commandSelector);
    await waitUntil(async () => (await popup.textContent(commandSelector)) === "Dark: on");
    if (browser === "chromium") await checkPage(popup, "popup");
    await popup.click(`[name="${id}"]`);
    await waitForCommands(tabId, 1);
    await tab.close();
  });

  test("opens, focuses and closes tabs, reports their closing, and stores per-tab data", async () => {
    const meta = createGrants(
      "GM_openInTab",
      "GM_getTab",
      "GM_saveTab",
      "GM_getTabs",
      "GM_setValue",
      "GM_getValue",
      "window.close",
      "window.focus",
    );
    margay.site.servePage("/tabs-child");
    margay.site.servePage("/idle");
    await installScript("tabs", ["@match *://*/tabs-*", "@run-at document-start", ...meta], async () => {
      if (location.pathname === "/tabs-child") {
        await GM.setValue("reply", [GM_getValue("note"), await GM.getTab()]);
        return window.close();
      }
      await GM.saveTab({ mine: 1 });
      GM_setValue("note", "hello");
      const waitForClose = (tab) => new Promise((onclose) => Object.assign(tab, { onclose }));
      await waitForClose(GM_openInTab("/tabs-child"));
      const idleTab = GM_openInTab("/idle", true);
      idleTab.close();
      await waitForClose(idleTab);
      window.focus();
      const tabData = await new Promise(GM_getTab);
      document.documentElement.dataset.seen = JSON.stringify([
        GM_getValue("reply"),
        idleTab.closed,
        tabData,
        Object.values(await GM.getTabs()),
      ]);
    });
    const tab = await margay.browser.open(margay.site.servePage("/tabs-parent"));
    assert.deepEqual(JSON.parse(await waitForDataAttribute(tab, "seen")), [
      ["hello", {}],
      true,
      { mine: 1 },
      [{ mine: 1 }],
    ]);
    await tab.close();
  });

  for (const world of ["page", "content"]) {
    test(`reports a URL change (${world})`, async () => {
      const watchUrlChange = async () => {
        const urlChangeEvents = Promise.all([
          new Promise((resolve) => window.addEventListener("urlchange", resolve)),
          new Promise((onurlchange) => Object.assign(window, { onurlchange })),
        ]);
        history.pushState(null, "", "/next");
        return (await urlChangeEvents).map(({ url }) => url);
      };
      const urls = await margay.run(watchUrlChange, null, {
        meta: ["@grant window.onurlchange", `@inject-into ${world}`],
      });
      assert.deepEqual(urls, [margay.site.url("/next"), margay.site.url("/next")]);
    });
  }

  test("copies to the clipboard", async () => {
    const script = await margay.installTestScript(createGrants("GM_setClipboard", "GM_log"));
    const copyText = async () => GM_log(await GM.setClipboard("copied é", "{ type: 'text', mimetype: 'text/plain'}"));
    const { tab, result } = await script.start(copyText, null, { page: { body: "<textarea></textarea>" } });
    await result;
    await tab.press("textarea", "Control+v");
    assert.equal(await tab.evaluate(() => document.querySelector("textarea").value), "copied é");
    await tab.close();
  });

  test("shows a notification, and receives its close event after a worker restart", async () => {
    const showNotification = (_, { callTest }) =>
      Promise.all([GM.notification({ text: "Hello", tag: "t" }), callTest()]);
    async function onScriptCall() {
      const [id] = await waitUntil(async () => {
        const ids = Object.keys(await evaluateInExtension(margay, () => chrome.notifications.getAll()));
        return ids.length && ids;
      });
      // Firefox discards an extension's notifications when its worker stops.
      if (browser === "chromium") await margay.killWorker();
      await evaluateInExtension(margay, (id) => chrome.notifications.clear(id), id);
    }
    assert.equal(
      (await margay.run(showNotification, null, { meta: createGrants("GM_notification"), onScriptCall }))[0],
      false,
    );
  });

  test("a notification's image is fetched without cookies", async () => {
    const body = readFileSync(resolveFromRoot("extension/static/icons/48.png"));
    margay.site.route("/image.png", { body, headers: { "content-type": "image/png" } });
    const showNotification = () => GM.notification({ text: "Hello", image: "/image.png", timeout: 1 });
    await margay.run(showNotification, null, {
      meta: createGrants("GM_notification"),
      page: { headers: { "set-cookie": "a=1; Path=/" } },
    });
    const requests = margay.site.requests.filter(({ path }) => path === "/image.png");
    assert.deepEqual(
      requests.map(({ headers }) => headers.cookie),
      [undefined],
    );
  });

  test("a notification's promise resolves when its tag is reused, and the new notification stays open", async () => {
    const showNotification = async (_, { sleep }) => {
      const firstNotification = GM.notification({ text: "1%", tag: "progress" });
      await sleep(200);
      let isDone = false;
      const secondNotification = GM_notification({ text: "2%", tag: "progress", ondone: () => (isDone = true) });
      const results = [await firstNotification, await sleep(500).then(() => isDone)];
      secondNotification.remove();
      return results;
    };
    assert.deepEqual(await margay.run(showNotification, null, { meta: createGrants("GM_notification") }), [
      false,
      false,
    ]);
  });

  test("a click on a notification opens its URL, unless prevented", { skip: browser !== "chromium" }, async () => {
    const showNotification = async (_, { callTest }) => {
      for (const [tag, onclick] of [["prevented", (event) => event.preventDefault()], ["followed"]]) {
        await Promise.all([GM.notification({ text: "Open", tag, url: `/${tag}`, onclick }), callTest(tag)]);
      }
    };
    // No driver can click a notification, so the click is dispatched to the worker's listener.
    const clickNotification = async (tag) => {
      const id = Object.keys(await chrome.notifications.getAll()).find((id) => id.endsWith(tag));
      if (id) chrome.notifications.onClicked.dispatch(id);
      return id;
    };
    const onScriptCall = (tag) =>
      waitUntil(() => margay.browser.context.serviceWorkers().at(-1).evaluate(clickNotification, tag));
    for (const path of ["/prevented", "/followed"]) margay.site.servePage(path);
    const { tab, result } = await (await margay.installTestScript(createGrants("GM_notification"))).start(
      showNotification,
      null,
      { onScriptCall },
    );
    await result;
    const wasRequested = (expectedPath) => margay.site.requests.some(({ path }) => path === expectedPath);
    await waitUntil(() => wasRequested("/followed"));
    assert.equal(wasRequested("/prevented"), false);
    await tab.close();
  });
});
