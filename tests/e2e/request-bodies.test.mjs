// Checks the request bodies of all API formats, for a matrix of options, against the providers' SDK types.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertSdkTypes, suite } from "./support/index.mjs";

const PNG_BASE64 = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const MODELS = [
  { id: "openai", wire: "openai", preset: "openai", model: "gpt-5.2" },
  { id: "responses", wire: "responses", preset: "openai", model: "gpt-5.2" },
  { id: "anthropic", wire: "anthropic", preset: "anthropic", model: "claude-haiku-4-5" },
  { id: "gemini", wire: "gemini", preset: "gemini", model: "gemini-3.8-flash" },
  { id: "anthropic-adaptive", wire: "anthropic", preset: "anthropic", model: "claude-sonnet-5-5" },
  { id: "gemini-budget", wire: "gemini", preset: "gemini", model: "gemini-2.5-flash" },
  { id: "text-only", wire: "anthropic", vision: false },
];

/** Runs one turn for each item of `turnOptions`. The tool's schema has a combinator at its root. */
async function runTurns({ turnOptions, pngBase64 }) {
  const data = new Blob([Uint8Array.fromBase64(pngBase64)], { type: "image/png" });
  const parameters = { oneOf: [{ properties: { x: { type: "number" } }, required: ["x"] }, { required: ["y"] }] };
  const handler = () => ({ content: "captured", attachments: [{ name: "shot.png", data }] });
  const tools = [{ name: "capture", parameters, handler }];
  for (const { model, ...options } of turnOptions) {
    const conversation = await CAT.agent.conversation.create({ model, system: "Be brief.", tools, ephemeral: true });
    await conversation.chat("go", options);
  }
}

suite("request bodies", { models: MODELS }, (margay) => {
  const allRequests = [];
  let script;

  /** Each turn has two requests: the model calls the tool, and then answers. */
  async function collectRequests(turnOptions) {
    script ??= await margay.installTestScript(undefined, runTurns);
    margay.model.setDefaultReply(({ wire, text }) => {
      // OpenAI's own Chat Completions API returns no reasoning.
      const thinking = wire === "openai" ? [] : "plan";
      const toolCalls = [{ name: "capture", arguments: { x: 1 } }];
      return text.includes("captured") ? '{"n":1}' : { thinking, text: "Capturing.", toolCalls };
    });
    await script.run(runTurns, { turnOptions, pngBase64: PNG_BASE64 });
    assert.equal(margay.model.requests.length, 2 * turnOptions.length);
    allRequests.push(...margay.model.requests);
    return margay.model.requests;
  }

  test("generation options reach all four formats, and a tool is forced only in the first round", async () => {
    const options = { temperature: 0.25, maxOutputTokens: 300, thinking: "off", toolChoice: { name: "capture" } };
    const requests = await collectRequests(MODELS.slice(0, 4).map(({ id }) => ({ model: id, ...options })));
    const [openai, responses, anthropic, gemini] = [0, 2, 4, 6].map((index) => requests[index].body);
    const { generationConfig: config, toolConfig } = gemini;
    assert.deepEqual(
      [
        [openai.temperature, openai.max_completion_tokens, openai.reasoning_effort, openai.tool_choice.function.name],
        [responses.temperature, responses.max_output_tokens, responses.reasoning.effort, responses.tool_choice.name],
        [anthropic.temperature, anthropic.max_tokens, anthropic.thinking.type, anthropic.tool_choice.name],
        [config.maxOutputTokens, config.thinkingConfig.thinkingLevel, toolConfig.functionCallingConfig.mode],
      ],
      [
        [0.25, 300, "none", "capture"],
        [0.25, 300, "none", "capture"],
        [0.25, 300, "disabled", "capture"],
        [300, "LOW", "ANY"],
      ],
    );
    for (const index of [1, 3, 5, 7]) assert.doesNotMatch(requests[index].text, /tool_choice|toolConfig/);
  });

  test("a tool's image reaches each vision model, and is a notice for a text model", async () => {
    const requests = await collectRequests(MODELS.map(({ id }) => ({ model: id })));
    for (const [index, { id, vision = true }] of MODELS.entries()) {
      const { text } = requests[2 * index + 1];
      assert.deepEqual([text.includes(PNG_BASE64), text.includes("cannot view")], [vision, !vision], id);
      assert.ok(!text.includes('"oneOf":'), id);
    }
  });

  test("every body satisfies its provider's SDK type", async () => {
    const properties = { n: { type: "number" } };
    const responseSchema = { type: "object", properties, required: ["n"], additionalProperties: false };
    const optionSets = [
      { thinking: "high", maxOutputTokens: 4000, temperature: 1, responseSchema },
      { thinking: "off", toolChoice: "required" },
      { thinking: "on", toolChoice: "auto" },
    ];
    await collectRequests(MODELS.flatMap(({ id }) => optionSets.map((options) => ({ model: id, ...options }))));
    await assertSdkTypes(allRequests);
  });
});
