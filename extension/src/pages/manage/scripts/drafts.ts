// Stores the unsaved source of each script.
import type { ScriptBase } from "../../../protocol/generated";
import { getOwnerKey, getStoredDraft, storeDraft } from "../../../ui";

export interface ScriptDraft {
  source: string;
  /** The saved revision that the draft is based on; `undefined` for a new script. */
  base: ScriptBase | undefined;
}

/** The placeholder id of a script that has not been saved. */
export const NEW_SCRIPT_ID = "new";

export const getDraft = (id: string) => getStoredDraft<ScriptDraft>(getOwnerKey(id));

export const setDraft = (id: string, draft: ScriptDraft | undefined) => storeDraft(getOwnerKey(id), draft);
