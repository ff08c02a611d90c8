import { join } from "node:path";
import { chromium } from "playwright-core";
import { resolveFromRoot } from "../build/paths.mjs";
import { createTemporaryDirectory } from "./processes.mjs";

/**
 * Launches Chromium with dist/chromium in a temporary profile. Playwright connects over a pipe, so no debugging port
 * exposes the API keys in that profile.
 * @param {boolean} headless
 */
export function launchChromium(headless) {
  // The directory is removed at exit, after Playwright has terminated the browser.
  const temporaryDirectory = createTemporaryDirectory("demo").path;
  return chromium.launchPersistentContext(join(temporaryDirectory, "profile"), {
    executablePath: process.env.CHROMIUM,
    headless,
    chromiumSandbox: !headless && process.getuid?.() !== 0,
    viewport: headless ? { width: 1100, height: 860 } : null,
    colorScheme: null,
    env: { ...process.env, TMPDIR: temporaryDirectory },
    ignoreDefaultArgs: ["--disable-extensions"],
    args: [`--load-extension=${resolveFromRoot("dist/chromium")}`],
  });
}

/**
 * Sets Chromium's "Allow user scripts" toggle.
 * @param {import("playwright-core").BrowserContext} context
 * @param {string} extensionId
 * @param {boolean} userScriptsAccess
 */
export async function setUserScriptsAccess(context, extensionId, userScriptsAccess) {
  const page = await context.newPage();
  await page.goto("chrome://extensions/");
  await page.evaluate((update) => /** @type {any} */ (chrome).developerPrivate.updateExtensionConfiguration(update), {
    extensionId,
    userScriptsAccess,
  });
  await page.close();
}
