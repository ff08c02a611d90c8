// The bridge: a content script that hosts the sessions of page-world scripts, where the page cannot access them.
import { BRIDGE_EVENTS, type HandshakeResponse, type LinkReply, type LinkRequest, type SessionInit } from "../link";
import { detachBytes, receiveBlobs } from "../session/binary";
import { serveElements } from "../session/elements";
import { isExtensionRunning } from "../session/extension";
import { hasJournal, watchUnload } from "../session/journal";
import { ScriptSession } from "../session/session";
import { invalidateSharedSnapshot } from "../session/snapshot";

interface RequestEnvelope {
  script: string;
  opening: SessionInit | null;
  request: LinkRequest;
}

function serveSessions(node: EventTarget): void {
  const sessions = new Map<string, ScriptSession>();
  const dispatchJson = (type: string, data: unknown) =>
    node.dispatchEvent(new CustomEvent(type, { detail: JSON.stringify(data) }));
  const attachBlob = receiveBlobs(node);
  let wakeRequestCount = 0;

  const isPrivate = chrome.extension.inIncognitoContext;
  const confirmRunning = (event: Event) => isExtensionRunning() && event.preventDefault();

  node.addEventListener(BRIDGE_EVENTS.probe, confirmRunning);
  node.addEventListener(BRIDGE_EVENTS.request, (event) => {
    confirmRunning(event);
    if (!event.defaultPrevented) return;
    const {
      script,
      opening: sessionInit,
      request,
    }: RequestEnvelope = JSON.parse((event as CustomEvent<string>).detail);
    if (sessionInit && !sessions.has(script)) {
      const sendReply = (reply: LinkReply) =>
        dispatchJson(BRIDGE_EVENTS.reply, { script, reply: detachBytes(node, reply) });
      sessions.set(script, new ScriptSession(sessionInit, sendReply, () => isPrivate, "page:"));
    }
    if (request.method === "wake") wakeRequestCount++;
    const completeRequest = attachBlob(request);
    sessions.get(script)?.receive(completeRequest);
  });
  chrome.runtime.onMessage.addListener((scriptIds: string[], _sender, sendResponse) => {
    invalidateSharedSnapshot();
    wakeRequestCount = 0;
    // If no script runs in this page, the listener on `node` may belong to the page.
    for (const id of scriptIds) dispatchJson(BRIDGE_EVENTS.wake + id, null);
    if (wakeRequestCount) sendResponse(true);
  });
  watchUnload();
  serveElements(node, BRIDGE_EVENTS.element);
  dispatchJson(BRIDGE_EVENTS.handshakeResponse, { hasJournal: hasJournal(), isPrivate } satisfies HandshakeResponse);
}

/** Whether a same-origin parent or opener could have modified this window's built-ins before its document loaded. */
function isRealmExposed(): boolean {
  // An opener can evade detection by setting `opener` to null. Only a tab's first document can reuse the initial
  // window.
  if (parent === window && history.length === 1) return true;
  return [parent === window ? null : parent, opener].some((otherWindow: Window | null) => {
    try {
      return Boolean(otherWindow?.document);
    } catch {
      return false;
    }
  });
}

/**
 * Exposes an iframe with unmodified built-ins as `window[0]` until parsing continues. Returns a function that removes
 * it.
 */
function createCleanRealm(): () => void {
  const frame = document.createElementNS("http://www.w3.org/1999/xhtml", "iframe");
  // An iframe without `src` would fire `load` synchronously, which is observable.
  frame.setAttribute("src", "javascript:void 0");
  document.documentElement.append(frame);
  const removeFrame = () => {
    observer.disconnect();
    frame.remove();
  };
  const observer = new MutationObserver(removeFrame);
  observer.observe(document.documentElement, { childList: true });
  return removeFrame;
}

// Firefox runs this once for each registration that matches.
if (!("hasBridge" in globalThis)) {
  Object.assign(globalThis, { hasBridge: true });
  const removeFrame = isRealmExposed() ? createCleanRealm() : undefined;
  const handleHandshake = (event: Event) => {
    removeFrame?.();
    serveSessions((event as MouseEvent).relatedTarget as EventTarget);
  };
  document.fonts.addEventListener(BRIDGE_EVENTS.handshakeRequest, handleHandshake, { once: true });
  document.fonts.dispatchEvent(new Event(BRIDGE_EVENTS.bridgeReady));
}
