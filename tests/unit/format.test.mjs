import assert from "node:assert/strict";
import { test } from "node:test";
import { importSource } from "./support/import-source.mjs";
import "./support/fake-browser.mjs";

const format = await importSource("ui/format.ts");
const { parseTokenCount, parseHeaders } = await importSource("ui/form/parse-input.ts");

for (const [name, cases] of Object.entries({
  formatNumber: { "1,234,567": 1_234_567 },
  formatCompact: { 999: 999, "128K": 128_000, "1.2M": 1_234_567 },
  formatCost: { "$0.00": 0, "$0.00012": 0.000123, "$0.01": 0.01, "$1,234.50": 1234.5 },
  formatBytes: { "0 B": 0, "1,023 B": 1023, "1 KB": 1024, "1.5 MB": 1.5 * 2 ** 20, "1,024 TB": 2 ** 50 },
  formatDuration: { "12 ms": 12.4, "1 s": 1000, "61.3 s": 61_250 },
})) {
  test(name, () => assert.deepEqual(Object.values(cases).map(format[name]), Object.keys(cases)));
}

test("relative time formatting selects the unit, and returns the date for seven days or more", (context) => {
  const now = new Date(2026, 2, 15, 12).getTime();
  context.mock.timers.enable({ apis: ["Date"], now });
  const minuteOffsets = [0.1, -5, 59, -60, -24 * 60, 6 * 24 * 60, -7 * 24 * 60];
  assert.deepEqual(
    minuteOffsets.map((minutes) => format.formatRelative(now + minutes * 60_000)),
    ["now", "5 minutes ago", "in 59 minutes", "1 hour ago", "yesterday", "in 6 days", "Mar 8, 2026"],
  );
});

test("parseTokens accepts digit separators, units and full-width digits", () => {
  const error = new Error("invalid");
  for (const text of [
    "200000",
    " 200,000 ",
    "200 000",
    "200.000",
    "2,00,000",
    "200k",
    "0.2M",
    "0,2m",
    "20万",
    "２００Ｋ",
  ]) {
    assert.equal(parseTokenCount(text, error), 200_000, text);
  }
  assert.equal(parseTokenCount(" ", error), undefined);
  for (const text of ["-1", "1.5", "1,500k", "k", "1e3", "9".repeat(17)]) {
    assert.throws(() => parseTokenCount(text, error), error, text);
  }
});

test("readHeaders drops blank rows, and rejects a name that repeats in any case", () => {
  assert.deepEqual(
    parseHeaders([
      [" X-A ", "1"],
      ["", " "],
      ["X-B", ""],
    ]),
    { "X-A": "1", "X-B": "" },
  );
  assert.throws(
    () =>
      parseHeaders([
        ["X-A", "1"],
        ["x-a", "2"],
      ]),
    { field: "headers", message: /x-a/ },
  );
});
