// Translated core messages in the pages. tests/unit/core-messages.test.mjs covers the catalogue and the translator.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createUserscript, suite, waitUntil } from "./support/index.mjs";
import { checkPage, openPage, openSection } from "./support/pages.mjs";
import { clickPromptButton, waitForPrompt } from "./support/prompts.mjs";
import { queueToolCalls, runToolTurn } from "./support/tools.mjs";

suite("core messages in the Chinese interface", { locale: "zh-CN" }, (margay) => {
  test("install warnings and errors are Chinese, and their values stay text", async (context) => {
    const meta = ["@name 示例", "@include *", "@grant <b>x</b>", `@require ${margay.site.url("/gone.js")}`];
    const url = margay.site.route("/a.user.js", { body: createUserscript(meta) });
    const page = await openPage(context, margay, `install.html#${url}`);
    await page.getByText("第 4 行：不提供 @grant <b>x</b>。").waitFor();
    await page.click("button[name=install]:enabled");
    await page.getByRole("alert").getByText("gone.js：服务器返回了 404。请检查地址和网络连接后重试。").waitFor();
    await checkPage(page, "install-zh");
  });

  test("a cleared chat has a Chinese title, and its Undo toast leaves the composer uncovered", async (context) => {
    margay.model.reply("Answer");
    const page = await openPage(context, margay, "chat.html#/");
    await page.setViewportSize({ width: 400, height: 700 });
    for (const [text, expected] of [
      ["First", "Answer"],
      ["/clear ", "已清空对话"],
    ]) {
      await page.locator("textarea").fill(text);
      await page.getByRole("button", { name: "发送", exact: true }).click();
      await page.getByText(expected).waitFor();
    }
    await page.getByRole("heading", { name: "新对话" }).waitFor();
    const [toast, composer] = await Promise.all(
      [".toast", ".chat-composer"].map((selector) => page.locator(selector).boundingBox()),
    );
    assert.ok(toast.y + toast.height <= composer.y, `the toast ends at ${toast.y + toast.height} px`);
    await checkPage(page, "chat-undo-zh");
  });

  test("a prompt's description is Chinese, and its content is unchanged", async () => {
    const script = await margay.installTestScript(undefined, runToolTurn);
    await margay.call("knowledge.write", {
      collection: { space: script.id, kind: "memory" },
      name: "plan",
      content: "old",
    });
    queueToolCalls(
      margay,
      ["list_tabs", {}],
      ["workspace_memory", { action: "write", key: "plan", content: "all resources" }],
    );
    const result = script.run(runToolTurn, null, { timeoutMs: 120_000 });
    for (const [name, expected] of [
      ["tabs", /目标\s+所有已打开标签页的地址和标题/],
      ["memory", /替换“plan”\s+内容\s+all resources.+（自己的记忆）/s],
    ]) {
      const prompt = await waitForPrompt(margay);
      assert.match(await prompt.locator("main").innerText(), expected);
      await checkPage(prompt, `prompt-${name}-zh`);
      await clickPromptButton(prompt, /^不允许$/);
    }
    await result;
  });

  test("a failed task's notification is Chinese", async () => {
    const [worker] = margay.browser.context.serviceWorkers();
    await worker.evaluate(() => {
      chrome.notifications.create = async (...args) => Object.assign(globalThis, { notification: args.at(-1) }) && "id";
    });
    margay.model.reply({ status: 401, body: { error: { message: "Bad key" } } });
    const { id } = await margay.call("tasks.create", { name: "Task", crontab: "0 0 1 1 *", prompt: "p", notify: true });
    await margay.call("tasks.runNow", { id });
    const { message } = await waitUntil(() => worker.evaluate(() => globalThis.notification));
    assert.match(message, /^服务商返回了 401：Bad key。/);
  });

  test("a script receives English, and the page shows the stored failure in Chinese", async (context) => {
    margay.model.reply({ status: 401, body: { error: { message: "Bad key" } } });
    const script = await margay.installTestScript();
    const { message } = await script.run(async (_, { captureError }) =>
      captureError((await CAT.agent.conversation.create({ id: "failing" })).chat("Question")),
    );
    assert.match(message, /^The provider answered 401: Bad key\./);
    const page = await openSection(context, margay, "conversations");
    await page.getByText("Question").first().click();
    await page.getByText(/^服务商返回了 401：Bad key。请/).waitFor();
  });
});
