// Script actions that the script list and the script page share.
import { Download, RefreshCw, Trash } from "lucide-preact";
import type { ScriptView, UpdateCheck } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import { callWithUndo, downloadFile, getOwnerKey, getScriptName, type MenuItem, showSuccessToast } from "../../../ui";
import { navigateTo } from "../router";
import { t } from "./i18n";
import { getWatcher } from "./source-watcher";

export const getUpdateHref = (id: string): string => `install.html#update:${id}`;

async function checkForUpdate(id: string) {
  const { outcome: result } = await core.call("scripts.checkUpdate", { id });
  if (result.state === "failed") throw new Error(result.message);
  const messageKeys = {
    unchecked: "scriptUnchecked",
    current: "scriptCurrent",
    updated: "scriptUpdated",
    waiting: "scriptUpdateWaits",
  } as const;
  showSuccessToast(t(messageKeys[result.state]));
}

export function summarizeUpdateChecks(checks: readonly UpdateCheck[]): string {
  const countByState = (state: string) => checks.filter(({ outcome: result }) => result.state === state).length;
  return t(
    "scriptsChecked",
    countByState("updated"),
    countByState("waiting"),
    countByState("current"),
    countByState("failed"),
  );
}

export function createScriptMenuItems({ id, metadata }: ScriptView): MenuItem[] {
  const name = getScriptName(metadata);

  async function saveAsFile() {
    downloadFile(`${name}.user.js`, (await core.call("scripts.get", { id })).source);
  }

  function removeScript() {
    getWatcher(id)?.stop();
    const navigateAway = () => navigateTo("scripts");
    return callWithUndo(
      "scripts.remove",
      { id },
      { message: t("scriptRemoved", name), draftKey: getOwnerKey(id), navigateAway },
    );
  }

  return [
    { label: t("scriptCheckUpdate"), icon: RefreshCw, onSelect: () => checkForUpdate(id) },
    { label: t("scriptSaveFile"), icon: Download, onSelect: saveAsFile },
    { label: t("scriptRemove"), icon: Trash, danger: true, onSelect: removeScript },
  ];
}
