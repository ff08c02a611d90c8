import type { RuleScope, ScriptReview } from "../../protocol/generated";
import { t } from "./i18n";

const getScope = (rule: string, { broadRules }: ScriptReview): RuleScope | undefined =>
  Object.hasOwn(broadRules, rule) ? broadRules[rule] : undefined;

/** Prefixes a description to a `rule` that is not limited to named sites: `Every site (*)`. */
export function describeRule(rule: string, review: ScriptReview): string {
  const scope = getScope(rule, review);
  return scope ? t(`installScope_${scope}`, rule) : rule;
}

/** Returns the script's match and include rules, broad rules first so that a collapsed list cannot hide them. */
export function listSites(review: ScriptReview): string[] {
  const { matches, includes } = review.metadata.rules;
  const getRank = (rule: string) => ["everySite", "anySite", undefined].indexOf(getScope(rule, review));
  return [...matches, ...includes].sort((a, b) => getRank(a) - getRank(b)).map((rule) => describeRule(rule, review));
}

export function getWidestScope({ broadRules }: ScriptReview): RuleScope | undefined {
  const scopes = Object.values(broadRules);
  return scopes.includes("everySite") ? "everySite" : scopes[0];
}
