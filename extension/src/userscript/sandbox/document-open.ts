// `document.open()` removes every listener from the window and the document. Mutation observers stay.
import { addListener, appendItem, forEachItem } from "./builtins";

const { MutationObserver } = globalThis;
const callbacks: (() => void)[] = [];

/** Calls `callback` after each change to the document's own children, which `document.open()` replaces. */
export function onDocumentReplaced(callback: () => void): void {
  if (callbacks.length === 0) {
    new MutationObserver(() => forEachItem(callbacks, (registeredCallback) => registeredCallback())).observe(document, {
      childList: true,
    });
  }
  appendItem(callbacks, callback);
}

/** Adds a listener that is added again after `document.open()`. */
export function addPersistentListener(
  target: EventTarget,
  type: string,
  listener: (event: never) => void,
  capture = true,
): void {
  const registerListener = () => addListener(target, type, listener, capture);
  registerListener();
  onDocumentReplaced(registerListener);
}
