// Opens the side panel, and passes it a request from the context menu.

/** Text that was selected when an item of the context menu was chosen. */
export interface SelectionRequest {
  /** The skill to run on `text`. If unset, `text` is only attached. */
  slug?: string;
  text: string;
  title: string;
  url: string;
}

/** Firefox's counterpart of `sidePanel`. */
declare const browser: { sidebarAction: { open(): Promise<void> } };

/** Browsers allow this only synchronously in a user gesture, so call it before any `await`. */
export function openSidePanel(windowId: number): Promise<void> {
  return chrome.sidePanel ? chrome.sidePanel.open({ windowId }) : browser.sidebarAction.open();
}

/** The `storage.session` key that holds the request while the panel of `windowId` loads. */
export const getRequestKey = (windowId: number) => `side-panel/${windowId}`;
