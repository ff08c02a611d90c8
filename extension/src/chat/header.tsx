import { SquarePen, Wrench } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { core } from "../protocol/page";
import { Badge, IconButton, OWNER, useAsync, useOwners } from "../ui";
import { ConversationMenu } from "./actions";
import { isPrivate } from "./conversation-ref";
import { localizeTitle, t } from "./i18n";
import type { Thread } from "./thread";

/** Shows the script that owns the conversation, and whether one of its pages is open to run its tools. */
function ScriptBadges({ owner, id }: { owner: string; id: string }) {
  const { getOwnerName } = useOwners();
  const { data: tools, refresh } = useAsync(
    () => core.call("history.listDelegatedTools", { id }, { as: owner, repeat: true }),
    [owner, id],
  );

  useEffect(() => {
    // The user may have opened or closed the script's pages while this page was unfocused.
    addEventListener("focus", refresh);
    return () => removeEventListener("focus", refresh);
  }, [refresh]);

  return (
    <div class="row tight">
      <Badge>{getOwnerName(owner)}</Badge>
      {tools?.length === 0 && <span class="muted small">{t("chatToolsAbsent")}</span>}
      {!!tools?.length && (
        <Badge tone="success" icon={Wrench}>
          {t("chatToolsLive", tools.join(", "))}
        </Badge>
      )}
    </div>
  );
}

export function ChatHeader({
  thread,
  onNew,
  children,
}: {
  thread: Thread;
  onNew: () => void;
  children: ComponentChildren;
}) {
  const { owner, id } = thread.locator;
  const title = thread.title.value;
  const isStored = id !== undefined && !isPrivate && thread.state.value !== "missing";
  return (
    <header class="chat-header">
      <div class="chat-title">
        <h1 class="grow truncate">{localizeTitle(title)}</h1>
        <IconButton icon={SquarePen} label={t("chatNew")} onClick={onNew} />
        {children}
        {isStored && <ConversationMenu conversation={{ owner, id, title }} onDeleted={onNew} />}
      </div>
      {isStored && owner !== OWNER && <ScriptBadges owner={owner} id={id} />}
    </header>
  );
}
