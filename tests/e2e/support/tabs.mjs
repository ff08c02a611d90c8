// Cross-browser helpers for tabs and extension APIs.
import { waitUntil } from "./wait.mjs";

/** Evaluates `fn(argument)` in an extension page, where the `chrome` API is available. */
export async function evaluateInExtension(margay, fn, argument) {
  const page = await margay.openPage("offscreen.html");
  try {
    return await page.evaluate(fn, argument);
  } finally {
    await page.close();
  }
}

export const waitForTabId = (margay, path) =>
  waitUntil(async () => {
    const tabs = await evaluateInExtension(margay, () => chrome.tabs.query({}));
    return tabs.find(({ url }) => url?.includes(path))?.id;
  });

/** Waits for `dataset[name]` of the root element and returns it. A script in any world can set it. */
export const waitForDataAttribute = (tab, name) =>
  waitUntil(() => tab.evaluate((name) => document.documentElement.dataset[name], name), {
    description: `dataset.${name}`,
  });

/** Lets the extension run in Chromium's private windows. Firefox takes the launch option `allowPrivateBrowsing`. */
export async function allowPrivateWindows(margay) {
  if (margay.browser.name !== "chromium") return;
  const page = await margay.browser.open("chrome://extensions/");
  await page.evaluate(async (extensionId) => {
    // The setting reloads the extension, and an unpacked extension stays enabled only in developer mode.
    await chrome.developerPrivate.updateProfileConfiguration({ inDeveloperMode: true });
    await chrome.developerPrivate.updateExtensionConfiguration({ extensionId, incognitoAccess: true });
  }, margay.browser.extensionId);
  const isAllowed = () =>
    evaluateInExtension(margay, () => chrome.extension.isAllowedIncognitoAccess()).catch(() => false);
  await waitUntil(isAllowed, { description: "the reloaded extension" });
}
