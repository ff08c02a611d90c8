// Collapsible rows for a model's reasoning and tool calls.
import { Brain, Check, ChevronRight, CircleAlert, LoaderCircle, type LucideIcon, Wrench } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useContext, useState } from "preact/hooks";
import type { ToolCall } from "../protocol/generated";
import { CodeBlock } from "../ui";
import { StoredFile } from "./attachments";
import { t } from "./i18n";
import { formatJson, LongText } from "./long-text";
import { findMatchIndex, SearchPattern } from "./search-match";

const PREVIEW_CHARS = 100;

interface StepProps {
  icon: LucideIcon;
  title: ComponentChildren;
  preview: string;
  status?: ComponentChildren;
  /** The row is open until the user closes it. */
  hasMatch?: boolean;
  /** Called only while the row is open, because a result may be megabytes long. */
  children: () => ComponentChildren;
}

function Step({ icon: Icon, title, preview, status, hasMatch = false, children }: StepProps) {
  const [openOverride, setOpenOverride] = useState<boolean>();
  const isOpen = openOverride ?? hasMatch;
  return (
    <details class="chat-step" open={isOpen} onToggle={(event) => setOpenOverride(event.currentTarget.open)}>
      <summary>
        <Icon />
        <strong class="truncate">{title}</strong>
        <span class="grow truncate muted">{!isOpen && preview}</span>
        {status}
        <ChevronRight />
      </summary>
      {isOpen && <div class="stack">{children()}</div>}
    </details>
  );
}

export function ThinkingStep({ text, isStreaming }: { text: string; isStreaming: boolean }) {
  const preview = isStreaming ? text.slice(-PREVIEW_CHARS).trimEnd().split("\n").at(-1) : text.slice(0, PREVIEW_CHARS);
  return (
    <Step icon={Brain} title={t("chatThinking")} preview={preview ?? ""}>
      {() => <LongText text={text}>{(visibleText) => <p class="pre-wrap muted">{visibleText}</p>}</LongText>}
    </Step>
  );
}

const STATUS_ICONS = {
  pending: <LoaderCircle class="spin" role="img" aria-label={t("chatToolRunning")} />,
  running: <LoaderCircle class="spin" role="img" aria-label={t("chatToolRunning")} />,
  completed: <Check class="tone-success" role="img" aria-label={t("chatToolDone")} />,
  error: <CircleAlert class="tone-danger" role="img" aria-label={t("chatToolFailed")} />,
};

function JsonBlock({ label, text }: { label: string; text: string }) {
  return <LongText text={formatJson(text)}>{(visibleText) => <CodeBlock label={label} text={visibleText} />}</LongText>;
}

export function ToolStep({ call, owner }: { call: ToolCall; owner: string }) {
  const preview = call.arguments.slice(0, PREVIEW_CHARS).replace(/^\s*\{|\}\s*$/g, "");
  const pattern = useContext(SearchPattern);
  const hasMatch = [call.arguments, call.result ?? ""].some((text) => findMatchIndex(text, pattern) >= 0);
  return (
    <>
      <Step icon={Wrench} title={call.name} preview={preview} status={STATUS_ICONS[call.status]} hasMatch={hasMatch}>
        {() => (
          <>
            <JsonBlock label={t("chatArguments")} text={call.arguments || "{}"} />
            {call.result !== undefined && <JsonBlock label={t("chatResult")} text={call.result} />}
          </>
        )}
      </Step>
      {call.attachments?.map(({ id, name, mimeType }) => (
        <StoredFile key={id} owner={owner} file={{ attachmentId: id, name, mimeType }} />
      ))}
    </>
  );
}
