// Helpers for tests of the extension's pages in Chromium.
import assert from "node:assert/strict";
import axe from "axe-core";
import { resolveFromRoot } from "../../../extension/build/paths.mjs";

const THEMES = ["dark", "light"];
const WIDE_VIEWPORT = { width: 1280, height: 800 };
const NARROW_VIEWPORT = { width: 360, height: 740 };

/**
 * Opens the extension page at `path`, such as "manage.html#/models", and closes it when the test ends. The test fails
 * if the page threw an uncaught error.
 */
export async function openPage(context, margay, path) {
  const page = await margay.browser.open("about:blank");
  const uncaughtErrors = [];
  page.on("pageerror", (error) => uncaughtErrors.push(error.stack ?? error.message));
  context.after(async () => {
    await page.close();
    assert.deepEqual(uncaughtErrors, [], "uncaught errors in the page");
  });
  await page.setViewportSize(WIDE_VIEWPORT);
  await page.goto(margay.browser.getExtensionUrl(path));
  return page;
}

/** Opens the management page at `route`, such as "models/new". */
export const openSection = (context, margay, route) => openPage(context, margay, `manage.html#/${route}`);

async function runInEachTheme(page, callback) {
  // A background tab renders no frames.
  await page.bringToFront();
  for (const colorScheme of THEMES) {
    await page.emulateMedia({ colorScheme });
    await callback(colorScheme);
  }
}

async function runWithViewportSize(page, size, callback) {
  const previousSize = page.viewportSize() ?? WIDE_VIEWPORT;
  await page.setViewportSize(size);
  await callback();
  await page.setViewportSize(previousSize);
}

/** Fails on any serious or critical axe violation, in either theme. */
export async function assertAccessible(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  await runInEachTheme(page, async (theme) => {
    const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"], preload: false }));
    const findings = violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html}\n${failureSummary}`));
    assert.deepEqual(findings, [], `axe violations in the ${theme} theme:\n${findings.join("\n")}`);
  });
}

/** Fails if the page or one of its dialogs overflows horizontally at a width of 360 px. */
export function assertFitsNarrowViewport(page) {
  return runWithViewportSize(page, NARROW_VIEWPORT, async () => {
    const overflowWidths = await page.evaluate(() =>
      [document.documentElement, ...document.querySelectorAll("dialog")].map(
        (element) => element.scrollWidth - element.clientWidth,
      ),
    );
    assert.equal(Math.max(...overflowWidths), 0, "horizontal overflow in pixels at a width of 360 px");
  });
}

/** Saves target/screenshots/NAME-{wide,narrow}-{light,dark}.png. */
export async function saveScreenshots(page, name) {
  for (const [viewportName, size] of Object.entries({ wide: WIDE_VIEWPORT, narrow: NARROW_VIEWPORT })) {
    const getPath = (theme) => resolveFromRoot("target/screenshots", `${name}-${viewportName}-${theme}.png`);
    await runWithViewportSize(page, size, async () => {
      // With `fullPage`, the sidebar and toasts would be rendered at their positions in the original viewport.
      await page.setViewportSize({ ...size, height: await page.evaluate(() => document.documentElement.scrollHeight) });
      await runInEachTheme(page, (theme) => page.screenshot({ path: getPath(theme) }));
    });
  }
}

/** Checks accessibility and horizontal overflow. With SCREENSHOTS=1, also saves screenshots under `name`. */
export async function checkPage(page, name) {
  if (process.env.SCREENSHOTS) await saveScreenshots(page, name);
  await assertAccessible(page);
  await assertFitsNarrowViewport(page);
}

export const hasUnloadConfirmation = (page) =>
  page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));

export const clickButton = (page, name) => page.getByRole("button", { name, exact: true }).click();
