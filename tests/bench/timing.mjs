// Timing helpers. Each `time*` function returns `{ ms, cpuMs, writtenBytes }` for one run.
import { sleep } from "../e2e/support/index.mjs";
import { getUsageSince, measureWithUsage, readResourceUsage } from "./resource-usage.mjs";

const GRANTS = ["conversation", "opfs", "skills", "dom", "model", "task", "mcp"].map(
  (api) => `@grant CAT.agent.${api}`,
);

export const computeMedian = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export async function getElapsedMs(operation) {
  const startTime = performance.now();
  await operation();
  return performance.now() - startTime;
}

export const timeOperation = (operation) => measureWithUsage(() => getElapsedMs(operation));

/**
 * Runs `prepare(args)` in a userscript. It returns a function, or a map from labels to functions. Each function is
 * called `runCount` times with the run's index, and the median time is reported. Resource usage is counted until
 * `settleMs` after the last run.
 */
export async function timeInScript(
  margay,
  prepare,
  args,
  { runCount = 5, settleMs = 0, meta = GRANTS, ...options } = {},
) {
  const jobSource = `async (args, { callTest, sleep }) => {
    await sleep(300);
    const timeOperation = async (operation) => {
      await callTest("start");
      const samples = [];
      for (let runIndex = 0; runIndex < ${runCount}; runIndex++) {
        const startTime = performance.now();
        await operation(runIndex);
        samples.push(performance.now() - startTime);
      }
      return { ms: (${computeMedian})(samples), ...(await callTest("end")) };
    };
    const operations = await (${prepare})(args);
    if (typeof operations === "function") return timeOperation(operations);
    const measurements = {};
    for (const [label, operation] of Object.entries(operations)) measurements[label] = await timeOperation(operation);
    return measurements;
  }`;
  const script = await margay.installTestScript(meta);
  let startUsage;
  async function onScriptCall(phase) {
    await sleep(settleMs);
    if (phase === "end") return getUsageSince(startUsage, runCount);
    startUsage = readResourceUsage();
  }
  return script.run(jobSource, args, { timeoutMs: 900_000, onScriptCall, ...options });
}

/** Returns the median time of five calls of `method` after one warm-up call, timed in the management page. */
export async function timeCall(margay, method, params) {
  const page = await margay.openPage("manage.html#/tools");
  const startUsage = readResourceUsage();
  const samples = await page.evaluate(
    async (request) => {
      const port = chrome.runtime.connect();
      const samples = [];
      for (let runIndex = 0; runIndex < 6; runIndex++) {
        const startTime = performance.now();
        port.postMessage(request);
        // A long response arrives in chunks, all but the last of which start with "+".
        let response = "";
        await new Promise((resolve) => {
          port.onMessage.addListener(function handleChunk(chunk) {
            response += chunk;
            if (chunk[0] !== "+") resolve(port.onMessage.removeListener(handleChunk));
          });
        });
        if (!response.includes('"result"')) throw new Error(response);
        samples.push(performance.now() - startTime);
      }
      return samples.slice(1);
    },
    JSON.stringify({ id: 1, method, params }),
  );
  const usage = getUsageSince(startUsage, samples.length + 1);
  await page.close();
  return { ms: computeMedian(samples), ...usage };
}

/** Sets the mock model's default reply, and clears its request log on each request so that the log does not grow. */
export function setUnloggedReply(margay, response) {
  margay.model.setDefaultReply(() => {
    margay.model.requests.length = 0;
    return response;
  });
}
