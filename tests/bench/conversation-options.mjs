// The conversation API's response cache, few-shot examples and partial data, timed inside the userscript.
import { setUnloggedReply, timeInScript } from "./timing.mjs";

async function prepareCachedTurns(entryCount) {
  const sendMessage = async (text) =>
    (await CAT.agent.conversation.create({ ephemeral: true, cacheTtlMs: 3_600_000 })).chat(text);
  for (let index = 0; index < entryCount; index++) await sendMessage(`stored ${index}`);
  return {
    "a hit": (runIndex) => sendMessage(`stored ${runIndex}`),
    "a miss": (runIndex) => sendMessage(`new ${runIndex}`),
  };
}

async function prepareExampleTurn(exampleCount) {
  const createExample = (_, index) => ({ role: index % 2 ? "assistant" : "user", content: "example ".repeat(25) });
  const messages = Array.from({ length: exampleCount }, createExample);
  return async () => (await CAT.agent.conversation.create({ ephemeral: true, messages })).chat("go");
}

const prepareDataStream = () => async () => {
  const conversation = await CAT.agent.conversation.create({ ephemeral: true });
  for await (const chunk of await conversation.chatStream("go", { responseSchema: { type: "array" } })) {
    if (chunk.type === "error") throw new Error(chunk.error);
  }
};

export const cases = [
  {
    name: "`cacheTtlMs` with N entries",
    size: 50,
    run: (margay, entryCount) => timeInScript(margay, prepareCachedTurns, entryCount, { runCount: 15 }),
  },
  {
    name: "A turn with N few-shot `messages`",
    size: 20,
    run: (margay, exampleCount) => timeInScript(margay, prepareExampleTurn, exampleCount, { runCount: 15 }),
  },
  {
    name: "`data_delta` for N KB of JSON in 8-byte deltas",
    size: 100,
    run(margay, kilobytes) {
      const createItem = (_, index) => ({ id: 100_000 + index, text: "word ".repeat(8) });
      const deltas = JSON.stringify(Array.from({ length: kilobytes * 16 }, createItem)).match(/.{1,8}/g);
      const formatFrame = (delta, finish_reason) =>
        `data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`;
      const frames = deltas.map((content) => formatFrame({ content }));
      setUnloggedReply(margay, { raw: `${frames.join("")}${formatFrame({}, "stop")}data: [DONE]\n\n` });
      return timeInScript(margay, prepareDataStream, null, { runCount: 3 });
    },
  },
];
