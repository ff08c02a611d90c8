import assert from "node:assert/strict";
import { test } from "node:test";
import { importSource } from "./support/import-source.mjs";
import "./support/fake-browser.mjs";
import { setImmediate } from "node:timers/promises";
import { FakePort } from "./support/fake-port.mjs";

const port = new FakePort();
chrome.runtime.connect = () => port;
const { Thread } = await importSource("chat/thread.ts");

const CONVERSATION_INFO = { id: "c", title: "Title", modelId: "model", held: false };

/** Removes and returns the page's oldest request, which must be for `method`. */
async function takeRequest(method) {
  await setImmediate();
  const request = port.requests.shift();
  assert.equal(request?.method, method);
  return request;
}

/** Responds to the oldest request with `result`, and returns the request's parameters. */
async function respondToRequest(method, result) {
  const { id, params } = await takeRequest(method);
  port.sendFrames({ id, result });
  await setImmediate();
  return params;
}

/** The messages `start..end` of a branch, whose contents are their indexes. */
function createPage(start, end) {
  const createMessage = (index) => ({
    id: `m${index}`,
    parentId: index > 0 ? `m${index - 1}` : undefined,
    role: index % 2 === 0 ? "user" : "assistant",
    content: `${index}`,
  });
  return { start, messages: Array.from({ length: end - start }, (_, offset) => createMessage(start + offset)) };
}

async function openThread(page) {
  const thread = new Thread({ owner: "owner", id: "c" });
  assert.equal(thread.state.value, "loading");
  await respondToRequest("conversation.get", CONVERSATION_INFO);
  await respondToRequest("conversation.messages", page);
  await respondToRequest("conversation.attach", null);
  assert.equal(thread.state.value, "idle");
  return thread;
}

const listContents = (thread) => thread.page.value.messages.map(({ content }) => content);

test("the first message creates the conversation, streams, and is replaced by the stored messages", async (context) => {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const thread = new Thread({ owner: "owner" });
  const isSent = thread.send("Hi");
  assert.deepEqual([thread.state.value, listContents(thread)], ["busy", ["Hi", ""]]);
  thread.draft.update({ text: "typed meanwhile" });
  await respondToRequest("conversation.create", CONVERSATION_INFO);
  const { id, params } = await takeRequest("conversation.chat");
  assert.deepEqual(params.input, { content: "Hi" });
  port.sendFrames(...["Hel", "lo"].map((content) => ({ id, event: { type: "content_delta", content } })));
  await setImmediate();
  context.mock.timers.tick(30);
  assert.deepEqual(listContents(thread), ["Hi", "Hello"]);
  port.sendFrames({ id, result: { content: "Hello" } });
  await respondToRequest("conversation.messages", createPage(0, 2));
  assert.equal(await isSent, true);
  assert.deepEqual(
    [thread.state.value, thread.id.value, thread.title.value, thread.draft.take().text, listContents(thread)],
    ["idle", "c", "Title", "typed meanwhile", ["0", "1"]],
  );
});

test("a rejected message is removed, and the error is shown", async () => {
  const thread = await openThread(createPage(0, 2));
  const isSent = thread.send("Hi");
  const { id } = await takeRequest("conversation.chat");
  port.sendFrames({ id, error: { errorCode: "invalid_argument", message: "Too long." } });
  await respondToRequest("conversation.messages", createPage(0, 2));
  assert.equal(await isSent, false);
  assert.deepEqual(listContents(thread), ["0", "1"]);
  assert.deepEqual(thread.statusMessage.value, { text: "Too long.", isError: true, code: "invalid_argument" });
});

test("an edit branches from the message's parent", async () => {
  const thread = await openThread(createPage(0, 4));
  const isSent = thread.edit(thread.page.value.messages[2], "edited");
  assert.deepEqual(listContents(thread), ["0", "1", "edited", ""]);
  assert.equal((await respondToRequest("conversation.chat", { content: "" })).options.parentId, "m1");
  await respondToRequest("conversation.messages", createPage(0, 4));
  await isSent;
});

test("a previous page is prepended only if it ends at the parent of the first loaded message", async () => {
  const thread = await openThread(createPage(40, 70));
  for (const [page, expectedStart] of [
    [createPage(5, 35), 40],
    [createPage(10, 40), 10],
  ]) {
    thread.loadPreviousPage();
    assert.deepEqual(await respondToRequest("conversation.messages", page), {
      before: 40,
      limit: 30,
      conversation: { id: "c" },
    });
    assert.equal(thread.page.value.start, expectedStart);
    assert.deepEqual(
      listContents(thread),
      createPage(expectedStart, 70).messages.map(({ content }) => content),
    );
  }
});

test("a conversation that another client deleted enters the missing state", async () => {
  const thread = await openThread(createPage(0, 2));
  thread.refresh();
  await respondToRequest("conversation.get", null);
  await respondToRequest("history.isRunning", false);
  assert.equal(thread.state.value, "missing");
});
