import assert from "node:assert/strict";
import { after, afterEach, before, test } from "node:test";
import { BOTH_BROWSERS, suite, waitUntil } from "./support/index.mjs";
import { MCP_TOKEN, PIXEL_PNG_BASE64, startMcpServer } from "./support/mcp.mjs";
import { checkPage, openSection } from "./support/pages.mjs";
import { respondToPrompt } from "./support/prompts.mjs";
import { queueToolCalls, runToolTurn } from "./support/tools.mjs";

const GRANTS = ["@grant CAT.agent.mcp", "@grant CAT.agent.conversation", "@grant CAT.agent.opfs"];

/** Calls each `[method, ...arguments]` in order, and returns the result or error code of each. */
async function callMcpMethods(calls) {
  const results = [];
  for (const [method, ...args] of calls) {
    results.push(
      await CAT.agent.mcp[method](...args).then(
        (result) => result ?? null,
        ({ errorCode }) => errorCode,
      ),
    );
  }
  return results;
}

suite("MCP", BOTH_BROWSERS, (margay, browser) => {
  const chromiumOnly = { skip: browser !== "chromium" };
  let mcpServer;
  before(async () => {
    mcpServer = await startMcpServer();
  });
  after(() => mcpServer.close());
  afterEach(async () => {
    for (const { id } of await margay.call("mcp.list")) await margay.call("mcp.remove", { id });
    mcpServer.requests.length = 0;
  });
  const createConfig = (path = "/stream") => ({
    name: "Docs",
    url: mcpServer.url(path),
    apiKey: MCP_TOKEN,
    headers: { "X-Team": "blue" },
  });

  async function runWithPrompts(fn, args, ...buttonNames) {
    const script = await margay.installTestScript(GRANTS, fn);
    const { tab, result } = await script.start(fn, args);
    const prompts = [];
    for (const buttonName of buttonNames) prompts.push(await respondToPrompt(margay, buttonName));
    const results = await result;
    await tab.close();
    await script.remove();
    return { results, prompts };
  }

  test("sends no Origin header to a local server, which may reject an extension's origin", async () => {
    await margay.call("mcp.add", { ...createConfig(), url: mcpServer.url("/json", "127.0.0.1") });
    assert.deepEqual([...new Set(mcpServer.requests.map(({ headers }) => headers.origin))], [undefined]);
  });

  for (const path of ["/stream", "/json"]) {
    test(`a script lists and tests the server at ${path}, and never receives its credentials`, async () => {
      await margay.call("mcp.add", createConfig(path));
      mcpServer.expireSessions();
      const calls = [
        ["listServers"],
        ["getServer", "docs"],
        ["testConnection", "docs"],
        ["listTools", "docs"],
        ["listPrompts", "docs"],
        ["getServer", "x"],
        ["listTools", "x"],
      ];
      const { results } = await runWithPrompts(callMcpMethods, calls);
      const [servers, server, testResult, tools, prompts, ...unknown] = results;
      assert.deepEqual([servers, testResult, unknown], [[server], null, [null, "invalid_argument"]]);
      assert.deepEqual([server.url, server.hasApiKey, server.headerNames], [mcpServer.url(path), true, ["X-Team"]]);
      assert.deepEqual([tools[0].agentName, tools[0].inputSchema.required], ["mcp_docs_math_add", ["a", "b"]]);
      assert.deepEqual([prompts[0].serverId, prompts[0].name], ["docs", "greet"]);
      assert.doesNotMatch(JSON.stringify(results), /mcp-secret|blue/);
      const { headers } = mcpServer.requests.at(-1);
      assert.deepEqual([headers["x-team"], headers["mcp-protocol-version"]], ["blue", "2025-11-25"]);
      assert.equal(mcpServer.count("initialize"), path === "/json" ? 1 : 2);
    });
  }

  test(
    "a script adds, updates and removes a server only with consent, and reads its own without a prompt",
    chromiumOnly,
    async () => {
      const duplicateCall = (...call) => [call, call];
      const calls = [
        ...duplicateCall("addServer", createConfig()),
        ["listResources", "docs"],
        ["readResource", "docs", "note://one"],
        ["getPrompt", "docs", "greet", { who: "Ada" }],
        ["readResource", "docs", "note://none"],
        ...duplicateCall("updateServer", "docs", { name: "Renamed" }),
        ...duplicateCall("removeServer", "docs"),
      ];
      const { results, prompts } = await runWithPrompts(
        callMcpMethods,
        calls,
        ...Array(3).fill(["Don't allow", "Allow once"]).flat(),
      );
      const [
        addError,
        addedServer,
        resources,
        resource,
        messages,
        missingResourceError,
        updateError,
        updatedServer,
        removeError,
      ] = results;
      assert.deepEqual([addError, updateError, removeError], Array(3).fill("permission_denied"));
      assert.ok(prompts[0].includes(mcpServer.url("/stream")));
      assert.deepEqual(
        [addedServer.toolNames.length, updatedServer.name, missingResourceError],
        [4, "Renamed", "api_error"],
      );
      assert.deepEqual(
        resources.map(({ uri }) => uri),
        ["note://one", "note://two"],
      );
      assert.deepEqual([resource.contents[0].text, messages[0].content.text], ["First", "Hello, Ada"]);
      assert.deepEqual(await margay.call("mcp.list"), []);
      await waitUntil(() => mcpServer.count("DELETE"));
    },
  );

  test("reading with the user's credentials requires a prompt", chromiumOnly, async () => {
    await margay.call("mcp.add", createConfig());
    const readCall = ["readResource", "docs", "note://one"];
    const calls = [["listResources", "docs"], ["getPrompt", "docs", "greet"], readCall, readCall];
    const { results } = await runWithPrompts(callMcpMethods, calls, ...Array(3).fill("Don't allow"), "Allow once");
    assert.deepEqual(results.slice(0, 3), Array(3).fill("permission_denied"));
    assert.deepEqual([results[3].contents[0].text, mcpServer.count("resources/read")], ["First", 1]);
  });

  test("each tool call opens a prompt that shows its arguments", chromiumOnly, async () => {
    await margay.call("mcp.add", createConfig());
    const addCall = ["mcp_docs_math_add", { a: 2, b: 40 }];
    queueToolCalls(margay, addCall, addCall, ["use_tool", { name: "mcp_docs_fail", arguments: "{}" }]);
    const { results, prompts } = await runWithPrompts(runToolTurn, null, "Don't allow", "Allow once", "Allow once");
    assert.match(prompts[0], /math\.add.+{\n {2}"a": 2,\n {2}"b": 40\n}/s);
    assert.match(results[0].error, /did not allow/);
    assert.deepEqual(results.slice(1), ["42", { error: "fail failed: [hidden] is out of paper" }]);
    assert.equal(mcpServer.count("tools/call"), 2);
  });

  test("an image becomes an attachment", chromiumOnly, async () => {
    await margay.call("mcp.add", createConfig());
    queueToolCalls(margay, ["mcp_docs_draw", {}]);
    async function callDrawTool() {
      const { toolCalls } = await (await CAT.agent.conversation.create()).chat("go");
      const [attachment] = toolCalls[0].attachments;
      const { data } = await CAT.agent.opfs.readAttachment(attachment.id);
      return [attachment.mimeType, (await data.bytes()).toBase64()];
    }
    assert.deepEqual((await runWithPrompts(callDrawTool, null, "Allow once")).results, ["image/png", PIXEL_PNG_BASE64]);
  });

  test("stopping a turn cancels its call at the server", chromiumOnly, async () => {
    await margay.call("mcp.add", createConfig());
    queueToolCalls(margay, ["mcp_docs_hang", {}]);
    const script = await margay.installTestScript(GRANTS, runToolTurn);
    const { tab, result } = await script.start(runToolTurn);
    result.catch(() => {});
    await respondToPrompt(margay, "Allow once");
    await waitUntil(() => mcpServer.count("tools/call"));
    await tab.close();
    await waitUntil(() => mcpServer.count("notifications/cancelled"));
    await script.remove();
  });

  test("a redirect is not followed with the credentials", async () => {
    margay.site.route("/mcp", { status: 307, headers: { location: mcpServer.url("/stream", "other.test") } });
    const { error } = await margay.call("mcp.add", { ...createConfig(), url: margay.site.url("/mcp") });
    assert.match(error, /redirects/);
    assert.equal(mcpServer.count("initialize"), 0);
  });

  test("the user adds, edits, tests and removes a server", chromiumOnly, async (context) => {
    const page = await openSection(context, margay, "mcp");
    await page.getByText("No MCP servers yet").waitFor();
    await checkPage(page, "mcp-empty");
    await page.getByRole("link", { name: "Add a server" }).click();
    await page.getByLabel("Name").fill("Docs");
    await page.getByLabel("Address").fill("npx some-server");
    const saveForm = () => page.getByRole("button", { name: "Save" }).click();
    await saveForm();
    await page.getByText("Give the server's Streamable HTTP address").waitFor();
    await page.getByLabel("Address").fill(mcpServer.url("/stream"));
    await saveForm();
    await page.getByText("Check its token").waitFor();
    await margay.call("mcp.add", { ...createConfig("/json"), name: "Issue tracker" });
    await page.getByText("Tools: 4").waitFor();
    await checkPage(page, "mcp-list");
    await page.getByRole("link", { name: "Docs" }).click();
    await page.getByLabel("Token", { exact: true }).fill(MCP_TOKEN);
    await saveForm();
    await page.getByRole("link", { name: "Docs" }).click();
    await page.getByText("math.add").waitFor();
    await checkPage(page, "mcp-server");
    await saveForm();
    await page.getByRole("button", { name: "Test Docs" }).click();
    await page.getByText("Docs answered").waitFor();
    await page.getByRole("button", { name: "Remove Docs" }).click();
    await page.getByRole("link", { name: "Docs" }).waitFor({ state: "detached" });
  });
});
