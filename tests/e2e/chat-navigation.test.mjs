// The chat's controls, long conversations, second views and search results.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openChat } from "./support/chat.mjs";
import { createLatch, createUserscript, STALL, suite, waitUntil } from "./support/index.mjs";
import { checkPage, clickButton } from "./support/pages.mjs";

const FILLER_TEXT = "Some words that fill a line.\n\n".repeat(12);

/** Whether `locator`'s element is inside the visible part of the message list. */
const isInView = (locator) =>
  locator.evaluate((element) => {
    const listBounds = element.closest(".chat-scroller").getBoundingClientRect();
    const { top, bottom } = element.getBoundingClientRect();
    return top >= listBounds.top && bottom <= listBounds.bottom;
  });

const readHighlights = (page) => page.evaluate(() => [...(CSS.highlights.get("chat-match") ?? [])].map(String));

suite("chat navigation", { models: [{ id: "m-1", name: "Quick" }] }, (margay) => {
  /** Runs a turn for each of `texts` in the stored conversation `id`, which is created if necessary. */
  async function addTurns(id, texts, { as, ...options } = {}) {
    await margay.call("conversation.create", { id, instanceId: id, title: id }, { as });
    for (const [index, content] of texts.entries()) {
      const turnOptions = { tools: [], ...(index === 0 && options) };
      const request = { conversation: { id }, turn: crypto.randomUUID(), input: { content }, commands: [] };
      await margay.call("conversation.chat", { ...request, options: turnOptions }, { as });
    }
  }
  const createUserMessages = (messageCount) => Array.from({ length: messageCount }, (_, index) => `Question ${index}.`);

  test("a double click on Send sends once, and one on Stop sends nothing", async (context) => {
    const { page, input, getButton, waitForAssistantMessage } = await openChat(context, margay);
    const remainingChunks = createLatch();
    margay.model.reply({ text: ["Start ", remainingChunks, "middle", STALL] });
    await input.fill("Question");
    await getButton("Send").dblclick({ delay: 20 });
    await page.getByText("Start").waitFor();
    remainingChunks.open();
    await page.locator(".chat-answer[aria-busy=true]", { hasText: "Start middle" }).waitFor();
    await input.fill("Draft");
    await getButton("Stop").click();
    await waitForAssistantMessage("Stopped.");
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    assert.equal(await input.inputValue(), "Draft");
    assert.equal(margay.model.requests.length, 1);
    assert.match(await page.locator(".chat-answer .chat-actions").textContent(), /^Quick/);
  });

  test("Enter does not autocomplete a destructive command that is not selected", async (context) => {
    const { page, input, sendMessage, waitForAssistantMessage } = await openChat(context, margay);
    margay.model.reply("Important");
    await sendMessage("Question");
    await waitForAssistantMessage("Important");
    await input.fill("/rese");
    await page.getByRole("option", { name: "/reset", selected: false }).waitFor();
    await input.press("Enter");
    await input.press("Enter");
    assert.equal(await input.inputValue(), "/rese");
    await input.press("ArrowDown");
    // The second keydown is an auto-repeat event.
    await page.keyboard.down("Enter");
    await page.keyboard.down("Enter");
    await page.keyboard.up("Enter");
    assert.equal(await input.inputValue(), "/reset ");
    await input.fill("/re");
    await input.press("Enter");
    assert.doesNotMatch(await input.inputValue(), /reset|clear/);
    await input.clear();
    await waitForAssistantMessage("Important");
  });

  test("a script card tracks the installation state, even if a comment precedes the metadata block", async (context) => {
    const { page, sendMessage } = await openChat(context, margay);
    const createSource = (version) =>
      `/* MIT licence */\n${createUserscript(["@name Red", `@version ${version}`, "@match https://a.test/*"], "void 0;\n")}`;
    margay.model.reply(`\`\`\`sh\nls\n\`\`\`\n\n\`\`\`js\n${createSource(2)}\`\`\``);
    await sendMessage("Write it");
    const card = page.locator(".chat-offer", { hasText: "Red" });
    await card.getByText("Not installed").waitFor();
    await margay.install(createSource(1));
    await card.getByText("A different version is installed").waitFor();
    const { id } = await margay.install(createSource(2));
    const link = card.getByRole("link", { name: "Open the script" });
    assert.equal(await link.getAttribute("href"), `/manage.html#/scripts/edit/${id}`);
    await checkPage(page, "chat-script-installed");
    await margay.call("scripts.remove", { id });
    await card.getByText("Not installed").waitFor();
  });

  test("the branch controls stay in the viewport when the other branch is long", async (context) => {
    margay.model.setDefaultReply(FILLER_TEXT);
    await addTurns("branches", createUserMessages(25));
    await addTurns("branches", ["Edited"], { parentId: "" });
    const { page, getButton, sendMessage, waitForAssistantMessage } = await openChat(
      context,
      margay,
      "chat.html#/owner/branches",
    );
    await getButton("Previous version").click();
    await page.getByText("Question 6.").waitFor();
    await waitUntil(async () => (await page.getByText("Some words").count()) >= 7 * 12);
    assert.ok(await isInView(page.getByText("1 / 2")));
    await getButton("Show later messages").click();
    await page.getByText("Question 21.").waitFor();
    await waitUntil(() => isInView(page.getByText("Question 7.")));
    margay.model.reply("Appended");
    await sendMessage("Last");
    await waitForAssistantMessage("Appended");
    assert.deepEqual((await page.locator(".chat-bubble").allTextContents()).slice(-2), ["Question 24.", "Last"]);
  });

  test("a second view shows a running turn before its first token, and can stop it", async (context) => {
    margay.model.reply("First");
    await addTurns("shared", ["One"]);
    const firstView = await openChat(context, margay, "chat.html#/owner/shared");
    const secondView = await openChat(context, margay, "manage.html#/chat/owner/shared");
    await secondView.waitForAssistantMessage("First");
    const firstToken = createLatch();
    margay.model.reply({ text: [firstToken, "Streaming", STALL] });
    await firstView.sendMessage("Two");
    await secondView.page.locator(".chat-turn", { hasText: "Two" }).getByRole("progressbar").waitFor();
    firstToken.open();
    await secondView.page.locator(".chat-answer[aria-busy=true]", { hasText: "Streaming" }).waitFor();
    await secondView.getButton("Stop").click();
    await Promise.all([firstView.waitForAssistantMessage("Stopped."), secondView.waitForAssistantMessage("Stopped.")]);
    assert.equal(margay.model.requests.length, 2);
  });

  test("a search result scrolls to its match in a long conversation", async (context) => {
    margay.model.reply("Short", `${FILLER_TEXT.repeat(5)}A **Quokka** here.\n\n${FILLER_TEXT.repeat(5)}`);
    margay.model.setDefaultReply("Short");
    await addTurns("long", createUserMessages(25));
    const { page } = await openChat(context, margay, "manage.html#/conversations");
    await page.getByRole("searchbox").fill("quokka");
    await page.getByRole("listitem").filter({ hasText: "Quokka" }).getByRole("link").click();
    await waitUntil(async () => (await page.getByText("Some words").count()) === 120);
    assert.ok(await isInView(page.locator("strong", { hasText: "Quokka" })));
    assert.deepEqual(await readHighlights(page), ["Quokka"]);
    await checkPage(page, "chat-search-match");
  });

  test("a match on another branch switches branch only on click, and a filter without results shows an empty state", async (context) => {
    const script = await margay.installTestScript();
    margay.model.setDefaultReply("Answer");
    await addTurns("theirs", ["About a wombat"], { as: script.id });
    await addTurns("theirs", ["Edited"], { as: script.id, parentId: "" });
    const { page, getButton } = await openChat(context, margay, `manage.html#/chat/${script.id}/theirs/wombat`);
    await getButton("Show that branch").waitFor();
    assert.equal(await page.locator(".chat-bubble").textContent(), "Edited");
    await checkPage(page, "chat-match-other-branch");
    await getButton("Show that branch").click();
    await waitUntil(async () => (await readHighlights(page)).includes("wombat"));

    await page.getByRole("link", { name: "Conversations" }).click();
    await page.getByLabel("Show conversations of").selectOption(script.id);
    await margay.call("conversation.delete", { id: "theirs" }, { as: script.id });
    await page.getByText(/^No conversations under/).waitFor();
    assert.equal(await page.getByLabel("Show conversations of").inputValue(), script.id);
    await checkPage(page, "conversations-empty-filter");
    await clickButton(page, "Show all conversations");
    assert.equal(await page.getByLabel("Show conversations of").inputValue(), "");
  });
});
