// Runs a test's function inside a real userscript. The URL fragment selects the function, and an HTTP request returns
// its result.
import { createLatch } from "./wait.mjs";

/** Builds a userscript's source from `meta` lines, such as "@grant none", and `code`: text or a function to call. */
export function createUserscript(meta, code = "") {
  const header = ["==UserScript==", ...meta, "==/UserScript=="].map((line) => `// ${line}\n`).join("");
  return header + (typeof code === "function" ? `(${code})();\n` : code);
}

// Runs in the userscript. It calls the job's function synchronously, so that @run-at can be tested.
async function runJob(scriptName, functions) {
  if (!location.hash.startsWith("#job=")) return;
  const job = JSON.parse(decodeURIComponent(location.hash.slice("#job=".length)));
  if (job.script !== scriptName) return;
  const postMessage = async (message) => {
    const response = await fetch(location.origin + job.channel, { method: "POST", body: JSON.stringify(message) });
    return JSON.parse(await response.text()).answer;
  };
  const serializeError = (error) => {
    const { name, errorCode, status, extra } = Object(error);
    return { name, message: String(error?.message ?? error), errorCode, status, extra };
  };
  const helpers = {
    callTest: (payload) => postMessage({ asks: true, question: payload }),
    sleep: (durationMs) => new Promise((resolve) => setTimeout(resolve, durationMs)),
    captureError: (promise) => promise.then(() => null, serializeError),
    async collectChunks(stream) {
      const items = [];
      for await (const item of await stream) items.push(JSON.parse(JSON.stringify(item)));
      return items;
    },
  };
  try {
    await postMessage({ result: await functions[job.index](job.args, helpers) });
  } catch (error) {
    await postMessage({ error: serializeError(error) });
  }
}

let scriptCount = 0;
let jobCount = 0;

/** An installed userscript that runs test functions. Adding a function reinstalls it under the same id. */
export class TestScript {
  #margay;
  #meta;
  #key = `script-${++scriptCount}`;
  #functions = [];

  constructor(margay, meta) {
    const lacksLine = (pattern) => !meta.some((line) => pattern.test(line));
    this.#margay = margay;
    this.#meta = [
      ...(lacksLine(/^@name\s/) ? [`@name ${this.#key}`] : []),
      ...(lacksLine(/^@namespace\s/) ? ["@namespace margay.tests"] : []),
      ...(lacksLine(/^@(match|include)\s/) ? [`@match *://*/${this.#key}/*`] : []),
      ...meta,
    ];
  }

  /** Reinstalls the script with `functions` added. `run` does so on demand; call this to install earlier. */
  async install(...functions) {
    const newFunctions = functions.map(String).filter((source) => !this.#functions.includes(source));
    if (this.id && !newFunctions.length) return;
    this.#functions.push(...newFunctions);
    const code = `(${runJob})("${this.#key}", [\n${this.#functions.join(",\n")}\n]);\n`;
    this.id = (await this.#margay.install(createUserscript(this.#meta, code))).id;
  }

  /**
   * Opens a tab in which the script calls `fn(args, helpers)`, and returns `{ tab, result }`. `page` holds the options
   * of `site.servePage`. `onScriptCall(payload, tab)` handles each `callTest(payload)` and returns its result.
   */
  async start(fn, args, { host, path, page, onScriptCall, timeoutMs = 30_000 } = {}) {
    await this.install(fn);
    const { site, browser } = this.#margay;
    const channelPath = `/job-channel/${++jobCount}`;
    const tabOpened = createLatch();
    const jobResult = createLatch();
    const failJob = (error) => jobResult.open({ error });
    const timer = setTimeout(failJob, timeoutMs, {
      message: `The script returned no result in ${timeoutMs} ms.`,
    }).unref();

    const handleMessage = async ({ text }) => {
      const message = JSON.parse(text);
      if (!message.asks) jobResult.open(message);
      const response = message.asks
        ? await tabOpened.then((tab) => onScriptCall(message.question, tab)).catch(failJob)
        : undefined;
      return { body: { answer: response } };
    };
    site.route(channelPath, handleMessage, { logged: false });
    const pagePath = path ?? `/${this.#key}/${jobCount}`;
    if (page || !path) site.servePage(new URL(site.url(pagePath)).pathname, page);

    const job = { script: this.#key, index: this.#functions.indexOf(String(fn)), args, channel: channelPath };
    const tab = await browser.open(`${site.url(pagePath, host)}#job=${encodeURIComponent(JSON.stringify(job))}`);
    tabOpened.open(tab);
    const result = jobResult.then(({ result, error }) => {
      clearTimeout(timer);
      if (error) throw error instanceof Error ? error : Object.assign(new Error(error.message), error);
      return result;
    });
    // Prevents an unhandled rejection in a test that closes the tab without awaiting the result.
    result.catch(() => {});
    return { tab, result };
  }

  /** Like `start`, but waits for the function's result or error, and closes the tab. */
  async run(fn, args, options) {
    const { tab, result } = await this.start(fn, args, options);
    try {
      return await result;
    } finally {
      await tab.close();
    }
  }

  remove() {
    return this.#margay.call("scripts.remove", { id: this.id });
  }
}
