// Encodes a skill's scope as one select value: "global", "personal", "workspace:ID" or "script:ID".
import type { Skill } from "../../../protocol/generated";
import { useCore, useOwners } from "../../../ui";
import { t } from "./i18n";

export interface ScopeOption {
  value: string;
  label: string;
}

export function useScopeOptions(): ScopeOption[] {
  const workspaces = useCore("workspaces.list", {}, ["workspaces"]).data ?? [];
  const { scripts } = useOwners();
  return [
    { value: "global", label: t("skillScopeGlobal") },
    { value: "personal", label: t("skillScopePersonal") },
    ...workspaces.map(({ id, name }) => ({ value: `workspace:${id}`, label: t("skillScopeWorkspace", name) })),
    ...scripts.map(({ id, name }) => ({ value: `script:${id}`, label: t("skillScopeScript", name) })),
  ];
}

export function getScopeKey({ scriptId, draft }: Skill): string {
  if (draft.scope === "workspace") return `workspace:${draft.workspaceId}`;
  return scriptId ? `script:${scriptId}` : draft.scope;
}

/** Decodes `scopeKey` into the scope fields of a skill. */
export function toScopeFields(scopeKey: string) {
  const [kind, id] = scopeKey.split(":");
  return kind === "script" ? { scope: "personal", scriptId: id } : { scope: kind, workspaceId: id, scriptId: null };
}

export const isUserScope = (scopeKey: string) => scopeKey === "global" || scopeKey === "personal";

/** Returns the route of the overview tab that lists the skills of `scopeKey`. */
export const getTabRoute = (scopeKey: string) => (isUserScope(scopeKey) ? ["skills"] : ["skills", "shared"]);
