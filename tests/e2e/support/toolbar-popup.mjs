// Drives the real toolbar action popup, in either browser.
import { evaluateInExtension } from "./tabs.mjs";

// Runs in an extension page. A WebDriver command would select its own tab and close the popup, so this is one call.
async function runSteps({ tabId, steps }) {
  async function waitUntil(condition, description) {
    for (const deadline = Date.now() + 20_000; Date.now() < deadline;) {
      const value = condition();
      if (value) return value;
      // Timers are throttled in a background tab.
      await chrome.tabs.get(tabId);
    }
    throw new Error(`Timed out waiting for ${description}`);
  }
  const findPopup = () => chrome.extension.getViews({ type: "popup" })[0];
  const { windowId } = await chrome.tabs.update(tabId, { active: true });
  await chrome.windows.update(windowId, { focused: true });
  await chrome.action.openPopup({ windowId });
  const findElement = (selector) => findPopup()?.document.querySelector(selector);
  const texts = [];
  for (const { click: clickSelector, read: readSelector, closes: expectsClose } of steps) {
    if (expectsClose) await waitUntil(() => !findPopup(), "the popup to close");
    else if (clickSelector)
      (await waitUntil(() => findElement(`${clickSelector}:not([aria-disabled])`), clickSelector)).click();
    else texts.push((await waitUntil(() => findElement(readSelector), readSelector)).textContent);
  }
  findPopup()?.close();
  await waitUntil(() => !findPopup(), "the popup to close");
  return texts;
}

/**
 * Opens the popup over a tab and runs `steps` in order: `{ click: selector }`, `{ read: selector }`, or
 * `{ closes: true }`, which waits for the popup to close itself. Returns the text of each element that was read.
 */
export const driveToolbarPopup = (margay, tabId, steps) => evaluateInExtension(margay, runSteps, { tabId, steps });
