import { RefreshCw } from "lucide-preact";
import { useContext } from "preact/hooks";
import type { ChatMessage, ModelSummary, StopReason } from "../protocol/generated";
import { Button, CopyButton, formatCompact, formatDuration, IconButton, Markdown, tCommon } from "../ui";
import { StoredFile } from "./attachments";
import { BranchSwitcher } from "./branches";
import { splitContent } from "./content";
import { ErrorBanner } from "./error-banner";
import { t } from "./i18n";
import { ModelListContext } from "./model-bar";
import { ScriptInstallCards } from "./script-install-buttons";
import { ThinkingStep, ToolStep } from "./steps";
import type { StreamingRound } from "./streaming-message";
import type { Thread } from "./thread";
import { WaitStatus } from "./wait-status";

const STOP_REASON_MESSAGES: Partial<Record<StopReason, string>> = {
  length: t("chatCutOff"),
  refusal: t("chatRefused"),
  content_filter: t("chatRefused"),
};

/** Returns why a finished assistant message is empty or incomplete. */
function describeStopReason({ content, thinking, toolCalls, stopReason, errorCode }: ChatMessage): string | undefined {
  if (errorCode === "cancelled") return t("chatStopped");
  if (!stopReason) return undefined;
  const { text, files } = splitContent(content);
  const isEmpty = !text.trim() && files.length === 0 && !toolCalls;
  if (isEmpty && stopReason === "length") return t("chatEmptyAtLimit");
  return (
    STOP_REASON_MESSAGES[stopReason] ?? (isEmpty ? t(thinking ? "chatOnlyReasoning" : "chatEmptyReply") : undefined)
  );
}

function RoundView({ message, owner, isStreaming }: { message: ChatMessage; owner: string; isStreaming: boolean }) {
  const { text, files } = splitContent(message.content);
  const { thinking, toolCalls = [] } = message;
  return (
    <>
      {thinking && <ThinkingStep text={thinking.content} isStreaming={isStreaming && !text} />}
      {/* Mounted before the first delta, so that its code has loaded by then. */}
      {(text || isStreaming) && <Markdown text={text} literalValues={message.restoredValues} />}
      {!isStreaming && <ScriptInstallCards text={text} />}
      {files.map((file) => (
        <StoredFile key={file.attachmentId} owner={owner} file={file} />
      ))}
      {toolCalls.map((call) => (
        <ToolStep key={call.id} call={call} owner={owner} />
      ))}
    </>
  );
}

function formatTurnSummary(rounds: readonly ChatMessage[], models?: readonly ModelSummary[]): string {
  const modelId = rounds.at(-1)?.modelId;
  const sumRounds = (getValue: (round: ChatMessage) => number | undefined) =>
    rounds.reduce((sum, round) => sum + (getValue(round) ?? 0), 0);
  const tokenCount = sumRounds(({ usage }) => usage && usage.inputTokens + usage.outputTokens);
  const totalDurationMs = sumRounds(({ durationMs }) => durationMs);
  const parts = [
    modelId && models && (models.find(({ id }) => id === modelId)?.name ?? t("chatRemovedModel")),
    tokenCount && t("chatTokens", formatCompact(tokenCount)),
    totalDurationMs && formatDuration(totalDurationMs),
  ];
  return parts.filter(Boolean).join(" · ");
}

interface AssistantMessageProps {
  thread: Thread;
  /** The model's messages in one turn. */
  rounds: readonly StreamingRound[];
  isStreaming: boolean;
}

export function AssistantMessage({ thread, rounds, isStreaming }: AssistantMessageProps) {
  const models = useContext(ModelListContext);
  const [firstRound, lastRound] = [rounds[0], rounds.at(-1)];
  if (!firstRound || !lastRound) return null;
  const regenerateProps = {
    small: true,
    disabled: thread.state.value !== "idle",
    onClick: () => void thread.regenerate(firstRound),
  };
  const isCancelled = lastRound.errorCode === "cancelled";
  const stopMessage = describeStopReason(lastRound);
  const texts = rounds.map((round) => splitContent(round.content).text).filter(Boolean);
  return (
    <article class="chat-answer" aria-label={t("chatModel")} aria-busy={isStreaming}>
      {/* By position, so that a round keeps what it shows when the stored message takes its place. */}
      {rounds.map((round, index) => (
        <RoundView key={index} message={round} owner={thread.owner} isStreaming={isStreaming && round === lastRound} />
      ))}
      {stopMessage && <p class="muted small">{stopMessage}</p>}
      {isStreaming && lastRound.wait && <WaitStatus wait={lastRound.wait} />}
      {lastRound.error && !isCancelled && (
        <ErrorBanner
          text={lastRound.error}
          code={lastRound.errorCode}
          action={<Button {...regenerateProps}>{tCommon("uiRetry")}</Button>}
        />
      )}
      {isStreaming ? (
        <div class="chat-working" role="progressbar" aria-label={t("chatWorking")} />
      ) : (
        <div class="chat-actions">
          <BranchSwitcher thread={thread} message={firstRound} />
          {texts.length > 0 && <CopyButton text={texts.join("\n\n")} label={t("chatCopyAnswer")} />}
          <IconButton icon={RefreshCw} label={t("chatRegenerate")} {...regenerateProps} />
          <span class="truncate">{formatTurnSummary(rounds, models)}</span>
        </div>
      )}
    </article>
  );
}
