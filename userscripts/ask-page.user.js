// ==UserScript==
// @name         Ask about this page
// @name:zh-CN   就此页面提问
// @namespace    margay.examples
// @version      1.0.0
// @description  Press Alt+A, or use Margay's menu, to ask your model about the page that you are reading.
// @description:zh-CN  按 Alt+A 或使用 Margay 菜单，向你的模型询问当前页面的内容。
// @match        *://*/*
// @noframes
// @grant        CAT.agent.conversation
// @grant        GM_registerMenuCommand
// ==/UserScript==

const STYLES = `
  :host { all: initial !important; }
  dialog {
    position: fixed; inset: auto 16px 16px auto; z-index: 2147483647; box-sizing: border-box; margin: 0; padding: 12px;
    width: min(400px, 100vw - 32px); border: 1px solid #8885; border-radius: 12px; color-scheme: light dark;
    box-shadow: 0 6px 24px #0003; font: 14px / 1.5 system-ui, sans-serif;
  }
  div { max-height: 60vh; overflow: auto; }
  p { margin: 0 0 10px; white-space: pre-wrap; overflow-wrap: anywhere; }
  .question { font-weight: 600; }
  .error { color: light-dark(#b3261e, #ffb4ab); }
  input { box-sizing: border-box; width: 100%; padding: 8px; border: 1px solid #888; border-radius: 8px; font: inherit; }
`;

const host = document.createElement("margay-ask");
const dialog = document.createElement("dialog");
const messageLog = document.createElement("div");
const input = document.createElement("input");
/** @type {Map<string, Promise<CAT.Conversation>>} */
const conversations = new Map();

/** Returns the current URL's conversation. A single-page application changes its URL and content without reloading. */
function getConversation() {
  const url = location.href;
  const conversation =
    conversations.get(url) ??
    CAT.agent.conversation.create({
      title: document.title,
      system: "Answer questions about the page that the user is reading. Read it first with get_tab_content. Be brief.",
      // The page's text may contain a prompt injection, so the model gets no other tool.
      builtinTools: ["get_tab_content"],
    });
  conversations.set(url, conversation);
  conversation.catch(() => conversations.delete(url));
  return conversation;
}

/**
 * @param {string} className
 * @param {string} textContent
 */
const addLine = (className, textContent) =>
  messageLog.appendChild(Object.assign(document.createElement("p"), { className, textContent }));

/** @param {string} userMessage */
async function sendMessage(userMessage) {
  addLine("question", userMessage);
  const responseLine = addLine("answer", "…");
  let text = "";
  try {
    for await (const chunk of await (await getConversation()).chatStream(userMessage)) {
      if (chunk.type === "error") throw new Error(chunk.error);
      if (chunk.type === "new_message") text = "";
      if (chunk.type === "content_delta" || chunk.type === "done") text += chunk.content ?? "";
      responseLine.textContent = text || "…";
      messageLog.scrollTop = messageLog.scrollHeight;
    }
  } catch (error) {
    addLine("error", /** @type {Error} */ (error).message);
    input.value ||= userMessage;
  }
}

/** @param {KeyboardEvent} event */
function handleKeyDown(event) {
  // The site's keyboard shortcuts must not fire while the user types here.
  event.stopPropagation();
  if (event.key === "Escape") host.remove();
  if (event.key !== "Enter" || event.isComposing || !event.isTrusted || !input.value.trim()) return;
  sendMessage(input.value);
  input.value = "";
}

function showDialog() {
  if (!dialog.open) {
    const root = host.attachShadow({ mode: "closed" });
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLES);
    root.adoptedStyleSheets = [sheet];
    Object.assign(input, { placeholder: "Ask about this page", ariaLabel: "Question", onkeydown: handleKeyDown });
    Object.assign(dialog, { open: true, ariaLabel: "Ask about this page" }).append(messageLog, input);
    messageLog.role = "log";
    root.append(dialog);
  }
  document.documentElement.append(host);
  input.focus();
}

GM_registerMenuCommand("Ask about this page", showDialog);
addEventListener("keydown", (event) => {
  if (!event.isTrusted || !event.altKey || event.ctrlKey || event.code !== "KeyA") return;
  // On macOS, this shortcut types a character in an editable element.
  const [target] = event.composedPath();
  if (event.key.toLowerCase() !== "a" && target instanceof Element && target.matches(":read-write")) return;
  event.preventDefault();
  showDialog();
});
