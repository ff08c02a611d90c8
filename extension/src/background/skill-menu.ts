// Handles clicks on the menu of `src/features/skills/context_menu.rs`. Waiting for the core would lose the user
// gesture.
import { getRequestKey, openSidePanel, type SelectionRequest } from "../protocol/side-panel";

export function acceptSkillClicks(): void {
  chrome.contextMenus.onClicked.addListener(({ menuItemId, selectionText: text = "" }, tab) => {
    const slug = /^skill:(.+)/.exec(String(menuItemId))?.[1];
    if (!slug || !tab) return;
    const { windowId, title = "", url = "" } = tab;
    const request: SelectionRequest = { slug: slug === "?" ? undefined : slug, text, title, url };
    void openSidePanel(windowId);
    void chrome.storage.session.set({ [getRequestKey(windowId)]: request });
  });
}
