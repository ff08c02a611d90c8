import { after, before, beforeEach, describe } from "node:test";
import { resolveFromRoot } from "../../../extension/build/paths.mjs";
import { sendRequest } from "../../../extension/launcher/management-client.mjs";
import { Chromium } from "./chromium.mjs";
import { Firefox } from "./firefox.mjs";
import { API_KEY, startModelServer } from "./model.mjs";
import { TestScript } from "./script.mjs";
import { startSiteServer } from "./site.mjs";

const BROWSER_CLASSES = { chromium: Chromium, firefox: Firefox };
const SELECTED_BROWSERS = process.env.BROWSERS?.split(",") ?? Object.keys(BROWSER_CLASSES);
const CONVERSATION_GRANT = ["@grant CAT.agent.conversation"];

/** The test harness: a browser with the extension, a test web server and a mock model server. */
export class Margay {
  /** @type {Awaited<ReturnType<typeof startModelServer>>} */
  model;
  /** @type {Awaited<ReturnType<typeof startSiteServer>>} */
  site;
  #options;
  #managePage;

  /** Other options are passed to the browser: `locale`, `colorScheme`, `extensionDir`, `args`, `preferences`. */
  constructor({ browser = "chromium", userScripts = true, models = [{}], ...launchOptions } = {}) {
    this.#options = { browser, userScripts, models, launchOptions };
  }

  async start() {
    const { browser, userScripts, models, launchOptions } = this.#options;
    [this.site, this.model] = await Promise.all([startSiteServer(), startModelServer()]);
    this.browser = new BROWSER_CLASSES[browser](launchOptions);
    await this.browser.start();
    if (userScripts) await this.browser.allowUserScripts();
    for (const model of models) await this.addModel(model);
  }

  /** Sends a management request from the management page. */
  async call(method, params, options) {
    await this.browser.attach?.();
    this.#managePage ??= this.openPage("manage.html");
    return sendRequest(await this.#managePage, method, params, options);
  }

  /** Saves a model that points to the mock model server. `id` defaults to the name of the API format. */
  addModel({ wire: apiFormat = "openai", ...fields } = {}) {
    const defaults = { id: apiFormat, baseUrl: this.model.baseUrl, apiKey: API_KEY, model: "scripted", vision: true };
    return this.call("models.save", { model: { ...defaults, contextWindow: 128_000, wire: apiFormat, ...fields } });
  }

  install(source) {
    return this.call("scripts.install", { source });
  }

  /** Installs a `TestScript` with `functions`. Missing @name, @namespace and @match lines are added to `meta`. */
  async installTestScript(meta = CONVERSATION_GRANT, ...functions) {
    const script = new TestScript(this, meta);
    await script.install(...functions);
    return script;
  }

  /**
   * Runs `fn` in a new userscript with `options.meta` as its metadata, then removes the script.
   * @template Args
   * @param {(args: Args, helpers: any) => unknown} fn
   * @param {Args} [args]
   */
  async run(fn, args, { meta, ...options } = {}) {
    const script = await this.installTestScript(meta, fn);
    try {
      return await script.run(fn, args, options);
    } finally {
      await script.remove();
    }
  }

  /** Opens one of the extension's pages. */
  openPage(path) {
    return this.browser.open(this.browser.getExtensionUrl(path));
  }

  async screenshot(tab, name) {
    const path = resolveFromRoot("target/screenshots", `${name}-${this.browser.name}.png`);
    await tab.screenshot({ path });
    return path;
  }

  async killWorker() {
    await this.#closeManagePage();
    await this.browser.killWorker();
  }

  /** Chromium only: detaches the debugger, so that the worker stops when idle. `call` reattaches it. */
  async detach() {
    await this.#closeManagePage();
    await this.browser.detach();
  }

  /** Stops the browser with `signal` ("SIGKILL" simulates a crash) and restarts it on the same profile. */
  async restart(signal) {
    this.#managePage = undefined;
    await this.browser.stop(signal);
    await this.browser.start();
    await this.call("scripts.list");
  }

  async close() {
    this.site?.close();
    this.model?.close();
    await this.browser?.close();
  }

  /** An open management page would restart the worker. */
  async #closeManagePage() {
    const page = this.#managePage;
    this.#managePage = undefined;
    await (await page)?.close();
  }
}

/** @typedef {(margay: Margay, browser: string) => void} DeclareTests */

/**
 * Declares a group of tests that share one Margay per browser: `suite(title, options?, (margay) => { test(...) })`.
 * `options` are those of `Margay`, plus `browsers`. The reply queue and both request logs are cleared before each test.
 * @param {string} title
 * @param {[DeclareTests] | [object, DeclareTests]} suiteArgs
 */
export function suite(title, ...suiteArgs) {
  const declareTests = suiteArgs.pop();
  const { browsers = ["chromium"], ...options } = suiteArgs[0] ?? {};
  for (const browser of browsers.filter((name) => SELECTED_BROWSERS.includes(name))) {
    describe(`${title} (${browser})`, () => {
      const margay = new Margay({ ...options, browser });
      before(() => margay.start());
      after(() => margay.close());
      beforeEach(() => {
        margay.model.reset();
        margay.site.requests.length = 0;
      });
      declareTests(margay, browser);
    });
  }
}

export const BOTH_BROWSERS = { browsers: Object.keys(BROWSER_CLASSES) };
