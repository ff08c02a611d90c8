// Firefox: a snapshot is a user script that runs at `document_start`. Registering one does not rewrite the others.
import { getRequestEventType } from "../../protocol/snapshot";
import { getSnapshotName, type SnapshotStore } from "./store";

/** `src/features/registration/registry.rs` ignores these ids. */
const ID_PREFIX = "snapshot-";

/** `web-ext lint` mistakes a direct call of `register` for the Manifest V2 function of that name. */
const getUserScriptsApi = () => chrome.userScripts;

function serveSnapshot(path: string, requestEventType: string, text: string): void {
  const dispatchSnapshot = () => document.fonts.dispatchEvent(new CustomEvent(path, { detail: text }));
  document.fonts.addEventListener(requestEventType, dispatchSnapshot);
  dispatchSnapshot();
}

async function unregisterSnapshots(names?: string[]): Promise<string[]> {
  // Without the permission nothing is registered.
  const registered = await chrome.userScripts?.getScripts(names ? { ids: names.map((name) => ID_PREFIX + name) } : {});
  const ids = (registered ?? []).map(({ id }) => id).filter((id) => id.startsWith(ID_PREFIX));
  if (ids.length) await chrome.userScripts.unregister({ ids });
  return ids.map((id) => id.slice(ID_PREFIX.length));
}

export const userScriptStore: SnapshotStore = {
  async publish({ path, matches }, text) {
    const name = getSnapshotName(path);
    await unregisterSnapshots([name]);
    if (!matches.length) return null;
    const code = `(${serveSnapshot})(...${JSON.stringify([path, getRequestEventType(path), text])})`;
    await getUserScriptsApi().register([
      {
        id: ID_PREFIX + name,
        js: [{ code }],
        matches: [...new Set(matches)],
        allFrames: true,
        runAt: "document_start",
      },
    ]);
    return null;
  },
  remove: unregisterSnapshots,
};
