import type { MaskCoverage, MaskingSettings, MaskKind, MaskRules } from "../../../protocol/generated";
import {
  AsyncContent,
  Card,
  Checkbox,
  Form,
  KeyValueEditor,
  type KeyValuePair,
  Page,
  PageHeader,
  RadioGroup,
  SaveActions,
  showSuccessToast,
  useCore,
  useEditForm,
  useOwners,
} from "../../../ui";
import { t } from "./i18n";
import { MaskingPreview } from "./preview";

interface MaskingFormValues extends Omit<MaskingSettings, "rules"> {
  disabled: MaskKind[];
  patterns: KeyValuePair[];
}

const KIND_LABELS: Record<MaskKind, string> = {
  email: t("maskEmail"),
  card: t("maskCard"),
  iban: t("maskIban"),
  usSsn: t("maskUsSsn"),
  cnMobile: t("maskCnMobile"),
  cnId: t("maskCnId"),
  itTaxId: t("maskItTaxId"),
  apiKey: t("maskApiKey"),
  privateKey: t("maskPrivateKey"),
};

const COVERAGE_OPTIONS: { value: MaskCoverage; label: string; hint: string }[] = [
  { value: "skills", label: t("maskSkills"), hint: t("maskSkillsHint") },
  { value: "allInput", label: t("maskAllInput"), hint: t("maskAllInputHint") },
  { value: "off", label: t("maskOff"), hint: t("maskOffHint") },
];

function toFormValues({ rules: { disabled, patterns }, ...rest }: MaskingSettings): MaskingFormValues {
  return { ...rest, disabled, patterns: patterns.map(({ name, regex }) => [name, regex]) };
}

function toMaskRules({ disabled, patterns }: MaskingFormValues): MaskRules {
  return {
    disabled,
    patterns: patterns.filter((pair) => pair.some(Boolean)).map(([name, regex]) => ({ name, regex })),
  };
}

const toggleItem = <Item,>(list: Item[], item: Item) =>
  list.includes(item) ? list.filter((other) => other !== item) : [...list, item];

function MaskingForm({ saved }: { saved: MaskingSettings }) {
  const form = useEditForm(saved, toFormValues, "masking");
  const { scripts } = useOwners();
  const { coverage, disabled, exemptScripts } = form.values;

  async function saveSettings(values: MaskingFormValues) {
    await form.saveEdit("masking.save", { coverage, exemptScripts, rules: toMaskRules(values) });
    showSuccessToast(t("maskSaved"));
  }

  return (
    <>
      <Card>
        <Form form={form} onSubmit={saveSettings} actions={<SaveActions form={form} />}>
          <RadioGroup
            label={t("maskCoverage")}
            hint={COVERAGE_OPTIONS.find(({ value }) => value === coverage)?.hint}
            options={COVERAGE_OPTIONS}
            {...form.bindField("coverage")}
          />
          <fieldset class="field">
            <legend class="field-label">{t("maskKinds")}</legend>
            <div class="columns">
              {(Object.keys(KIND_LABELS) as MaskKind[]).map((kind) => (
                <Checkbox
                  key={kind}
                  label={KIND_LABELS[kind]}
                  value={!disabled.includes(kind)}
                  onChange={() => form.setValues({ disabled: toggleItem(disabled, kind) })}
                />
              ))}
            </div>
          </fieldset>
          <KeyValueEditor
            label={t("maskPatterns")}
            hint={t("maskPatternsHint")}
            addLabel={t("maskPatternAdd")}
            namePlaceholder={t("maskPatternName")}
            valuePlaceholder={String.raw`EMP-\d{6}`}
            {...form.bindField("patterns")}
          />
          <fieldset class="field">
            <legend class="field-label">{t("maskExempt")}</legend>
            {scripts.map(({ id, name }) => (
              <Checkbox
                key={id}
                label={name}
                value={exemptScripts.includes(id)}
                onChange={() => form.setValues({ exemptScripts: toggleItem(exemptScripts, id) })}
              />
            ))}
            <p class="field-notes muted">{t(scripts.length > 0 ? "maskExemptHint" : "maskNoScripts")}</p>
          </fieldset>
        </Form>
      </Card>
      <MaskingPreview rules={toMaskRules(form.values)} />
    </>
  );
}

export default function MaskingSection() {
  const settings = useCore("masking.get", {});
  return (
    <Page>
      <PageHeader title={t("maskTitle")} description={t("maskIntro")} />
      <AsyncContent resource={settings}>{(saved) => <MaskingForm saved={saved} />}</AsyncContent>
    </Page>
  );
}
