import { ChartColumn } from "lucide-preact";
import { useState } from "preact/hooks";
import type { UsageReport } from "../../../protocol/generated";
import {
  AsyncContent,
  Card,
  EmptyState,
  formatCompact,
  formatCost,
  formatNumber,
  Metrics,
  OWNER,
  Page,
  PageHeader,
  RadioGroup,
  useCore,
  useOwners,
} from "../../../ui";
import { buildHref } from "../router";
import { Budgets } from "./budgets";
import { DayChart, UsageRanking } from "./charts";
import { t } from "./i18n";
import { countTokens, formatCacheHitRate, MEASURES, sumUsage } from "./totals";
import "./usage.css";

const PERIOD_OPTIONS = ["7", "30", "90"].map((value) => ({ value, label: t("usageDays", value) }));
const MEASURE_OPTIONS = (["tokens", "cost"] as const).map((value) => ({ value, label: MEASURES[value].label }));

function UsageSummary({ rows, today, hasUnpricedModel }: UsageReport & { hasUnpricedModel: boolean }) {
  const periodTotals = sumUsage(rows);
  const todayTotals = sumUsage(rows.filter((row) => row.day === today));
  const costNote = hasUnpricedModel ? (
    <a href={buildHref("models")}>{t("usageNoPrices")}</a>
  ) : (
    t("usageToday", formatCost(todayTotals.cost))
  );
  const items = [
    {
      label: t("usageTokens"),
      value: formatCompact(countTokens(periodTotals)),
      note: t(
        "usageInOut",
        formatCompact(periodTotals.fresh + periodTotals.cached),
        formatCompact(periodTotals.output),
      ),
    },
    {
      label: t("usageCacheHits"),
      value: formatCacheHitRate(periodTotals),
      note: t("usageCachedOf", formatCompact(periodTotals.cached)),
    },
    { label: t("usageCost"), value: formatCost(periodTotals.cost), note: costNote },
    {
      label: t("usageRequests"),
      value: formatNumber(periodTotals.requests),
      note: t("usageToday", formatNumber(todayTotals.requests)),
    },
  ];
  return <Metrics items={items} />;
}

function UsageReportView({ report, dayCount }: { report: UsageReport; dayCount: number }) {
  const [measureKey, setMeasureKey] = useState<keyof typeof MEASURES>("tokens");
  const { owners, getOwnerName } = useOwners();
  const scripts = owners.filter(({ id, hasCatGrant }) => hasCatGrant && id !== OWNER).map(({ id }) => id);
  const models = useCore("models.summaries", {}, ["models"]).data?.models;
  const getModelName = (id: string) => models?.find((model) => model.id === id)?.name ?? id;
  const hasUnpricedModel = (models ?? []).some(
    ({ id, price }) => !price && report.rows.some((row) => row.modelId === id),
  );
  const budgetsCard = <Budgets report={report} scripts={scripts} getOwnerName={getOwnerName} />;
  const chartProps = { rows: report.rows, measure: MEASURES[measureKey] };
  const measurePicker = (
    <RadioGroup
      label={t("usageMeasure")}
      hideLabel
      options={MEASURE_OPTIONS}
      value={measureKey}
      onChange={setMeasureKey}
    />
  );
  const isEmpty = report.rows.length === 0;
  return (
    <>
      {isEmpty ? (
        <Card>
          <EmptyState icon={ChartColumn} title={t("usageEmpty")}>
            {t("usageEmptyHint")}
          </EmptyState>
        </Card>
      ) : (
        <>
          <UsageSummary {...report} hasUnpricedModel={hasUnpricedModel} />
          <Card title={t("usageByDay")} actions={measurePicker} class="usage-by-day">
            <DayChart {...chartProps} today={report.today} dayCount={dayCount} />
          </Card>
        </>
      )}
      <div class="usage-details columns">
        {!isEmpty && (
          <div class="stack">
            <Card title={t("usageByScript")}>
              <UsageRanking {...chartProps} groupBy="owner" getName={getOwnerName} />
            </Card>
            <Card title={t("usageByModel")}>
              <UsageRanking {...chartProps} groupBy="modelId" getName={getModelName} />
            </Card>
          </div>
        )}
        {budgetsCard}
      </div>
    </>
  );
}

export default function UsageSection() {
  const [period, setPeriod] = useState("30");
  const dayCount = Number(period);
  // The `inspector` topic is already published for every request, so subscribing adds no cost to a turn.
  const report = useCore("usage.report", { days: dayCount }, ["usage", "inspector"]);
  const periodPicker = (
    <RadioGroup label={t("usagePeriod")} hideLabel options={PERIOD_OPTIONS} value={period} onChange={setPeriod} />
  );
  return (
    <Page>
      <PageHeader title={t("usageTitle")} description={t("usageIntro")} actions={periodPicker} />
      <AsyncContent resource={report}>{(data) => <UsageReportView report={data} dayCount={dayCount} />}</AsyncContent>
    </Page>
  );
}
