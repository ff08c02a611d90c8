// The test oracle: records the results that scripts received, and checks the stored messages against them.
import assert from "node:assert/strict";

/** A turn that fails with one of these error codes has been stored. */
const PROVIDER_ERROR_CODES = ["api_error", "rate_limit", "auth", "context_too_large", "interrupted"];

const getMessageText = ({ content }) =>
  typeof content === "string" ? content : content.map(({ text }) => text).join("");

export class TestOracle {
  counts = {};
  violations = [];
  /** The turns, keyed by the text of their user message. */
  turns = new Map();

  incrementCounter(name, amount = 1) {
    this.counts[name] = (this.counts[name] ?? 0) + amount;
  }

  addViolation(text) {
    this.violations.push(text);
  }

  runAssertions(subject, assertions) {
    try {
      assertions();
    } catch (error) {
      this.addViolation(`In ${subject}: ${error.message}`);
    }
  }

  recordToolRun(token) {
    const { executedTokens } = this.turns.get(`Question-${token.split("-")[1]}`);
    if (executedTokens.has(token)) this.addViolation(`The tool call ${token} was executed twice.`);
    executedTokens.add(token);
    this.incrementCounter("tool runs");
  }

  recordResult(prompt, turnResult) {
    this.turns.get(prompt).turnResult = turnResult;
    const { errorCode } = turnResult;
    this.incrementCounter(errorCode ? `turns failed: ${errorCode}` : "turns answered");
    // A tab that has taken over the tools of another tab's turn may be running one of them.
    const isBusy = errorCode === "conversation_busy" && this.turns.get(prompt).conversation.options.background;
    if (errorCode && errorCode !== "cancelled" && !isBusy && !PROVIDER_ERROR_CODES.includes(errorCode)) {
      this.addViolation(`${prompt} failed with ${errorCode}: ${turnResult.error}`);
    }
  }

  /** Checks a conversation's `messages` against the recorded state of `turns`. */
  auditMessages(messages, turns) {
    const responsesByPrompt = new Map();
    let responses;
    for (const message of messages) {
      if (message.role !== "user") {
        responses.push(message);
        continue;
      }
      if (responsesByPrompt.has(getMessageText(message)))
        this.addViolation(`${getMessageText(message)} is stored twice.`);
      responses = [];
      responsesByPrompt.set(getMessageText(message), responses);
    }
    for (const turn of turns)
      this.runAssertions(turn.prompt, () => auditTurn(turn, responsesByPrompt.get(turn.prompt)));
    this.incrementCounter("messages audited", messages.length);
  }
}

function auditTurn({ prompt, turnResult, executedTokens, isStreaming }, responses) {
  if (!responses) {
    assert.ok(
      executedTokens.size === 0 && (!turnResult || ["cancelled", "conversation_busy"].includes(turnResult.errorCode)),
      "the user message is not stored",
    );
    return;
  }
  const assistantMessages = responses.filter(({ role }) => role === "assistant");
  const texts = assistantMessages.map(getMessageText).filter(Boolean);
  assert.equal(new Set(texts).size, texts.length, "an assistant message is stored twice");
  const expectedPrefix = `${prompt.replace("Question", "Answer")}-`;
  for (const text of texts) assert.ok(text.startsWith(expectedPrefix), `"${text}" belongs to another turn`);
  const calls = assistantMessages.flatMap(({ toolCalls }) => toolCalls ?? []);
  const tokens = calls.map((call) => JSON.parse(call.arguments).token);
  // An executed call must be stored, or the model would repeat it. In an unsettled turn, a later round's call may be
  // lost when its page closes.
  if (turnResult || calls.length === 0) {
    for (const token of executedTokens)
      assert.ok(tokens.includes(token), `the tool call ${token} was executed, but is not stored`);
  }
  const results = responses.filter(({ role }) => role === "tool").map(({ toolCallId }) => toolCallId);
  assert.equal(new Set(results).size, results.length, "a tool result is stored twice");
  if (!turnResult) return;
  const lastMessage = responses.at(-1);
  if (!turnResult.errorCode) {
    assert.deepEqual(
      [lastMessage.id, lastMessage.content],
      [turnResult.messageId, turnResult.content],
      "the response differs from the stored message",
    );
    assert.equal(results.length, calls.length, "a tool result is not stored");
  } else if (turnResult.errorCode !== "cancelled" && !/moved on/.test(turnResult.error)) {
    assert.equal(lastMessage?.errorCode, turnResult.errorCode, "the stored message has a different errorCode");
    if (isStreaming)
      assert.equal(
        lastMessage.content,
        turnResult.content,
        "the stored partial response differs from the streamed text",
      );
  }
}
