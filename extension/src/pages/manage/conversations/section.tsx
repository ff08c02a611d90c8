import { ConversationList } from "../../../chat/conversation-list";
import { Page, PageHeader } from "../../../ui";
import { buildHref } from "../router";
import { t } from "./i18n";

export default function ConversationsSection() {
  return (
    <Page fill>
      <PageHeader title={t("conversationsTitle")} description={t("conversationsIntro")} />
      <ConversationList getHref={(path) => buildHref("chat", ...path)} />
    </Page>
  );
}
