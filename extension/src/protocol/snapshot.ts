// How a snapshot of values reaches a page. The worker's side is `background/snapshots`, and the page's side is
// `userscript/session/snapshot.ts`.
import type { EncryptedEntry } from "../userscript/session/encryption";

/** By script id, a `SnapshotEntry` that is encrypted with the script's secret, or null if it has never stored a value. */
export type Snapshot = Record<string, EncryptedEntry | null>;

/**
 * In Chromium a rule redirects this URL, followed by a snapshot's path, to a data URL. Browsers block port 1, so a
 * request that no rule matches does not leave the browser.
 */
export const SNAPSHOT_BASE_URL = "https://margay.invalid:1/";

/** In Firefox a snapshot is a user script. It dispatches an event named by its path, at once and on this event. */
export const getRequestEventType = (path: string): string => `${path}?`;
