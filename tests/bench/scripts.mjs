// Benchmarks of installing and importing many scripts, and of their overhead in web pages and extension pages.
import { strToU8, zipSync } from "fflate";
import { createUserscript, sleep } from "../e2e/support/index.mjs";
import { waitForTabId } from "../e2e/support/tabs.mjs";
import { timeImport, timePageRender } from "./page-timing.mjs";
import { generateCode } from "./realistic-profile.mjs";
import { measureWithUsage } from "./resource-usage.mjs";
import { generateText } from "./text-generator.mjs";
import { computeMedian, getElapsedMs, timeOperation } from "./timing.mjs";

/** The delay for the browser to finish writing script registrations to disk. */
const SETTLE_MS = 3000;

function createNumberedScript(index, match = `*://site${index}.test/*`) {
  const meta = [`@name Script ${index}`, `@match ${match}`, "@run-at document-start", "@grant GM_getValue"];
  return createUserscript(meta, `GM_getValue("k"); /* ${generateText(500, index)} */`);
}

async function installScripts(margay, scriptCount, match) {
  for (let index = 0; index < scriptCount; index++) await margay.install(createNumberedScript(index, match));
}

function importScripts(margay, scriptCount, match) {
  const files = {};
  for (let index = 0; index < scriptCount; index++) {
    files[`${index}.user.js`] = strToU8(createNumberedScript(index, match));
    files[`${index}.storage.json`] = strToU8(JSON.stringify({ data: { k: `n${index}` } }));
  }
  return timeImport(margay, "backup", {
    bytes: zipSync(files),
    buttonText: `Import ${scriptCount}`,
    successText: `Scripts imported: ${scriptCount}`,
  });
}

/** Returns each profile's median time from the response start to the page's first script. The loads are interleaved. */
async function timePageLoads(profiles, runCount) {
  const head = `<script>window.scriptDelayMs = performance.now() - performance.getEntriesByType("navigation")[0].responseStart</script>`;
  const tabs = [];
  for (const { browser, site } of profiles) tabs.push(await browser.open(site.servePage("/load", { head })));
  await sleep(SETTLE_MS);
  const samples = tabs.map(() => []);
  for (let runIndex = 0; runIndex < runCount; runIndex++) {
    for (const [index, tab] of tabs.entries()) {
      await tab.reload();
      samples[index].push(await tab.evaluate(() => window.scriptDelayMs));
      await sleep(40);
    }
  }
  return samples.map(computeMedian);
}

const timePageLoad = async (margay) => (await timePageLoads([margay], 21))[0];

async function timeSave(margay, kilobytes) {
  const createSource = (version) =>
    createUserscript(["@name Edited", "@match *://edited.test/*"], generateCode(kilobytes * 1024, version));
  await margay.install(createSource(0));
  await sleep(SETTLE_MS);
  const versions = [1, 2, 3, 4, 5];
  const saveVersions = async () => {
    const samples = [];
    for (const source of versions.map(createSource)) {
      samples.push(await getElapsedMs(() => margay.install(source)));
      await sleep(SETTLE_MS);
    }
    return computeMedian(samples);
  };
  return measureWithUsage(saveVersions, versions.length);
}

export const cases = [
  {
    name: "Installing N scripts, one by one",
    size: 50,
    emptyProfile: true,
    run: (margay, scriptCount) => timeOperation(() => installScripts(margay, scriptCount)),
  },
  { name: "Saving one script of N KB", size: 10, run: timeSave },
  {
    name: "N scripts",
    size: 50,
    emptyProfile: true,
    async run(margay, scriptCount) {
      const importMeasurement = await importScripts(margay, scriptCount, "*://*/all");
      const listMeasurement = await timePageRender(margay, "manage.html#/scripts", ".list-row");
      await margay.browser.open(margay.site.servePage("/all"));
      const popupMeasurement = await timePageRender(
        margay,
        `popup.html?tab=${await waitForTabId(margay, "/all")}`,
        `li:nth-child(${scriptCount})`,
      );
      return {
        "importing them, with values, from another manager": importMeasurement,
        "the Scripts page": listMeasurement,
        "the popup, where all of them run": popupMeasurement,
      };
    },
  },
  { name: "Page load, no script installed", sizes: [0], emptyProfile: true, run: timePageLoad },
  { name: "Page load, the realistic profile", sizes: [50], run: timePageLoad },
  {
    name: "Added to a page load by N scripts that do not match",
    sizes: [0, 50, 500],
    emptyProfile: true,
    async run(margay, scriptCount, startProfile) {
      if (scriptCount) await importScripts(margay, scriptCount);
      const [loadedProfileMs, emptyProfileMs] = await timePageLoads([margay, await startProfile()], 151);
      return loadedProfileMs - emptyProfileMs;
    },
  },
  {
    name: "Page load, N scripts at `document-start`",
    size: 3,
    emptyProfile: true,
    run: (margay, scriptCount) => installScripts(margay, scriptCount, "*://*/load").then(() => timePageLoad(margay)),
  },
];
