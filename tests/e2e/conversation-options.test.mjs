// The conversation API's request options, examples, response cache and structured streams, on all four API formats.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertSdkTypes, createLatch, STALL, suite } from "./support/index.mjs";

const API_FORMATS = ["openai", "responses", "anthropic", "gemini"];
const RESPONSE_SCHEMA = {
  type: "object",
  properties: { names: { type: "array", items: { type: "string" } } },
  required: ["names"],
  additionalProperties: false,
};

/** Runs each of `turns` in a new conversation that has a tool, and returns the chunks of each. */
async function streamTurns(turns, { callTest }) {
  const streams = [];
  for (const { create, content = "QUESTION", options, shouldReportData } of turns) {
    const tools = [{ name: "look", handler: () => "RESULT" }];
    const conversation = await CAT.agent.conversation.create({ ephemeral: true, tools, ...create });
    streams.push([]);
    for await (const chunk of await conversation.chatStream(content, options)) {
      streams.at(-1).push(chunk);
      if (shouldReportData && chunk.type === "data_delta") await callTest(chunk.data);
    }
  }
  return streams;
}

async function passBadOptions() {
  const captureError = (promise) => promise.catch(({ errorCode, field }) => [errorCode, field]);
  const warnings = [];
  console.warn = (message) => warnings.push(message);
  const { create, list } = CAT.agent.conversation;
  const errors = [await captureError(create({ temperature: NaN })), await captureError(create({ modelRole: "cheap" }))];
  const conversation = await create({ ephemeral: true, temprature: 0 });
  await create({ ephemeral: true, temprature: 0 });
  errors.push(await captureError(conversation.chat("hi", { toolChoice: "any", max_tokens: 5 })));
  return { warnings, errors, storedCount: (await list()).length };
}

const listData = (chunks) => chunks.filter(({ type }) => type === "data_delta").map(({ data }) => data);

suite("conversation options", { models: API_FORMATS.map((wire) => ({ id: wire, wire })) }, (margay) => {
  const sentRequests = [];
  let script;

  async function runTurns(turns, options) {
    script ??= await margay.installTestScript(undefined, streamTurns);
    const streams = await script.run(streamTurns, turns, options);
    sentRequests.push(...margay.model.requests);
    return streams;
  }

  test("examples and options are sent in every round, and a call overrides the conversation", async () => {
    margay.model.setDefaultReply(({ text }) => (text.includes("RESULT") ? "ok" : { toolCalls: [{ name: "look" }] }));
    const messages = [
      { role: "user", content: "EXAMPLE_INPUT" },
      { role: "assistant", content: "EXAMPLE_OUTPUT" },
    ];
    const create = { messages, temperature: 0.75, maxOutputTokens: 321, thinking: "off", toolChoice: "required" };
    const streams = await runTurns(
      API_FORMATS.map((model) => ({ create: { ...create, model }, options: { temperature: 0.25 } })),
    );
    assert.deepEqual(
      streams.map((chunks) => chunks.at(-1).type),
      API_FORMATS.map(() => "done"),
    );
    assert.equal(margay.model.requests.length, 2 * API_FORMATS.length);
    for (const [index, { text }] of margay.model.requests.entries()) {
      assert.match(text, /"user".*EXAMPLE_INPUT.*"(assistant|model)".*EXAMPLE_OUTPUT.*"user".*QUESTION/);
      assert.match(text, /"temperature":0\.25\b/);
      assert.match(text, /"max\w*[tT]okens":321\b/);
      assert.equal(/tool_choice|toolConfig/.test(text), index % 2 === 0, text);
    }
  });

  test("a repeated request is streamed from the cache", async () => {
    margay.model.setDefaultReply(['{"names":["a', 'b"]}']);
    const createTurn = (model) => ({
      create: { model, cacheTtlMs: 60_000 },
      options: { responseSchema: RESPONSE_SCHEMA },
    });
    const streams = await runTurns([...API_FORMATS, ...API_FORMATS].map(createTurn));
    assert.equal(margay.model.requests.length, API_FORMATS.length);
    for (const [index, chunks] of streams.entries()) {
      const [{ cached = false, usage, data }, isRepeated] = [chunks.at(-1), index >= API_FORMATS.length];
      assert.deepEqual([cached, usage.inputTokens], isRepeated ? [true, 0] : [false, 10]);
      assert.deepEqual([data, listData(chunks).at(-1)], [{ names: ["ab"] }, { names: ["ab"] }]);
    }
  });

  test("a mismatch is repaired, and is reported once the attempts are used", async () => {
    const options = { responseSchema: RESPONSE_SCHEMA, repairAttempts: 1 };
    margay.model.reply(...API_FORMATS.flatMap(() => ['{"names":[1]}', '{"names":["a"]}']), "prose", "more prose");
    const streams = await runTurns([...API_FORMATS, "openai"].map((model) => ({ create: { model }, options })));
    const { type, errorCode, schemaMismatch, content } = streams.pop().at(-1);
    assert.deepEqual([type, errorCode, schemaMismatch, content], ["error", "api_error", true, "more prose"]);
    for (const [index, chunks] of streams.entries()) {
      assert.deepEqual(listData(chunks), [{ names: [1] }, { names: ["a"] }]);
      assert.deepEqual([chunks.at(-1).data, chunks.at(-1).usage.inputTokens], [{ names: ["a"] }, 20]);
      assert.match(margay.model.requests[2 * index + 1].text, /#\/names\/0/);
    }
  });

  test("partial data arrives before the reply ends, with masked values restored, after a worker restart", async (context) => {
    const secret = 'KEY"1\\';
    await margay.call("masking.save", {
      coverage: "allInput",
      rules: { patterns: [{ name: "key", regex: "KEY\\S+" }] },
    });
    context.after(() => margay.call("masking.save", {}));
    const firstDataLatch = createLatch();
    margay.model.reply({ before: [() => margay.killWorker(), STALL] }, [
      '{"names":["to [KE',
      firstDataLatch,
      'Y_1]"]}',
    ]);
    const turn = { content: secret, options: { responseSchema: RESPONSE_SCHEMA }, shouldReportData: true };
    const [chunks] = await runTurns([turn], { onScriptCall: () => void firstDataLatch.open() });
    assert.deepEqual(listData(chunks), [{ names: ["to "] }, { names: [`to ${secret}`] }]);
    assert.deepEqual(chunks.at(-1).data, { names: [`to ${secret}`] });
  });

  test("modelRole selects the model that the user assigned, unless a model is named", async () => {
    await margay.call("models.assignRole", { role: "fast", modelId: "gemini" });
    margay.model.setDefaultReply("ok");
    await runTurns([{ create: { modelRole: "fast" } }, { create: { modelRole: "fast", model: "anthropic" } }]);
    assert.deepEqual(
      margay.model.requests.map(({ wire }) => wire),
      ["gemini", "anthropic"],
    );
  });

  test("an invalid value is rejected by name, and an unknown option is reported once", async () => {
    const { warnings, errors, storedCount } = await margay.run(passBadOptions);
    assert.deepEqual(
      errors,
      ["temperature", "modelRole", "toolChoice"].map((field) => ["invalid_argument", field]),
    );
    assert.equal(warnings.length, 2);
    assert.match(warnings.join(), /"temprature".*"temperature".*"max_tokens".*"maxOutputTokens"/);
    assert.deepEqual([storedCount, margay.model.requests.length], [0, 0]);
  });

  test("every request satisfies its provider's SDK types", () => assertSdkTypes(sentRequests));
});
