// Helpers that drive the chat UI in Chromium.
import { openPage } from "./pages.mjs";

/** Opens the chat page at `path`. The default is the side panel's page with a new conversation. */
export async function openChat(context, margay, path = "chat.html#/") {
  const page = await openPage(context, margay, path);
  const input = page.getByRole("textbox", { name: "Message", exact: true });
  const getButton = (name) => page.getByRole("button", { name, exact: true });
  const sendMessage = async (text) => {
    await input.fill(text);
    await getButton("Send").click();
  };
  /** Waits until the turn has ended and the assistant message that contains `text` is fully rendered. */
  const waitForAssistantMessage = (text) =>
    page.locator(".chat-answer[aria-busy=false]:not(:has(.markdown[aria-busy]))", { hasText: text }).waitFor();
  return { page, input, getButton, sendMessage, waitForAssistantMessage };
}

/** Returns the last message of a Chat Completions `request`, as JSON text. */
export const getLastMessageJson = (request) => JSON.stringify(JSON.parse(request.text).messages.at(-1));
