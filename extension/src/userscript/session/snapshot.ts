// Reads the snapshots of values that the worker has published. `protocol/snapshot.ts` describes the two channels.
import { getRequestEventType, SNAPSHOT_BASE_URL, type Snapshot } from "../../protocol/snapshot";

/** False in Firefox, and under a permissions policy that forbids synchronous requests. */
let canFetch = !navigator.userAgent.includes("Firefox/");
/** The snapshot that scripts in the page's world share, so that they need one request between them. */
let sharedSnapshot: Snapshot | undefined;

export const canFetchSnapshots = (): boolean => canFetch;

export function disableFetching(): void {
  canFetch = false;
}

/** Must be called when the core reports a change. */
export function invalidateSharedSnapshot(): void {
  sharedSnapshot = undefined;
}

/** Returns undefined if the request fails. */
function fetchTextSync(url: string): string | undefined {
  const request = new XMLHttpRequest();
  try {
    request.open("GET", url, false);
    request.send();
    return request.responseText;
  } catch {
    return undefined;
  }
}

export function fetchSnapshot(path: string): Snapshot | undefined {
  if (!canFetch) return undefined;
  const body = fetchTextSync(SNAPSHOT_BASE_URL + path);
  if (body === undefined) disableFetching();
  const text = body?.startsWith("blob:") ? fetchTextSync(body) : body;
  return text ? JSON.parse(text) : undefined;
}

export function fetchSharedSnapshot(path: string, allowsCached: boolean): Snapshot | undefined {
  if (!allowsCached || !sharedSnapshot) sharedSnapshot = fetchSnapshot(path);
  return sharedSnapshot;
}

/** Calls `listener` if the snapshot is injected into this document: at once, or later in `document_start`. */
export function listenForSnapshot(path: string, listener: (snapshot: Snapshot) => void): void {
  document.fonts.addEventListener(path, (event) => listener(JSON.parse((event as CustomEvent<string>).detail)), {
    once: true,
  });
  document.fonts.dispatchEvent(new Event(getRequestEventType(path)));
}
