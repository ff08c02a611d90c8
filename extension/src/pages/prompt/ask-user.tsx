import type { PromptContent, PromptResponse } from "../../protocol/generated";
import { Button, Checkbox, Form, RadioGroup, TextArea, useForm } from "../../ui";
import { t } from "./i18n";

interface AskUserPromptProps {
  script: string;
  question: Extract<PromptContent, { kind: "open" }>;
  sendResponse(response: PromptResponse): unknown;
}

export function AskUserPrompt({ script, question: { question, options, multiple }, sendResponse }: AskUserPromptProps) {
  const form = useForm({ chosen: [] as string[], text: "" });
  const { chosen: selectedOptions, text } = form.values;
  const responseText = (multiple || !text.trim() ? [...selectedOptions, text.trim()] : [text.trim()])
    .filter(Boolean)
    .join(", ");
  const toggleOption = (option: string, isSelected: boolean) =>
    form.setValues({
      chosen: options.filter((other) => (other === option ? isSelected : selectedOptions.includes(other))),
    });

  const actions = (
    <>
      <Button type="submit" variant="primary" busy={form.isBusy} disabled={!responseText}>
        {t("promptSend")}
      </Button>
      <Button onClick={() => sendResponse("no")}>{t("promptSkip")}</Button>
    </>
  );
  return (
    <Form form={form} onSubmit={() => sendResponse({ text: responseText })} actions={actions}>
      <p class="pre-wrap">{question}</p>
      {multiple &&
        options.map((option) => (
          <Checkbox
            key={option}
            label={option}
            value={selectedOptions.includes(option)}
            onChange={(isSelected) => toggleOption(option, isSelected)}
          />
        ))}
      {!multiple && options.length > 0 && (
        <RadioGroup
          label={t("promptAnswer")}
          value={selectedOptions[0] ?? ""}
          options={options.map((option) => ({ value: option, label: option }))}
          onChange={(option) => form.setValues({ chosen: [option], text: "" })}
        />
      )}
      <TextArea
        label={t(options.length > 0 ? "promptOtherAnswer" : "promptAnswer")}
        hint={t("promptGoesToModel", script)}
        rows={3}
        {...form.bindField("text")}
      />
    </Form>
  );
}
