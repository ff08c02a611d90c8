// Regression tests for provider problems that users of other browser-based clients have reported.
import assert from "node:assert/strict";
import { test } from "node:test";
import { API_KEY, BOTH_BROWSERS, suite } from "./support/index.mjs";

const runTurn = async (model, { captureError }) => {
  const conversation = await CAT.agent.conversation.create({ model });
  let content;
  const error = await captureError(conversation.chat("hi").then((reply) => ({ content } = reply)));
  return error ?? content;
};
const createErrorReply = (status, message) => ({ status, body: { error: { message } } });

suite("a local server that rejects an extension's Origin header", BOTH_BROWSERS, (margay) => {
  test("accepts every request, also after a worker restart", async () => {
    margay.model.setDefaultReply(({ headers }) => (headers.origin ? { status: 403, body: "" } : "ok"));
    const script = await margay.installTestScript(undefined, runTurn);
    for (const shouldRestart of [false, false, true]) {
      if (shouldRestart) await margay.killWorker();
      assert.equal(await script.run(runTurn), "ok");
    }
  });

  test("still receives the Origin of a web page, as does a server on another port", async () => {
    margay.model.setDefaultReply("ok");
    margay.site.servePage("/plain");
    const tab = await margay.browser.open(margay.site.url("/plain", "localhost"));
    const urls = [`${margay.model.baseUrl}/chat/completions`, margay.site.url("/neighbour", "127.0.0.1")];
    const sendPosts = (urls) =>
      Promise.allSettled(urls.map((url) => fetch(url, { method: "POST", body: "{}" }))).then(() => 1);
    await tab.evaluate(sendPosts, urls);
    const otherPortRequest = margay.site.requests.find(({ path }) => path === "/neighbour");
    for (const { headers } of [margay.model.requests[0], otherPortRequest])
      assert.match(headers.origin, /^http:\/\/localhost/);
  });
});

suite("provider compatibility", (margay) => {
  test("Anthropic's browser access header is sent in its API format, and can be added to any other", async () => {
    const optInHeader = "anthropic-dangerous-direct-browser-access";
    margay.model.setDefaultReply(({ headers }) =>
      headers[optInHeader] === "true" ? "ok" : createErrorReply(401, "Set the header"),
    );
    await margay.addModel({ wire: "anthropic" });
    await margay.addModel({ id: "by-hand", headers: { [optInHeader]: "true" } });
    for (const model of ["anthropic", "by-hand"]) assert.equal(await margay.run(runTurn, model), "ok");
  });

  test("a 401 reaches the script and the settings page with its status and message, without the key", async () => {
    margay.model.setDefaultReply(
      createErrorReply(401, `CORS requests are not allowed for this Organization (${API_KEY})`),
    );
    const [model] = (await margay.call("models.list")).models;
    const pageError = await margay.call("models.test", { model, replaces: model.id }).catch((error) => error);
    for (const { errorCode, status, message } of [await margay.run(runTurn), pageError]) {
      assert.deepEqual([errorCode, status], ["auth", 401]);
      assert.ok(message.includes("CORS requests are not allowed") && !message.includes(API_KEY), message);
    }
  });

  test("plain text is a normal reply, and arguments that are not JSON never reach the handler", async () => {
    margay.model.reply({ toolCalls: [{ name: "act", arguments: "click the button" }] }, "Just prose.");
    const result = await margay.run(async () => {
      let runCount = 0;
      const conversation = await CAT.agent.conversation.create({ tools: [{ name: "act", handler: () => ++runCount }] });
      return [(await conversation.chat("go")).content, runCount];
    });
    assert.deepEqual(result, ["Just prose.", 0]);
    assert.match(margay.model.requests[1].body.messages.at(-1).content, /not valid JSON/);
  });

  test("the output limit is sent only when set, under the field name that the provider expects", async () => {
    margay.model.setDefaultReply("ok");
    await margay.addModel({ id: "new-name", preset: "openai", maxOutputTokens: 99 });
    await margay.addModel({ id: "old-name", maxOutputTokens: 99 });
    for (const model of ["openai", "new-name", "old-name"]) await margay.run(runTurn, model);
    const limitFields = margay.model.requests.map(({ body }) =>
      Object.keys(body).filter((key) => key.startsWith("max_")),
    );
    assert.deepEqual(limitFields, [[], ["max_completion_tokens"], ["max_tokens"]]);
  });

  test("extra body fields and headers are validated when saved, and sent", async () => {
    margay.model.setDefaultReply("ok");
    await assert.rejects(margay.addModel({ id: "bad", headers: { "two words": "x" } }), /header/);
    await margay.addModel({ id: "extra", body: { enable_thinking: false }, headers: { "x-team": "a" } });
    await margay.run(runTurn, "extra");
    const [{ body, headers }] = margay.model.requests;
    assert.deepEqual([body.enable_thinking, headers["x-team"]], [false, "a"]);
  });

  test("an infinite tool loop with large results is detected, truncated and stopped, and the conversation continues", async () => {
    await margay.addModel({ id: "large", contextWindow: 1_000_000 });
    margay.model.setDefaultReply(({ text }) => (text.includes("ENOUGH") ? "ok" : { toolCalls: [{ name: "read" }] }));
    const result = await margay.run(async (_, { collectChunks }) => {
      const tools = [{ name: "read", handler: () => "x".repeat(300_000) }];
      const conversation = await CAT.agent.conversation.create({ model: "large", tools, maxIterations: 4 });
      const chunks = await collectChunks(conversation.chatStream("go"));
      const hasWarning = chunks.some(({ type }) => type === "system_warning");
      return [hasWarning, chunks.at(-1).errorCode, (await conversation.chat("ENOUGH")).content];
    });
    assert.deepEqual(result, [true, "max_iterations", "ok"]);
    assert.ok(margay.model.requests.at(-1).text.length < 4 * 105_000);
  });

  test("after a cancellation, a worker restart and a lone surrogate, a 4,000-token model receives a valid request", async () => {
    await margay.addModel({ id: "small", contextWindow: 4000 });
    margay.model.reply({ toolCalls: [{ name: "read" }, { name: "hang" }] });
    margay.model.setDefaultReply("ok");
    const content = await margay.run(
      async (_, { callTest, captureError }) => {
        const readLongText = () => `x${"😀".repeat(5000)}`.slice(0, -1);
        const stopAndHang = () => new Promise(() => conversation.stop());
        const tools = Object.entries({ read: readLongText, hang: stopAndHang }).map(([name, handler]) => ({
          name,
          handler,
        }));
        const conversation = await CAT.agent.conversation.create({ model: "small", tools });
        await captureError(conversation.chat("go"));
        await callTest();
        return (await (await CAT.agent.conversation.get(conversation.id)).chat("again")).content;
      },
      null,
      { onScriptCall: () => margay.killWorker() },
    );
    assert.equal(content, "ok");
    const { text, body } = margay.model.requests.at(-1);
    const toolCallIds = body.messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id));
    assert.deepEqual(
      body.messages.flatMap(({ tool_call_id = [] }) => tool_call_id),
      toolCallIds,
    );
    assert.doesNotMatch(text, /cancelled|\\ud83d|\ufffd/i);
    assert.ok(Buffer.byteLength(text) / 4 < 4000);
  });
});
