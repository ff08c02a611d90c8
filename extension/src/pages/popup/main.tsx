// The toolbar popup. Opened as a page, `popup.html?tab=ID` shows it for that tab.
import { mountPage } from "../../ui";
import { Popup } from "./popup";

const tabIdParam = new URLSearchParams(location.search).get("tab");
const [tab] = tabIdParam
  ? [await chrome.tabs.get(Number(tabIdParam))]
  : await chrome.tabs.query({ active: true, currentWindow: true });
if (tab?.id !== undefined) mountPage(<Popup tabId={tab.id} windowId={tab.windowId} />);
