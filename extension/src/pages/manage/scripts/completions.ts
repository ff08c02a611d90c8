import { type CompletionContext, type CompletionResult, ifNotIn } from "@codemirror/autocomplete";
import { completionPath, javascriptLanguage } from "@codemirror/lang-javascript";

const apiScopes = SCRIPT_API;

/** The members at the end of a path such as `CAT.agent.opfs`. */
function getMembers(path: readonly string[]) {
  let members = apiScopes[""];
  for (const name of path) {
    const detail = members?.[name]?.detail;
    if (detail === undefined) return undefined;
    members = apiScopes[/^: (?:\w+\.)*(\w+)$/.exec(detail)?.[1] ?? name];
  }
  return members;
}

function completeApi(context: CompletionContext): CompletionResult | null {
  const memberPath = completionPath(context);
  const members = memberPath && getMembers(memberPath.path);
  if (!memberPath || !members) return null;
  const options = Object.entries(members).map(([label, { detail, info }]) => {
    return { label, detail, info: info || undefined, type: /^[(<]/.test(detail) ? "function" : "namespace" };
  });
  return { from: context.pos - memberPath.name.length, options, validFor: /^\w*$/ };
}

const GRANT_COMPLETIONS = [
  ...Object.keys(getMembers([]) ?? {}).filter((name) => name.startsWith("GM_")),
  ...Object.keys(getMembers(["GM"]) ?? {}).map((name) => `GM.${name}`),
  ...Object.keys(getMembers(["CAT", "agent"]) ?? {}).map((name) => `CAT.agent.${name}`),
].map((label) => ({ label }));

function completeGrant(context: CompletionContext): CompletionResult | null {
  const name = context.matchBefore(/(?<=^\s*\/\/\s*@grant\s+)[\w.]*/);
  return name && { from: name.from, options: GRANT_COMPLETIONS, validFor: /^[\w.]*$/ };
}

/** Completes `GM_*`, `GM.*` and `CAT.*` in code, and their names after `@grant`. */
export const completions = [ifNotIn(["LineComment", "BlockComment", "String"], completeApi), completeGrant].map(
  (autocomplete) => javascriptLanguage.data.of({ autocomplete }),
);
