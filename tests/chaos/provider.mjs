// A mock model that calls tools according to each turn's plan, and injects provider faults.
import { DROP_CONNECTION, END_RESPONSE, STALL } from "../e2e/support/index.mjs";
import { checkRequest } from "./requests.mjs";
import { createRng } from "./rng.mjs";

const createErrorReply = (status, message, headers) => ({ status, headers, body: { error: { message } } });
const insertMidStream = (reply, step) => ({ ...reply, text: reply.text.toSpliced(1, 0, 20, step) });

const FAULTS = {
  "slow start": (reply) => ({ ...reply, before: [600] }),
  pause: (reply) => insertMidStream(reply, 600),
  // The stream stalls indefinitely only if the caller has its own timeout.
  stall: (reply, turn) =>
    insertMidStream(reply, turn.cancelDelayMs && !turn.conversation.options.background ? STALL : 1200),
  "dropped connection": (reply) => insertMidStream(reply, DROP_CONNECTION),
  "early end": (reply) => insertMidStream(reply, END_RESPONSE),
  "no response": () => ({ before: [DROP_CONNECTION] }),
  "server error": () => createErrorReply(500, "Internal error"),
  "rate limit": () => createErrorReply(429, "Slow down", { "retry-after-ms": "100" }),
  "invalid key": () => createErrorReply(401, "Incorrect API key"),
  overflow: () => createErrorReply(400, "context_length_exceeded"),
  "full window": (reply) => ({ ...reply, usage: { input: 120_000 } }),
};

export function createFaultInjector(seed, testOracle) {
  return (request) => {
    testOracle.incrementCounter("requests");
    testOracle.runAssertions("a request", () => checkRequest(request));
    const prompts = request.text.match(/Question-\d+/g) ?? [];
    if (request.text.includes("<transcript>")) {
      testOracle.incrementCounter("compactions");
      // The summary is the last user message, since the summarized range may include the active turn.
      return `<summary>${prompts.at(-1)}</summary>`;
    }
    const turn = testOracle.turns.get(prompts.at(-1));
    if (!turn) return createErrorReply(400, "The request has no known user message.");
    if (prompts.some((prompt) => testOracle.turns.get(prompt).conversation !== turn.conversation)) {
      testOracle.addViolation(`The request for ${turn.prompt} contains a message of another conversation.`);
    }
    const responseId = `${turn.prompt.replace("Question", "Answer")}-${++turn.requestCount}`;
    const { nextBoolean, pickItem, nextInteger } = createRng(seed, responseId);
    const reply = { text: [`${responseId} begins, `, "goes on ", "and ends."], gapMs: nextInteger(8) };
    if (turn.requestCount <= turn.toolRoundCount) {
      const toolName = pickItem(["step", "leap"]);
      const createToolCall = (_, index) => ({ name: toolName, arguments: { token: `${responseId}-call-${index}` } });
      reply.toolCalls = Array.from({ length: 1 + nextInteger(3) }, createToolCall);
    }
    if (!nextBoolean(25)) return reply;
    const fault = pickItem(Object.keys(FAULTS));
    testOracle.incrementCounter(`provider: ${fault}`);
    return FAULTS[fault](reply, turn);
  };
}
