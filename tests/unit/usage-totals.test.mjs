import assert from "node:assert/strict";
import { test } from "node:test";
import { importSource } from "./support/import-source.mjs";
import "./support/fake-browser.mjs";

const { getMeasureValue, formatCacheHitRate, MEASURES, countTokens, sumUsage } =
  await importSource("pages/manage/usage/totals.ts");

test("cached tokens are part of the input, and never exceed it", () => {
  const totals = sumUsage([
    { usage: { inputTokens: 1000, cacheReadInputTokens: 400, outputTokens: 50 }, cost: 0.25, requests: 2 },
    { usage: { inputTokens: 900, outputTokens: 20 }, cost: 0.5, requests: 1 },
    { usage: { inputTokens: 100, cacheReadInputTokens: 300, outputTokens: 0 }, cost: 0, requests: 4 },
  ]);
  assert.deepEqual(totals, { fresh: 1500, cached: 500, output: 70, cost: 0.75, requests: 7 });
  assert.equal(formatCacheHitRate(totals), "25%");
  assert.deepEqual(
    [countTokens(totals), getMeasureValue(totals, MEASURES.tokens), getMeasureValue(totals, MEASURES.cost)],
    [2070, 2070, 0.75],
  );
});

test("the cache hit rate without input is 0%", () => assert.equal(formatCacheHitRate(sumUsage([])), "0%"));
