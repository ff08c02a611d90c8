import { Pencil } from "lucide-preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ChatMessage, MessageContent } from "../protocol/generated";
import { Button, CopyButton, IconButton, TextArea, tCommon } from "../ui";
import { ContextChip, StoredFile } from "./attachments";
import { BranchSwitcher } from "./branches";
import { isComposing, isSendKey, splitContent } from "./content";
import { t } from "./i18n";
import { LongText } from "./long-text";
import { createContextBlock } from "./page-context";
import type { Thread } from "./thread";

interface MessageEditorProps {
  initialText: string;
  disabled: boolean;
  onSend: (text: string) => void;
  onCancel: () => void;
}

function MessageEditor({ initialText, disabled, onSend, onCancel }: MessageEditorProps) {
  const [text, setText] = useState(initialText);
  const input = useRef<HTMLTextAreaElement>(null);
  const canSend = !disabled && text.trim() !== "";
  useLayoutEffect(() => input.current?.focus(), []);

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Escape" && !isComposing(event)) onCancel();
    if (!isSendKey(event)) return;
    event.preventDefault();
    if (canSend) onSend(text);
  }

  return (
    <div class="chat-editor stack tight">
      <TextArea
        ref={input}
        label={t("chatEditMessage")}
        hideLabel
        value={text}
        onChange={setText}
        onKeyDown={onKeyDown}
      />
      <div class="row tight">
        <Button small onClick={onCancel}>
          {tCommon("uiCancel")}
        </Button>
        <Button small variant="primary" disabled={!canSend} onClick={() => onSend(text)}>
          {t("chatSendEdit")}
        </Button>
      </div>
    </div>
  );
}

/** Appends a skill's `pageInputs` to `content`, so that they are displayed and resent like attachments. */
function addPageInputs({ content, pageInputs }: ChatMessage): MessageContent {
  if (!pageInputs) return content;
  const blocks = typeof content === "string" ? [{ type: "text", text: content } as const] : content;
  return [...blocks, ...pageInputs.map(createContextBlock)];
}

export function UserMessage({ thread, message }: { thread: Thread; message: ChatMessage }) {
  const [isEditing, setIsEditing] = useState(false);
  const { text, files, contexts, attachmentBlocks } = useMemo(
    () => splitContent(addPageInputs(message)),
    [message.content, message.pageInputs],
  );
  const isBusy = thread.state.value !== "idle";

  async function sendEdit(editedText: string) {
    setIsEditing(false);
    const content =
      attachmentBlocks.length > 0 ? [{ type: "text", text: editedText } as const, ...attachmentBlocks] : editedText;
    if (!(await thread.edit(message, content)))
      thread.draft.restoreInput({ text: editedText, files: [], contexts: [] });
  }

  return (
    <article class="chat-question" aria-label={t("chatYou")}>
      {attachmentBlocks.length > 0 && (
        <div class="row tight">
          {contexts.map((context, index) => (
            <ContextChip key={index} context={context} />
          ))}
          {files.map((file) => (
            <StoredFile key={file.attachmentId} owner={thread.owner} file={file} />
          ))}
        </div>
      )}
      {isEditing ? (
        <MessageEditor initialText={text} disabled={isBusy} onSend={sendEdit} onCancel={() => setIsEditing(false)} />
      ) : (
        <>
          {text && (
            <LongText text={text}>{(visibleText) => <p class="chat-bubble pre-wrap">{visibleText}</p>}</LongText>
          )}
          <div class="chat-actions">
            <CopyButton text={text} label={t("chatCopyMessage")} />
            <IconButton
              small
              icon={Pencil}
              label={t("chatEditMessage")}
              disabled={isBusy}
              onClick={() => setIsEditing(true)}
            />
            <BranchSwitcher thread={thread} message={message} />
          </div>
        </>
      )}
    </article>
  );
}
