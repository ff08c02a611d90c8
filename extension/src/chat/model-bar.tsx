import { createContext } from "preact";
import { COMPACTION_THRESHOLD_PERCENT } from "../protocol/constants";
import type { ModelSummary } from "../protocol/generated";
import { formatCompact, joinClasses, Select, showErrorToast } from "../ui";
import { t } from "./i18n";
import type { Thread } from "./thread";

/** The configured models, once they have been read. */
export const ModelListContext = createContext<readonly ModelSummary[] | undefined>(undefined);

function ContextMeter({ usedTokens, maxTokens }: { usedTokens: number; maxTokens: number }) {
  const percent = Math.min(100, Math.ceil((usedTokens / maxTokens) * 100));
  const text = t("chatContextUsed", formatCompact(usedTokens), formatCompact(maxTokens));
  return (
    // biome-ignore lint/a11y/useSemanticElements: a <meter> cannot be drawn as a ring
    <span
      class={joinClasses("chat-meter", percent >= COMPACTION_THRESHOLD_PERCENT && "chat-meter-full")}
      style={{ "--used": `${percent}%` }}
      role="meter"
      aria-label={t("chatContext")}
      aria-valuenow={percent}
      aria-valuetext={text}
      title={text}
    >
      {percent}%
    </span>
  );
}

interface ModelBarProps {
  thread: Thread;
  models: readonly ModelSummary[];
  defaultId: string | null;
}

/** Shows the model for the next turn, and how much of its context window the last response used. */
export function ModelBar({ thread, models, defaultId }: ModelBarProps) {
  const id = thread.modelId.value ?? defaultId ?? "";
  const model = models.find((candidate) => candidate.id === id);
  const options = models.map(({ id: value, name: label }) => ({ value, label }));
  const { messages, hasLater } = thread.page.value;
  const usage = hasLater ? undefined : messages.findLast((message) => message.usage)?.usage;
  return (
    <>
      {model && usage && (
        <ContextMeter usedTokens={usage.inputTokens + usage.outputTokens} maxTokens={model.contextWindow} />
      )}
      <Select
        label={t("chatModel")}
        hideLabel
        value={id}
        options={model ? options : [{ value: id, label: t("chatChooseModel"), disabled: true }, ...options]}
        onChange={(modelId) => thread.setModel(modelId).catch(showErrorToast)}
      />
    </>
  );
}
