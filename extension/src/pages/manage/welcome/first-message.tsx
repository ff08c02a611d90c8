import { SendHorizontal, Square } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { createConversationApi } from "../../../protocol/conversation";
import { core } from "../../../protocol/page";
import { Button, FieldError, Form, Markdown, TextInput, useForm } from "../../../ui";
import { t } from "./i18n";
import { SetupStep } from "./step";

/** Streams one response from the default model through the conversation API that scripts use. Nothing is stored. */
export function FirstMessageStep({ stepNumber, hasModel }: { stepNumber: number; hasModel: boolean }) {
  const form = useForm({ question: t("welcomeSampleQuestion") });
  const [response, setResponse] = useState("");
  const [hasResponse, setHasResponse] = useState(false);
  const controller = useRef<AbortController>(null);
  const abortRequest = () => controller.current?.abort();
  useEffect(() => abortRequest, []);

  async function sendMessage({ question: userMessage }: { question: string }) {
    if (!userMessage.trim()) throw new FieldError("question", t("welcomeNoQuestion"));
    controller.current = new AbortController();
    const { signal } = controller.current;
    setResponse("");
    const conversation = await createConversationApi(core).create({ ephemeral: true });
    for await (const chunk of await conversation.chatStream(userMessage, { signal, literal: true })) {
      if (chunk.type === "content_delta") setResponse((text) => text + chunk.content);
      if (chunk.type === "done") setHasResponse(true);
      if (chunk.type === "error" && !signal.aborted) throw new Error(chunk.error);
    }
  }

  const button = form.isBusy ? (
    <Button icon={Square} onClick={abortRequest}>
      {t("welcomeStop")}
    </Button>
  ) : (
    <Button type="submit" variant="primary" icon={SendHorizontal}>
      {t("welcomeAsk")}
    </Button>
  );

  return (
    <SetupStep
      stepNumber={stepNumber}
      title={t("welcomeQuestion")}
      description={hasModel ? t("welcomeQuestionHint") : t("welcomeQuestionWaits")}
      isComplete={hasResponse}
    >
      {hasModel && (
        <Form form={form} onSubmit={sendMessage}>
          <TextInput label={t("welcomeQuestionLabel")} hideLabel action={button} {...form.bindField("question")} />
          {(response || form.isBusy) && (
            <div class="welcome-answer" role="log" aria-label={t("welcomeAnswer")} aria-busy={form.isBusy}>
              {response ? <Markdown text={response} /> : <p class="muted">{t("welcomeWaiting")}</p>}
            </div>
          )}
        </Form>
      )}
    </SetupStep>
  );
}
