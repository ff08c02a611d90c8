// Responds to the core's prompt windows as the user. Only `respondToPromptByRoute` works in Firefox.
import { evaluateInExtension } from "./tabs.mjs";
import { waitUntil } from "./wait.mjs";

const handledPages = new WeakSet();
const handledPromptIds = new Set();

/** Waits for a prompt window that no earlier call has returned. */
export async function waitForPrompt(margay) {
  const isNew = (page) => page.url().includes("/prompt.html") && !handledPages.has(page);
  const page = await waitUntil(() => margay.browser.context.pages().find(isNew), { description: "a prompt" });
  handledPages.add(page);
  await page.getByRole("heading").waitFor();
  return page;
}

/** Clicks the button `buttonName` in the next prompt, and returns the prompt's text. */
export async function respondToPrompt(margay, buttonName) {
  const page = await waitForPrompt(margay);
  const text = await page.locator("main").innerText();
  await clickPromptButton(page, buttonName);
  return text;
}

/** Waits for the next prompt window, sends `response` as a management request, and returns the prompt's text. */
export async function respondToPromptByRoute(margay, response) {
  const id = await waitUntil(
    async () => {
      const tabs = await evaluateInExtension(margay, () => chrome.tabs.query({}));
      return tabs.map(({ url }) => url?.split("/prompt.html#")[1]).find((id) => id && !handledPromptIds.has(id));
    },
    { description: "a prompt" },
  );
  handledPromptIds.add(id);
  const readPromptText = (id) =>
    chrome.extension.getViews().find((view) => view.location.hash === `#${id}`)?.document.body.textContent;
  const text = await waitUntil(() => evaluateInExtension(margay, readPromptText, id), {
    description: "the prompt's text",
  });
  await margay.call("prompts.respond", { id, answer: response });
  return text;
}

export async function clickPromptButton(page, buttonName) {
  const closeEvent = page.waitForEvent("close");
  // The window may close before the click resolves.
  await Promise.all([
    page
      .getByRole("button", { name: buttonName })
      .click()
      .catch(() => closeEvent),
    closeEvent,
  ]);
}
