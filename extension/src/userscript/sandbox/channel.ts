// The page's side of the channel to the bridge: events on a detached node that no other code references.
import { BRIDGE_EVENTS, type HandshakeResponse } from "../link";
import { addListener, adoptIntrinsics, callFunction, createDict, intrinsics } from "./builtins";
import { decodeJson, encodeJson } from "./json";

export interface BridgeChannel extends HandshakeResponse {
  node: Node;
}

/** Unlike the window, `document.fonts` is new for each document, and its events do not propagate. */
export const getHandshakeTarget = (): EventTarget => callFunction(intrinsics.getFonts, document);

/** Dispatches `data` as JSON text. Returns true if a listener canceled the event to acknowledge it. */
export const dispatchJson = (target: EventTarget, type: string, data: unknown): boolean =>
  !callFunction(
    intrinsics.dispatchEvent,
    target,
    new intrinsics.CustomEvent(type, createDict({ detail: encodeJson(data), cancelable: true })),
  );

/** Dispatches `node` as `relatedTarget`, the only way to pass a node to another world. */
export const dispatchNode = (target: EventTarget, type: string, node: Node): boolean =>
  !callFunction(
    intrinsics.dispatchEvent,
    target,
    new intrinsics.MouseEvent(type, createDict({ relatedTarget: node, cancelable: true })),
  );

export function addJsonListener<T>(target: EventTarget, type: string, listener: (data: T) => void): void {
  addListener(target, type, (event: Event) =>
    runInNestedEvent(() => listener(decodeJson(callFunction(intrinsics.getDetail, event)))),
  );
}

/**
 * A listener can trigger page code, such as a `then` getter, which could read the channel's node from `window.event`.
 * So `callback` runs inside a nested event on a dummy target.
 */
function runInNestedEvent(callback: () => void): void {
  const dummyTarget = callFunction(intrinsics.createFragment, document);
  let isDone = false;
  addListener(dummyTarget, "work", () => {
    if (isDone) return;
    isDone = true;
    callback();
  });
  callFunction(intrinsics.dispatchEvent, dummyTarget, new intrinsics.CustomEvent("work"));
}

/** Calls `onOpen` once, when the handshake with the bridge completes. Either side may be injected first. */
export function openChannel(onOpen: (channel: BridgeChannel) => void): void {
  let isOpen = false;
  const sendHandshake = () => {
    if (isOpen) return;
    // The document is still empty, so a frame in it is the bridge's.
    if (window[0]) adoptIntrinsics(window[0]);
    const node = callFunction(intrinsics.createFragment, document);
    addJsonListener<HandshakeResponse>(node, BRIDGE_EVENTS.handshakeResponse, (response) => {
      isOpen = true;
      onOpen(createDict({ ...response, node }));
    });
    dispatchNode(getHandshakeTarget(), BRIDGE_EVENTS.handshakeRequest, node);
  };
  sendHandshake();
  if (!isOpen) addListener(getHandshakeTarget(), BRIDGE_EVENTS.bridgeReady, sendHandshake);
}
