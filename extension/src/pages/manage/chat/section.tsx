import { PanelRight } from "lucide-preact";
import { Chat } from "../../../chat/chat";
import { useThread } from "../../../chat/use-thread";
import { openSidePanel } from "../../../protocol/side-panel";
import { IconButton, useAsync } from "../../../ui";
import { navigateTo, redirectTo, type SectionProps } from "../router";
import { t } from "./i18n";

/** Routes: `#/chat`, `#/chat/OWNER/ID` and `#/chat/OWNER/ID/QUERY`. */
export default function ChatSection({ path }: SectionProps) {
  const thread = useThread(path, (newPath) => redirectTo("chat", ...newPath));
  const windowId = useAsync(() => chrome.windows.getCurrent(), []).data?.id;
  const openPanel = () => windowId !== undefined && openSidePanel(windowId);
  const actions = <IconButton icon={PanelRight} label={t("chatOpenPanel")} onClick={openPanel} />;
  return <Chat thread={thread} onNew={() => navigateTo("chat")} actions={actions} />;
}
