import type { ComponentChildren } from "preact";
import type { ApiFormat, ModelProperties } from "../../../protocol/generated";
import {
  Disclosure,
  type FormState,
  formatCompact,
  formatCost,
  formatNumber,
  KeyValueEditor,
  Select,
  Switch,
  TextArea,
  TextInput,
} from "../../../ui";
import { type ModelFormValues, toPriceFields } from "./draft";
import { t } from "./i18n";

const API_FORMAT_LABELS: Record<ApiFormat, string> = {
  openai: "OpenAI Chat Completions",
  responses: "OpenAI Responses",
  anthropic: "Anthropic Messages",
  gemini: "Google Gemini",
};
const API_FORMAT_OPTIONS = Object.entries(API_FORMAT_LABELS).map(([value, label]) => ({
  value: value as ApiFormat,
  label,
}));

const THINKING_OPTIONS = [
  { value: "", label: t("modelProviderDefault") },
  { value: "off", label: t("modelThinkingOff") },
  { value: "on", label: t("modelThinkingOn") },
  { value: "low", label: t("modelThinkingLow") },
  { value: "medium", label: t("modelThinkingMedium") },
  { value: "high", label: t("modelThinkingHigh") },
] as const;

const PRICE_FIELDS = [
  ["priceInput", t("modelPriceInput")],
  ["priceOutput", t("modelPriceOutput")],
  ["priceCacheRead", t("modelPriceCacheRead")],
  ["priceCacheWrite", t("modelPriceCacheWrite")],
] as const;

interface AdvancedFieldsProps {
  form: FormState<ModelFormValues>;
  /** The values that apply to empty fields. */
  detected?: ModelProperties;
  /** The names of the headers that have a stored value. */
  storedHeaders: string[];
  /** Additional fields, rendered first. */
  children: ComponentChildren;
}

export function AdvancedFields({ form, detected, storedHeaders, children }: AdvancedFieldsProps) {
  const { model, vision } = form.values;
  const detectedPrices = toPriceFields(detected?.price);
  const describeTier = ([threshold, { input, output }]: ModelProperties["priceTiers"][number]) =>
    t("modelPriceTier", formatCompact(threshold), formatCost(input), formatCost(output));
  const hasDetectedVision = detected?.supportsVision === true;
  return (
    <Disclosure summary={t("modelAdvanced")}>
      {children}
      <div class="columns">
        <TextInput label={t("modelName")} hint={t("modelNameHint")} placeholder={model} {...form.bindField("name")} />
        <TextInput label={t("modelId")} hint={t("modelIdHint")} placeholder={model} mono {...form.bindField("id")} />
        <Select label={t("modelWire")} options={API_FORMAT_OPTIONS} {...form.bindField("wire")} />
        <Select label={t("modelThinking")} options={THINKING_OPTIONS} {...form.bindField("thinking")} />
        <TextInput
          label={t("modelWindow")}
          hint={t("modelWindowHint")}
          placeholder={detected?.contextWindow ? formatNumber(detected.contextWindow) : t("modelAutomatic")}
          {...form.bindField("contextWindow")}
        />
        <TextInput
          label={t("modelOutputLimit")}
          hint={t("modelOutputLimitHint")}
          placeholder={
            detected?.maxOutputTokens
              ? t("modelUpTo", formatNumber(detected.maxOutputTokens))
              : t("modelProviderDefault")
          }
          {...form.bindField("maxOutputTokens")}
        />
      </div>
      <Switch
        label={t("modelVision")}
        value={vision ?? hasDetectedVision}
        onChange={(isOn) => form.setValues({ vision: isOn })}
      />
      <KeyValueEditor
        label={t("modelHeaders")}
        hint={t("modelHeadersHint")}
        addLabel={t("modelAddHeader")}
        isSecret
        valuePlaceholder={(name) => (storedHeaders.includes(name) ? t("modelSavedSecret") : t("modelHeaderValue"))}
        {...form.bindField("headers")}
      />
      <TextArea
        label={t("modelBody")}
        hint={t("modelBodyHint")}
        placeholder={'{ "enable_thinking": false }'}
        rows={3}
        mono
        {...form.bindField("body")}
      />
      <fieldset class="field">
        <legend class="field-label">{t("modelPrices")}</legend>
        <div class="columns small" style="--column: 120px">
          {PRICE_FIELDS.map(([name, label]) => (
            <TextInput
              key={name}
              label={label}
              inputMode="decimal"
              placeholder={detectedPrices[name]}
              {...form.bindField(name)}
            />
          ))}
        </div>
        <p class="muted small">
          {[
            t("modelPricesHint"),
            ...(form.values.priceInput ? [] : (detected?.priceTiers ?? [])).map(describeTier),
          ].join(" ")}
        </p>
      </fieldset>
      <p class="muted small">{t("modelDetectedHint")}</p>
    </Disclosure>
  );
}
