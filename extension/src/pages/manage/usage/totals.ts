import type { UsageRecord } from "../../../protocol/generated";
import { formatCompact, formatCost, locale } from "../../../ui";
import { t } from "./i18n";

/** `fresh` is the uncached input tokens, so `fresh + cached` is the input token count. */
export type UsageTotals = Record<"fresh" | "cached" | "output" | "cost" | "requests", number>;

export function sumUsage(rows: readonly UsageRecord[]): UsageTotals {
  const total = { fresh: 0, cached: 0, output: 0, cost: 0, requests: 0 };
  for (const { usage, cost, requests } of rows) {
    const cached = Math.min(usage.cacheReadInputTokens ?? 0, usage.inputTokens);
    total.fresh += usage.inputTokens - cached;
    total.cached += cached;
    total.output += usage.outputTokens;
    total.cost += cost;
    total.requests += requests;
  }
  return total;
}

export const countTokens = ({ fresh: uncached, cached, output }: UsageTotals) => uncached + cached + output;

const percentFormat = new Intl.NumberFormat(locale, { style: "percent" });

export const formatCacheHitRate = ({ fresh: uncached, cached }: UsageTotals) =>
  percentFormat.format(cached / (uncached + cached || 1));

/** A charted measure: the series of a stacked bar, starting at its base, and the formatter for their sum. */
export interface ChartMeasure {
  label: string;
  series: readonly { key: keyof UsageTotals; label: string }[];
  format: (value: number) => string;
}

export const MEASURES = {
  tokens: {
    label: t("usageTokens"),
    series: [
      { key: "fresh", label: t("usageFresh") },
      { key: "cached", label: t("usageCached") },
      { key: "output", label: t("usageOutput") },
    ],
    format: formatCompact,
  },
  cost: { label: t("usageCost"), series: [{ key: "cost", label: t("usageCost") }], format: formatCost },
} satisfies Record<string, ChartMeasure>;

export const getMeasureValue = (totals: UsageTotals, { series }: ChartMeasure) =>
  series.reduce((sum, { key }) => sum + totals[key], 0);
