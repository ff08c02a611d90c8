// Handles binary data in a session, and on the bridge's side of the channel. The page's side is `sandbox/binary.ts`.
import type { BinaryFrame } from "../../protocol/frames";
import { BRIDGE_EVENTS, type LinkReply, type LinkRequest, type SessionMethods } from "../link";

/** Firefox only. Chromium clones an event's detail for each world by itself. */
declare const cloneInto: (<T>(value: T, scope: object) => T) | undefined;

/** Returns a function that restores the Blob of the request that follows it. */
export function receiveBlobs(node: EventTarget): (request: LinkRequest) => LinkRequest {
  let pendingBlob: LinkRequest["blob"] = null;
  node.addEventListener(BRIDGE_EVENTS.requestBlob, (event) => {
    pendingBlob = (event as CustomEvent<LinkRequest["blob"]>).detail;
  });
  return (request) => {
    const blob = pendingBlob;
    pendingBlob = null;
    return { ...request, blob };
  };
}

/** Sends `reply.data` in a separate event if JSON cannot represent it, and returns the rest of `reply`. */
export function detachBytes(node: EventTarget, reply: LinkReply): LinkReply {
  const { data } = reply;
  if (reply.kind === "document") {
    node.dispatchEvent(new MouseEvent(BRIDGE_EVENTS.replyNode, { relatedTarget: data as Document }));
    return { ...reply, data: null };
  }
  const payload = (data as BinaryFrame | null)?.binary ?? data;
  if (!ArrayBuffer.isView(payload) && !(payload instanceof Blob)) return reply;
  const detail = typeof cloneInto === "function" ? cloneInto(data, window) : data;
  node.dispatchEvent(new CustomEvent(BRIDGE_EVENTS.replyBytes, { detail }));
  return { ...reply, data: null };
}

/** Reads a web page's `blob:` URL. This world could also read the extension's own, which a script must not. */
export async function fetchPageBlob(url: string): Promise<Blob> {
  const response = /^blob:(https?:|file:|null\/)/.test(url) && (await fetch(url).catch(() => false as const));
  if (!response)
    throw new Error(`Cannot read "${url}": it is revoked, of another origin, or blocked by the page's CSP.`);
  return response.blob();
}

/** Does not call back where the page's Trusted Types apply to this world too. */
export function parseDocument({ text, type }: SessionMethods["parseDocument"], onParsed: (parsed: Document) => void) {
  try {
    onParsed(new DOMParser().parseFromString(text, type));
  } catch {}
}
