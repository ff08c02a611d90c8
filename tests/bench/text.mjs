// Benchmarks of masking and of the knowledge base.
import { timePageRender } from "./page-timing.mjs";
import { generateText } from "./text-generator.mjs";
import { computeMedian, timeCall } from "./timing.mjs";

/** Runs in Chromium's service worker, or in a Firefox extension page, which can access the background page. */
async function timeRequests() {
  const { chrome, performance } = (await self.browser?.runtime.getBackgroundPage?.()) ?? self;
  self.samples = [];
  chrome.runtime.onConnect.addListener((port) => {
    const postMessage = port.postMessage.bind(port);
    let arrivalTime;
    port.onMessage.addListener(() => {
      arrivalTime = performance.now();
    });
    port.postMessage = (text) => [self.samples.push(performance.now() - arrivalTime), postMessage(text)];
  });
}

/** Returns the median of five times from a request's arrival in the worker to its response, excluding port latency. */
async function timeInWorker(margay, method, params) {
  const worker = margay.browser.context?.serviceWorkers().at(-1) ?? (await margay.openPage("offscreen.html"));
  await worker.evaluate(timeRequests);
  for (let runIndex = 0; runIndex < 5; runIndex++) await margay.call(method, params);
  return computeMedian(await worker.evaluate(() => self.samples));
}

const collection = { space: "owner", kind: "document" };

export const cases = [
  {
    name: "Masking N KB, in the worker",
    size: 100,
    run(margay, kilobytes) {
      const createParagraph = (index) =>
        `${generateText(190, index)} on 2026-03-${(index % 28) + 1}, card 4111 1111 1111 1111, u${index}@example.org.\n`;
      const bytes = Buffer.from(Array.from({ length: kilobytes * 2 }, (_, index) => createParagraph(index)).join(""));
      return timeInWorker(margay, "masking.preview", { rules: {}, text: bytes.toString("utf8", 0, kilobytes * 1024) });
    },
  },
  {
    name: "A search over N chunks",
    size: 1000,
    async run(margay, chunkCount) {
      for (let storedCount = 0, index = 0; storedCount < chunkCount; index++) {
        const content = Array.from({ length: 100 }, (_, paragraphIndex) =>
          generateText(200, index * 100 + paragraphIndex),
        ).join("\n\n");
        storedCount += (await margay.call("knowledge.write", { collection, name: `d${index}`, content })).chunks;
      }
      return timeCall(margay, "knowledge.search", { collection, query: generateText(8, 123_456) });
    },
  },
  {
    name: "The Knowledge page, with N documents",
    size: 50,
    async run(margay, documentCount) {
      for (let index = 0; index < documentCount; index++)
        await margay.call("knowledge.write", {
          collection,
          name: `d${index}`,
          content: generateText(20, index),
        });
      return timePageRender(margay, "manage.html#/knowledge", ".list-row");
    },
  },
];
