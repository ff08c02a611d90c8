// Runs conversations in several tabs while injecting faults into the service worker, tabs, browser and provider.
import { installRealisticProfile } from "../bench/realistic-profile.mjs";
import { getUsageSince, readResourceUsage } from "../bench/resource-usage.mjs";
import { createLatch, Margay, sleep, waitUntil } from "../e2e/support/index.mjs";
import { runConversationScript } from "./conversation-script.mjs";
import { TestOracle } from "./oracle.mjs";
import { auditProfile } from "./profile-audit.mjs";
import { createFaultInjector } from "./provider.mjs";
import { createRng } from "./rng.mjs";
import { ValueChaos } from "./values.mjs";

const API_FORMATS = ["openai", "anthropic", "responses", "gemini"];
const SCRIPT_COUNT = 4;
const TAB_COUNT = 5;
const VALUE_TAB_COUNT = 2;
const TURNS_PER_BROWSER = 100;
/** A tab that reports nothing for this long is considered to have a promise that never settles. */
const IDLE_TIMEOUT_MS = 90_000;

const returnTrue = () => true;

class ChaosRun {
  testOracle = new TestOracle();
  margay = new Margay({ models: API_FORMATS.map((apiFormat) => ({ wire: apiFormat })) });
  scripts = [];
  conversations = new Map();
  #seed;
  #valueChaos;
  #tabCount = 0;

  constructor(seed) {
    this.#seed = seed;
    this.#valueChaos = new ValueChaos(this.margay, this.testOracle, seed);
  }

  async start() {
    await this.margay.start();
    // Chromium persists the "Allow user scripts" toggle lazily, so an early crash would reset it. A clean exit persists
    // it.
    await this.margay.restart();
    await installRealisticProfile(this.margay);
    await this.#valueChaos.install();
    this.margay.model.setDefaultReply(createFaultInjector(this.#seed, this.testOracle));
    this.margay.site.servePage("/elsewhere");
    while (this.scripts.length < SCRIPT_COUNT)
      this.scripts.push(await this.margay.installTestScript(undefined, runConversationScript, returnTrue));
  }

  /**
   * Runs turns up to `turnLimit`, then kills the browser: during the turns if `isAbrupt`, or else after all have
   * settled.
   */
  async runBrowserSession(turnLimit, isAbrupt) {
    await this.margay.detach();
    const session = { turnLimit, killLatch: createLatch() };
    const [startTime, startUsage] = [performance.now(), readResourceUsage()];
    const runConversationTabs = async () => {
      while (this.testOracle.turns.size < turnLimit) await this.#runConversationTab(session);
    };
    const runWriterTabs = async (_, writerId) => {
      while (this.testOracle.turns.size < turnLimit) await this.#valueChaos.runWriterTab(writerId, session.killLatch);
    };
    const tabsFinished = Promise.all([
      ...Array.from({ length: TAB_COUNT }, runConversationTabs),
      ...Array.from({ length: VALUE_TAB_COUNT }, runWriterTabs),
    ]);
    await Promise.race([this.#killWorkers(session), tabsFinished]);
    await (isAbrupt ? sleep(createRng(this.#seed, "end", turnLimit).nextInteger(100)) : tabsFinished);
    const { cpuMs, writtenBytes } = getUsageSince(startUsage);
    this.testOracle.incrementCounter("elapsed ms", Math.round(performance.now() - startTime));
    this.testOracle.incrementCounter("browser CPU ms", cpuMs);
    this.testOracle.incrementCounter("KB written to disk", Math.round(writtenBytes / 1024));
    session.killLatch.open();
    await this.margay.browser.stop("SIGKILL");
    await tabsFinished;
    this.testOracle.incrementCounter("browser killed");
    await this.margay.restart();
    await this.#valueChaos.auditAfterRestart();
    // An unpacked extension re-registers its scripts at each start, and a tab that opens before that runs none.
    for (const script of this.scripts) {
      const canRunScript = () => script.run(returnTrue, null, { timeoutMs: 5000 }).catch(() => false);
      await waitUntil(canRunScript, { timeoutMs: IDLE_TIMEOUT_MS, description: "the scripts to be registered" });
    }
    this.margay.model.requests.length = 0;
  }

  async #killWorkers({ turnLimit }) {
    const { nextInteger } = createRng(this.#seed, "worker", turnLimit);
    for (
      let nextKillTurn = this.testOracle.turns.size + nextInteger(8);
      this.testOracle.turns.size < turnLimit;
      await sleep(nextInteger(60))
    ) {
      if (this.testOracle.turns.size < nextKillTurn) continue;
      await this.margay.killWorker();
      this.testOracle.incrementCounter("worker killed");
      nextKillTurn = this.testOracle.turns.size + 1 + nextInteger(14);
    }
  }

  /** Tabs share the stored and background conversations, and all scripts use the same conversation ids. */
  #chooseConversation(tabNumber, { pickItem }) {
    const script = pickItem(this.scripts);
    const sharedIndex = Math.floor(tabNumber / 60);
    const { finalAction, ...options } = pickItem([
      { id: `stored-${sharedIndex}` },
      { id: `stored-${sharedIndex}`, finalAction: "fork" },
      { id: `background-${sharedIndex}`, background: true },
      { id: `background-${sharedIndex}`, background: true },
      { id: `deleted-${tabNumber}`, finalAction: "delete" },
      { id: `ephemeral-${tabNumber}`, ephemeral: true },
      { id: `saved-${tabNumber}`, ephemeral: true, finalAction: "save" },
    ]);
    const key = `${script.id}/${options.id}`;
    if (!this.conversations.has(key)) this.conversations.set(key, { script, options, finalAction, turns: [] });
    return { conversation: this.conversations.get(key), finalAction };
  }

  #planTurn(conversation) {
    const prompt = `Question-${this.testOracle.turns.size + 1}`;
    const { nextBoolean, nextInteger, pickItem } = createRng(this.#seed, prompt);
    const plan = {
      prompt,
      model: pickItem(API_FORMATS),
      isStreaming: nextBoolean(50),
      hasUpload: nextBoolean(20),
      shouldRename: nextBoolean(10),
      cancelDelayMs: nextBoolean(15) ? 1 + nextInteger(pickItem([100, 2000])) : undefined,
      closeDelayMs: nextBoolean(6) ? nextInteger(300) : undefined,
      navigateDelayMs: nextBoolean(6) ? nextInteger(300) : undefined,
    };
    const turn = {
      ...plan,
      conversation,
      toolRoundCount: pickItem([0, 0, 1, 1, 2]),
      requestCount: 0,
      executedTokens: new Set(),
    };
    this.testOracle.turns.set(prompt, turn);
    conversation.turns.push(turn);
    this.testOracle.incrementCounter("turns");
    return plan;
  }

  /** Opens one tab, runs turns in it, and closes it. */
  async #runConversationTab(session) {
    const { testOracle } = this;
    const rng = createRng(this.#seed, "visit", ++this.#tabCount);
    const { conversation, finalAction } = this.#chooseConversation(this.#tabCount, rng);
    const exitLatch = createLatch();
    const watchdog = setTimeout(() => exitLatch.open("hung"), IDLE_TIMEOUT_MS);
    let [remainingTurnCount, isClosing, acknowledgedTurns] = [2 + rng.nextInteger(10), false, []];

    let lastEvent = "the tab opened";

    const onScriptCall = ({ currentStep, toolToken, settledPrompt, turnResult, messages }) => {
      watchdog.refresh();
      lastEvent = currentStep ?? toolToken ?? (messages ? "getMessages" : (settledPrompt ?? "the first turn"));
      if (currentStep) return;
      if (toolToken) {
        testOracle.recordToolRun(toolToken);
        return rng.pickItem([0, 0, 20, 200]);
      }
      if (messages) return testOracle.auditMessages(messages, acknowledgedTurns);
      if (settledPrompt) testOracle.recordResult(settledPrompt, turnResult);
      if (isClosing || remainingTurnCount-- === 0 || testOracle.turns.size >= session.turnLimit) {
        acknowledgedTurns = conversation.turns.filter((turn) => turn.turnResult);
        return null;
      }
      const plan = this.#planTurn(conversation);
      if (plan.closeDelayMs !== undefined) sleep(plan.closeDelayMs).then(() => exitLatch.open("closed"));
      if (plan.navigateDelayMs !== undefined) sleep(plan.navigateDelayMs + 500).then(() => exitLatch.open("navigated"));
      lastEvent = JSON.stringify(plan);
      isClosing = (plan.closeDelayMs ?? plan.navigateDelayMs) !== undefined;
      return plan;
    };
    const runTab = async () => {
      const settings = { onScriptCall, timeoutMs: 10 * IDLE_TIMEOUT_MS };
      const { tab, result } = await conversation.script.start(
        runConversationScript,
        { options: conversation.options, finalAction },
        settings,
      );
      const scriptFinished = result.then(() => Object.assign(conversation, { isFinished: true }) && "finished");
      const tabStatus = await Promise.race([
        exitLatch,
        scriptFinished.catch((error) => (isClosing ? exitLatch : Promise.reject(error))),
      ]);
      await tab.close();
      return tabStatus;
    };
    const tabStatus = await Promise.race([session.killLatch.then(() => "killed with the browser"), runTab()]).catch(
      (error) => {
        testOracle.addViolation(`A call on ${conversation.options.id} failed: ${error.errorCode} ${error.message}`);
        return "failed";
      },
    );
    clearTimeout(watchdog);
    if (tabStatus === "hung")
      testOracle.addViolation(`A call on ${conversation.options.id} never settled, after ${lastEvent}.`);
    testOracle.incrementCounter(`tabs ${tabStatus}`);
  }
}

/** Returns the run's `counts`, and its `violations` as messages. */
export async function runChaosTest({ turns, seed, onProgress }) {
  const run = new ChaosRun(seed);
  const { margay, testOracle } = run;
  try {
    await run.start();
    const sessionCount = Math.max(2, Math.round(turns / TURNS_PER_BROWSER));
    for (let sessionNumber = 1; sessionNumber <= sessionCount; sessionNumber++) {
      await run.runBrowserSession(
        Math.round((turns * sessionNumber) / sessionCount),
        (sessionCount - sessionNumber) % 2 === 1,
      );
      onProgress?.(testOracle);
    }
    await auditProfile(margay, testOracle, run.scripts, [...run.conversations.values()]);
    return testOracle;
  } finally {
    await margay.close();
  }
}
