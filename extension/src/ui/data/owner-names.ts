import { OWNER } from "../../protocol/constants";
import { t } from "../i18n";
import { getScriptName } from "../script-text";
import { useCore } from "./use-core";

/**
 * Lists all record owners: the user, then the scripts sorted by name. Each has a flag for whether it can use a model.
 */
export function useOwners() {
  const scriptsResource = useCore("scripts.names", {}, ["scripts"]);
  const installedScripts = scriptsResource.data;
  const scripts = (installedScripts ?? []).map(({ id, hasCatGrant, ...names }) => ({
    id,
    name: getScriptName(names),
    hasCatGrant,
  }));
  scripts.sort((a, b) => a.name.localeCompare(b.name));
  const owners = [{ id: OWNER, name: t("uiOwnChats"), hasCatGrant: true }, ...scripts];
  const getOwnerName = (owner: string) =>
    owners.find(({ id }) => id === owner)?.name ?? (installedScripts ? t("uiRemovedScript") : "");
  return { owners, scripts, getOwnerName, scriptsResource };
}
