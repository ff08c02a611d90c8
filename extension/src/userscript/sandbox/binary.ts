// Transfers binary data on the page's side of the bridge channel. JSON cannot represent it, so a separate event clones
// it immediately before its message. The bridge's side is `session/binary.ts`.
import { BRIDGE_EVENTS, type LinkReply, type LinkRequest } from "../link";
import { addListener, callFunction, captureGetter, createDict, intrinsics } from "./builtins";

const getRelatedTarget = captureGetter<Node>(MouseEvent.prototype, "relatedTarget");

/** Sends a request's Blob, and returns the rest of the request. */
export function detachBlob(node: Node, request: LinkRequest): LinkRequest {
  if (request.blob === null) return request;
  callFunction(
    intrinsics.dispatchEvent,
    node,
    new intrinsics.CustomEvent(BRIDGE_EVENTS.requestBlob, createDict({ detail: request.blob })),
  );
  return { ...request, blob: null };
}

/** Returns a function that restores the binary data of the reply that follows it. */
export function receiveBytes(node: Node): (reply: LinkReply) => LinkReply {
  let pendingData: unknown;
  addListener(node, BRIDGE_EVENTS.replyBytes, (event: Event) => {
    pendingData = callFunction(intrinsics.getDetail, event);
  });
  addListener(node, BRIDGE_EVENTS.replyNode, (event: Event) => {
    pendingData = callFunction(getRelatedTarget, event);
  });
  return (reply) => {
    const data = pendingData;
    pendingData = undefined;
    return data === undefined ? reply : { ...reply, data };
  };
}
