// Keeps a popover in the document, visible and interactive, while the page changes around it.

const MODAL_SELECTOR = "dialog:modal";
const PROBE_EVENT = "margay-probe";

/** Returns the topmost modal dialog, outside which everything is inert. Only that dialog can contain the focus. */
function findModalDialog(currentParent: Element | null): Element | undefined {
  let focusedElement = document.activeElement;
  while (focusedElement?.shadowRoot?.activeElement) focusedElement = focusedElement.shadowRoot.activeElement;
  for (let node: Node | null = focusedElement; node; node = getFlatTreeParent(node)) {
    if (node instanceof Element && node.matches(MODAL_SELECTOR)) return node;
  }
  if (currentParent?.matches(MODAL_SELECTOR)) return currentParent;
  return [...document.querySelectorAll(MODAL_SELECTOR)].at(-1);
}

function getFlatTreeParent(node: Node): Node | null {
  return node instanceof ShadowRoot ? node.host : ((node as Element).assignedSlot ?? node.parentNode);
}

/**
 * Shows `popover`, which is in the shadow root of `host`, until `signal` aborts. Calls `onListenersErased` if
 * `document.open()` has removed the listeners of the popover and its content.
 */
export function attachPopover(
  host: Element,
  popover: HTMLElement,
  signal: AbortSignal,
  onListenersErased: () => void,
): void {
  let timer: number | undefined;
  // In a task: a page that removes unknown elements in its own observer would otherwise cause an endless microtask loop.
  const scheduleUpdate = () => {
    timer ??= setTimeout(updateAttachment);
  };
  const observer = new MutationObserver((records) => {
    // A dialog that was closed and opened again is above the popover in the top layer.
    if (records.some(({ type, target }) => type === "attributes" && target === host.parentNode)) host.remove();
    scheduleUpdate();
  });

  function updateAttachment(): void {
    timer = undefined;
    if (popover.dispatchEvent(new Event(PROBE_EVENT, { cancelable: true }))) {
      onListenersErased();
      return;
    }
    // The root element is null while the page replaces it.
    const parent: Element | null = findModalDialog(host.parentElement) ?? document.documentElement;
    if (parent && host.parentNode !== parent) parent.append(host);
    if (parent && !popover.matches(":popover-open")) {
      // The top layer escapes an ancestor's transform, filter and overflow, but not its zoom.
      popover.style.zoom = String(1 / parent.currentCSSZoom);
      popover.showPopover();
    }
    observer.disconnect();
    for (let node: Node | null = parent ?? document; node; node = getFlatTreeParent(node)) {
      observer.observe(node, { childList: true, attributeFilter: ["open"] });
    }
  }

  popover.addEventListener(PROBE_EVENT, (event) => event.preventDefault(), { signal });
  // The `toggle` event does not leave a shadow root, but a dialog there takes the focus.
  for (const type of ["toggle", "focusin"]) window.addEventListener(type, scheduleUpdate, { capture: true, signal });
  signal.addEventListener("abort", () => {
    clearTimeout(timer);
    observer.disconnect();
    host.remove();
  });
  updateAttachment();
}
