// Tabs that write and read stored values during the faults. No acknowledged write may be lost, and no page may read a
// value older than one that was acknowledged before it began to load.
import { storeValues } from "../bench/realistic-profile.mjs";
import { createLatch, sleep, waitUntil } from "../e2e/support/index.mjs";
import { createRng } from "./rng.mjs";

const HOSTS = ["127.0.0.1", "localhost", "a.test", "b.test"];
const GRANTS = ["getValue", "getValues", "listValues", "setValue", "updateValue"].map((name) => `@grant GM_${name}`);
const TIMEOUT_MS = 90_000;

/** Runs as a userscript: reports the values that it reads, then executes steps until one navigates away. */
async function runSteps(_, { callTest }) {
  const listKeys = (keys) => keys.filter((key) => !key.startsWith("cache-"));
  const syncValues = GM_getValues(listKeys(GM_listValues()));
  const asyncValues = await GM.getValues(listKeys(await GM.listValues()));
  for (let step = await callTest({ syncValues, asyncValues }); step;) {
    if (step.host) return new Promise(() => location.assign(location.href.replace(location.hostname, step.host)));
    const value = step.key
      ? await GM.setValue(step.key, step.value).then(() => step.value)
      : await GM.updateValue("total", (total = 0) => total + 1);
    step = await callTest({ key: step.key ?? "total", value });
  }
}

/** The expected state of one script's values. Every value is a monotonically increasing number. */
class ValueOracle {
  /** By key, the highest value that was acknowledged. */
  acknowledgedValues = {};
  incrementCount = 0;
  #incrementResults = new Set();
  #testOracle;

  constructor(testOracle, script, name) {
    this.#testOracle = testOracle;
    this.script = script;
    this.name = name;
  }

  acknowledge(key, value) {
    this.#testOracle.incrementCounter("value writes acknowledged");
    this.acknowledgedValues[key] = Math.max(value, this.acknowledgedValues[key] ?? 0);
    if (key !== "total") return;
    if (this.#incrementResults.has(value))
      this.#testOracle.addViolation(`${this.name}: two increments both returned ${value}.`);
    this.#incrementResults.add(value);
  }

  /** `minimums` is a copy of `acknowledgedValues` from before the reader began to load. */
  checkValues(reader, values, minimums) {
    this.#testOracle.incrementCounter("value reads audited");
    const staleKeys = Object.keys(minimums).filter((key) => !(values[key] >= minimums[key]));
    const describeKey = (key) => `${key} = ${values[key]} after ${minimums[key]} was acknowledged`;
    if (staleKeys.length)
      this.#testOracle.addViolation(
        `${this.name}: ${reader} read ${staleKeys.slice(0, 3).map(describeKey).join(", ")}.`,
      );
    if (values.total > this.incrementCount) {
      this.#testOracle.addViolation(
        `${this.name}: ${reader} read total = ${values.total} after ${this.incrementCount} increments.`,
      );
    }
  }
}

export class ValueChaos {
  #margay;
  #testOracle;
  #seed;
  #oracles = [];
  #tabCount = 0;
  #lastValue = 0;

  constructor(margay, testOracle, seed) {
    this.#margay = margay;
    this.#testOracle = testOracle;
    this.#seed = seed;
  }

  async install() {
    for (const world of ["page", "content"]) {
      for (const runAt of ["document-start", "document-idle"]) {
        const script = await this.#margay.installTestScript(
          [`@inject-into ${world}`, `@run-at ${runAt}`, ...GRANTS],
          runSteps,
        );
        await storeValues(this.#margay, script.id, 20);
        this.#oracles.push(new ValueOracle(this.#testOracle, script, `Values (${world}, ${runAt})`));
      }
    }
  }

  /**
   * Runs one tab until it closes or `killLatch` opens. Only one tab at a time may use a `writerId`. Consecutive tabs
   * share a script, so that concurrent tabs contend for its total.
   */
  async runWriterTab(writerId, killLatch) {
    const oracle = this.#oracles[Math.floor(this.#tabCount / 3) % this.#oracles.length];
    const { nextInteger, nextBoolean, pickItem } = createRng(this.#seed, "values", ++this.#tabCount);
    const exitLatch = createLatch();
    const watchdog = setTimeout(() => exitLatch.open("hung"), TIMEOUT_MS);
    let host = pickItem(HOSTS);
    let minimums = { ...oracle.acknowledgedValues };
    let remainingStepCount = 10 + nextInteger(50);

    const planStep = () => {
      if (nextBoolean(12)) {
        host = pickItem(HOSTS.filter((other) => other !== host));
        minimums = { ...oracle.acknowledgedValues };
        return { host };
      }
      if (nextBoolean(30)) {
        oracle.incrementCount++;
        return {};
      }
      const value = ++this.#lastValue;
      return { key: nextBoolean(20) ? `entry-${value}` : `writer-${writerId}`, value };
    };
    const onScriptCall = ({ syncValues, asyncValues, key, value }) => {
      watchdog.refresh();
      if (key) oracle.acknowledge(key, value);
      else this.#checkPage(oracle, `a page on ${host}`, { syncValues, asyncValues }, minimums);
      if (remainingStepCount-- === 0) return null;
      // The tab closes during its last step, or just after it.
      if (remainingStepCount === 0 && nextBoolean(50)) sleep(nextInteger(20)).then(() => exitLatch.open("closed"));
      return planStep();
    };
    const runTab = async () => {
      const { tab, result } = await oracle.script.start(runSteps, null, {
        host,
        onScriptCall,
        timeoutMs: 10 * TIMEOUT_MS,
      });
      return Promise.race([exitLatch, result.then(() => "finished")]).finally(() => tab.close());
    };
    const tabStatus = await Promise.race([killLatch.then(() => "killed with the browser"), runTab()]).catch((error) => {
      this.#testOracle.addViolation(`${oracle.name}: a call failed: ${error.message}`);
      return "failed";
    });
    clearTimeout(watchdog);
    if (tabStatus === "hung")
      this.#testOracle.addViolation(`${oracle.name}: a page on ${host} never started, or a call never settled.`);
    this.#testOracle.incrementCounter(`value tabs ${tabStatus}`);
  }

  /** Checks the first page in which each script runs after a restart, and then the stored values. */
  async auditAfterRestart() {
    for (const oracle of this.#oracles) {
      const minimums = { ...oracle.acknowledgedValues };
      const onScriptCall = (reads) => this.#checkPage(oracle, "the first page after a crash", reads, minimums);
      // An unpacked extension re-registers its scripts at each start, and a tab that opens before that runs none.
      const runScript = () =>
        oracle.script.run(runSteps, null, { onScriptCall, timeoutMs: 5000 }).then(
          () => true,
          () => false,
        );
      await waitUntil(runScript, { timeoutMs: TIMEOUT_MS, description: `${oracle.name} to run` });
      const storedValues = await this.#margay.call("values.list", {}, { as: oracle.script.id });
      const values = Object.fromEntries(Object.entries(storedValues).map(([key, text]) => [key, JSON.parse(text)]));
      oracle.checkValues("the management page", values, minimums);
    }
  }

  #checkPage(oracle, page, { syncValues, asyncValues }, minimums) {
    oracle.checkValues(`GM_getValues in ${page}`, syncValues, minimums);
    oracle.checkValues(`GM.getValues in ${page}`, asyncValues, minimums);
  }
}
