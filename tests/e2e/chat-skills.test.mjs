import assert from "node:assert/strict";
import { before, test } from "node:test";
import { getLastMessageJson, openChat } from "./support/chat.mjs";
import { suite, waitUntil } from "./support/index.mjs";
import { checkPage, openSection } from "./support/pages.mjs";

suite("skills and commands in the chat", (margay) => {
  const getLatestMessageJson = () => getLastMessageJson(margay.model.requests.at(-1));

  before(async () => {
    const { starters: starterSkills } = await margay.call("skills.catalogue");
    for (const starterSkill of starterSkills) await margay.call("skills.create", starterSkill);
  });

  /** Opens a web page as the active tab, which the chat reads as it does from the side panel. */
  async function openSite(context) {
    const body = "<h1>Otters hold hands</h1><p>Write to ana@example.com</p>";
    const tab = await margay.browser.open(margay.site.servePage("/otters", { title: "Otter news", body }));
    context.after(() => tab.close());
    await tab.bringToFront();
    return (selector) =>
      tab.evaluate((selector) => getSelection().selectAllChildren(document.querySelector(selector)), selector);
  }

  async function editMessage(page, text) {
    await page.getByRole("button", { name: "Edit the message" }).click();
    await page.getByRole("textbox", { name: "Edit the message" }).fill(text);
    await page.keyboard.press("Enter");
  }

  test("shows the parsed values before sending, and restores a masked value as text", async (context) => {
    const { page, input, getButton, waitForAssistantMessage } = await openChat(context, margay);
    await input.fill(`/translate Mail _a_b_@example.com <html lang="en"> lang='Brazilian Portuguese'`);
    await page.getByText("lang = Brazilian Portuguese").waitFor();
    await page.getByText('text = Mail _a_b_@example.com <html lang="en">').waitFor();
    await checkPage(page, "chat-parsed-values");
    margay.model.reply("Escreva para [EMAIL\\_1]");
    await getButton("Send").click();
    await waitForAssistantMessage("Escreva para _a_b_@example.com");
    assert.match(getLatestMessageJson(), /into Brazilian Portuguese\..*Mail \[EMAIL_1\] <html lang=\\"en\\">/);
  });

  test("passes the attached file to a skill instead of the selection", async (context) => {
    const { page, input, getButton, waitForAssistantMessage } = await openChat(context, margay);
    await (await openSite(context))("h1");
    const buffer = Buffer.from("\ufeffPay with 4111 1111 1111 1111", "utf16le");
    await page.locator("input[type=file]").setInputFiles({ name: "notes.txt", mimeType: "text/plain", buffer });
    await input.fill("/summarise ");
    await page.getByText("text = notes.txt").waitFor();
    margay.model.reply("Summed up");
    await getButton("Send").click();
    await waitForAssistantMessage("Summed up");
    assert.match(getLatestMessageJson(), /does not say\.\\n\\nPay with \[CARD_1\]\\n=== END/);
    assert.equal(await page.locator(".chat-question .chat-chip").textContent(), "notes.txt");
    assert.equal(await page.locator(".chat-composer .chat-chip").count(), 0);
  });

  test("runs a skill on the attached page when a message is edited into a skill call", async (context) => {
    const { page, getButton, sendMessage, waitForAssistantMessage } = await openChat(context, margay);
    await openSite(context);
    await getButton("Add this page").click();
    await getButton("Page: Otter news").waitFor();
    margay.model.reply("First", "Second");
    await sendMessage("What is this?");
    await waitForAssistantMessage("First");
    await editMessage(page, "/translate lang=German");
    await waitForAssistantMessage("Second");
    assert.match(getLatestMessageJson(), /into German\..*Otters hold hands.*Write to \[EMAIL_1\]/);
    assert.doesNotMatch(margay.model.requests.at(-1).text, /ana@/);
  });

  test("reuses and shows the original selection when a skill call is edited", async (context) => {
    const { page, getButton, sendMessage, waitForAssistantMessage } = await openChat(context, margay);
    const selectText = await openSite(context);
    await selectText("h1");
    margay.model.reply("First", "Second");
    await sendMessage("/translate lang=French");
    await waitForAssistantMessage("First");
    await getButton("Selection: Otters hold hands").waitFor();
    await checkPage(page, "chat-skill-input");
    await selectText("p");
    await editMessage(page, "/translate lang=German");
    await waitForAssistantMessage("Second");
    assert.match(getLatestMessageJson(), /into German\..*Otters hold hands\\n=== END/);
    assert.equal(await getButton("Selection: Otters hold hands").count(), 1);
  });

  test("rejects a command with trailing text, and restores the text to the input", async (context) => {
    const { page, input, sendMessage, waitForAssistantMessage } = await openChat(context, margay);
    margay.model.reply("Kept");
    await sendMessage("Hello");
    await waitForAssistantMessage("Kept");
    await sendMessage("/clear up this sentence");
    await page.getByRole("alert").getByText("/clear takes no text").waitFor();
    await waitUntil(async () => (await input.inputValue()) === "/clear up this sentence");
    await checkPage(page, "chat-stopped-command");
    await input.clear();
    await page.reload();
    await waitForAssistantMessage("Kept");
  });

  test("returns to the tab that lists a workspace skill after saving it", async (context) => {
    const workspaceId = await margay.call("workspaces.save", { id: "", name: "Team", members: {} });
    const skill = { slug: "shared", template: "Old line", scope: "workspace", workspaceId };
    const page = await openSection(context, margay, `skills/edit/${(await margay.call("skills.create", skill)).id}`);
    await page.getByRole("textbox", { name: "Template" }).fill("New line");
    await page.getByRole("button", { name: "Save", exact: true }).click();
    await page.getByRole("tabpanel").getByText("New line").waitFor();
  });
});
