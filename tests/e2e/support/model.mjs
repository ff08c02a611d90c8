// A mock model server that returns scripted replies. docs/development.md describes the reply format.

import { API_FORMATS } from "./api-formats.mjs";
import { sendResponse, startHttpServer } from "./http.mjs";
import { sleep, waitUntil } from "./wait.mjs";

export const API_KEY = "sk-scripted-5d1c9e7b";

/** A reply step that stops sending and keeps the connection open. */
export const STALL = () => new Promise(() => {});
/** A reply step that destroys the connection. */
export const DROP_CONNECTION = (response) => response.destroy();
/** A reply step that ends the body early, as a valid HTTP response. */
export const END_RESPONSE = (response) => response.end();

const toArray = (value) => [value ?? []].flat();
const isData = (step) => typeof step === "string" || step instanceof Uint8Array;

/** Writes each string or byte step. Awaits each number (a delay in milliseconds), promise and function. */
async function runSteps(response, steps, { gapMs, sliceBytes } = {}) {
  let lastWrite;
  for (const step of steps) {
    if (response.destroyed || response.writableEnded) return;
    if (!isData(step)) {
      await lastWrite;
      await (typeof step === "number" ? sleep(step) : typeof step === "function" ? step(response) : step);
      continue;
    }
    const bytes = Buffer.from(step);
    const chunkSize = sliceBytes ?? bytes.length;
    for (let offset = 0; offset < bytes.length; offset += chunkSize) {
      lastWrite = new Promise((resolve) => response.write(bytes.subarray(offset, offset + chunkSize), resolve));
      if (gapMs || sliceBytes) await sleep(gapMs ?? 1);
    }
  }
}

export async function startModelServer() {
  const queue = [];
  let defaultReply;
  let callCount = 0;

  const encodeFrames = (apiFormat, { thinking, text, toolCalls, usage, truncated }) =>
    API_FORMATS[apiFormat].encode({
      thinking: toArray(thinking),
      text: toArray(text),
      toolCalls: toArray(toolCalls).map(({ id = `call_${++callCount}`, name, arguments: args = {} }) => ({
        id,
        name,
        deltas: typeof args === "string" || Array.isArray(args) ? toArray(args) : [JSON.stringify(args)],
      })),
      usage: usage === null ? null : { input: 10, output: 5, cached: 0, ...usage },
      truncated,
    });

  async function handleChatRequest(request, response) {
    const missingReplyError = { status: 400, body: { error: { message: "No reply is queued for this request." } } };
    const nextReply = queue.shift() ?? defaultReply ?? missingReplyError;
    const resolvedReply = typeof nextReply === "function" ? await nextReply(request) : nextReply;
    const reply =
      typeof resolvedReply === "string" || Array.isArray(resolvedReply) ? { text: resolvedReply } : resolvedReply;
    await runSteps(response, toArray(reply.before));
    if (response.destroyed || response.writableEnded) return;
    if (reply.status || reply.body) return sendResponse(response, reply);
    response.setHeader("content-type", "text/event-stream");
    response.writeHead(200, reply.headers).flushHeaders();
    await runSteps(response, reply.raw === undefined ? encodeFrames(request.wire, reply) : toArray(reply.raw), reply);
    response.end();
  }

  function listModels(request, response) {
    const geminiModels = model.listedModels.map(({ id, contextWindow }) => ({
      name: `models/${id}`,
      inputTokenLimit: contextWindow,
      supportedGenerationMethods: ["generateContent"],
    }));
    const contextWindowField = request.headers["anthropic-version"] ? "max_input_tokens" : "context_window";
    const data = model.listedModels.map(({ id, contextWindow }) => ({ id, [contextWindowField]: contextWindow }));
    sendResponse(response, {
      body: request.headers["x-goog-api-key"] ? { models: geminiModels } : { data, has_more: false },
    });
  }

  const server = await startHttpServer((request, response) => {
    if (request.method === "GET" && request.path.endsWith("/models")) return listModels(request, response);
    const apiFormat = Object.keys(API_FORMATS).find((name) => request.path.endsWith(API_FORMATS[name].endpoint));
    if (!apiFormat || request.method !== "POST") return sendResponse(response, { status: 404, body: "Not found" });
    model.requests.push(Object.assign(request, { wire: apiFormat, body: JSON.parse(request.text), time: Date.now() }));
    return handleChatRequest(request, response);
  });

  const model = {
    ...server,
    baseUrl: `http://127.0.0.1:${server.port}/v1`,
    /** The received chat requests, each with its API format, parsed `body` and arrival `time`. */
    requests: [],
    /** The models that GET /models returns. */
    listedModels: [{ id: "scripted", contextWindow: 128_000 }],
    /** Queues one reply per request. */
    reply(...replies) {
      queue.push(...replies);
    },
    /** Sets the reply that is used when the queue is empty. */
    setDefaultReply(reply) {
      defaultReply = reply;
    },
    /** Waits for the chat request at `index`, and returns it. */
    request: (index) => waitUntil(() => model.requests.at(index), { description: `model request ${index}` }),
    reset() {
      queue.length = 0;
      model.requests.length = 0;
      defaultReply = undefined;
    },
  };
  return model;
}
