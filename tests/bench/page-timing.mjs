// Times the extension's pages with code that runs inside them, since the Firefox driver supports little except
// `evaluate`.
import { getUsageSince, readResourceUsage } from "./resource-usage.mjs";

/** Measures from the start of a new tab's navigation to `path` until the first frame that renders `selector`. */
export async function timePageRender(margay, path, selector) {
  const opener = await margay.openPage("offscreen.html");
  const startUsage = readResourceUsage();
  const ms = await opener.evaluate(
    async ({ path, selector }) => {
      const url = chrome.runtime.getURL(path);
      const tabCreated = chrome.tabs.create({ url });
      const isRendered = (view) => view.location.href.startsWith(url) && view.document.querySelector(selector);
      let tab;
      while (!tab) {
        if (performance.now() > 60_000) throw new Error(`${selector} did not appear in ${path} within 60 seconds.`);
        await new Promise((resolve) => setTimeout(resolve));
        tab = chrome.extension.getViews().find(isRendered);
      }
      await new Promise((resolve) => tab.requestAnimationFrame(() => tab.setTimeout(resolve)));
      const elapsedMs = tab.performance.now();
      await chrome.tabs.remove((await tabCreated).id);
      return elapsedMs;
    },
    { path, selector },
  );
  const usage = getUsageSince(startUsage);
  await opener.close();
  return { ms, ...usage };
}

/** Runs in the page. A download is intercepted, and is not saved to disk. */
async function runPageAction({ fileUrl, buttonText, successText }) {
  const waitUntil = async (condition) => {
    while (performance.now() < 600_000) {
      const value = condition();
      if (value) return value;
      const alertText = document.querySelector("[role=alert]")?.textContent;
      if (alertText) throw new Error(alertText);
      await new Promise((resolve) => setTimeout(resolve, 5));
    }
    throw new Error(`Timed out waiting for the button "${buttonText}" or its result.`);
  };
  const findButton = () =>
    [...document.querySelectorAll("button")].find(({ textContent }) => textContent === buttonText);
  const downloadStarted = new Promise((resolve) => {
    HTMLAnchorElement.prototype.click = function () {
      resolve(this.href);
    };
  });
  const dataTransfer = new DataTransfer();
  if (fileUrl) dataTransfer.items.add(new File([await (await fetch(fileUrl)).blob()], fileUrl.split("/").at(-1)));
  const input = await waitUntil(fileUrl ? () => document.querySelector("input[type=file]") : findButton);

  const startTime = performance.now();
  if (fileUrl) Object.assign(input, { files: dataTransfer.files }).dispatchEvent(new Event("change"));
  (await waitUntil(findButton)).click();
  const href = await (successText ? waitUntil(() => document.body.textContent.includes(successText)) : downloadStarted);
  const ms = performance.now() - startTime;
  return { ms, base64: successText ? "" : (await (await (await fetch(href)).blob()).bytes()).toBase64() };
}

async function timePageAction(margay, section, actionOptions) {
  const page = await margay.openPage(`manage.html#/${section}`);
  try {
    const startUsage = readResourceUsage();
    const { ms, base64 } = await page.evaluate(runPageAction, actionOptions);
    return { measurement: { ms, ...getUsageSince(startUsage) }, base64 };
  } finally {
    await page.close();
  }
}

/** Measures from a click on the button `buttonText` until its download starts. Returns `{ measurement, bytes }`. */
export async function timeExport(margay, section, buttonText) {
  const { measurement, base64 } = await timePageAction(margay, section, { buttonText });
  return { measurement, bytes: Buffer.from(base64, "base64") };
}

/** Selects a file, clicks `buttonText` in the review, and measures until the page contains `successText`. */
export async function timeImport(margay, section, { name = "backup.zip", bytes, buttonText, successText }) {
  const fileUrl = margay.site.route(`/${name}`, { body: bytes });
  return (await timePageAction(margay, section, { fileUrl, buttonText, successText })).measurement;
}
