import { isPrivate } from "../../chat/conversation-ref";
import { mountPage } from "../../ui";
import { SidePanel } from "./panel";

const { id: windowId = chrome.windows.WINDOW_ID_CURRENT, incognito } = await chrome.windows.getCurrent();

// The core identifies a caller only by its port, and a side panel's port has no window id, so the URL marks incognito
// mode.
if (incognito && !isPrivate) location.replace("?private");
else mountPage(<SidePanel windowId={windowId} />);
