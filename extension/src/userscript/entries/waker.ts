// A content script that forwards the core's reconnect request to scripts in isolated worlds, which cannot receive
// runtime messages in Firefox. It also persists their pending writes, and reports whether the window is private.
import { servePersistRequests } from "../session/pending-writes";
import { servePrivacy } from "../session/privacy";

// Firefox runs this once for each registration that matches.
if (!("hasWaker" in globalThis)) {
  Object.assign(globalThis, { hasWaker: true });
  servePersistRequests();
  servePrivacy();
  chrome.runtime.onMessage.addListener((scriptIds: string[], _sender, sendResponse) => {
    const handledIds = scriptIds.filter((id) => !document.fonts.dispatchEvent(new Event(id, { cancelable: true })));
    if (handledIds.length) sendResponse(true);
  });
}
