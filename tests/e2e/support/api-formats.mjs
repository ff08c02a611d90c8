// Encodes a scripted reply in each provider's streaming format. Each generator yields SSE frames as strings. Deltas
// that are not strings are yielded unchanged and in order: they are the delays and faults that model.mjs executes.

const formatData = (value) => `data: ${JSON.stringify(value)}\n\n`;
const formatEvent = (type, fields) => `event: ${type}\n${formatData({ type, ...fields })}`;
const encodeDeltas = (deltas, encodeDelta) =>
  deltas.map((delta) => (typeof delta === "string" ? encodeDelta(delta) : delta));
const joinDeltas = (deltas) => deltas.filter((delta) => typeof delta === "string").join("");

function* encodeOpenAi({ thinking, text, toolCalls, usage, truncated }) {
  const formatChunk = (delta, finish_reason = null) =>
    formatData({ id: "chatcmpl-1", object: "chat.completion.chunk", choices: [{ index: 0, delta, finish_reason }] });
  yield formatChunk({ role: "assistant" });
  yield* encodeDeltas(thinking, (reasoning_content) => formatChunk({ reasoning_content }));
  yield* encodeDeltas(text, (content) => formatChunk({ content }));
  for (const [index, { id, name, deltas }] of toolCalls.entries()) {
    yield formatChunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] });
    yield* encodeDeltas(deltas, (fragment) =>
      formatChunk({ tool_calls: [{ index, function: { arguments: fragment } }] }),
    );
  }
  yield formatChunk({}, truncated ? "length" : toolCalls.length ? "tool_calls" : "stop");
  if (usage) {
    const { input, output, cached } = usage;
    const tokenCounts = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
    yield formatData({ choices: [], usage: { ...tokenCounts, prompt_tokens_details: { cached_tokens: cached } } });
  }
  yield "data: [DONE]\n\n";
}

function* encodeAnthropic({ thinking, text, toolCalls, usage, truncated }) {
  let index = 0;
  const formatDelta = (fields) => formatEvent("content_block_delta", { index, delta: fields });
  function* encodeBlock(content_block, frames) {
    yield formatEvent("content_block_start", { index, content_block });
    yield* frames;
    yield formatEvent("content_block_stop", { index: index++ });
  }
  const inputUsage = usage && { input_tokens: usage.input - usage.cached, cache_read_input_tokens: usage.cached };
  yield formatEvent("message_start", {
    message: { id: "msg_1", type: "message", role: "assistant", content: [], usage: inputUsage ?? undefined },
  });
  if (thinking.length) {
    yield* encodeBlock({ type: "thinking", thinking: "" }, [
      ...encodeDeltas(thinking, (fragment) => formatDelta({ type: "thinking_delta", thinking: fragment })),
      formatDelta({ type: "signature_delta", signature: "scripted-signature" }),
    ]);
  }
  if (text.length) {
    yield* encodeBlock(
      { type: "text", text: "" },
      encodeDeltas(text, (fragment) => formatDelta({ type: "text_delta", text: fragment })),
    );
  }
  for (const { id, name, deltas } of toolCalls) {
    const frames = encodeDeltas(deltas, (partial_json) => formatDelta({ type: "input_json_delta", partial_json }));
    yield* encodeBlock({ type: "tool_use", id, name, input: {} }, frames);
  }
  yield formatEvent("message_delta", {
    delta: { stop_reason: truncated ? "max_tokens" : toolCalls.length ? "tool_use" : "end_turn" },
    usage: usage ? { output_tokens: usage.output } : undefined,
  });
  yield formatEvent("message_stop");
}

function* encodeResponses({ thinking, text, toolCalls, usage, truncated }) {
  const output = [];
  function* encodeItem(initialItem, deltaType, deltas, finalFields) {
    const output_index = output.length;
    yield formatEvent("response.output_item.added", { output_index, item: initialItem });
    yield* encodeDeltas(deltas, (delta) =>
      formatEvent(`response.${deltaType}.delta`, { output_index, item_id: initialItem.id, delta }),
    );
    output.push({ ...initialItem, ...finalFields });
    yield formatEvent("response.output_item.done", { output_index, item: output.at(-1) });
  }
  yield formatEvent("response.created", { response: { id: "resp_1", status: "in_progress", output: [] } });
  if (thinking.length) {
    yield* encodeItem({ id: "rs_1", type: "reasoning", summary: [] }, "reasoning_summary_text", thinking, {
      summary: [{ type: "summary_text", text: joinDeltas(thinking) }],
      encrypted_content: "scripted-signature",
    });
  }
  if (text.length) {
    yield* encodeItem({ id: "msg_1", type: "message", role: "assistant", content: [] }, "output_text", text, {
      content: [{ type: "output_text", text: joinDeltas(text), annotations: [] }],
    });
  }
  for (const { id, name, deltas } of toolCalls) {
    const initialItem = { id: `fc_${id}`, type: "function_call", call_id: id, name, arguments: "" };
    yield* encodeItem(initialItem, "function_call_arguments", deltas, { arguments: joinDeltas(deltas) });
  }
  const status = truncated ? "incomplete" : "completed";
  yield formatEvent(`response.${status}`, {
    response: {
      id: "resp_1",
      status,
      output,
      incomplete_details: truncated ? { reason: "max_output_tokens" } : null,
      usage: usage && {
        input_tokens: usage.input,
        output_tokens: usage.output,
        input_tokens_details: { cached_tokens: usage.cached },
      },
    },
  });
}

function* encodeGemini({ thinking, text, toolCalls, usage, truncated }) {
  const formatPart = (fields) =>
    formatData({ candidates: [{ index: 0, content: { role: "model", parts: [fields] } }] });
  yield* encodeDeltas(thinking, (delta) => formatPart({ text: delta, thought: true }));
  yield* encodeDeltas(text, (delta) => formatPart({ text: delta }));
  for (const [index, { id, name, deltas }] of toolCalls.entries()) {
    // Gemini sends each call in one frame, and only the first call of a round has a signature.
    yield* deltas.filter((delta) => typeof delta !== "string");
    const functionCall = { id, name, args: JSON.parse(joinDeltas(deltas) || "{}") };
    yield formatPart({ functionCall, thoughtSignature: index === 0 ? "scripted-signature" : undefined });
  }
  yield formatData({
    candidates: [{ index: 0, finishReason: truncated ? "MAX_TOKENS" : "STOP" }],
    usageMetadata: usage
      ? { promptTokenCount: usage.input, candidatesTokenCount: usage.output, cachedContentTokenCount: usage.cached }
      : undefined,
  });
}

/** The URL path suffix and the encoder of each API format. */
export const API_FORMATS = {
  openai: { endpoint: "/chat/completions", encode: encodeOpenAi },
  anthropic: { endpoint: "/messages", encode: encodeAnthropic },
  responses: { endpoint: "/responses", encode: encodeResponses },
  gemini: { endpoint: ":streamGenerateContent", encode: encodeGemini },
};
