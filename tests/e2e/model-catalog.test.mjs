import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { suite, waitUntil } from "./support/index.mjs";
import { checkPage, clickButton, openSection } from "./support/pages.mjs";
import { REFERENCE_MODELS } from "./support/reference-models.mjs";

const GRANTS = ["@grant CAT.agent.conversation", "@grant CAT.agent.model"];
const getField = (page, label) => page.getByLabel(label, { exact: true });
const waitForPlaceholder = (page, label, expected) =>
  waitUntil(async () => (await getField(page, label).getAttribute("placeholder")) === expected);

suite("model data, roles and recordings", { models: [] }, (margay) => {
  const listSummaries = async () => (await margay.call("models.summaries")).models;
  /** Adds a model on the mock server, with no entered values. The preset makes it count as hosted. */
  const addHostedModel = (model, fields) =>
    margay.addModel({ id: model, model, preset: "openai", contextWindow: null, vision: null, ...fields });

  beforeEach(async () => {
    for (const { id } of (await listSummaries()).reverse()) await margay.call("models.remove", { id });
  });

  test("at least 38 of 40 current models get their context window and price", async (context) => {
    const references = Object.entries(REFERENCE_MODELS).flatMap(([baseUrl, rows]) =>
      rows.map((row) => [baseUrl, ...row]),
    );
    const mismatches = [];
    for (const [baseUrl, model, ...expected] of references) {
      const { contextWindow, price } = await margay.call("models.detect", { baseUrl, model });
      const actual = [contextWindow, price?.input, price?.output];
      if (String(actual) !== String(expected)) mismatches.push(`${model}: ${actual}, expected ${expected}`);
    }
    for (const mismatch of mismatches) context.diagnostic(mismatch);
    assert.equal(references.length, 40);
    assert.ok(mismatches.length <= 2, mismatches.join("\n"));
  });

  test("an unknown newer model takes the values of its family", async () => {
    const detect = (model) => margay.call("models.detect", { preset: "anthropic", model });
    const properties = await detect("claude-haiku-9");
    assert.deepEqual(properties, await detect("claude-haiku-5-5"));
    assert.deepEqual([properties.contextWindow, properties.supportsVision], [1_000_000, true]);
  });

  test("the form shows detected values as placeholders, and Usage shows cost without set-up", async (context) => {
    await addHostedModel("gpt-6.2-sol");
    const page = await openSection(context, margay, "models/edit/gpt-6.2-sol");
    await page.getByText("Advanced").click();
    await waitForPlaceholder(page, "Context window", "922,000");
    await waitForPlaceholder(page, "Cache read", "0.1");
    await page.getByText("Above 272K input tokens, input costs $4.00 and output $15.00.").waitFor();
    assert.ok(await getField(page, "Reads images").isChecked());
    await checkPage(page, "models-detected");
    await getField(page, "Display name").fill("Sol");
    await clickButton(page, "Save");
    await page.getByText("$2.00 in, $10.00 out").waitFor();
    const [{ contextWindow, vision, price }] = (await margay.call("models.list")).models;
    assert.deepEqual([contextWindow, vision, price], [null, null, null]);

    margay.model.reply({ text: "ok", usage: { input: 300_000, output: 10_000, cached: 100_000 } });
    await margay.run(async () => void (await (await CAT.agent.conversation.create()).chat("hi")));
    await page.getByRole("link", { name: "Usage" }).click();
    // The upper tier: 200,000 input tokens at $4, 100,000 cached at $0.20, and 10,000 output at $15.
    await page.getByText("$0.97", { exact: true }).first().waitFor();
  });

  test("a connection test detects the context length of an Ollama model", async (context) => {
    const completion = { choices: [{ message: { content: "OK" }, finish_reason: "stop" }] };
    margay.site.route("/v1/chat/completions", { body: completion });
    margay.site.route("/api/ps", { body: { models: [{ name: "qwen3:latest", context_length: 32_768 }] } });
    const page = await openSection(context, margay, "models/new");
    await getField(page, "Ollama").check();
    await getField(page, "Base URL").fill(margay.site.url("/v1"));
    await page.getByRole("combobox", { name: "Model" }).fill("qwen3");
    await page.keyboard.press("Tab");
    await waitForPlaceholder(page, "Context window", "4,096");
    await clickButton(page, "Test");
    await waitForPlaceholder(page, "Context window", "32,768");
    await clickButton(page, "Save");
    await page.getByText("32.8K tokens · No cost").waitFor();
  });

  test("roles are selected automatically or on the page, and scripts see them", async (context) => {
    await addHostedModel("gpt-6.2-sol");
    await addHostedModel("gpt-6-luna");
    await margay.addModel({ id: "local", name: "On this computer" });
    const page = await openSection(context, margay, "models");
    await getField(page, "Fast").getByText("Automatic: gpt-6-luna").waitFor({ state: "attached" });
    await getField(page, "Vision").selectOption("local");
    await waitUntil(async () => (await listSummaries())[2].roles.length > 0);
    await checkPage(page, "models-roles");
    const models = await margay.run(() => CAT.agent.model.list(), undefined, { meta: GRANTS });
    assert.deepEqual(
      models.map(({ roles, isLocal, price }) => [roles, isLocal, price.output]),
      [
        [["smart"], false, 10],
        [["fast"], false, 0.5],
        [["vision"], true, 0],
      ],
    );
    await margay.call("models.assignRole", { role: "vision" });
  });

  test("a record-and-replay model streams a recorded turn without a request", async (context) => {
    await addHostedModel("gpt-6-luna");
    const page = await openSection(context, margay, "models");
    await clickButton(page, "Actions for gpt-6-luna");
    await page.getByRole("menuitem", { name: "Record and replay" }).click();
    await clickButton(page, "Save");
    await page.getByText("Records gpt-6-luna").waitFor();

    const script = await margay.installTestScript(GRANTS);
    context.after(() => script.remove());
    async function streamTurn(_, { collectChunks }) {
      let callCount = 0;
      const tools = [
        { name: "count", description: "Counts.", parameters: { type: "object" }, handler: () => ++callCount },
      ];
      const conversation = await CAT.agent.conversation.create({ model: "gpt-6-luna-replay", ephemeral: true, tools });
      const chunks = await collectChunks(await conversation.chatStream("Count"));
      const deltas = chunks.filter(({ type }) => type === "content_delta").map(({ content }) => content);
      return { callCount, deltas, error: chunks.find(({ type }) => type === "error")?.error };
    }
    const text = "The count is one. ".repeat(5);
    margay.model.reply({ toolCalls: [{ name: "count", arguments: {} }] }, text);
    await script.run(streamTurn);

    await page.getByRole("link", { name: "gpt-6-luna (replay)" }).click();
    await page.getByText("Recordings: 2").waitFor();
    await getField(page, "Replay only").check();
    await checkPage(page, "models-recording");
    await clickButton(page, "Save");
    await page.getByRole("listitem").getByText("Replay only").waitFor();
    await checkPage(page, "models-recording-list");
    const { callCount, deltas } = await script.run(streamTurn);
    assert.deepEqual([callCount, deltas.join(""), deltas.length > 1], [1, text, true]);

    await page.getByRole("link", { name: "gpt-6-luna (replay)" }).click();
    await clickButton(page, "Clear recordings");
    await page.getByText("Recordings: 0").waitFor();
    assert.match((await script.run(streamTurn)).error, /no recording of this request/);
    assert.equal(margay.model.requests.length, 2);
  });
});
