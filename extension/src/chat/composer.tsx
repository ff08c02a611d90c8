import { Paperclip, X } from "lucide-preact";
import type { ComponentChildren, RefObject } from "preact";
import type { PagePart, PaletteEntry } from "../protocol/generated";
import { Banner, Button, FileButton, IconButton, tCommon } from "../ui";
import { ContextChip, DraftFile, PART_ICONS } from "./attachments";
import { CallPreview } from "./call-preview";
import { isSendKey } from "./content";
import { ErrorBanner } from "./error-banner";
import { t } from "./i18n";
import { usePalette } from "./palette";
import { SendButton } from "./send-button";
import { findNamedEntry } from "./slash-commands";
import { submitInput } from "./submit";
import type { Thread } from "./thread";

function StatusBanner({ thread }: { thread: Thread }) {
  const statusMessage = thread.statusMessage.value;
  if (!statusMessage) return null;
  const action = statusMessage.action && (
    <Button small onClick={statusMessage.action.run}>
      {statusMessage.action.label}
    </Button>
  );
  return (
    <div class="chat-notice pre-wrap">
      {statusMessage.isError ? (
        <ErrorBanner text={statusMessage.text} code={statusMessage.code} />
      ) : (
        <Banner actions={action}>{statusMessage.text}</Banner>
      )}
      <IconButton
        small
        icon={X}
        label={tCommon("uiDismiss")}
        onClick={() => (thread.statusMessage.value = undefined)}
      />
    </div>
  );
}

interface ComposerProps {
  thread: Thread;
  entries: readonly PaletteEntry[];
  input: RefObject<HTMLTextAreaElement | null>;
  onAttachPage: (part: PagePart) => unknown;
  onNew: () => void;
  /** Rendered beside the Send button. */
  children: ComponentChildren;
}

export function Composer({ thread, entries, input: inputRef, onAttachPage, onNew, children }: ComposerProps) {
  const { draft } = thread;
  const { text, files, contexts } = draft.input.value;
  const palette = usePalette(text, entries, (insertedText) => draft.update({ text: insertedText }));
  const entry = findNamedEntry(text, entries);
  const hasAttachments = files.length + contexts.length > 0;
  const canSend = thread.state.value === "idle" && (text.trim() !== "" || hasAttachments);

  function sendDraft() {
    if (!canSend) return;
    palette.close();
    inputRef.current?.focus();
    void submitInput(thread, draft.take(), onNew);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (palette.onKeyDown(event) || !isSendKey(event)) return;
    event.preventDefault();
    // An auto-repeating Enter would complete a name in the palette, and then send it.
    if (!event.repeat) sendDraft();
  }

  function onPaste(event: ClipboardEvent) {
    // Office applications put an image of the copied text on the clipboard with the text.
    const { files: pastedFiles, types = [] } = event.clipboardData ?? {};
    if (!pastedFiles?.length || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    draft.addFiles(pastedFiles);
  }

  return (
    <div class="chat-foot chat-column">
      <StatusBanner thread={thread} />
      <div class="chat-composer">
        {palette.list ||
          (entry && entry.parameters.length > 0 && (
            <CallPreview owner={thread.owner} entry={entry} input={draft.input.value} />
          ))}
        {hasAttachments && (
          <div class="row tight">
            {contexts.map((context, index) => (
              <ContextChip
                key={index}
                context={context}
                onRemove={() => draft.update({ contexts: contexts.toSpliced(index, 1) })}
              />
            ))}
            {files.map((file, index) => (
              <DraftFile key={index} file={file} onRemove={() => draft.update({ files: files.toSpliced(index, 1) })} />
            ))}
          </div>
        )}
        <textarea
          ref={inputRef}
          rows={2}
          aria-label={t("chatMessage")}
          placeholder={t("chatPlaceholder")}
          value={text}
          {...palette.inputProps}
          onInput={(event) => draft.update({ text: event.currentTarget.value })}
          onKeyDown={onKeyDown}
          onPaste={onPaste}
        />
        <div class="chat-tools">
          <FileButton
            small
            multiple
            variant="ghost"
            class="button-icon"
            icon={Paperclip}
            aria-label={t("chatAttach")}
            title={t("chatAttach")}
            onFiles={(selectedFiles) => draft.addFiles(selectedFiles)}
          />
          <IconButton small icon={PART_ICONS.text} label={t("chatAddPage")} onClick={() => onAttachPage("text")} />
          <IconButton
            small
            icon={PART_ICONS.selection}
            label={t("chatAddSelection")}
            onClick={() => onAttachPage("selection")}
          />
          <span class="grow" />
          {children}
          <SendButton
            isBusy={thread.state.value === "busy"}
            canSend={canSend}
            onSend={sendDraft}
            onStop={() => thread.stop()}
          />
        </div>
      </div>
    </div>
  );
}
