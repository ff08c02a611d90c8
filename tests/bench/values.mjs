// Benchmarks of GM values: writes, and the startup of a page whose script has many values.
import assert from "node:assert/strict";
import { createUserscript, sleep } from "../e2e/support/index.mjs";
import { waitForDataAttribute } from "../e2e/support/tabs.mjs";
import { storeValues } from "./realistic-profile.mjs";
import { measureWithUsage } from "./resource-usage.mjs";
import { computeMedian, timeInScript } from "./timing.mjs";

const GRANTS = ["@grant GM_getValue", "@grant GM_setValue", "@grant GM_updateValue"];
/** `settleMs` includes a write's deferred work in its resource usage. */
const TIMING_OPTIONS = { meta: GRANTS, runCount: 3, settleMs: 3000 };
const PAGE_LOAD_COUNT = 11;

function preparePacedWrites(writeCount) {
  return async () => {
    for (let index = 0; index < writeCount; index++) {
      GM_setValue("position", Math.random());
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
  };
}

function prepareWrites(length) {
  const runSequentially = (write) => async () => {
    for (let index = 0; index < length; index++) await write();
  };
  const runConcurrently = (write) => () => Promise.all(Array.from({ length }, (_, index) => write(index)));
  const incrementTotal = () => GM.updateValue("total", (total = 0) => total + 1);
  return {
    "`setValue`, each awaited": runSequentially(() => GM.setValue("counter", Math.random())),
    "`setValue`, all at once": runConcurrently((index) => GM.setValue(`key-${index}`, Math.random())),
    "`updateValue`, each awaited": runSequentially(incrementTotal),
    "`updateValue`, all at once": runConcurrently(incrementTotal),
  };
}

/** Measures from the response start until a `document-start` script has read one of its values. */
async function timeFirstRead(margay, world, keyCount) {
  const scriptMain = () => {
    const { index } = GM_getValue("cache-0");
    const elapsedMs = performance.now() - performance.getEntriesByType("navigation")[0].responseStart;
    document.documentElement.dataset.read = JSON.stringify({ index, elapsedMs });
  };
  const meta = [`@name Reader ${world}`, `@match *://*/${world}`, `@inject-into ${world}`, "@run-at document-start"];
  const { id } = await margay.install(createUserscript([...meta, ...GRANTS], scriptMain));
  await storeValues(margay, id, keyCount);
  const tab = await margay.browser.open(margay.site.servePage(`/${world}`));
  await sleep(3000);
  const timeLoads = async () => {
    const samples = [];
    while (samples.length < PAGE_LOAD_COUNT) {
      await tab.reload();
      const { index, elapsedMs } = JSON.parse(await waitForDataAttribute(tab, "read"));
      assert.equal(index, 0);
      samples.push(elapsedMs);
    }
    return computeMedian(samples);
  };
  return measureWithUsage(timeLoads, PAGE_LOAD_COUNT).finally(() => tab.close());
}

export const cases = [
  {
    name: "N value writes, 100 ms apart",
    size: 10,
    run: (margay, writeCount) =>
      timeInScript(margay, preparePacedWrites, writeCount, { ...TIMING_OPTIONS, runCount: 1 }),
  },
  {
    name: "N value writes",
    size: 100,
    run: (margay, writeCount) => timeInScript(margay, prepareWrites, writeCount, TIMING_OPTIONS),
  },
  {
    name: "Page start with N values of 10 KB",
    size: 100,
    run: async (margay, keyCount) => ({
      "in the page's world": await timeFirstRead(margay, "page", keyCount),
      "in an isolated world": await timeFirstRead(margay, "content", keyCount),
    }),
  },
];
