import type { UsageReport } from "../../../protocol/generated";
import {
  Badge,
  Card,
  ConflictBanner,
  formatCompact,
  formatNumber,
  OWNER,
  parseTokenCount,
  showSuccessToast,
  TextInput,
  useEditForm,
} from "../../../ui";
import { t } from "./i18n";
import { countTokens, sumUsage } from "./totals";

interface BudgetRowProps {
  name: string;
  /** The owner id, or `undefined` for the row of the default budget. */
  script?: string;
  explicitBudget: number | undefined;
  defaultBudget?: number;
  usedTokenCount?: number;
}

function BudgetRow({ name, script, explicitBudget, defaultBudget, usedTokenCount }: BudgetRowProps) {
  const form = useEditForm({ tokens: explicitBudget ?? null }, ({ tokens }) => ({
    text: tokens === null ? "" : formatNumber(tokens),
  }));
  const budget = explicitBudget ?? defaultBudget;

  async function saveBudget({ text }: typeof form.values) {
    const tokens = parseTokenCount(text, new Error(t("usageBadBudget")));
    await form.saveEdit("usage.setBudget", { script, tokens });
    showSuccessToast(t("usageBudgetSaved"));
  }
  const saveIfEdited = () => form.isEdited && !form.isBusy && !form.conflict && form.submit(saveBudget);

  const usageText =
    usedTokenCount !== undefined &&
    (budget === undefined
      ? t("usageToday", formatCompact(usedTokenCount))
      : t("usageSpentOf", formatCompact(usedTokenCount), formatCompact(budget)));
  return (
    <li>
      <div class="grow">
        <div class="truncate">
          <strong>{name}</strong>
        </div>
        {usageText &&
          (budget !== undefined && usedTokenCount >= budget ? (
            <Badge tone="danger">{usageText}</Badge>
          ) : (
            <span class="muted small">{usageText}</span>
          ))}
      </div>
      <TextInput
        label={script ? t("usageBudgetOf", name) : name}
        hideLabel
        {...form.bindField("text")}
        placeholder={defaultBudget === undefined ? script && t("usageNoLimit") : formatNumber(defaultBudget)}
        error={form.submitError?.message}
        onBlur={saveIfEdited}
        onKeyDown={(event) => event.key === "Enter" && saveIfEdited()}
      />
      {form.conflict && <ConflictBanner conflict={form.conflict} />}
    </li>
  );
}

interface BudgetsProps {
  report: UsageReport;
  scripts: readonly string[];
  getOwnerName: (owner: string) => string;
}

export function Budgets({ report: { rows, today, budgets }, scripts, getOwnerName }: BudgetsProps) {
  const rowsByOwner = Map.groupBy(
    rows.filter((row) => row.day === today),
    (row) => row.owner,
  );
  const owners = [...scripts, OWNER];
  return (
    <Card title={t("usageBudgets")} description={t("usageBudgetsHint")}>
      <ul class="usage-budgets">
        <BudgetRow name={t("usageDefaultBudget")} explicitBudget={budgets.default} />
        {owners.map((owner) => (
          <BudgetRow
            key={owner}
            name={getOwnerName(owner)}
            script={owner}
            explicitBudget={budgets.scripts[owner]}
            defaultBudget={owner === OWNER ? undefined : budgets.default}
            usedTokenCount={countTokens(sumUsage(rowsByOwner.get(owner) ?? []))}
          />
        ))}
      </ul>
    </Card>
  );
}
