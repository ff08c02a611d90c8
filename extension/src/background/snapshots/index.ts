// Publishes the snapshots of `src/features/values/snapshots.rs` to the browser, which serves them without the worker.
import type { Snapshot } from "../../protocol/snapshot";
import { encryptText } from "../../userscript/session/encryption";
import { redirectRuleStore } from "./redirect-rules";
import type { SnapshotOptions } from "./store";
import { userScriptStore } from "./user-scripts";

/** Firefox runs a page's scripts during a synchronous request, so it cannot use the rules. */
const store = chrome.offscreen ? redirectRuleStore : userScriptStore;

export function publishSnapshot(
  options: SnapshotOptions,
  entries: [scriptId: string, secret: string, text: string | null][],
): Promise<number | null> {
  const snapshot: Snapshot = {};
  for (const [id, secret, text] of entries) snapshot[id] = text === null ? null : encryptText(secret, text);
  return store.publish(options, JSON.stringify(snapshot));
}

export const removeSnapshots = store.remove;
export const initializeSnapshots = async (): Promise<void> => store.initialize?.();
