// Displays one prompt from the core. The window closes when the prompt is resolved or cancelled.
import type { PromptResponse, UserPrompt } from "../../protocol/generated";
import { core } from "../../protocol/page";
import { Logo, mountPage, tCommon } from "../../ui";
import { AskUserPrompt } from "./ask-user";
import { t } from "./i18n";
import { PermissionPrompt } from "./permission";
import { RequestLimitPrompt } from "./request-limit";
import "./prompt.css";

const HEADING_KEYS = {
  open: "promptQuestionHeading",
  permission: "promptPermissionHeading",
  limit: "promptLimitHeading",
} as const;

const id = location.hash.slice(1);
const sendResponse = (response: PromptResponse) => core.call("prompts.respond", { id, answer: response });

function renderPrompt({ script, question, deadline }: UserPrompt): void {
  const commonProps = { script: script ?? tCommon("uiOwnChats"), sendResponse };
  mountPage(
    <main class="prompt stack">
      <div class="row">
        <Logo />
        <h1>{t(HEADING_KEYS[question.kind])}</h1>
      </div>
      {question.kind === "open" && <AskUserPrompt {...commonProps} question={question} />}
      {question.kind === "permission" && <PermissionPrompt {...commonProps} question={question} deadline={deadline} />}
      {question.kind === "limit" && <RequestLimitPrompt {...commonProps} question={question} />}
    </main>,
    t("promptTitle"),
  );
}

core.call("prompts.subscribe", { id }, { onEvent: renderPrompt }).then(closeWindow, closeWindow);

function closeWindow(): void {
  window.close();
}
