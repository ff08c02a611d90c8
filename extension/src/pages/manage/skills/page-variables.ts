import type { PageVariable } from "../../../protocol/generated";
import { t } from "./i18n";

export const PAGE_VARIABLE_LABELS: Record<PageVariable, string> = {
  selection: t("skillVariableSelection"),
  text: t("skillVariableText"),
  title: t("skillVariableTitle"),
  url: t("skillVariableUrl"),
  date: t("skillVariableDate"),
};

export function describeSources(variables: readonly PageVariable[]): string {
  return variables.map((variable) => PAGE_VARIABLE_LABELS[variable]).join(t("skillVariableElse"));
}
