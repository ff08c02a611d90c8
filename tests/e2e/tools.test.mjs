import assert from "node:assert/strict";
import { before, test } from "node:test";
import { BOTH_BROWSERS, suite, waitUntil } from "./support/index.mjs";
import { checkPage, openSection } from "./support/pages.mjs";
import { clickPromptButton, respondToPrompt, waitForPrompt } from "./support/prompts.mjs";
import { queueToolCalls, runToolTurn } from "./support/tools.mjs";

const GRANTS = ["@grant CAT.agent.conversation", "@grant CAT.agent.opfs"];
const ARTICLE_PAGE = { body: "<h1>Tides</h1><p>High at <a href='/noon'>noon</a>.</p><script>1</script>" };
const createRedirect = (location) => ({ status: 302, headers: { location } });
const isDenied = ({ error }) => /did not allow/.test(error);

suite("tools that run without a prompt", BOTH_BROWSERS, (margay) => {
  const meta = [...GRANTS, "@connect declared.test"];

  test("web_fetch reads a declared host as Markdown, without cookies, following same-host redirects", async () => {
    margay.site.servePage("/tides", { ...ARTICLE_PAGE, headers: { "set-cookie": "session=SECRET" } });
    margay.site.route("/moved", createRedirect("/tides"));
    await (await margay.browser.open(margay.site.url("/tides", "declared.test"))).close();
    queueToolCalls(
      margay,
      ["web_fetch", { url: margay.site.url("/moved", "declared.test") }],
      ["web_fetch", { url: "file:///etc/hostname" }],
    );
    const [page, fileUrlResult] = await margay.run(runToolTurn, null, { meta });
    assert.match(page.content, /Tides[\s\S]*\[noon\]\(http:\/\/declared.test:\d+\/noon\)/);
    assert.match(page.final_url, /\/tides$/);
    assert.equal(margay.site.requests.findLast(({ path }) => path === "/tides").headers.cookie, undefined);
    assert.match(fileUrlResult.error, /http/);
  });

  test("get_tab_content reads the script's own page", async () => {
    queueToolCalls(margay, ["get_tab_content", {}], ["get_tab_content", { selector: "h1", max_length: 5 }]);
    const [fullContent, partialContent] = await margay.run(runToolTurn, null, { page: ARTICLE_PAGE });
    assert.match(fullContent.content, /High at/);
    assert.deepEqual([partialContent.content, partialContent.truncated], ["# Tid", true]);
  });

  test("a conversation writes, reads, lists and deletes its own files, and path traversal is rejected", async () => {
    queueToolCalls(
      margay,
      ["opfs_write", { path: "notes/a.txt", content: "old" }],
      ["use_tool", { name: "opfs_write", arguments: '{"path":"notes/a.txt","content":"one\\ntwo\\nthree"}' }],
      ["opfs_read", { path: "notes/a.txt", offset: 2, limit: 1 }],
      ["opfs_list", { path: "notes" }],
      ["opfs_read", { path: "../owner/a.txt" }],
      ["opfs_delete", { path: "notes" }],
      ["opfs_list", {}],
    );
    const [, , readResult, listResult, traversalResult, , listAfterDelete] = await margay.run(runToolTurn);
    assert.deepEqual(
      [readResult.content, readResult.totalLines, listResult, listAfterDelete],
      ["two\n", 3, [{ type: "file", name: "a.txt", size: 13 }], []],
    );
    assert.match(traversalResult.error, /"\.\."/);
  });

  test("the task list persists across tool calls", async () => {
    queueToolCalls(
      margay,
      ["create_task", { subject: "one" }],
      ["create_task", { subject: "two" }],
      ["update_task", { task_id: "2", status: "completed" }],
      ["delete_task", { task_id: "1" }],
      ["get_task", { task_id: "1" }],
      ["list_tasks", {}],
    );
    const [deletedTaskResult, taskList] = (await margay.run(runToolTurn)).slice(-2);
    assert.match(deletedTaskResult.error, /no such task/);
    assert.deepEqual(taskList, [{ id: "2", subject: "two", description: "", status: "completed" }]);
  });

  test("a sub-agent starts with an empty context, calls tools and returns its result", async () => {
    margay.model.reply(
      { toolCalls: [{ name: "agent", arguments: { prompt: "SUB-TASK", type: "researcher" } }] },
      { toolCalls: [{ name: "get_tab_content" }] },
      "REPORT",
      "done",
    );
    assert.deepEqual(await margay.run(runToolTurn, { system: "PARENT" }, { page: ARTICLE_PAGE }), ["REPORT"]);
    assert.match(margay.model.requests[2].text, /SUB-TASK.*High at/s);
    assert.doesNotMatch(margay.model.requests[1].text, /PARENT|ask_user|opfs_write/);
  });

  test("CAT.agent.opfs stores text and bytes", async () => {
    const result = await margay.run(
      async (_, { captureError }) => {
        const { write, read, list, delete: remove } = CAT.agent.opfs;
        await write("d/a.txt", "你好");
        await write("d/b.png", new Uint8Array([0, 255]));
        const { data, mimeType } = await read("d/b.png", "blob");
        const { blobUrl } = await read("d/a.txt", "bloburl");
        const results = [
          (await read("d/a.txt")).content,
          data.size,
          mimeType,
          blobUrl.split(":")[0],
          (await list("d")).length,
        ];
        return [...results, await remove("d"), (await captureError(read("d/a.txt"))).status];
      },
      null,
      { meta },
    );
    assert.deepEqual(result, ["你好", 2, "image/png", "blob", 2, { success: true }, 404]);
  });

  test("a file that has changed on disk is rejected with an error code", async () => {
    const errorSummaries = await margay.run(
      async (_, { captureError }) => {
        const handle = await (await navigator.storage.getDirectory()).getFileHandle("stale", { create: true });
        const writable = await handle.createWritable();
        await writable.write("text");
        await writable.close();
        const file = await handle.getFile();
        await (await navigator.storage.getDirectory()).removeEntry("stale");
        const conversation = await CAT.agent.conversation.create();
        const errors = [
          await captureError(CAT.agent.opfs.write("a", file)),
          await captureError(conversation.upload(file)),
        ];
        return errors.map(({ errorCode, message }) => [errorCode, message.includes("could not be read")]);
      },
      null,
      { meta: ["@grant CAT.agent.conversation", "@grant CAT.agent.opfs"] },
    );
    assert.deepEqual(errorSummaries, Array(2).fill(["invalid_argument", true]));
  });
});

suite("tools that prompt the user", (margay) => {
  let script;
  const startTurn = async (options) => {
    const { result, tab } = await script.start(runToolTurn, null, options);
    return { result: result.finally(() => tab.close()) };
  };
  /** Runs `call` twice: denied, then allowed. Returns the text of the first prompt and both results. */
  async function denyThenAllow(call, afterDenial = () => {}) {
    queueToolCalls(margay, call, call);
    const { result } = await startTurn();
    const promptText = await respondToPrompt(margay, "Don't allow");
    const secondPrompt = await waitForPrompt(margay);
    await afterDenial();
    await clickPromptButton(secondPrompt, "Allow once");
    const [deniedResult, allowedResult] = await result;
    assert.ok(isDenied(deniedResult) && promptText.includes("Helper") && promptText.includes(call[0]), promptText);
    return { promptText, deniedResult, allowedResult };
  }
  const wasRequested = (host) =>
    margay.site.requests.some((request) => request.host === host && request.path === "/tides");
  async function openOtherTab(context, path) {
    margay.site.servePage(path, ARTICLE_PAGE);
    const page = await margay.browser.open(margay.site.url(path, "other.test"));
    context.after(() => page.close());
    const worker = margay.browser.context.serviceWorkers().at(-1);
    const [{ id }] = await worker.evaluate((url) => chrome.tabs.query({ url }), `*://other.test${path}`);
    return { page, id, isActive: () => worker.evaluate(async (id) => (await chrome.tabs.get(id)).active, id) };
  }

  before(async () => {
    script = await margay.installTestScript(
      [...GRANTS, "@name Helper", "@connect declared.test", "@connect *", "@connect self"],
      runToolTurn,
    );
    margay.site.servePage("/tides", ARTICLE_PAGE);
  });

  test("web_fetch of a host under @connect *", async () => {
    const url = margay.site.url("/tides?q=1", "stranger.test");
    const { promptText, allowedResult } = await denyThenAllow(["web_fetch", { url }], () =>
      assert.ok(!wasRequested("stranger.test")),
    );
    assert.ok(promptText.includes(url) && allowedResult.content.includes("High at"));
  });

  test("web_fetch of a redirect's target", async () => {
    margay.site.route("/away", createRedirect(margay.site.url("/tides", "target.test")));
    const call = ["web_fetch", { url: margay.site.url("/away", "declared.test") }];
    const { promptText, allowedResult } = await denyThenAllow(call, () => assert.ok(!wasRequested("target.test")));
    assert.ok(promptText.includes("target.test") && allowedResult.content.includes("High at"));
  });

  test("web_fetch of the page's own origin, where closing the prompt denies the call", async () => {
    const call = ["web_fetch", { url: margay.site.url("/tides", "own.test") }];
    queueToolCalls(margay, call, call);
    const { result } = await startTurn({ host: "own.test" });
    const prompt = await waitForPrompt(margay);
    await checkPage(prompt, "prompt-permission");
    await prompt.close();
    const secondPrompt = await waitForPrompt(margay);
    assert.ok(!wasRequested("own.test"));
    await clickPromptButton(secondPrompt, "Allow once");
    assert.deepEqual((await result).map(isDenied), [true, false]);
  });

  test('"Always allow" and "Never allow" are stored per site, and can be listed and revoked', async (context) => {
    const [allowedCall, deniedCall] = ["good.test", "bad.test"].map((host) => [
      "web_fetch",
      { url: margay.site.url("/tides", host) },
    ]);
    const page = await openSection(context, margay, "permissions");
    await page.getByText("No standing answers").waitFor();
    await checkPage(page, "permissions-empty");
    queueToolCalls(margay, allowedCall, deniedCall, allowedCall, deniedCall);
    const { result } = await startTurn();
    await respondToPrompt(margay, "Always allow");
    await respondToPrompt(margay, "Never allow");
    assert.deepEqual((await result).map(isDenied), [false, true, false, true]);

    await page.getByText("Never allowed").waitFor();
    await checkPage(page, "permissions");
    await page.getByRole("button", { name: /Revoke web_fetch on good/ }).click();
    await page.getByRole("button", { name: "Dismiss" }).click();
    await waitUntil(async () => (await margay.call("permissions.list")).length === 1);
    await denyThenAllow(allowedCall);
  });

  test("reading, listing, activating and closing other tabs", async (context) => {
    const { page, id: tab_id, isActive } = await openOtherTab(context, "/private");
    const readResult = await denyThenAllow(["get_tab_content", { tab_id }]);
    assert.ok(readResult.promptText.includes(page.url()) && readResult.allowedResult.content.includes("High at"));
    assert.doesNotMatch(readResult.deniedResult.error, /other\.test/);
    const listResult = await denyThenAllow(["list_tabs", { url_pattern: "OTHER\\.test" }]);
    assert.deepEqual(
      listResult.allowedResult.map(({ id }) => id),
      [tab_id],
    );
    await denyThenAllow(["activate_tab", { tab_id }], async () => assert.equal(await isActive(), false));
    assert.equal(await isActive(), true);
    await denyThenAllow(["close_tab", { tab_id }], () => assert.ok(!page.isClosed()));
    await waitUntil(() => page.isClosed());
  });

  test("opening a tab", async () => {
    const url = margay.site.url("/tides", "opened.test");
    await denyThenAllow(["open_tab", { url }], () => assert.ok(!wasRequested("opened.test")));
    const openedPage = await waitUntil(() => margay.browser.context.pages().find((page) => page.url() === url));
    await openedPage.close();
  });

  test("permission for one site does not apply after the tab navigates to another", async (context) => {
    const { page, id: tab_id } = await openOtherTab(context, "/before");
    queueToolCalls(margay, ["execute_script", { target: "page", tab_id, code: "document.title = 'RAN'" }]);
    const { result } = await startTurn();
    const prompt = await waitForPrompt(margay);
    await page.goto(margay.site.url("/tides", "bank.test"));
    await clickPromptButton(prompt, "Allow once");
    assert.match((await result)[0].error, /execute_script was not run: its target changed/);
    assert.notEqual(await page.title(), "RAN");
  });

  test("execute_script, in the script's own page and in a sandbox with no network", async () => {
    const pageResult = await denyThenAllow([
      "execute_script",
      { target: "page", code: "return [location.protocol, typeof CAT]" },
    ]);
    assert.ok(pageResult.promptText.includes("typeof CAT"));
    assert.deepEqual(pageResult.allowedResult.result, ["http:", "undefined"]);
    const code = `return [typeof document, await fetch("${margay.site.url("/tides", "leak.test")}").then(() => "sent", () => "blocked")]`;
    assert.deepEqual((await denyThenAllow(["execute_script", { target: "sandbox", code }])).allowedResult.result, [
      "undefined",
      "blocked",
    ]);
    assert.ok(!wasRequested("leak.test"));
  });

  test("overwriting or deleting a file that the conversation did not write", async (context) => {
    const callOptions = { as: script.id };
    const readStoredFile = async () =>
      atob((await margay.call("files.read", { path: "mine/a.txt" }, callOptions)).base64);
    await margay.call("files.write", { path: "mine/a.txt", content: "precious" }, callOptions);
    const page = await openSection(context, margay, `files/${script.id}/mine`);
    await page.getByRole("button", { name: "Download a.txt" }).waitFor();
    await checkPage(page, "files");
    const writeCall = ["opfs_write", { path: "mine/a.txt", content: "new" }];
    await denyThenAllow(writeCall, async () => assert.equal(await readStoredFile(), "precious"));
    const { promptText } = await denyThenAllow(["opfs_delete", { path: "mine" }], async () =>
      assert.equal(await readStoredFile(), "new"),
    );
    assert.ok(promptText.includes("mine/a.txt"));
    await page.getByText("No files here").waitFor();
    await page
      .locator("input[type=file]")
      .setInputFiles({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("added") });
    await page.getByRole("button", { name: "Download a.txt" }).waitFor();
    const secondUpload = ["a.txt", "b.txt"].map((name) => ({
      name,
      mimeType: "text/plain",
      buffer: Buffer.from("again"),
    }));
    await page.locator("input[type=file]").setInputFiles(secondUpload);
    await page.getByText("a.txt is already here").waitFor();
    await page.getByRole("button", { name: "Download b.txt" }).waitFor();
    assert.equal(await readStoredFile(), "added");
  });

  test("ask_user returns the options that the user selected", async () => {
    queueToolCalls(margay, [
      "ask_user",
      { question: "Which <b>days</b>?", options: ["Mon", "Tue", "Wed"], multiple: true },
    ]);
    const { result } = await startTurn();
    const prompt = await waitForPrompt(margay);
    await prompt.getByText("Which <b>days</b>?").waitFor();
    for (const day of ["Wed", "Mon"]) await prompt.getByLabel(day).check();
    await checkPage(prompt, "prompt-question");
    await clickPromptButton(prompt, "Send");
    assert.deepEqual(await result, [{ answer: "Mon, Wed" }]);
  });

  test("web_search, on each engine", async (context) => {
    const searchResult = { title: "Cats & co", url: "https://cats.test/?a=1" };
    const link = `//duckduckgo.com/l/?uddg=${encodeURIComponent(searchResult.url)}`;
    const html = `<div class="result result--ad"><a class="result__a" href="/ad">Ad</a></div>
      <div class="result"><a class="result__a" href="${link}">Cats &amp; co</a><a class="result__snippet">All <b>cats</b></a></div>`;
    const engines = {
      SearXNG: [
        "/search",
        { results: [{ ...searchResult, content: "All cats" }] },
        ({ query }) => query.format === "json",
      ],
      Tavily: [
        "/search",
        { results: [{ ...searchResult, content: "All cats" }] },
        ({ headers }) => headers.authorization === "Bearer KEY",
      ],
      Brave: [
        "/res/v1/web/search",
        { web: { results: [{ ...searchResult, description: "All cats" }] } },
        ({ headers }) => headers["x-subscription-token"] === "KEY",
      ],
      DuckDuckGo: ["/html/", html, ({ headers }) => !JSON.stringify(headers).includes("KEY")],
    };
    const page = await openSection(context, margay, "tools");
    const call = ["web_search", { query: "cats & 猫" }];
    for (const [engine, [path, body, isValidRequest]] of Object.entries(engines)) {
      margay.site.route(`/${engine}${path}`, (request) => {
        const query = request.query.q ?? JSON.parse(request.text).query;
        return isValidRequest(request) && query === "cats & 猫" ? { body } : { status: 400 };
      });
      await page.locator("label", { hasText: engine }).click();
      await page.getByLabel("Server address").fill(margay.site.url(`/${engine}/`, "search.test"));
      if (await page.getByLabel("API key").count()) await page.getByLabel("API key").fill("KEY");
      await page.getByRole("button", { name: "Save" }).click();
      await waitUntil(
        async () =>
          (await margay.call("search.settings")).settings.engine === engine.toLowerCase() &&
          (await margay.call("search.settings")).settings.baseUrl,
      );
      assert.equal((await margay.call("search.settings")).settings.apiKey, "");
      if (engine === "SearXNG") await denyThenAllow(call);
      queueToolCalls(margay, call);
      const { result } = await startTurn();
      if (engine === "SearXNG") await respondToPrompt(margay, "Always allow");
      assert.deepEqual(await result, [[{ ...searchResult, snippet: "All cats" }]], engine);
    }
    await checkPage(page, "tools");
  });

  test("the search key can be deleted", async (context) => {
    await margay.call("search.save", { engine: "brave", apiKey: "KEY" });
    const page = await openSection(context, margay, "tools");
    await page.getByLabel("Delete the saved key").check();
    await checkPage(page, "tools-drop-key");
    await page.getByRole("button", { name: "Save" }).click();
    await page.getByLabel("API key").waitFor({ state: "detached" });
    const expectedSettings = { settings: { engine: "duckduckgo", baseUrl: "", apiKey: "" }, hasKey: false };
    assert.deepEqual(await margay.call("search.settings"), expectedSettings);
  });
});
