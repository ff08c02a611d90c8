// Hides a panel's input from the page's listeners. They see only the shadow host as the target, so their check for a
// focused text field fails, and typing would trigger the page's keyboard shortcuts.

const KEY_EVENT_TYPES = ["keydown", "keypress", "keyup"] as const;
/** The ends of mouse and pointer gestures are omitted, so that a drag that started in the page can end on the panel. */
const INPUT_EVENT_TYPES = [
  ...KEY_EVENT_TYPES,
  ..."beforeinput input compositionstart compositionupdate compositionend copy cut paste focusin focusout".split(" "),
  ..."pointerdown mousedown touchstart touchmove click auxclick dblclick contextmenu wheel drop".split(" "),
];

const stopPropagation = (event: Event) => event.stopPropagation();

/** Not a `KeyboardEvent`, which Firefox lets leave a shadow root regardless of its `composed` option. */
function copyKeyEvent(event: KeyboardEvent): UIEvent {
  const { type, which, key, code, location, repeat, isComposing, keyCode, charCode } = event;
  const { shiftKey, ctrlKey, altKey, metaKey } = event;
  return Object.assign(
    new UIEvent(type, { which, bubbles: true, cancelable: true }),
    { key, code, location, repeat, isComposing, keyCode, charCode },
    { shiftKey, ctrlKey, altKey, metaKey, getModifierState: (name: string) => event.getModifierState(name) },
  );
}

/** Stops the input events in `root` from reaching the page, until `signal` aborts. */
export function isolateEvents(root: ShadowRoot, signal: AbortSignal): void {
  // Without `signal`, because the click that closes a panel must be stopped too.
  for (const type of INPUT_EVENT_TYPES) root.addEventListener(type, stopPropagation, { passive: true });
  // Capture listeners run before those, so a key event is stopped at the window, and a copy is dispatched inside `root`.
  // Enter and chords are exempt, so that a script's `isTrusted` check passes for the keys that start actions.
  function redispatchEvent(event: KeyboardEvent): void {
    const isExempt = event.key === "Enter" || event.ctrlKey || event.altKey || event.metaKey;
    // A copy could not both reach an element in a nested shadow root and bubble out of that root.
    if (isExempt || !event.isTrusted || !root.activeElement || root.activeElement.shadowRoot?.activeElement) return;
    event.stopImmediatePropagation();
    if (!root.activeElement.dispatchEvent(copyKeyEvent(event))) event.preventDefault();
  }
  for (const type of KEY_EVENT_TYPES) window.addEventListener(type, redispatchEvent, { capture: true, signal });
}

/**
 * Calls `listener` for the user's clicks and for the script's `button.click()`, but not for a click that the page
 * dispatches. Firefox exposes the nodes of a closed shadow root to the page, through `originalTarget` and the selection.
 */
export function addTrustedClickListener(button: HTMLButtonElement, listener: (event: MouseEvent) => unknown): void {
  let isScriptClickPending = false;
  // The page cannot see a property that an isolated world adds to an element.
  button.click = () => {
    isScriptClickPending = true;
    HTMLElement.prototype.click.call(button);
    isScriptClickPending = false;
  };
  button.addEventListener("click", (event) => {
    if (!event.isTrusted && !isScriptClickPending) return;
    isScriptClickPending = false;
    listener.call(button, event);
  });
}
