import { t } from "./i18n";

/** The scopes of a stored decision that are not hosts, by tool. A host may have the same name, such as "wiki". */
const SCOPE_MESSAGE_KEYS = new Map<string, Parameters<typeof t>[0]>([
  ["opfs_write files", "uiScopeFiles"],
  ["opfs_delete files", "uiScopeFiles"],
  ["execute_script sandbox", "uiScopeSandbox"],
  ["document_temp_process document", "uiScopeDocuments"],
  ["workspace_memory memory", "uiScopeMemory"],
  ["wiki_write wiki", "uiScopeWiki"],
]);

/** Returns the translated name of the scope `site` of a permission for `tool`, or `undefined` if it is a host. */
export function getScopeName(tool: string, site: string): string | undefined {
  const workspaceName = /^workspace (.+)/s.exec(site)?.[1];
  if (workspaceName) return t("uiScopeWorkspace", workspaceName);
  const messageKey = SCOPE_MESSAGE_KEYS.get(`${tool} ${site}`);
  return messageKey && t(messageKey);
}
