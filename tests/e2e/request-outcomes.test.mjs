// How the pages report a model request that is delayed, fails, is cancelled or returns an empty response.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openChat } from "./support/chat.mjs";
import { API_KEY, STALL, suite, waitUntil } from "./support/index.mjs";
import { checkPage, clickButton, openSection } from "./support/pages.mjs";
import { clickPromptButton, waitForPrompt } from "./support/prompts.mjs";

suite("model request status", (margay) => {
  const getModel = async (id) => (await margay.call("models.list")).models.find((model) => model.id === id);

  test("the chat and the Inspector explain a rate limit and an empty reply", async (context) => {
    const body = { error: { message: "Slow down", details: { quota: "per-minute" } } };
    margay.model.reply({ status: 429, headers: { "retry-after": "3", "x-request-id": "req-7" }, body }, "");
    const { page, sendMessage, waitForAssistantMessage } = await openChat(context, margay);
    await sendMessage("Hello");
    await page.getByText(/limiting requests.* \d s/).waitFor();
    await waitForAssistantMessage("The model returned an empty reply");
    await checkPage(page, "chat-empty-reply");

    const inspectorPage = await openSection(context, margay, "inspector");
    await inspectorPage.getByText("Incomplete").waitFor();
    await checkPage(inspectorPage, "inspector-attempts");
    await inspectorPage.getByRole("listitem").filter({ hasText: "HTTP 429" }).getByRole("link").click();
    await inspectorPage.getByText("x-request-id: req-7").waitFor();
    await inspectorPage.getByText('"quota": "per-minute"').waitFor();
    await checkPage(inspectorPage, "inspector-response");
  });

  test("a turn that loops through sub-agents pauses at 50 requests, and the user can stop it", async (context) => {
    margay.model.setDefaultReply(({ text }) => {
      const isSubAgent = text.includes("for another assistant");
      return { toolCalls: [isSubAgent ? { name: "list_tasks" } : { name: "agent", arguments: { prompt: "loop" } }] };
    });
    const { sendMessage, waitForAssistantMessage } = await openChat(context, margay);
    await sendMessage("Research everything");
    const prompt = await waitForPrompt(margay);
    await prompt.getByText("50 model requests, which used 750 tokens").waitFor();
    await checkPage(prompt, "prompt-request-limit");
    await clickPromptButton(prompt, "Stop the turn");
    await waitForAssistantMessage("stopped after 50 model requests");
    assert.equal(margay.model.requests.length, 50);
  });

  test("a connection test can be stopped, and the form saves during one with a pasted key and decimal commas", async (context) => {
    await margay.addModel({ id: "pasted" });
    margay.model.reply("", { before: [STALL] }, { before: [STALL] });
    const page = await openSection(context, margay, "models/edit/pasted");
    await page.getByLabel("API key").fill(`export OPENAI_API_KEY="${API_KEY}"`);
    await page.getByText("Advanced").click();
    await page.getByLabel("Input", { exact: true }).fill("0,15");
    await page.getByLabel("Output", { exact: true }).fill("1,250");
    await clickButton(page, "Test");
    await page.getByText("could separate decimals or thousands").waitFor();
    await page.getByLabel("Output", { exact: true }).fill("1,25 $");
    await clickButton(page, "Test");
    await page.getByText("The model returned an empty reply").waitFor();
    assert.equal(margay.model.requests[0].headers.authorization, `Bearer ${API_KEY}`);

    await clickButton(page, "Test");
    await margay.model.request(1);
    await checkPage(page, "models-testing");
    await clickButton(page, "Stop the test");
    await clickButton(page, "Test");
    await margay.model.request(2);
    await clickButton(page, "Save");
    const { input, output } = await waitUntil(async () => (await getModel("pasted")).price);
    assert.deepEqual([input, output], [0.15, 1.25]);
  });

  test("a running task can be stopped, and a task whose model was removed shows a warning", async (context) => {
    await margay.addModel({ id: "temporary" });
    await margay.call("tasks.create", { name: "Digest", crontab: "0 0 1 1 *", prompt: "go", modelId: "temporary" });
    margay.model.reply({ before: [STALL] });
    const page = await openSection(context, margay, "tasks");
    await clickButton(page, "Run Digest now");
    await margay.model.request(0);
    await clickButton(page, "Stop Digest");
    await page.getByText("Stopped").waitFor();
    await margay.call("models.remove", { id: "temporary" });
    await page.getByText("Its model was removed").waitFor();
    await checkPage(page, "tasks-stopped");
    await page.getByRole("link", { name: "Digest" }).click();
    await page.getByText("This model was removed. Choose another.").waitFor();
    await page.getByText(/\d tokens/).waitFor();
    await checkPage(page, "tasks-removed-model");
  });

  test("a model without a key shows a badge until the key is entered", async (context) => {
    await margay.addModel({ id: "keyless", apiKey: "", baseUrl: "https://api.openai.com/v1" });
    const page = await openSection(context, margay, "models");
    const badge = page.getByText("Needs a key");
    await badge.waitFor();
    await checkPage(page, "models-needs-key");
    await margay.call("models.save", { model: { ...(await getModel("keyless")), apiKey: "k1" }, replaces: "keyless" });
    await badge.waitFor({ state: "detached" });
  });
});
