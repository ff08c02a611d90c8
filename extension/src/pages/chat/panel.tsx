import { ArrowLeft, ExternalLink, History } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { Chat } from "../../chat/chat";
import { ConversationList } from "../../chat/conversation-list";
import { getConversationPath, isPrivate } from "../../chat/conversation-ref";
import { t as tChat } from "../../chat/i18n";
import { submitSelection } from "../../chat/submit";
import { useThread } from "../../chat/use-thread";
import { getRequestKey, type SelectionRequest } from "../../protocol/side-panel";
import { IconButton, OWNER, Page, tCommon } from "../../ui";
import { buildHref, navigateTo, redirectTo, route } from "../manage/router";
import { t } from "./i18n";
import "./panel.css";

/** The `localStorage` key of the open conversation's route, which is restored when the panel reopens. */
const LAST_ROUTE_STORAGE_KEY = "side-panel";

if (!isPrivate && !location.hash) {
  history.replaceState(null, "", localStorage.getItem(LAST_ROUTE_STORAGE_KEY));
  dispatchEvent(new Event("hashchange"));
}

/** Calls `onRequest` exactly once for each request that the context menu stores for `windowId`. */
function useSelectionRequests(windowId: number, onRequest: (request: SelectionRequest) => void) {
  useEffect(() => {
    const { session } = chrome.storage;
    const key = getRequestKey(windowId);
    const consumeRequest = () =>
      navigator.locks.request(key, async () => {
        const { [key]: request } = await session.get<Record<string, SelectionRequest>>(key);
        if (!request) return;
        await session.remove(key);
        onRequest(request);
      });
    const onChanged = (changes: object) => key in changes && consumeRequest();
    session.onChanged.addListener(onChanged);
    consumeRequest();
    return () => session.onChanged.removeListener(onChanged);
  }, [windowId]);
}

export function SidePanel({ windowId }: { windowId: number }) {
  const [owner = OWNER, id] = route.value;
  const thread = useThread(route.value, (path) => redirectTo(...path));
  const [isHistoryOpen, setHistoryOpen] = useState(false);
  const [request, setRequest] = useState<SelectionRequest>();

  useSelectionRequests(windowId, (newRequest) => {
    // A skill starts a new chat, so that it neither waits for an active turn nor joins a script's conversation.
    if (newRequest.slug) {
      navigateTo();
      route.value = [];
    }
    setHistoryOpen(false);
    setRequest(newRequest);
  });
  useEffect(() => {
    if (request) submitSelection(thread, request).catch((error) => thread.showError(error));
  }, [request]);
  useEffect(() => {
    if (!isPrivate) localStorage.setItem(LAST_ROUTE_STORAGE_KEY, buildHref(...getConversationPath({ owner, id })));
  }, [owner, id]);

  if (isHistoryOpen) {
    return (
      <main class="panel">
        <header class="chat-header chat-title">
          <IconButton icon={ArrowLeft} label={tCommon("uiBack")} onClick={() => setHistoryOpen(false)} />
          <h1>{tChat("chatConversations")}</h1>
        </header>
        <Page fill>
          <ConversationList getHref={(path) => buildHref(...path)} onOpen={() => setHistoryOpen(false)} />
        </Page>
      </main>
    );
  }
  const openInTab = () =>
    chrome.tabs.create({ url: `/manage.html${buildHref("chat", ...getConversationPath(thread.locator))}` });
  const actions = !isPrivate && (
    <>
      <IconButton icon={History} label={tChat("chatConversations")} onClick={() => setHistoryOpen(true)} />
      <IconButton icon={ExternalLink} label={t("panelOpenInTab")} onClick={openInTab} />
    </>
  );
  return (
    <main class="panel">
      <Chat thread={thread} onNew={() => navigateTo()} actions={actions} />
    </main>
  );
}
