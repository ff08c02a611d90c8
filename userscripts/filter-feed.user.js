// ==UserScript==
// @name         Feed filter
// @namespace    margay.examples
// @version      1.0.0
// @description  Dims the stories that match a rule in your own words, such as "anything about cryptocurrency".
// @match        https://news.ycombinator.com/*
// @grant        CAT.agent.conversation
// @grant        CAT.ui
// @grant        GM_getValue
// @grant        GM_setValue
// ==/UserScript==

const stories = [...document.querySelectorAll(/** @type {"tr"} */ (".athing:has(.titleline)"))];
const matches = { type: "array", items: { type: "boolean" }, minItems: stories.length, maxItems: stories.length };
const responseSchema = { type: "object", properties: { matches }, required: ["matches"] };

const panel = CAT.ui.createPanel({ title: "Feed filter", css: "input { width: 100% }", open: stories.length > 0 });
const ruleInput = Object.assign(document.createElement("input"), { ariaLabel: "Stories to dim" });
Object.assign(ruleInput, { placeholder: "Type a topic to dim, and press Enter", value: GM_getValue("rule", "") });
const statusLine = Object.assign(document.createElement("p"), { className: "muted", role: "status" });
panel.body.append(ruleInput, statusLine);
let controller = new AbortController();

/** @param {boolean[]} verdicts one for each story so far */
function dimStories(verdicts, isStreaming = false) {
  for (const [index, story] of stories.entries()) story.style.opacity = verdicts[index] === true ? "0.25" : "";
  statusLine.textContent = `${verdicts.filter(Boolean).length} of ${stories.length} stories dimmed`;
  if (isStreaming) statusLine.prepend("Filtering… ");
}

async function applyRule() {
  controller.abort();
  controller = new AbortController();
  const { signal } = controller;
  const hasRule = ruleInput.value.trim() !== "" && stories.length > 0;
  dimStories([], hasRule);
  if (!hasRule) return;
  const system = `For each headline of the JSON array, in order, say whether it matches this rule: ${ruleInput.value}`;
  const conversation = await CAT.agent.conversation.create({ ephemeral: true, modelRole: "fast", system });
  const headlines = JSON.stringify(stories.map((story) => story.querySelector(".titleline")?.textContent));
  const options = { responseSchema, signal, temperature: 0, repairAttempts: 1, cacheTtlMs: 3_600_000 };
  for await (const chunk of await conversation.chatStream(headlines, options)) {
    if (signal.aborted) return;
    if (chunk.type === "error") throw new Error(chunk.error);
    if (chunk.type !== "data_delta" && chunk.type !== "done") continue;
    dimStories(/** @type {{ matches?: boolean[] }} */ (chunk.data)?.matches ?? [], chunk.type === "data_delta");
  }
}

const refreshFeed = () => applyRule().catch((error) => statusLine.replaceChildren(error.message));
ruleInput.addEventListener("keydown", ({ key, isComposing, isTrusted }) => {
  // Without `isTrusted`, the page could send requests at the user's expense.
  if (key !== "Enter" || isComposing || !isTrusted) return;
  GM_setValue("rule", ruleInput.value);
  refreshFeed();
});
refreshFeed();
