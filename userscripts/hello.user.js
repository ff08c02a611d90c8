// ==UserScript==
// @name         Hello, model
// @namespace    margay.examples
// @version      1.0.0
// @description  Adds a button that streams a greeting from your model into the page.
// @match        https://example.com/*
// @match        http://127.0.0.1/margay-demo/*
// @grant        CAT.agent.conversation
// ==/UserScript==

const button = Object.assign(document.createElement("button"), { textContent: "Say hello" });
const output = document.createElement("output");
(document.querySelector("#hello") ?? document.body).append(button, output);

button.addEventListener("click", async (event) => {
  // A page can call click() too, and must not be able to spend your tokens.
  if (!event.isTrusted) return;
  button.disabled = true;
  Object.assign(output, { textContent: "", className: "", ariaBusy: "true" });
  try {
    const conversation = await CAT.agent.conversation.create({ ephemeral: true });
    for await (const chunk of await conversation.chatStream("Hello! Introduce yourself in one sentence.")) {
      if (chunk.type === "content_delta") output.append(chunk.content ?? "");
      if (chunk.type === "error") throw new Error(chunk.error);
    }
  } catch (error) {
    Object.assign(output, { textContent: error instanceof Error ? error.message : error, className: "error" });
  } finally {
    button.disabled = false;
    output.ariaBusy = "false";
  }
});
