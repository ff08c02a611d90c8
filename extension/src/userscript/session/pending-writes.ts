// Persists pending writes. Chromium drops a port whose page unloads before the worker has started, whereas a write to
// `storage.local` needs no worker and starts it.
import type { EncryptedEntry } from "./encryption";

export const PENDING_WRITE_PREFIX = "parked/";
const PERSIST_EVENT = "margay-park";
/** The page can dispatch the event too. It cannot forge an entry, and these limits prevent replay and flooding. */
const MAX_ENTRY_AGE_MS = 5_000;
const MAX_ENTRIES_PER_PAGE = 100;

/** The page can listen for the event, so `entry` contains no stable identifier, such as the script's id. */
export function persistPendingWrites(entry: EncryptedEntry): void {
  // An isolated world has no `chrome.storage`, so a content script stores the entry.
  if (!chrome.storage) document.fonts.dispatchEvent(new CustomEvent(PERSIST_EVENT, { detail: JSON.stringify(entry) }));
  else if (!chrome.extension.inIncognitoContext)
    void chrome.storage.local.set({ [PENDING_WRITE_PREFIX + entry.nonce]: entry });
}

export function servePersistRequests(): void {
  let entryCount = 0;
  document.fonts.addEventListener(PERSIST_EVENT, (event) => {
    const entry: EncryptedEntry = JSON.parse((event as CustomEvent<string>).detail);
    if (Date.now() < entry.at + MAX_ENTRY_AGE_MS && entryCount++ < MAX_ENTRIES_PER_PAGE) persistPendingWrites(entry);
  });
}
