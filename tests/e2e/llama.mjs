// Tests against a real llama-server, run by `./build.sh llama`. They download a model, so `./build.sh test` omits them.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startLlamaServer } from "../../extension/demo/llama-server.mjs";
import { suite } from "./support/index.mjs";

const llamaServer = await startLlamaServer();

async function runWeatherTurn(model) {
  const cities = [];
  const weatherTool = {
    name: "get_weather",
    description: "Gives the current weather in a city",
    parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
    handler({ city }) {
      cities.push(city);
      return "It is 17 degrees and foggy.";
    },
  };
  const conversation = await CAT.agent.conversation.create({ model, ephemeral: true, tools: [weatherTool] });
  const reply = await conversation.chat("What is the weather in Lisbon? Use the get_weather function.");
  return { cities, reply };
}

suite("a real llama-server", { models: [] }, (margay) => {
  after(() => llamaServer.stop());

  for (const apiFormat of ["openai", "anthropic"]) {
    test(`completes a tool round on its ${apiFormat} endpoint`, async (context) => {
      await margay.addModel({ ...llamaServer.provider, wire: apiFormat, vision: false });
      const { cities, reply } = await margay.run(runWeatherTurn, apiFormat, { timeoutMs: 300_000 });
      context.diagnostic(`${llamaServer.provider.model}: ${JSON.stringify(reply.content)}`);
      assert.deepEqual(cities, ["Lisbon"]);
      assert.match(reply.content, /17|foggy/);
      assert.ok(reply.usage.outputTokens > 0);
    });
  }
});
