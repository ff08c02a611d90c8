// `fetch` hides the target of a manual redirect, so the core observes the response with `webRequest`. All watches share
// one pair of listeners, which is removed when idle, because permanent listeners would start the worker.

/** The `webRequest` event is delivered separately from the response, and may arrive after it. */
const EVENT_TIMEOUT_MS = { required: 2000, optional: 50 };
/** Adding or removing the listeners makes the browser rebuild its URL loaders, so consecutive requests keep them. */
const LISTENER_IDLE_MS = 2000;

interface WebRequestDetails {
  url: string;
  statusCode: number;
  initiator?: string | undefined;
  originUrl?: string;
  redirectUrl?: string;
  responseHeaders?: chrome.webRequest.HttpHeader[] | undefined;
}

interface ObservedResponse {
  status: number;
  headers: [string, string][];
}

interface ResponseWatch {
  url: string;
  response?: ObservedResponse;
  onResponse?: () => void;
}

const watchesById = new Map<string, ResponseWatch>();
const watchesByUrl = new Map<string, Set<ResponseWatch>>();
let listenersReady: Promise<unknown> | undefined;
let idleTimer: ReturnType<typeof setTimeout> | undefined;

function describeResponse({ statusCode, redirectUrl, responseHeaders = [] }: WebRequestDetails): ObservedResponse {
  if (redirectUrl) return { status: 307, headers: [["location", redirectUrl]] };
  // Firefox joins repeated headers with line breaks.
  const headers = responseHeaders.flatMap(({ name, value = "" }) =>
    value.split("\n").map((line): [string, string] => [name.toLowerCase(), line]),
  );
  return { status: statusCode, headers };
}

function recordResponse(details: WebRequestDetails): undefined {
  if (!(details.initiator ?? details.originUrl)?.startsWith(location.origin)) return;
  for (const watch of watchesByUrl.get(details.url) ?? []) {
    watch.response ??= describeResponse(details);
    watch.onResponse?.();
  }
}

function addListeners(): Promise<unknown> {
  const { onBeforeRedirect, onHeadersReceived, OnHeadersReceivedOptions } = chrome.webRequest;
  const filter = { urls: ["<all_urls>"], tabId: -1 };
  // Chromium includes `Set-Cookie` only with "extraHeaders".
  const extraOptions = OnHeadersReceivedOptions.EXTRA_HEADERS ? (["extraHeaders"] as const) : [];
  onHeadersReceived.addListener(recordResponse, filter, ["responseHeaders", ...extraOptions]);
  // Redirects that the browser makes itself, as for HSTS, have no headers.
  onBeforeRedirect.addListener(recordResponse, filter);
  // This call resolves after the browser has registered the listeners.
  return chrome.runtime.getPlatformInfo();
}

function removeListeners(): void {
  listenersReady = undefined;
  chrome.webRequest.onHeadersReceived.removeListener(recordResponse);
  chrome.webRequest.onBeforeRedirect.removeListener(recordResponse);
}

export async function watchResponse(id: string, url: string): Promise<void> {
  const watch = { url };
  watchesById.set(id, watch);
  watchesByUrl.set(url, (watchesByUrl.get(url) ?? new Set<ResponseWatch>()).add(watch));
  clearTimeout(idleTimer);
  listenersReady ??= addListeners();
  await listenersReady;
}

export async function getWatchedResponse(id: string, isRequired: boolean): Promise<ObservedResponse | undefined> {
  const watch = watchesById.get(id);
  if (watch && !watch.response) {
    await new Promise<void>((resolve) => {
      watch.onResponse = resolve;
      setTimeout(resolve, EVENT_TIMEOUT_MS[isRequired ? "required" : "optional"]);
    });
  }
  return watch?.response;
}

export function unwatchResponse(id: string): void {
  const watch = watchesById.get(id);
  if (!watch) return;
  watchesById.delete(id);
  const siblings = watchesByUrl.get(watch.url);
  siblings?.delete(watch);
  if (!siblings?.size) watchesByUrl.delete(watch.url);
  if (watchesById.size === 0) idleTimer = setTimeout(removeListeners, LISTENER_IDLE_MS);
}
