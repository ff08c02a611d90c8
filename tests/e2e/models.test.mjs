import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { API_KEY, suite, waitUntil } from "./support/index.mjs";
import { checkPage, clickButton, openSection } from "./support/pages.mjs";

const getField = (page, label) => page.getByLabel(label, { exact: true });
const getRow = (page, name) => page.getByRole("main").getByRole("listitem").filter({ hasText: name });
const waitForValidationError = (control) =>
  waitUntil(() =>
    control.evaluate(
      (element) =>
        element.ariaInvalid === "true" &&
        element === document.activeElement &&
        document.getElementById(element.getAttribute("aria-describedby")).textContent,
    ),
  );

const waitForPlaceholder = (input, expected) =>
  waitUntil(async () => (await input.getAttribute("placeholder")) === expected);

async function chooseAction(page, modelName, action) {
  await clickButton(page, `Actions for ${modelName}`);
  await page.getByRole("menuitem", { name: action }).click();
}

suite("the Models section", { models: [] }, (margay) => {
  const listModels = async () => (await margay.call("models.list")).models;

  /** Opens the form for a new model, and fills it in for the mock model server. */
  async function openFilledForm(context) {
    const page = await openSection(context, margay, "models/new");
    await getField(page, "Other").check();
    await getField(page, "Base URL").fill(margay.model.baseUrl);
    await page.getByLabel("API key").fill(API_KEY);
    await page.getByRole("combobox", { name: "Model" }).fill("scripted");
    await page.keyboard.press("Tab");
    return page;
  }

  beforeEach(async () => {
    margay.model.listedModels = [
      { id: "large-chat", contextWindow: 200_000 },
      { id: "small-chat", contextWindow: 32_000 },
    ];
    for (const { id } of await listModels()) await margay.call("models.remove", { id });
  });

  test("a draft's discovered context window is cleared when the model name changes", async (context) => {
    const page = await openSection(context, margay, "models/new");
    const [modelInput, contextWindowInput] = [
      page.getByRole("combobox", { name: "Model" }),
      page.getByLabel("Context window"),
    ];
    await getField(page, "vLLM").check();
    await getField(page, "Base URL").fill(margay.model.baseUrl);
    await page.getByLabel("API key").fill(API_KEY);
    await modelInput.click();
    await page.getByRole("option", { name: "small-chat" }).click();
    await page.getByRole("link", { name: "Models" }).first().click();
    await page.getByRole("link", { name: "Add a model" }).click();
    await waitForPlaceholder(contextWindowInput, "32,000");
    await modelInput.fill("unlisted");
    await waitForPlaceholder(contextWindowInput, "Automatic");
  });

  test("adds and tests a model selected from the server's list", async (context) => {
    const page = await openSection(context, margay, "models");
    await page.getByText("No models yet").waitFor();
    await checkPage(page, "models-empty");

    await page.getByRole("link", { name: "Add a model" }).click();
    await getField(page, "vLLM").check();
    await getField(page, "Base URL").fill(`${margay.model.baseUrl}/chat/completions/`);
    await page.getByLabel("API key").fill(` ${API_KEY} `);
    await page.getByRole("combobox", { name: "Model" }).click();
    await page.getByRole("option", { name: "small-chat" }).waitFor();
    await checkPage(page, "models-picking");
    await page.getByRole("option", { name: "small-chat" }).click();

    margay.model.reply("OK");
    await clickButton(page, "Test");
    await page.getByText("It works").waitFor();
    const [request] = margay.model.requests;
    assert.equal(request.headers.authorization, `Bearer ${API_KEY}`);
    assert.equal(request.body.model, "small-chat");

    await clickButton(page, "Save");
    await getRow(page, "small-chat").getByText("Default").waitFor();
    const [model] = await listModels();
    assert.deepEqual([model.preset, model.detected.contextWindow, model.hasKey], ["vllm", 32_000, true]);
    assert.equal(model.maxOutputTokens ?? null, null);
  });

  test("selects a model by keyboard, and keeps a manually entered context window", async (context) => {
    const page = await openFilledForm(context);
    const modelInput = page.getByRole("combobox", { name: "Model" });
    await page.getByText("Advanced").click();
    await modelInput.fill("LARGE");
    await page.getByRole("option", { name: "large-chat" }).waitFor();
    await modelInput.press("ArrowDown");
    await modelInput.press("Enter");
    await waitForPlaceholder(getField(page, "Context window"), "200,000");

    await getField(page, "Context window").fill("16k");
    await modelInput.fill("small-chat");
    await modelInput.press("Enter");
    await getRow(page, "small-chat").waitFor();
    assert.equal((await listModels())[0].contextWindow, 16_000);
  });

  test("changing the provider clears the key, and a missing key is reported", async (context) => {
    const page = await openFilledForm(context);
    await getField(page, "Anthropic").check();
    assert.equal(await getField(page, "API key").inputValue(), "");
    await clickButton(page, "Save");
    assert.match(await waitForValidationError(getField(page, "API key")), /needs an API key/);
    await checkPage(page, "models-hosted");
  });

  test("a failed connection test shows the status and the provider's message, without the key", async (context) => {
    const page = await openFilledForm(context);
    margay.model.reply({ status: 401, body: { error: { message: `Browser calls are not allowed for ${API_KEY}` } } });
    await clickButton(page, "Test");
    const errorText = await page.getByRole("alert").textContent();
    assert.match(errorText, /refused access.*401.*Browser calls are not allowed/);
    assert.ok(!errorText.includes(API_KEY));
    await checkPage(page, "models-failed");

    await page.getByLabel("API key").fill("another");
    await page.getByRole("alert").waitFor({ state: "detached" });
  });

  test("a failed model listing shows the cause, and a model name can still be entered", async (context) => {
    margay.site.route("/v1/models", { status: 403, body: { error: { message: "Listing is switched off" } } });
    const page = await openSection(context, margay, "models/new");
    await getField(page, "Other").check();
    await getField(page, "Base URL").pressSequentially(margay.site.url("/v1"));
    await page.getByLabel("API key").fill(API_KEY);
    assert.equal(margay.site.requests.length, 0);
    await page.getByRole("combobox", { name: "Model" }).fill("private");
    await page.getByText(/did not load.*Listing is switched off/).waitFor();
    await clickButton(page, "Save");
    await getRow(page, "private").waitFor();
  });

  test("advanced settings are validated, preserved when invalid, and sent", async (context) => {
    const page = await openFilledForm(context);
    await page.getByText("Advanced").click();
    await getField(page, "Display name").fill("<b>Mine</b>");
    await getField(page, "Id for scripts").fill("team/fast");
    await getField(page, "Thinking").selectOption("off");
    await getField(page, "Reads images").check();
    await clickButton(page, "Add a header");
    await getField(page, "Extra headers: name 1").fill("X-Team");
    await getField(page, "Extra headers: value 1").fill("blue-secret");

    for (const [label, invalidValue, expectedError, validValue] of [
      ["Context window", "lots", /whole number/, "１２８,０００"],
      ["Output limit", "1M", /fit in the context window/, "4.5k"],
      ["Extra body fields", "{enable_thinking: false}", /not valid JSON/, "{}"],
      ["Extra body fields", "[]", /JSON object/, "{}"],
      ["Extra body fields", '{"stream": false}', /sets "stream" itself/, '{"enable_thinking": false}'],
      ["Input", "cheap", /such as 0\.15/, "$0.15"],
      ["Output", "", /both/, ".6"],
    ]) {
      await getField(page, label).fill(invalidValue);
      await page.getByText("Advanced").click();
      await clickButton(page, "Save");
      assert.match(await waitForValidationError(getField(page, label)), expectedError);
      assert.equal(await getField(page, label).inputValue(), invalidValue);
      await getField(page, label).fill(validValue);
    }
    await checkPage(page, "models-advanced");
    await clickButton(page, "Save");

    margay.model.reply("OK");
    await clickButton(page, "Test <b>Mine</b>");
    await page.getByText("<b>Mine</b> works").waitFor();
    const [{ headers, body }] = margay.model.requests;
    assert.deepEqual([headers["x-team"], body.enable_thinking], ["blue-secret", false]);
    const [{ id, thinking, vision, contextWindow, maxOutputTokens, price }] = await listModels();
    assert.deepEqual(
      [id, thinking, vision, contextWindow, maxOutputTokens, price.input, price.output],
      ["team/fast", "off", true, 128_000, 4500, 0.15, 0.6],
    );
  });

  test("editing shows no secret, and keeps the stored ones", async (context) => {
    await margay.addModel({ id: "team/50%", name: "Team", headers: { "X-Team": "blue-secret" } });
    const page = await openSection(context, margay, "models");
    await page.getByRole("link", { name: "Team" }).click();
    await page.getByText("Advanced").click();
    assert.equal(await page.getByLabel("API key").inputValue(), "");
    assert.equal(await getField(page, "Extra headers: value 1").inputValue(), "");
    await checkPage(page, "models-edit");
    await getField(page, "Display name").fill("Renamed");
    await getField(page, "Id for scripts").fill("renamed");
    await clickButton(page, "Save");

    margay.model.reply({ status: 404, body: { error: { message: "That model was retired" } } });
    await clickButton(page, "Test Renamed");
    await page.getByRole("dialog").getByText("That model was retired").waitFor();
    await checkPage(page, "models-dialog");
    const [{ headers }] = margay.model.requests;
    assert.deepEqual([headers.authorization, headers["x-team"]], [`Bearer ${API_KEY}`, "blue-secret"]);
    assert.equal((await margay.call("models.list")).defaultId, "renamed");
  });

  test("a saved key can be deleted", async (context) => {
    await margay.addModel({ id: "team", name: "Team" });
    const page = await openSection(context, margay, "models");
    await page.getByRole("link", { name: "Team" }).click();
    await page.getByLabel("Delete the saved key").check();
    await checkPage(page, "models-drop-key");
    await clickButton(page, "Save");
    margay.model.reply("ok");
    await clickButton(page, "Test Team");
    assert.equal((await margay.model.request(0)).headers.authorization, undefined);
    assert.equal((await margay.call("models.list")).models[0].hasKey, false);
  });

  test("sets the default model by keyboard, and reflects external changes", async (context) => {
    await margay.addModel({ id: "everyday", name: "Everyday", preset: "openrouter" });
    const page = await openSection(context, margay, "models");
    await getRow(page, "Everyday").waitFor();
    await margay.addModel({ id: "local", name: "On this computer", preset: "llamacpp", vision: false });
    await margay.addModel({ id: "long".repeat(30), name: "A very long name ".repeat(8) });

    await page.getByRole("button", { name: "Actions for On this computer" }).press("Enter");
    await page.getByRole("menuitem", { name: "Make it the default" }).and(page.locator(":focus")).waitFor();
    await page.keyboard.press("Enter");
    await getRow(page, "On this computer").getByText("Default", { exact: true }).waitFor();
    assert.equal((await margay.call("models.list")).defaultId, "local");
    await checkPage(page, "models-full");
  });

  test("a removal can be undone until its toast closes", async (context) => {
    await margay.addModel({ id: "one", name: "One" });
    const page = await openSection(context, margay, "models");
    for (const undoRemoval of [() => clickButton(page, "Undo"), () => page.keyboard.press("Control+z")]) {
      await chooseAction(page, "One", "Remove");
      await page.getByText("No models yet").waitFor();
      await undoRemoval();
      await getRow(page, "One").waitFor();
    }
    assert.equal((await listModels())[0].hasKey, true);

    await chooseAction(page, "One", "Remove");
    await checkPage(page, "models-removed");
    await page.mouse.move(0, 0);
    await page.getByText("Removed One").waitFor({ state: "detached" });
    await waitUntil(async () => (await listModels()).length === 0);
  });

  test("a removal is stored before its toast shows, even if the worker was stopped", async (context) => {
    await margay.addModel({ id: "one", name: "One" });
    const page = await openSection(context, margay, "models");
    await getRow(page, "One").waitFor();
    await margay.killWorker();
    await chooseAction(page, "One", "Remove");
    await page.getByText("Removed One").waitFor();
    assert.deepEqual(await listModels(), []);
  });

  test("a pending removal does not delete a new model with the same id", async (context) => {
    await margay.addModel({ id: "scripted", name: "Old" });
    const page = await openSection(context, margay, "models");
    await chooseAction(page, "Old", "Remove");
    await page.getByRole("link", { name: "Add a model" }).click();
    await getField(page, "Other").check();
    await getField(page, "Base URL").fill(margay.model.baseUrl);
    await page.getByRole("combobox", { name: "Model" }).fill("scripted");
    await page.keyboard.press("Enter");
    await getRow(page, "scripted").waitFor();
    assert.deepEqual(
      (await listModels()).map(({ id, name }) => [id, name]),
      [["scripted", "scripted"]],
    );
  });

  test("an unknown route shows an error, and the narrow-layout menu navigates back", async (context) => {
    const page = await openSection(context, margay, "models/edit/gone%");
    await page.getByText("No model has this id").waitFor();
    await page.goto(margay.browser.getExtensionUrl("manage.html#/nowhere"));
    await page.getByText("There is no page at this address").waitFor();

    await page.setViewportSize({ width: 360, height: 740 });
    await clickButton(page, "Menu");
    await checkPage(page, "shell-menu");
    await page.getByRole("link", { name: "Models", exact: true }).click();
    await page.getByText("No models yet").waitFor();
    assert.equal(await page.title(), "Models · Margay");
  });
});
