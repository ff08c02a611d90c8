import assert from "node:assert/strict";
import { test } from "node:test";
import { runChaosTest } from "../chaos/run.mjs";

const skip = !(process.env.BROWSERS ?? "chromium").includes("chromium");

test("no turn or write is lost, duplicated or left pending under fault injection", {
  skip,
  timeout: 300_000,
}, async (context) => {
  const { counts, violations } = await runChaosTest({ turns: 80, seed: "short" });
  context.diagnostic(JSON.stringify(counts));
  assert.deepEqual(violations, []);
  for (const name of [
    "turns answered",
    "tool runs",
    "attachments audited",
    "value writes acknowledged",
    "value reads audited",
    "worker killed",
    "browser killed",
  ]) {
    assert.ok(counts[name] > 0, `the run had no ${name}`);
  }
});
