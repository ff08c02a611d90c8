// `CAT.agent.conversation`, timed inside the userscript.
import { setUnloggedReply, timeInScript } from "./timing.mjs";

const prepareChatStream = () => async () => {
  for await (const chunk of await (await CAT.agent.conversation.create()).chatStream("go")) {
    if (chunk.type === "error") throw new Error(chunk.error);
  }
};

async function prepareConversationCalls(messageCount) {
  const conversation = await CAT.agent.conversation.create();
  for (let sentCount = 0; sentCount < messageCount; sentCount += 2) await conversation.chat("question ".repeat(110));
  const { id: lastId } = (await conversation.getMessages()).at(-1);
  const [forks, forksToDelete] = [[], await Promise.all(Array.from({ length: 5 }, () => conversation.fork()))];
  return {
    "a turn": () => conversation.chat("more"),
    "`regenerate`": () => conversation.regenerate(),
    "`getMessages`": () => conversation.getMessages(),
    "`getMessagePage`": () => conversation.getMessagePage({ limit: 20 }),
    "`switchBranch`": () => conversation.switchBranch(lastId),
    "`update`": (runIndex) => conversation.update({ title: `Title ${runIndex}` }),
    "`fork`": async () => forks.push(await conversation.fork()),
    "`get`": (runIndex) => CAT.agent.conversation.get(forks[runIndex].id),
    "`clear`": (runIndex) => forks[runIndex].clear(),
    "`delete`": (runIndex) => forksToDelete[runIndex].delete(),
  };
}

export const cases = [
  {
    name: "A turn on a new conversation, with N others stored",
    size: 100,
    run: (margay, storedCount) =>
      timeInScript(
        margay,
        async (storedCount) => {
          for (let index = 0; index < storedCount; index++) await CAT.agent.conversation.create();
          return async () => (await CAT.agent.conversation.create()).chat("hi");
        },
        storedCount,
        { runCount: 15 },
      ),
  },
  {
    name: "`chatStream` of N deltas",
    size: 10_000,
    run(margay, deltaCount) {
      const formatFrame = (delta, finish_reason) =>
        `data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`;
      const frames = Array.from({ length: deltaCount }, (_, index) => formatFrame({ content: ` слово${index}` }));
      setUnloggedReply(margay, { raw: `${frames.join("")}${formatFrame({}, "stop")}data: [DONE]\n\n` });
      return timeInScript(margay, prepareChatStream);
    },
  },
  {
    name: "A turn of N tool rounds",
    size: 10,
    run(margay, roundCount) {
      margay.model.setDefaultReply(({ body }) =>
        body.messages.length > 2 * roundCount ? "ok" : { toolCalls: [{ name: "step" }] },
      );
      const prepareToolTurn = (maxIterations) => async () => {
        const tools = [{ name: "step", handler: Math.random }];
        await (await CAT.agent.conversation.create({ tools, maxIterations })).chat("go");
      };
      return timeInScript(margay, prepareToolTurn, roundCount);
    },
  },
  {
    name: "N conversations at once",
    size: 20,
    run: (margay, count) =>
      timeInScript(
        margay,
        (length) => () =>
          Promise.all(Array.from({ length }, async () => (await CAT.agent.conversation.create()).chat("hi"))),
        count,
      ),
  },
  {
    name: "A conversation of N messages of 1 KB",
    size: 100,
    run(margay, messageCount) {
      setUnloggedReply(margay, "an answer ".repeat(100));
      return timeInScript(margay, prepareConversationCalls, messageCount);
    },
  },
  {
    name: "`conversation.list` of N",
    size: 100,
    run: (margay, count) =>
      timeInScript(
        margay,
        async (length) => {
          await Promise.all(Array.from({ length }, () => CAT.agent.conversation.create()));
          return CAT.agent.conversation.list;
        },
        count,
      ),
  },
  {
    name: "`upload` and send an image of N KB",
    size: 500,
    run: (margay, kilobytes) =>
      timeInScript(
        margay,
        (kilobytes) => async () => {
          const conversation = await CAT.agent.conversation.create();
          await conversation.chat([
            await conversation.upload(new Blob([new Uint8Array(kilobytes * 1024)], { type: "image/png" })),
          ]);
        },
        kilobytes,
      ),
  },
];
