// Benchmarks of the chat page, the conversation list, conversation search and export, and the Usage page.
import { writeProfile } from "../e2e/support/profile.mjs";
import { timePageRender } from "./page-timing.mjs";
import { timeCall } from "./timing.mjs";

const DATABASE_NAME = "margay";
const MODEL_RESPONSE = "Here is **an answer** with `code` and a list:\n\n- one thing\n- another thing\n\nThat is all.";

/** Runs in a page. Copies the records of a one-turn conversation, since thousands of real turns would take minutes. */
async function copyConversation({ database, id, conversations: conversationCount, messages: messageCount }) {
  const waitForSuccess = (request) =>
    new Promise((resolve) => request.addEventListener("success", () => resolve(request.result)));
  const db = await waitForSuccess(indexedDB.open(database));
  const store = db.transaction("records", "readwrite").objectStore("records");
  const getMessageKey = (id, index) => `message/owner/${id}/${String(index).padStart(14, "0")}/`;
  const keys = [`conversation/owner/${id}/`, getMessageKey(id, 0), getMessageKey(id, 1)];
  const [header, ...turn] = (await Promise.all(keys.map((key) => waitForSuccess(store.get(key))))).map((text) =>
    JSON.parse(text),
  );
  for (let copyIndex = 0; copyIndex < conversationCount; copyIndex++) {
    const copy = { id: `${id}-${copyIndex}`, title: `Conversation ${copyIndex}`, head: messageCount - 1, messageCount };
    store.put(JSON.stringify({ ...header, ...copy }), `conversation/owner/${copy.id}/`);
    for (let index = 0; index < messageCount; index++) {
      const positionFields = { index, id: `m${index}`, parent: index ? index - 1 : undefined, turn: `t${index >> 1}` };
      store.put(JSON.stringify({ ...turn[index % 2], ...positionFields }), getMessageKey(copy.id, index));
    }
  }
  await new Promise((resolve) => store.transaction.addEventListener("complete", resolve));
  db.close();
}

/** Stores the conversations and returns their ids. None of them is in the service worker's cache. */
async function storeConversations(margay, conversationCount, messageCount) {
  const id = crypto.randomUUID();
  margay.model.reply(MODEL_RESPONSE);
  await margay.call("conversation.create", { id, instanceId: id });
  const turn = { turn: id, input: { content: "A question?" }, options: { tools: [] }, commands: [] };
  await margay.call("conversation.chat", { conversation: { id }, ...turn });
  const page = await margay.openPage("manage.html#/models");
  await page.evaluate(copyConversation, {
    database: DATABASE_NAME,
    id,
    conversations: conversationCount,
    messages: messageCount,
  });
  await page.close();
  return Array.from({ length: conversationCount }, (_, copyIndex) => `${id}-${copyIndex}`);
}

/** Measures from a click in the conversation list until the first frame that renders the conversation. */
async function timeConversationClick(margay, id) {
  const page = await margay.openPage("manage.html#/conversations");
  const elapsedMs = await page.evaluate(async (id) => {
    const waitForElement = async (selector) => {
      while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
      await new Promise((resolve) => setTimeout(resolve));
      return document.querySelector(selector);
    };
    const link = await waitForElement(`a[href$="${id}"]`);
    const startTime = performance.now();
    link.click();
    await waitForElement(".chat-answer strong");
    return performance.now() - startTime;
  }, id);
  await page.close();
  return elapsedMs;
}

/** Returns the longest timer delay during a response of `deltaCount` deltas: an upper bound on task duration. */
async function measureLongestTask(margay, deltaCount) {
  const chunks = `${MODEL_RESPONSE}\n\n\`\`\`js\nconst a = 1;\n\`\`\`\n\n`.match(/\S+\s*/g);
  const text = Array.from({ length: deltaCount }, (_, index) => chunks[index % chunks.length]);
  // A 10 ms pause every 100 deltas spreads the response over many frames.
  margay.model.reply({
    text: [...text.flatMap((delta, index) => (index % 100 ? delta : [10, delta])), "\n\n```\n\nFinis"],
  });
  const page = await margay.openPage("chat.html#/");
  await page.fill("textarea", "Talk at length.");
  const maxDelayMs = await page.evaluate(async () => {
    document.querySelector(".chat-tools .button-primary").click();
    const isDone = () => {
      const assistantMessage = document.querySelector(".chat-answer[aria-busy=false] .markdown");
      return assistantMessage?.lastElementChild?.textContent.includes("Finis");
    };
    let maxDelayMs = 0;
    while (!isDone()) {
      const startTime = performance.now();
      await new Promise((resolve) => setTimeout(resolve));
      maxDelayMs = Math.max(maxDelayMs, performance.now() - startTime);
    }
    return maxDelayMs;
  });
  await page.close();
  return maxDelayMs;
}

/** Creates the usage records of `scriptCount` scripts for each of 30 days. */
function createUsageRecords(scriptCount, today) {
  return Array.from({ length: scriptCount * 30 }, (_, index) => {
    const [day, owner] = [today - (index % 30), `script${Math.floor(index / 30)}`];
    const record = {
      day,
      owner,
      modelId: "openai",
      requests: 9,
      usage: { inputTokens: index, outputTokens: 9 },
      cost: 1,
    };
    return [`spending/${String(day).padStart(14, "0")}/${owner}/openai/`, JSON.stringify(record)];
  });
}

export const cases = [
  {
    name: "N conversations",
    size: 500,
    async run(margay, conversationCount) {
      await storeConversations(margay, conversationCount, 10);
      return {
        "the list, in a new tab": await timePageRender(margay, "manage.html#/conversations", ".list-row"),
        "a search through their ten messages each": await timeCall(margay, "history.list", {
          query: "nowhere",
          limit: 50,
        }),
      };
    },
  },
  {
    name: "A stored conversation of N messages",
    size: 500,
    async run(margay, messageCount) {
      const [clickedId, id] = await storeConversations(margay, 2, messageCount);
      return {
        "opening it from the list": await timeConversationClick(margay, clickedId),
        "opening it in a new tab": await timePageRender(margay, `chat.html#/owner/${id}`, ".chat-answer strong"),
        "exporting it as Markdown": await timeCall(margay, "history.export", {
          conversation: { id },
          format: "markdown",
        }),
        "exporting it as JSON": await timeCall(margay, "history.export", { conversation: { id }, format: "json" }),
      };
    },
  },
  { name: "The chat's longest task during N deltas", size: 1000, run: measureLongestTask },
  {
    name: "The Usage page, with 30 days of N scripts",
    size: 10,
    async run(margay, scriptCount) {
      const { today } = await margay.call("usage.report", { days: 1 });
      await writeProfile(margay, {
        format: 1,
        records: Object.fromEntries(createUsageRecords(scriptCount, today)),
        blobs: {},
      });
      await margay.call("scripts.list");
      return timePageRender(margay, "manage.html#/usage", `.usage-ranking li:nth-child(${scriptCount})`);
    },
  },
];
