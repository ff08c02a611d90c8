import type { UsageRecord } from "../../../protocol/generated";
import { Disclosure, formatCompact, formatCost, formatNumber, locale, Table, type TableColumn } from "../../../ui";
import { t } from "./i18n";
import {
  type ChartMeasure,
  countTokens,
  formatCacheHitRate,
  getMeasureValue,
  MEASURES,
  sumUsage,
  type UsageTotals,
} from "./totals";

const DAY_MS = 86_400_000;
// Day numbers already include the user's time zone offset, so they are formatted as UTC.
const dayFormat = new Intl.DateTimeFormat(locale, { month: "short", day: "numeric", timeZone: "UTC" });

interface ChartBar {
  label: string;
  totals: UsageTotals;
}

const formatTotals = (totals: UsageTotals) =>
  [
    `${formatCompact(countTokens(totals))} ${t("usageTokens").toLowerCase()}`,
    t("usageCachedShare", formatCacheHitRate(totals)),
    formatCost(totals.cost),
  ].join(" · ");

/** A stacked bar whose length is its total divided by `scale`. */
function StackedBar({ totals, measure, scale }: { totals: UsageTotals; measure: ChartMeasure; scale: number }) {
  const total = getMeasureValue(totals, measure);
  return (
    <div class="usage-stack" style={{ "--size": `${(total / scale) * 100}%` }}>
      {measure.series.map(
        ({ key }) =>
          totals[key] > 0 && <i key={key} class={`usage-${key}`} style={{ flexGrow: (totals[key] / total) * 100 }} />,
      )}
    </div>
  );
}

/** Returns the smallest round axis maximum that is at least `value`, and whose half is also round. */
function roundUpScale(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

const TABLE_COLUMNS: TableColumn<ChartBar>[] = [
  { header: t("usageDay"), renderCell: ({ label }) => label },
  ...MEASURES.tokens.series.map(({ key, label }) => ({
    header: label,
    alignEnd: true,
    renderCell: ({ totals }: ChartBar) => formatNumber(totals[key]),
  })),
  { header: t("usageCost"), alignEnd: true, renderCell: ({ totals }) => formatCost(totals.cost) },
];

interface DayChartProps {
  rows: readonly UsageRecord[];
  measure: ChartMeasure;
  today: number;
  dayCount: number;
}

export function DayChart({ rows, measure, today, dayCount }: DayChartProps) {
  const rowsByDay = Map.groupBy(rows, (row) => row.day);
  const bars = Array.from({ length: dayCount }, (_, index) => today - dayCount + 1 + index).map((day) => ({
    label: dayFormat.format(day * DAY_MS),
    totals: sumUsage(rowsByDay.get(day) ?? []),
  }));
  const peakBar = bars.reduce((a, b) =>
    getMeasureValue(b.totals, measure) > getMeasureValue(a.totals, measure) ? b : a,
  );
  const maxValue = getMeasureValue(peakBar.totals, measure);
  const scale = roundUpScale(maxValue || 1);
  return (
    <>
      <div
        class="usage-chart small muted"
        role="img"
        aria-label={t("usageChartLabel", measure.label, measure.format(maxValue), peakBar.label)}
      >
        <div class="usage-scale">
          {[scale, scale / 2, 0].map((tick) => (
            <span key={tick}>{measure.format(tick)}</span>
          ))}
        </div>
        <div class="usage-days">
          {bars.map(({ label, totals }) => (
            <div key={label} title={`${label}: ${formatTotals(totals)}`}>
              <StackedBar totals={totals} measure={measure} scale={scale} />
            </div>
          ))}
        </div>
        <div class="usage-dates">
          {[0, dayCount >> 1, dayCount - 1].map((index) => (
            <span key={index}>{bars[index]?.label}</span>
          ))}
        </div>
      </div>
      <div class="usage-legend row small muted">
        {measure.series.map(({ key, label }) => (
          <span key={key}>
            <i class={`usage-${key}`} />
            {label}
          </span>
        ))}
      </div>
      <Disclosure summary={t("usageAsTable")}>
        <Table
          label={t("usageByDay")}
          columns={TABLE_COLUMNS}
          rows={bars.filter(({ totals }) => totals.requests > 0).reverse()}
          getRowKey={({ label }) => label}
        />
      </Disclosure>
    </>
  );
}

interface UsageRankingProps {
  rows: readonly UsageRecord[];
  measure: ChartMeasure;
  groupBy: "owner" | "modelId";
  getName: (id: string) => string;
}

/** Bars grouped by owner or model, in descending order. Each value is also rendered as text. */
export function UsageRanking({ rows, measure, groupBy, getName }: UsageRankingProps) {
  const bars = [...Map.groupBy(rows, (row) => row[groupBy])]
    .map(([id, groupRows]) => ({ id, totals: sumUsage(groupRows) }))
    .sort((a, b) => getMeasureValue(b.totals, measure) - getMeasureValue(a.totals, measure));
  const scale = (bars[0] && getMeasureValue(bars[0].totals, measure)) || 1;
  return (
    <ul class="usage-ranking">
      {bars.map(({ id, totals }) => (
        <li key={id}>
          <strong class="truncate">{getName(id)}</strong>
          <span class="muted small">{formatTotals(totals)}</span>
          <StackedBar totals={totals} measure={measure} scale={scale} />
        </li>
      ))}
    </ul>
  );
}
