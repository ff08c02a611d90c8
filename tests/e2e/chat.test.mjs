import assert from "node:assert/strict";
import { test } from "node:test";
import { getLastMessageJson, openChat } from "./support/chat.mjs";
import { createLatch, createUserscript, STALL, suite, waitUntil } from "./support/index.mjs";
import { checkPage } from "./support/pages.mjs";

const PIXEL_PNG_BASE64 =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const MODELS = [
  { name: "Quick", contextWindow: 100_000 },
  { id: "second", name: "Thorough", model: "thorough" },
];

suite("chat", { models: MODELS }, (margay) => {
  const waitForSentMessage = (index = 0) => margay.model.request(index).then(getLastMessageJson);

  /** Opens a web page as the active tab, which the chat reads as it does from the side panel. */
  async function openSite(context, host) {
    const body = '<h1 id="headline">Otters hold hands</h1><p>They sleep afloat.</p><p hidden>Unseen</p>';
    margay.site.servePage("/otters", { title: "Otter news", body });
    const tab = await margay.browser.open(margay.site.url("/otters", host));
    context.after(() => tab.close());
    await tab.bringToFront();
    return tab;
  }
  const selectHeadline = (tab) => tab.evaluate(() => getSelection().selectAllChildren(document.querySelector("h1")));

  test("streams thinking and Markdown, loads no remote image, and shows context window usage", async (context) => {
    const { page, input, waitForAssistantMessage } = await openChat(context, margay, "manage.html#/chat");
    await page.getByText("What can I help with?").waitFor();
    await checkPage(page, "chat-empty");
    const remainingChunks = createLatch();
    const imageMarkup = `![x](${margay.site.url("/spy.png")}) <img src="${margay.site.url("/spy.png")}">`;
    const text = ["**Bold** start\n\n", remainingChunks, "```js\nlet a = 1;\n```\n\n", imageMarkup];
    margay.model.reply({ thinking: "Let me see.", text, usage: { input: 24_000, output: 1000 } });
    await input.fill("Hello");
    await input.press("Enter");
    await page.locator(".chat-answer[aria-busy=true] strong", { hasText: "Bold" }).waitFor();
    remainingChunks.open();
    await waitForAssistantMessage("let a = 1;");
    assert.equal(await page.getByRole("meter").textContent(), "25%");
    await page.getByText("Thinking").click();
    await page.locator("details p", { hasText: "Let me see." }).waitFor();
    await page.locator(".code-block").getByRole("button", { name: "Copy" }).click();
    await page.getByRole("button", { name: "Copied" }).waitFor();
    await input.press("Control+v");
    assert.equal(await input.inputValue(), "let a = 1;");
    assert.deepEqual(margay.site.requests, []);
    await checkPage(page, "chat-answer");
  });

  test("stops a turn, regenerates with another model, edits a message, and switches branches", async (context) => {
    const { page, getButton, sendMessage, waitForAssistantMessage } = await openChat(context, margay);
    margay.model.reply({ text: ["Half of", STALL] }, "Second try", "To the edit");
    await sendMessage("Question");
    await page.getByText("Half of").waitFor();
    await getButton("Stop").click();
    await waitForAssistantMessage("Stopped.");
    await page.getByLabel("Model", { exact: true }).and(page.locator("select")).selectOption("Thorough");
    await getButton("Answer again").click();
    await waitForAssistantMessage("Second try");
    assert.equal(JSON.parse(margay.model.requests[1].text).model, "thorough");
    await getButton("Previous version").click();
    await waitForAssistantMessage("Half of");
    await getButton("Edit the message").click();
    await page.getByRole("textbox", { name: "Edit the message" }).fill("Better question");
    await page.keyboard.press("Enter");
    await waitForAssistantMessage("To the edit");
    assert.equal(await page.locator(".chat-bubble").textContent(), "Better question");
    await getButton("Previous version").click();
    await waitForAssistantMessage("Second try");

    margay.model.reply("Only text");
    await getButton("Edit the message").click();
    await page.getByRole("textbox", { name: "Edit the message" }).fill("/new idea");
    await page.keyboard.press("Enter");
    await waitForAssistantMessage("Only text");
    await getButton("Previous version").click();
    await waitForAssistantMessage("To the edit");
  });

  test("a running turn and a draft persist after the panel closes, and /new preserves the conversation", async (context) => {
    const firstView = await openChat(context, margay);
    const remainingChunks = createLatch();
    margay.model.reply({ text: ["Before ", remainingChunks, "and after"] });
    await firstView.sendMessage("Take your time");
    await firstView.page.getByText("Before").waitFor();
    await firstView.input.fill("Half a thought");
    await firstView.page.close();
    const { page, input, sendMessage, waitForAssistantMessage } = await openChat(context, margay, "chat.html");
    await page.locator(".chat-answer[aria-busy=true]", { hasText: "Before" }).waitFor();
    remainingChunks.open();
    await waitForAssistantMessage("Before and after");
    assert.equal(await input.inputValue(), "Half a thought");
    await sendMessage("/New next topic");
    await page.getByText("What can I help with?").waitFor();
    await waitUntil(async () => (await input.inputValue()) === "next topic");
    await input.clear();
    await page.getByRole("button", { name: "Conversations" }).click();
    await page.getByRole("link", { name: "Take your time" }).waitFor();
    await checkPage(page, "panel-list");
    await page.getByRole("link", { name: "Take your time" }).click();
    await waitForAssistantMessage("Before and after");
    assert.equal(await input.inputValue(), "");
  });

  test("an error shows a recovery action, and a rejected message is restored to the input", async (context) => {
    const { page, input, getButton, sendMessage, waitForAssistantMessage } = await openChat(context, margay);
    margay.model.reply({ status: 401, body: { error: { message: "Bad key" } } }, "Works now");
    await sendMessage("Hello");
    assert.equal(
      await page.getByRole("link", { name: "Check the model" }).getAttribute("href"),
      "/manage.html#/models",
    );
    await checkPage(page, "chat-failure");
    await getButton("Try again").click();
    await waitForAssistantMessage("Works now");
    await sendMessage("/model nonesuch");
    await page.getByRole("alert").getByText("nonesuch").waitFor();
    await waitUntil(async () => (await input.inputValue()) === "/model nonesuch");
  });

  test("attaches files by button, paste and drop", async (context) => {
    const { page, getButton, sendMessage, waitForAssistantMessage } = await openChat(context, margay);
    const imageFile = { name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PIXEL_PNG_BASE64, "base64") };
    const [fileChooser] = await Promise.all([page.waitForEvent("filechooser"), getButton("Attach files").click()]);
    await fileChooser.setFiles([imageFile, { ...imageFile, name: "unwanted.png" }]);
    await page.evaluate(() => {
      const createDataTransfer = (name) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([`Text of ${name}`], name, { type: "text/plain" }));
        return transfer;
      };
      const input = document.querySelector("textarea");
      input.dispatchEvent(
        new ClipboardEvent("paste", { bubbles: true, clipboardData: createDataTransfer("pasted.txt") }),
      );
      input.dispatchEvent(new DragEvent("drop", { bubbles: true, dataTransfer: createDataTransfer("dropped.txt") }));
    });
    await getButton("Remove unwanted.png").click();
    await checkPage(page, "chat-attachments");
    margay.model.reply("Got them");
    await sendMessage("Look");
    await waitForAssistantMessage("Got them");
    assert.match(await waitForSentMessage(), /Look.*image_url.*Text of pasted.txt.*Text of dropped.txt/);
    assert.equal((await waitForSentMessage()).split(PIXEL_PNG_BASE64).length, 2);
    await page.getByRole("img", { name: "dot.png" }).waitFor();
  });

  test("sends the page and the selection only when they are added", async (context) => {
    const { page, getButton, sendMessage, waitForAssistantMessage } = await openChat(context, margay);
    const tab = await openSite(context);
    await getButton("Add the selected text").click();
    await page.getByText("Nothing is selected on “Otter news”").waitFor();
    await selectHeadline(tab);
    await getButton("Add the selected text").click();
    await getButton("Add this page").click();
    await getButton("Page: Otter news").waitFor();
    margay.model.reply("About otters", "Nothing more");
    await sendMessage("What is this?");
    await waitForAssistantMessage("About otters");
    assert.match(await waitForSentMessage(), /selection.*Otters hold hands.*They sleep afloat/);
    assert.doesNotMatch(await waitForSentMessage(), /Unseen/);
    await getButton("Selection: Otters hold hands").waitFor();
    assert.equal(await page.getByRole("heading", { level: 1 }).textContent(), "What is this?");
    await sendMessage("Thanks");
    assert.doesNotMatch(await waitForSentMessage(1), /Otter/);
  });

  test("generates a script for the page, and does not install it automatically", async (context) => {
    const { page, input, getButton, waitForAssistantMessage } = await openChat(context, margay, "manage.html#/chat");
    await openSite(context);
    await page.bringToFront();
    await getButton("Write me a script for this page").click();
    await getButton("Structure: Otter news").waitFor();
    const source = createUserscript(["@name Red headline", "@match http://127.0.0.1/*", "@grant none"], "void 0;\n");
    margay.model.reply(`Here it is:\n\n\`\`\`js\n${source}\`\`\``);
    await input.pressSequentially("is red");
    await input.press("Enter");
    await waitForAssistantMessage("Not installed");
    await page.locator(".chat-offer strong", { hasText: "Red headline" }).waitFor();
    assert.match(await waitForSentMessage(), /that is red.*h1 id=\W+headline/);
    await checkPage(page, "chat-script");
    const [installPage] = await Promise.all([
      page.context().waitForEvent("page"),
      getButton("Review and install").click(),
    ]);
    context.after(() => installPage.close());
    await installPage.getByRole("heading", { name: "Red headline" }).waitFor();
    assert.deepEqual(await margay.call("scripts.list"), []);
  });

  test("the command palette filters and inserts, reports a missing parameter, and ignores Enter during IME composition", async (context) => {
    await margay.call("skills.create", {
      slug: "poem",
      name: "Poem",
      description: "Writes verse.",
      template: "A poem on {{topic}}",
    });
    const { page, input, getButton, waitForAssistantMessage } = await openChat(context, margay);
    await input.fill("/");
    await page.getByRole("option", { name: "/poem" }).waitFor();
    await checkPage(page, "chat-palette");
    await input.pressSequentially("verse");
    assert.match(await page.getByRole("listbox").getByRole("option").textContent(), /^\/poem.*topic/);
    await input.press("Enter");
    assert.equal(await input.inputValue(), "/poem ");
    for (const submitMessage of [() => input.press("Enter"), () => getButton("Send").click()]) {
      await submitMessage();
      await page.getByRole("alert").getByText("/poem needs a value for topic").waitFor();
      await waitUntil(async () => (await input.inputValue()) === "/poem ");
      await getButton("Dismiss").click();
    }
    await input.focus();
    const cdpSession = await page.context().newCDPSession(page);
    await cdpSession.send("Input.imeSetComposition", { text: "mao", selectionStart: 3, selectionEnd: 3 });
    await cdpSession.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 229 });
    await cdpSession.send("Input.insertText", { text: "猫" });
    assert.equal(await input.inputValue(), "/poem 猫");
    margay.model.reply("A verse");
    await input.press("Enter");
    await waitForAssistantMessage("A verse");
    assert.match(await waitForSentMessage(), /A poem on 猫/);
  });

  test("a skill reads the page, and an empty page variable is reported without clearing the input", async (context) => {
    await margay.call("skills.create", {
      slug: "quote",
      name: "Quote",
      template: "Cite {{selection}} from {{page_title}}",
    });
    const { page, input, getButton, sendMessage, waitForAssistantMessage } = await openChat(context, margay);
    const tab = await openSite(context, "plain.test");
    await sendMessage("/quote");
    await page.getByRole("alert").getByText("the page's selection is empty or unavailable").waitFor();
    await waitUntil(async () => (await input.inputValue()) === "/quote");
    assert.equal(await page.getByRole("listbox").count(), 0);
    await selectHeadline(tab);
    margay.model.reply("Cited");
    await getButton("Send").click();
    await waitForAssistantMessage("Cited");
    assert.match(await waitForSentMessage(), /Cite Otters hold hands from Otter news/);
  });

  test("a skill in the context menu runs on the selection without parsing it as arguments", async (context) => {
    const skill = {
      slug: "shout",
      name: "Shout",
      template: "In {{tone}}: {{text}}",
      defaultParams: { tone: "capitals" },
    };
    await margay.call("skills.create", skill);
    const { page, waitForAssistantMessage } = await openChat(context, margay);
    const hasMenuItem = () =>
      chrome.contextMenus.update("skill:shout", {}).then(
        () => true,
        () => false,
      );
    await waitUntil(() => page.evaluate(hasMenuItem));
    // Dispatches the click to the worker's listener with `selectionText`. side-panel.test.mjs opens the real menu.
    const [worker] = page.context().serviceWorkers();
    const clickMenuItem = (selectionText) =>
      worker.evaluate(async (selectionText) => {
        const [tab] = await chrome.tabs.query({ active: true });
        chrome.contextMenus.onClicked.dispatch({ menuItemId: "skill:shout", selectionText }, tab);
      }, selectionText);
    margay.model.reply("HELLO", "OTTERS");
    await clickMenuItem("tone=soft hello");
    await waitForAssistantMessage("HELLO");
    assert.match(await waitForSentMessage(), /In capitals: tone=soft hello/);

    // Chromium reports line breaks as spaces.
    const tab = await openSite(context);
    await tab.evaluate(() => getSelection().selectAllChildren(document.body));
    await clickMenuItem("Otters hold hands  They sleep afloat.");
    assert.match(await waitForSentMessage(1), /In capitals: Otters hold hands(\\n)+They sleep afloat/);
  });
});

suite("chat", { browsers: ["firefox"] }, (margay) => {
  test("the sidebar sends the page text and shows the assistant message", async () => {
    await margay.browser.open(margay.site.servePage("/otters", { title: "Otter news", body: "They sleep afloat." }));
    const page = await margay.openPage("chat.html");
    const waitForText = (text) => waitUntil(async () => (await page.textContent("main")).includes(text));
    margay.model.reply("About **otters**");
    await page.click('[aria-label="Add this page"]');
    await waitForText("Page: Otter news");
    await page.fill("textarea", "What is this?");
    await page.click('[aria-label="Send"]');
    await waitForText("About otters");
    assert.match(getLastMessageJson(margay.model.requests[0]), /They sleep afloat/);
  });
});
