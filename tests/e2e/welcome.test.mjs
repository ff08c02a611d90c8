import assert from "node:assert/strict";
import { test } from "node:test";
import { API_KEY, BOTH_BROWSERS, createLatch, createUserscript, STALL, suite, waitUntil } from "./support/index.mjs";
import { checkPage, clickButton, openPage, openSection } from "./support/pages.mjs";

const getStep = (page, name) => page.getByRole("region", { name });
const waitForStepDone = (page, name) => getStep(page, name).getByRole("img", { name: "Done" }).waitFor();

suite("the first run", { userScripts: false, models: [] }, (margay) => {
  test("guides the user from a new installation to a streamed response and a running example", async (context) => {
    const page = await openPage(context, margay, "manage.html");
    await page.getByText("Turn on “Allow user scripts”").waitFor();
    await checkPage(page, "welcome-fresh");

    await clickButton(page, "Open the details page");
    const detailsUrl = `chrome://extensions/?id=${margay.browser.extensionId}`;
    await waitUntil(() => margay.browser.context.pages().some((tab) => tab.url() === detailsUrl));
    await margay.browser.allowUserScripts();
    await page.bringToFront();
    await waitForStepDone(page, "Let scripts run");

    await page.getByLabel("Other").check();
    await page.getByLabel("Base URL").fill(margay.model.baseUrl);
    await page.getByLabel("API key").fill("mistyped");
    await page.getByRole("combobox", { name: "Model" }).click();
    await page.getByRole("option", { name: "scripted" }).click();
    margay.model.reply({ status: 401, body: { error: { message: "Incorrect API key provided" } } }, "OK");
    await clickButton(page, "Test and save");
    await page.getByText("Incorrect API key provided").waitFor();
    assert.deepEqual((await margay.call("models.list")).models, []);
    await checkPage(page, "welcome-refused");

    await page.getByLabel("API key").fill(API_KEY);
    await clickButton(page, "Test and save");
    await waitForStepDone(page, "Connect a model");

    margay.model.reply({ text: ["A **margay** is a small wild cat", " of Central and South America."] });
    await clickButton(page, "Ask");
    await waitForStepDone(page, "Ask it something");
    await page.getByRole("log").getByText("A margay is a small wild cat of Central and South America.").waitFor();

    await clickButton(page, "Install Hello, model");
    await waitForStepDone(page, "Add an example script");
    await checkPage(page, "welcome-done");

    const demoPage = await margay.browser.open(margay.site.servePage("/margay-demo/"));
    margay.model.reply("Hello from the model");
    await clickButton(demoPage, "Say hello");
    await demoPage.getByText("Hello from the model").waitFor();
  });
});

suite("the first message", (margay) => {
  async function sendFirstMessage(context, reply) {
    const page = await openSection(context, margay, "welcome");
    margay.model.reply(reply);
    await clickButton(page, "Ask");
    return page;
  }

  /** Waits until the response has ended and its Markdown has replaced the plain-text placeholder. */
  const waitForRendering = (page) => page.locator("[role=log][aria-busy=false] .markdown:not([aria-busy])").waitFor();

  test("can be stopped while the response streams", async (context) => {
    const delta = { choices: [{ delta: { content: "So far" } }] };
    const page = await sendFirstMessage(context, { raw: [`data: ${JSON.stringify(delta)}\n\n`, STALL] });
    await page.getByRole("log").getByText("So far").waitFor();
    await clickButton(page, "Stop");
    await page.getByRole("button", { name: "Ask", exact: true }).waitFor();
    assert.equal(await page.getByRole("alert").count(), 0);
    assert.equal(margay.model.requests.length, 1);
  });

  test("shows the provider's error message", async (context) => {
    const page = await sendFirstMessage(context, { status: 400, body: { error: { message: "The model is resting" } } });
    assert.match(await page.getByRole("alert").textContent(), /The model is resting/);
  });

  test("a model's Markdown loads no resource and runs no script", async (context) => {
    const leakUrl = margay.site.url("/leak");
    const html = `<img src="${leakUrl}" onerror="document.title = 'ran'">`;
    const page = await sendFirstMessage(
      context,
      `![chart](${leakUrl})\n\n${html}\n\n[run](javascript:void(0)) [settings](/manage.html) end`,
    );
    const responseLog = page.getByRole("log");
    await responseLog.getByText("[run](javascript:void(0)) [settings](/manage.html) end").waitFor();
    await responseLog.getByText(html).waitFor();
    await waitForRendering(page);
    const links = await responseLog
      .getByRole("link")
      .evaluateAll((anchors) => anchors.map((anchor) => [anchor.href, anchor.target, anchor.rel]));
    assert.deepEqual(links, [[leakUrl, "_blank", "noopener noreferrer"]]);
    assert.equal(await responseLog.locator("img").count(), 0);
    assert.deepEqual(margay.site.requests, []);
  });

  test("a model's text is rendered literally after an inline HTML tag", async (context) => {
    const lines = [
      "Put it in a <script> tag and loop while i<n, then stop.",
      'x <code> <a/href="/elsewhere">Sign in <p/class="dialog">',
      "Press <kbd> a<b & **c<d** after <pre> e<f",
    ];
    const page = await sendFirstMessage(context, lines.join("\n\n"));
    const responseLog = page.getByRole("log");
    await responseLog.getByText("after <pre>").waitFor();
    await waitForRendering(page);
    assert.deepEqual(
      await responseLog.locator(".markdown p").allTextContents(),
      lines.map((line) => line.replaceAll("**", "")),
    );
    assert.equal(await responseLog.locator("a, .dialog").count(), 0);
  });

  test("one long code block is rendered in few DOM updates", async (context) => {
    const remainingChunks = createLatch();
    const page = await sendFirstMessage(context, [
      "```\nstart\n",
      remainingChunks,
      `${"let a = 1;\n".repeat(30_000)}end\n`,
    ]);
    await page.locator("pre", { hasText: "start" }).waitFor();
    await page.locator("pre").evaluate((code) => {
      window.steps = 0;
      new MutationObserver(() => window.steps++).observe(code, { subtree: true, characterData: true, childList: true });
    });
    remainingChunks.open();
    await page.waitForFunction(() => document.querySelector("pre").textContent.endsWith("end"));
    const renderCount = await page.evaluate(() => window.steps);
    assert.ok(renderCount > 0 && renderCount < 40, `${renderCount} steps`);
  });

  test("streamed Markdown renders the same HTML as Markdown received in one chunk", async (context) => {
    const createLines = (count, formatLine) =>
      Array.from({ length: count }, (_, index) => formatLine(index + 1)).join("\n");
    const text = [
      "Title\r\n=====",
      "See [the source][1].",
      "1. one\n\n2. two\n   ```js\n   a < b;\n\n   b;\n   ```\n\n3. three",
      createLines(30, (number) => `- item ${number}`),
      `| n | square |\n|--|--:|\n${createLines(30, (number) => `| ${number} | ${number * number} |`)}`,
      "> quoted\nlazily",
      "[1]: https://example.com/source",
      "The end.",
    ].join("\n\n");

    const renderedHtml = [];
    for (const reply of [text, { text: text.match(/.{1,9}/gs), gapMs: 20 }]) {
      const page = await sendFirstMessage(context, reply);
      const responseLog = page.getByRole("log");
      await responseLog.getByText("The end.", { exact: true }).waitFor();
      await waitForRendering(page);
      renderedHtml.push(await responseLog.innerHTML());
      assert.equal(await responseLog.getByRole("listitem").count(), 33);
      assert.equal(await responseLog.getByRole("row").count(), 31);
      assert.equal(await responseLog.locator("pre").textContent(), "a < b;\n\nb;");
      assert.equal(
        await responseLog.getByRole("link", { name: "the source" }).getAttribute("href"),
        "https://example.com/source",
      );
    }
    assert.equal(renderedHtml[1], renderedHtml[0]);
  });
});

suite('the "Allow user scripts" banner', { ...BOTH_BROWSERS, userScripts: false }, (margay, browser) => {
  const readBanner = (page) => page.evaluate(() => document.querySelector("main > .banner")?.textContent);

  if (browser === "chromium") {
    test("is accessible", async (context) => {
      const page = await openSection(context, margay, "models");
      await waitUntil(() => readBanner(page));
      await checkPage(page, "shell-banner");
    });
  }

  test("names the toggle and disappears once it is enabled, and scripts start without reinstalling", async () => {
    await margay.install(createUserscript(["@name Marker", "@match http://127.0.0.1/*"], "document.title = 'ran';"));
    const page = await margay.openPage("manage.html#/models");
    const expectedInstructions = { chromium: /Turn on “Allow user scripts”/, firefox: /Firefox needs your permission/ };
    assert.match(await waitUntil(() => readBanner(page)), expectedInstructions[browser]);

    if (browser === "firefox") await page.click("[name=allow-user-scripts]");
    else await margay.browser.allowUserScripts();
    await waitUntil(async () => !(await readBanner(page)));

    const siteTab = await margay.browser.open(margay.site.servePage("/"));
    await waitUntil(
      async () => (await siteTab.evaluate(() => document.title === "ran")) || void (await siteTab.reload()),
    );
  });
});

suite("the first run in Chinese", { userScripts: false, models: [], locale: "zh-CN" }, (margay) => {
  test("is translated, and sets the document's lang attribute", async (context) => {
    const page = await openSection(context, margay, "welcome");
    await page.getByText("允许运行用户脚本").waitFor();
    assert.equal(await page.locator("html").getAttribute("lang"), "zh-CN");
    await page.getByLabel("DeepSeek").check();
    await page.getByText("高级设置").click();
    await page.getByRole("link", { name: "获取 DeepSeek 密钥" }).waitFor();
    await checkPage(page, "welcome-chinese");

    await margay.addModel();
    await page.getByRole("link", { name: "管理模型" }).click();
    await page.getByRole("button", { name: "测试 scripted" }).waitFor();
    await checkPage(page, "models-chinese");
  });

  test("shows the script name that matches the user's Chinese variant", async (context) => {
    const names = [
      ["@name 简体", "@name:zh-TW 繁體"],
      ["@name English", "@name:zh-TW 翻譯"],
      ["@name 傳統", "@name:zh 传统"],
    ];
    for (const meta of names) await margay.install(createUserscript([...meta, "@match *://a.test/*"]));
    const page = await openSection(context, margay, "scripts");
    // A Chromium without its Chinese language pack still reports English.
    await page.addInitScript(() => Object.assign(chrome.i18n, { getUILanguage: () => "zh-CN" }));
    await page.reload();
    for (const name of ["简体", "翻譯", "传统"]) await page.getByRole("link", { name, exact: true }).waitFor();
  });
});
