import type { SkillParameter, SkillPreview } from "../../../protocol/generated";
import { type AsyncResource, Banner, Card, getErrorMessage, Select, TextArea } from "../../../ui";
import { t } from "./i18n";
import { describeSources } from "./page-variables";

interface PromptPreviewProps {
  /** `null` while there is no template. */
  preview: AsyncResource<SkillPreview | null>;
  samples: Record<string, string>;
  onSamples: (samples: Record<string, string>) => void;
}

export function PromptPreview({ preview: { data, error }, samples, onSamples }: PromptPreviewProps) {
  function renderSampleField({ name, required, default: fallback, pageDefaults, enum: options }: SkillParameter) {
    const placeholder = describeSources(pageDefaults) || (fallback ?? "");
    const props = {
      label: required ? t("skillSampleRequired", name) : name,
      value: Object.hasOwn(samples, name) ? (samples[name] ?? "") : "",
      onChange: (value: string) => onSamples({ ...samples, [name]: value }),
    };
    if (!options) return <TextArea key={name} rows={1} placeholder={placeholder} {...props} />;
    const selectOptions = [{ value: "", label: placeholder }, ...options.map((value) => ({ value, label: value }))];
    return <Select key={name} options={selectOptions} {...props} />;
  }

  return (
    <Card title={t("skillPreview")} description={t("skillPreviewHint")} class="skill-preview">
      {error !== undefined && <Banner tone="warning">{getErrorMessage(error)}</Banner>}
      {data === null && <p class="muted">{t("skillPreviewEmpty")}</p>}
      {data?.parameters.map(renderSampleField)}
      {data && (
        <section class="skill-compiled pre-wrap" aria-label={t("skillCompiled")}>
          {data.compiled}
        </section>
      )}
    </Card>
  );
}
