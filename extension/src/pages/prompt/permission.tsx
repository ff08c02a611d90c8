import { useEffect, useState } from "preact/hooks";
import type { PromptContent, PromptResponse } from "../../protocol/generated";
import { Button, CodeBlock, getScopeName, translateMessage, useActivationDelay } from "../../ui";
import { t } from "./i18n";

interface PermissionPromptProps {
  script: string;
  question: Extract<PromptContent, { kind: "permission" }>;
  deadline: number;
  sendResponse(response: PromptResponse): unknown;
}

function describeScope(tool: string, site: string): string {
  if (site === "*") return t("promptRememberAll");
  const scopeName = getScopeName(tool, site);
  return scopeName ? t("promptRememberScope", scopeName) : t("promptRemember", site);
}

export function PermissionPrompt({ script, question, deadline, sendResponse }: PermissionPromptProps) {
  const { tool, site, resource, description, target } = question;
  const [now, setNow] = useState(Date.now);
  const canConfirm = useActivationDelay();

  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 100);
    return () => clearInterval(timer);
  }, []);

  return (
    <>
      <dl>
        <dt class="muted">{t("promptScript")}</dt>
        <dd>{script}</dd>
        {resource !== null && (
          <>
            <dt class="muted">{t("promptServer")}</dt>
            <dd>{`${resource} (${site})`}</dd>
          </>
        )}
        <dt class="muted">{t("promptTool")}</dt>
        <dd class="mono">{tool}</dd>
        {description && (
          <>
            <dt class="muted">{t("promptTarget")}</dt>
            <dd>{translateMessage(description)}</dd>
          </>
        )}
      </dl>
      {target && (
        <CodeBlock
          text={target}
          label={t(description ? "promptContent" : resource === null ? "promptTarget" : "promptArguments")}
        />
      )}
      <p class="muted">{t("promptSteering")}</p>
      <div class="row">
        <Button variant="primary" disabled={!canConfirm} onClick={() => sendResponse("once")}>
          {t("promptOnce")}
        </Button>
        <Button onClick={() => sendResponse("no")}>{t("promptNo")}</Button>
        <span class="muted small">{t("promptCountdown", String(Math.max(0, Math.ceil((deadline - now) / 1000))))}</span>
      </div>
      <p class="prompt-scope">{resource === null ? describeScope(tool, site) : t("promptRememberAll")}</p>
      <div class="row">
        <Button small disabled={!canConfirm} onClick={() => sendResponse("always")}>
          {t("promptAlways")}
        </Button>
        <Button small disabled={!canConfirm} onClick={() => sendResponse("never")}>
          {t("promptNever")}
        </Button>
      </div>
    </>
  );
}
