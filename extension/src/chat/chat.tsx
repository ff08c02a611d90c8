import { Cpu, MessageSquareOff } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { PagePart } from "../protocol/generated";
import { Button, EmptyState, joinClasses, LinkButton, Spinner, useCore } from "../ui";
import { Composer } from "./composer";
import { getManageLinkProps } from "./error-banner";
import { ChatHeader } from "./header";
import { t } from "./i18n";
import { MessageList } from "./messages";
import { ModelBar, ModelListContext } from "./model-bar";
import { readContext } from "./page-context";
import { usePaletteEntries } from "./slash-commands";
import { StarterPrompts } from "./starter-prompts";
import type { Thread } from "./thread";
import "./chat.css";
import "./composer.css";

interface ChatProps {
  thread: Thread;
  onNew: () => void;
  /** More buttons for the header. */
  actions: ComponentChildren;
}

export function Chat({ thread, onNew, actions }: ChatProps) {
  const { data: models } = useCore("models.summaries", {}, ["models"]);
  const entries = usePaletteEntries(thread.owner);
  const input = useRef<HTMLTextAreaElement>(null);
  const [isDragOver, setIsDragOver] = useState(false);

  useEffect(() => input.current?.focus(), [thread]);

  async function attachPage(part: PagePart) {
    input.current?.focus();
    try {
      const context = await readContext(part);
      thread.draft.addContext(context);
      thread.statusMessage.value = undefined;
    } catch (error) {
      thread.showError(error);
    }
  }

  function applyStarterPrompt(text: string, part?: PagePart) {
    thread.draft.update({ text: thread.draft.input.value.text || text });
    input.current?.focus();
    return part && attachPage(part);
  }

  function handleDrag(event: DragEvent) {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    setIsDragOver(event.type === "dragover");
    if (event.type === "drop") thread.draft.addFiles(event.dataTransfer.files);
  }

  return (
    <section
      class={joinClasses("chat page-fill", isDragOver && "chat-dropping")}
      aria-label={t("chatTitle")}
      onDragOver={handleDrag}
      onDragLeave={handleDrag}
      onDrop={handleDrag}
    >
      <ChatHeader thread={thread} onNew={onNew}>
        {actions}
      </ChatHeader>
      <ModelListContext.Provider value={models?.models}>
        <ChatBody thread={thread} hasModel={models?.models.length !== 0} onNew={onNew} onStart={applyStarterPrompt} />
      </ModelListContext.Provider>
      <Composer thread={thread} entries={entries} input={input} onAttachPage={attachPage} onNew={onNew}>
        {!!models?.models.length && <ModelBar thread={thread} {...models} />}
      </Composer>
    </section>
  );
}

interface ChatBodyProps extends Pick<ChatProps, "thread" | "onNew"> {
  hasModel: boolean;
  onStart: (text: string, part?: PagePart) => unknown;
}

function ChatBody({ thread, hasModel, onNew, onStart }: ChatBodyProps) {
  const state = thread.state.value;
  if (state !== "missing" && thread.page.value.messages.length > 0) return <MessageList thread={thread} />;
  const addModelButton = (
    <LinkButton variant="primary" {...getManageLinkProps("models/new")}>
      {t("chatAddModel")}
    </LinkButton>
  );
  return (
    <div class="chat-blank">
      {state === "loading" ? (
        <Spinner />
      ) : state === "missing" ? (
        <EmptyState
          icon={MessageSquareOff}
          title={t("chatMissing")}
          actions={<Button onClick={onNew}>{t("chatStartNew")}</Button>}
        />
      ) : hasModel ? (
        <StarterPrompts onStart={onStart} />
      ) : (
        <EmptyState icon={Cpu} title={t("chatNoModel")} actions={addModelButton}>
          {t("chatNoModelHint")}
        </EmptyState>
      )}
    </div>
  );
}
