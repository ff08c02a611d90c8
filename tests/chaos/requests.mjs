// Checks the constraints that providers impose on a request's message history, in each API format.
import assert from "node:assert/strict";

/** Yields the history as a flat sequence of `{ textRole }`, `{ call }` and `{ result }`. */
function* iterateHistory({ messages, input, contents }) {
  for (const message of messages ?? input ?? contents) {
    const { role, content, parts = [], tool_calls = [] } = message;
    if (role === "system" || role === "developer") continue;
    if (role === "tool" || message.type === "function_call_output") {
      yield { result: message.tool_call_id ?? message.call_id };
      continue;
    }
    const blocks = typeof content === "string" ? [{ text: content }] : (content ?? []);
    for (const part of [...blocks, ...parts, ...tool_calls, message]) {
      if (part.text === "" && tool_calls.length > 0) continue;
      if (part.text !== undefined) {
        assert.ok(part.text.trim(), "a text part is empty");
        yield { textRole: role };
      } else if (part.function || part.type === "function_call") {
        JSON.parse((part.function ?? part).arguments);
        yield { call: part.call_id ?? part.id };
      } else if (part.type === "tool_use" || part.functionCall) yield { call: part.id ?? part.functionCall.name };
      else if (part.type === "tool_result") yield { result: part.tool_use_id };
      else if (part.functionResponse) yield { result: part.functionResponse.name };
    }
  }
}

export function checkRequest({ wire: apiFormat, body }) {
  if (apiFormat === "anthropic" || apiFormat === "gemini") {
    const roles = (body.messages ?? body.contents).map(({ role }) => role);
    assert.ok(
      roles.every((role, index) => role !== roles[index - 1]),
      "the roles do not alternate",
    );
  }
  const history = [...iterateHistory(body)];
  assert.equal(history[0].textRole, "user", "the first message is not a user message");
  assert.ok(
    history.at(-1).textRole === "user" || history.at(-1).result,
    "the last message is neither a user message nor a tool result",
  );
  const [pendingCallIds, seenCallIds] = [[], new Set()];
  for (const { call, result } of history) {
    if (call) {
      assert.ok(apiFormat === "gemini" || !seenCallIds.has(call), `the tool call id ${call} is duplicated`);
      seenCallIds.add(call);
      pendingCallIds.push(call);
    } else assert.equal(result, pendingCallIds.shift(), "a tool call is not followed by its result");
  }
  assert.equal(pendingCallIds.length, 0, "a tool call has no result");
}
