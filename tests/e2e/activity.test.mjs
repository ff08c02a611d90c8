// The Conversations, Usage and Inspector sections.
import assert from "node:assert/strict";
import { test } from "node:test";
import { getLastMessageJson, openChat } from "./support/chat.mjs";
import { API_KEY, suite, waitUntil } from "./support/index.mjs";
import { checkPage, openSection } from "./support/pages.mjs";

const PRICED_MODEL = { price: { input: 3, output: 15, cacheRead: 0.3 }, headers: { "X-Team": "team-secret" } };

async function runTurns(turns, { captureError }) {
  for (const [id, text] of turns) {
    const error = await captureError((await CAT.agent.conversation.create({ id })).chat(text));
    if (error) return error;
  }
}

suite("conversations, usage and the inspector", { models: [PRICED_MODEL] }, (margay) => {
  const installNamedScript = (name) => margay.installTestScript([`@name ${name}`, "@grant CAT.agent.conversation"]);

  async function captureDownload(page, startDownload) {
    await page.evaluate(() => {
      window.saved = new Promise((resolve) => {
        HTMLAnchorElement.prototype.click = async function () {
          resolve({ name: this.download, text: await (await fetch(this.href)).text() });
        };
      });
    });
    await startDownload();
    return page.evaluate(() => window.saved);
  }

  test("each section shows its empty state", async (context) => {
    const emptyStateTexts = {
      conversations: "No conversations yet",
      usage: "Nothing spent",
      inspector: "No requests yet",
    };
    for (const [section, text] of Object.entries(emptyStateTexts)) {
      const page = await openSection(context, margay, section);
      await page.getByText(text).waitFor();
      await checkPage(page, `${section}-empty`);
    }
  });

  test("usage is charted, and a budget entered in the Usage section is enforced", async (context) => {
    const script = await installNamedScript("Spender");
    margay.model.reply({ text: "Done", usage: { input: 100_000, cached: 40_000, output: 20_000 } });
    await script.run(runTurns, [["a", "Spend"]]);
    const page = await openSection(context, margay, "usage");
    await page.getByRole("img", { name: /The highest was 120K/ }).waitFor();
    assert.deepEqual(await page.locator(".figure-value").allTextContents(), ["120K", "40%", "$0.49", "1"]);
    await page.getByText("Show as a table").click();
    await page.getByRole("cell", { name: "60,000" }).waitFor();
    await page.getByRole("radio", { name: "Cost" }).check();
    await page.getByRole("img", { name: /The highest was \$0.49/ }).waitFor();

    const budgetInput = page.getByLabel("Tokens a day for Spender");
    for (const rawInput of ["1.5", "-3", "lots"]) {
      await budgetInput.fill(rawInput);
      await budgetInput.press("Enter");
      await page.getByText("Enter a whole number of tokens").waitFor();
    }
    for (const [rawInput, expectedValue] of [
      ["1.5M", "1,500,000"],
      ["2,5M", "2,500,000"],
      ["２０万", "200,000"],
      [" 100 000", "100,000"],
    ]) {
      await budgetInput.fill(rawInput);
      await budgetInput.press("Enter");
      await waitUntil(async () => (await budgetInput.inputValue()) === expectedValue);
    }
    await page.getByText("120K of 100K today").waitFor();
    await checkPage(page, "usage");
    assert.equal((await script.run(runTurns, [["a", "More"]])).errorCode, "budget_exceeded");
  });

  test("conversations can be searched, renamed, exported, and deleted with Undo", async (context) => {
    margay.model.reply("Pack a raincoat for Bergen.", "明天北京有小雨，记得带伞。");
    await (await installNamedScript("Travel")).run(runTurns, [
      ["trip", "Plan a trip"],
      ["rain", "天气怎么样"],
    ]);
    const page = await openSection(context, margay, "conversations");
    const waitForTitles = (...expected) =>
      waitUntil(async () => `${await page.locator(".list-row-title").allTextContents()}` === `${expected}`);
    const chooseAction = async (title, actionName) => {
      await page.getByRole("button", { name: `Actions for ${title}` }).click();
      await page.getByRole("menuitem", { name: actionName }).click();
    };
    await page.getByLabel("Show conversations of").selectOption({ label: "Travel (2)" });
    await waitForTitles("天气怎么样", "Plan a trip");
    await checkPage(page, "conversations");
    await page.getByRole("searchbox").fill("小雨");
    await waitForTitles("天气怎么样");
    await page.getByRole("searchbox").fill("bergen");
    await waitForTitles("Plan a trip");
    assert.equal(await page.locator("mark").textContent(), "Bergen");
    await checkPage(page, "conversations-search");

    await chooseAction("Plan a trip", "Rename");
    await page.getByLabel("Title").fill("Norway");
    await page.keyboard.press("Enter");
    await waitForTitles("Norway");
    const markdown = await captureDownload(page, () => chooseAction("Norway", "Export as Markdown"));
    assert.equal(markdown.name, "Norway.md");
    assert.match(markdown.text, /^# Norway\n.*Plan a trip.*Pack a raincoat/s);
    const json = await captureDownload(page, () => chooseAction("Norway", "Export as JSON"));
    assert.equal(JSON.parse(json.text).messages[1].content, "Pack a raincoat for Bergen.");

    await chooseAction("Norway", "Delete");
    await waitForTitles();
    await page.getByRole("button", { name: "Undo" }).click();
    await chooseAction("Norway", "Delete");
    await page.getByRole("button", { name: "Dismiss" }).click();
    await waitUntil(
      async () => (await margay.call("history.list", { query: "bergen", limit: 1 })).entries.length === 0,
    );
  });

  test("a long conversation opens at its last message and loads earlier messages on request", async (context) => {
    margay.model.setDefaultReply("Noted");
    const script = await installNamedScript("Diary");
    await script.run(
      runTurns,
      Array.from({ length: 20 }, (_, index) => ["long", `Entry ${index}`]),
    );
    const { page, getButton, sendMessage } = await openChat(context, margay, `chat.html#/${script.id}/long`);
    const userMessages = page.locator(".chat-bubble");
    await getButton("Show earlier messages").click();
    await waitUntil(async () => (await userMessages.count()) === 20);
    await sendMessage("Entry 20");
    await page.locator(".chat-answer[aria-busy=false]").nth(20).waitFor();
    assert.deepEqual(
      await userMessages.allTextContents(),
      Array.from({ length: 21 }, (_, index) => `Entry ${index}`),
    );
  });

  test("the user can continue a script's conversation with its tools while its page is open", async (context) => {
    const script = await installNamedScript("Shop helper");
    const { tab, result } = await script.start(async () => {
      const tools = [
        { name: "read_price", handler: ({ item: actionName }) => ({ item: actionName, seenOn: document.title }) },
      ];
      await CAT.agent.conversation.create({ id: "shop", title: "Prices", tools });
    });
    await result;
    await margay.killWorker();
    const { page, sendMessage, waitForAssistantMessage } = await openChat(
      context,
      margay,
      "manage.html#/conversations",
    );
    await page.getByRole("link", { name: "Prices" }).click();
    await page.getByText("Live tools: read_price").waitFor();
    margay.model.reply({ toolCalls: [{ name: "read_price", arguments: { item: "kettle" } }] }, "It is cheap.");
    await sendMessage("How much is the kettle?");
    await waitForAssistantMessage("It is cheap.");
    assert.match(getLastMessageJson(margay.model.requests[1]), /kettle.*Test page/);
    await page.locator("summary", { hasText: "read_price" }).click();
    await page.getByText('"seenOn": "Test page"').waitFor();
    await checkPage(page, "chat-tool");
    await tab.close();
    await page.reload();
    await page.getByText("Its tools work while its page is open").waitFor();
  });

  test("the inspector shows a request with secrets redacted, after a worker restart", async (context) => {
    margay.model.reply("Seen");
    await (await installNamedScript("Inspected")).run(runTurns, [["i", "Inspect me"]]);
    const page = await openSection(context, margay, "inspector");
    await waitUntil(async () =>
      (await page.evaluate(async () => JSON.stringify(await chrome.storage.session.get()))).includes("Inspect me"),
    );
    await checkPage(page, "inspector");
    await margay.killWorker();
    await page.reload();
    await page.getByRole("link", { name: "Inspected" }).click();
    await page.getByText("authorization: [hidden]").waitFor();
    await checkPage(page, "inspector-request");
    const body = await captureDownload(page, () => page.getByRole("button", { name: "Download the body" }).click());
    assert.equal(body.text, margay.model.requests[0].text);
    assert.doesNotMatch(await page.content(), new RegExp(`${API_KEY}|team-secret`));
    await page.goBack();
    await page.getByRole("button", { name: "Clear" }).click();
    await page.getByRole("button", { name: "Dismiss" }).click();
    await waitUntil(async () => (await margay.call("inspector.list")).length === 0);
  });
});
