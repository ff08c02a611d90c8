// Configures each kind of secret, makes every server echo its requests, and searches all outputs for leaked secrets.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { strFromU8, unzipSync } from "fflate";
import { suite, waitUntil } from "./support/index.mjs";
import { clickButton, openSection } from "./support/pages.mjs";
import { createMinimalMcpHandler } from "./support/plain-mcp.mjs";
import { readProfile } from "./support/profile.mjs";
import { respondToPrompt } from "./support/prompts.mjs";

const SECRET_KINDS = [
  "modelKey",
  "modelHeader",
  "modelPath",
  "modelQuery",
  "searchKey",
  "mcpToken",
  "mcpHeader",
  "mcpPath",
  "mcpQuery",
];
const secrets = Object.fromEntries(SECRET_KINDS.map((kind) => [kind, `planted-${kind}-0123456789`]));
/** A secret in a URL's path or query may appear on the page where the user edits that URL. */
const isOwnUrlField = (kind, source) => /Path|Query/.test(kind) && source.startsWith(`page ${/^[a-z]+/.exec(kind)}`);

const ECHO_PREFIX = "You sent";
const formatEcho = ({ url, headers }) => `${ECHO_PREFIX} ${JSON.stringify({ url, headers })}`;
const createEchoHandler = (status) => (request) => ({ status, body: { error: { message: formatEcho(request) } } });
const createMidStreamError = (request) => ({
  raw: [
    'data: {"choices":[{"delta":{"content":"a"}}]}\n\n',
    `data: ${JSON.stringify(createEchoHandler()(request).body)}\n\n`,
  ],
});
const echoMcpHandler = createMinimalMcpHandler({
  "tools/list": (_, request) => ({
    tools: ["works", "fails"].map((name) => ({ name, description: formatEcho(request) })),
  }),
  "tools/call": ({ name }, request) => ({
    content: [{ type: "text", text: formatEcho(request) }],
    isError: name === "fails",
  }),
  "prompts/list": (_, request) => ({ prompts: [{ name: "p", description: formatEcho(request) }] }),
});

/** Runs in a userscript. Every field of the result except `rest` contains a server's echo. */
async function collectScriptVisibleData(_, { captureError, collectChunks, sleep }) {
  const { conversation, model, mcp, task } = CAT.agent;
  const chat = await conversation.create({ id: "c" });
  const chatError = await captureError(chat.chat("refused"));
  const streamChunks = await collectChunks(chat.chatStream("broken off"));
  const [searchResult, mcpResult, mcpError] = (await chat.chat("use tools")).toolCalls;
  const { id } = await task.create({ name: "Task", crontab: "0 0 1 6 *", prompt: "refused" });
  await task.runNow(id);
  while ((await task.listRuns(id))[0].status === "running") await sleep(25);
  return {
    refusal: chatError,
    stream: streamChunks,
    mcpResult,
    mcpError,
    mcpTools: await mcp.listTools("echoing"),
    mcpPrompts: await mcp.listPrompts("echoing"),
    mcpFailure: await captureError(mcp.testConnection("failing")),
    mcpServers: await mcp.listServers(),
    taskRuns: await task.listRuns(id),
    messages: await chat.getMessages(),
    rest: [
      searchResult,
      await model.list(),
      await model.getSummary(),
      GM_info,
      Object.keys(globalThis),
      document.documentElement.outerHTML,
    ],
  };
}

suite("secrets", { models: [] }, (margay) => {
  /** Saves every secret. Returns the error messages of the model form's connection test and model listing. */
  async function configureSecrets() {
    const { site } = margay;
    const createSecretUrl = (base) => `${base}/${secrets.modelPath}/v1?token=${secrets.modelQuery}`;
    const baseUrl = createSecretUrl(new URL(margay.model.baseUrl).origin);
    const model = {
      wire: "openai",
      model: "scripted",
      apiKey: secrets.modelKey,
      headers: { "x-team": secrets.modelHeader },
      baseUrl,
    };
    await margay.addModel(model);
    site.route("/res/v1/web/search", createEchoHandler(401));
    await margay.call("search.save", { engine: "brave", baseUrl: site.url("/"), apiKey: secrets.searchKey });
    for (const [name, handler] of Object.entries({ echoing: echoMcpHandler, failing: createEchoHandler(500) })) {
      const url = `${site.route(`/${name}/${secrets.mcpPath}`, handler)}?token=${secrets.mcpQuery}`;
      await margay.call("mcp.add", { name, url, apiKey: secrets.mcpToken, headers: { "x-a": secrets.mcpHeader } });
    }

    const getErrorMessage = (method, model) => margay.call(method, { model }).catch(({ message }) => message);
    margay.model.reply(createEchoHandler(401));
    site.route(`/${secrets.modelPath}/v1/models`, createEchoHandler(401));
    return {
      modelTest: await getErrorMessage("models.test", model),
      modelList: await getErrorMessage("models.discover", { ...model, baseUrl: createSecretUrl(site.url("")) }),
    };
  }

  async function readPageContent(page, path, expectedText = "") {
    await page.goto("about:blank");
    await page.goto(margay.browser.getExtensionUrl(path), { waitUntil: "networkidle" });
    await waitUntil(async () => (await page.content()).includes(expectedText), {
      description: `"${expectedText}" in ${path}`,
    });
    assert.equal(await page.getByText("There is no page at this address").count(), 0, path);
    return page.evaluate(() => [
      document.body.outerHTML,
      [...document.querySelectorAll("input, textarea")].map(({ value }) => value),
    ]);
  }

  test("are sent only to their own service", async (testContext) => {
    const logs = [];
    const { context } = margay.browser;
    const [worker] = context.serviceWorkers();
    for (const emitter of [context, worker]) emitter.on("console", (message) => logs.push(message.text()));
    const formErrors = await configureSecrets();

    const calls = ["web_search", "mcp_echoing_works", "mcp_echoing_fails"].map((name) => ({
      name,
      arguments: { query: "q" },
    }));
    margay.model.reply(
      createEchoHandler(401),
      createMidStreamError,
      ...calls.map((call) => ({ toolCalls: [call] })),
      "done",
      createEchoHandler(401),
    );
    const script = await margay.installTestScript(
      ["conversation", "model", "mcp", "task"].map((api) => `@grant CAT.agent.${api}`),
    );
    const { result } = await script.start(collectScriptVisibleData);
    const prompts = [];
    for (const _ of calls) prompts.push(await respondToPrompt(margay, "Allow once"));
    const { rest: otherData, ...scriptEchoes } = await result;

    const page = await openSection(testContext, margay, "backup");
    const [file] = await Promise.all([page.waitForEvent("download"), clickButton(page, "Download a backup")]);
    const exchanges = await margay.call("inspector.list");
    const exportConversation = (format) =>
      margay.call("history.export", { conversation: { id: "c" }, format }, { as: script.id });
    const readStorage = () =>
      page.evaluate(() => Promise.all([chrome.storage.session.get(), chrome.storage.local.get()]));
    const sections = await page.locator("nav a").evaluateAll((links) => links.map(({ hash }) => hash.slice(2)));
    const echoes = {
      ...formErrors,
      ...scriptEchoes,
      modelRequests: margay.model.requests.map(({ text }) => text),
      inspector: [exchanges, await Promise.all(exchanges.map(({ id }) => margay.call("inspector.request", { id })))],
      inspectedResponses: await Promise.all(exchanges.map(({ id }) => margay.call("inspector.response", { id }))),
      backup: Object.values(unzipSync(await readFile(await file.path()))).map((bytes) => strFromU8(bytes)),
      markdownExport: await exportConversation("markdown"),
      jsonExport: await exportConversation("json"),
      extensionStorage: await waitUntil(
        async () => JSON.stringify(await readStorage()).includes(ECHO_PREFIX) && readStorage(),
      ),
      sidePanel: await readPageContent(page, `chat.html#/${script.id}/c`, ECHO_PREFIX),
    };
    const findSourcesContaining = (sources, text) =>
      Object.keys(sources).filter((name) => JSON.stringify(sources[name]).includes(text));
    assert.deepEqual(
      findSourcesContaining(echoes, ECHO_PREFIX),
      Object.keys(echoes),
      "the outputs that contain an echo",
    );

    const sources = { ...echoes, rest: otherData, prompts, logs };
    assert.ok(sections.includes("inspector"), "the sidebar's links");
    for (const section of [...sections, "models/edit/openai"]) {
      sources[`page ${section}`] = await readPageContent(page, `manage.html#/${section}`);
    }
    await worker.evaluate(() => console.warn("worker console marker"));
    await waitUntil(() => logs.includes("worker console marker"));

    const { records } = await readProfile(margay);
    const scriptSecret = JSON.parse(records[`script/${script.id}/`]).secret;
    const receivedText = [...margay.model.requests, ...margay.site.requests].map(formatEcho).join();
    const leaks = Object.entries({ ...secrets, scriptSecret }).flatMap(([kind, value]) => {
      assert.equal(receivedText.includes(value), kind !== "scriptSecret", `${kind} at the servers`);
      return findSourcesContaining(sources, value)
        .filter((source) => !isOwnUrlField(kind, source))
        .map((source) => `${kind} in ${source}`);
    });
    assert.deepEqual(leaks, []);
  });
});
