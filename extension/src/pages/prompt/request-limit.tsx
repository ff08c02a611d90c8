import type { PromptContent, PromptResponse } from "../../protocol/generated";
import { Button, formatNumber, useActivationDelay } from "../../ui";
import { t } from "./i18n";

interface RequestLimitPromptProps {
  script: string;
  question: Extract<PromptContent, { kind: "limit" }>;
  sendResponse(response: PromptResponse): unknown;
}

export function RequestLimitPrompt({
  script,
  question: { requestCount, tokenCount, extraRequestCount },
  sendResponse,
}: RequestLimitPromptProps) {
  const canConfirm = useActivationDelay();
  return (
    <>
      <p>{t("promptLimitUsage", script, formatNumber(requestCount), formatNumber(tokenCount))}</p>
      <div class="row">
        <Button variant="primary" disabled={!canConfirm} onClick={() => sendResponse("once")}>
          {t("promptLimitContinue", formatNumber(extraRequestCount))}
        </Button>
        <Button onClick={() => sendResponse("no")}>{t("promptLimitStop")}</Button>
      </div>
      <p class="muted small">{t("promptLimitTimeout")}</p>
    </>
  );
}
