import { CircleStop, PlugZap } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import type { Preset, SavedModel } from "../../../protocol/generated";
import {
  Banner,
  Button,
  Checkbox,
  DiscardButton,
  FieldError,
  Form,
  RadioGroup,
  TextInput,
  tCommon,
  useCore,
  useEditForm,
} from "../../../ui";
import { AdvancedFields } from "./advanced-fields";
import { ConnectionTestBanner, type ConnectionTestResult, useModelTest } from "./connection-test";
import {
  CUSTOM_PRESET_ID,
  createDraftFromModel,
  createDraftFromPreset,
  findReportedValues,
  getModelKey,
  type ModelFormValues,
  parseModelDraft,
  type ReportedValues,
  toConnectionSettings,
} from "./draft";
import { t } from "./i18n";
import { ModelPicker } from "./model-picker";

interface ModelFormProps {
  presets: readonly Preset[];
  /** The model to edit, or `undefined` to add one. */
  savedModel?: SavedModel;
  /** Renders a single button, which saves the model only if its connection test passes. */
  testBeforeSave?: boolean;
  cancelHref?: string;
  onSaved: () => unknown;
}

function KeyHint({ preset }: { preset?: Preset }) {
  return (
    <>
      {t("modelKeyHint")}{" "}
      {preset?.keyUrl && (
        <a href={preset.keyUrl} target="_blank" rel="noreferrer">
          {t("modelGetKey", preset.label)}
        </a>
      )}
    </>
  );
}

export function ModelForm({ presets, savedModel, testBeforeSave, cancelHref, onSaved }: ModelFormProps) {
  const form = useEditForm(
    savedModel,
    (stored) => createDraftFromModel(stored ?? {}),
    cancelHref && `model:${savedModel?.id ?? ""}`,
  );
  const [lastTest, setLastTest] = useState<{ draft: ModelFormValues; result: ConnectionTestResult }>();
  const { isTesting, startTest, stopTest } = useModelTest();
  const { values } = form;
  const replacedId = savedModel?.id;
  const findPreset = (id: string) => presets.find((preset) => preset.id === id);
  const preset = findPreset(values.preset);
  // A gateway at a custom base URL may need no API key, or accept it in a header.
  const needsKey = preset?.needsKey === true && values.baseUrl === preset.baseUrl;
  const isKeyMissing = needsKey && !savedModel?.hasKey && !values.apiKey.trim() && values.headers.length === 0;
  // A ref, because "Test and save" reads it before the next render.
  const testedValues = useRef<ReportedValues>(undefined);
  const savedValues = savedModel?.reported
    ? { modelKey: getModelKey(savedModel), properties: savedModel.reported }
    : undefined;
  const detected = useCore("models.detect", {
    ...toConnectionSettings({ ...values, apiKey: "", headers: [] }),
    model: values.model,
    reported: findReportedValues(values, testedValues.current, savedValues, values.listed),
  }).data;

  async function buildParams(draft: ModelFormValues) {
    if (isKeyMissing && draft.baseUrl) throw new FieldError("apiKey", t("modelKeyMissing"));
    const reported = findReportedValues(draft, testedValues.current, draft.listed);
    return { model: { ...(await parseModelDraft(draft)), reported }, replaces: replacedId, dropKey: draft.dropKey };
  }

  async function testConnection(draft: ModelFormValues) {
    setLastTest(undefined);
    const result = await startTest(await buildParams(draft));
    if (result && "passed" in result && result.passed.reported) {
      testedValues.current = { modelKey: getModelKey(draft), properties: result.passed.reported };
    }
    if (result) setLastTest({ draft, result });
    return result !== undefined && "passed" in result;
  }

  /**
   * The test runs outside `form.runAction`, so that the form can be saved meanwhile. Only its error is passed to the
   * form.
   */
  function testInBackground() {
    form.runAction((draft) => void testConnection(draft).catch((error) => form.runAction(() => Promise.reject(error))));
  }

  async function saveModel(draft: ModelFormValues) {
    if (testBeforeSave && !(await testConnection(draft))) return;
    await form.saveEdit("models.save", await buildParams(draft));
    await onSaved();
  }

  const providerPicker = !savedModel && (
    <RadioGroup
      label={t("modelProvider")}
      options={[
        ...presets.map(({ id, label }) => ({ value: id, label })),
        { value: CUSTOM_PRESET_ID, label: t("modelOther") },
      ]}
      value={values.preset}
      onChange={(id) => form.setValues(createDraftFromPreset(findPreset(id)))}
    />
  );

  // A hosted provider's base URL is preset, so its field is in the advanced settings.
  const hasPresetUrl = preset && !preset.local && preset.baseUrl !== "";
  const baseUrlField = (
    <TextInput
      label={t("modelBaseUrl")}
      hint={preset?.local ? t("modelLocalHint", preset.label) : t("modelBaseUrlHint")}
      placeholder={preset?.baseUrl || "https://api.example.com/v1"}
      mono
      {...form.bindField("baseUrl")}
    />
  );

  const actions = (
    <>
      <Button type="submit" variant="primary" busy={testBeforeSave && form.isBusy}>
        {testBeforeSave ? t("modelTestAndSave") : tCommon("uiSave")}
      </Button>
      {(isTesting || !testBeforeSave) && (
        <Button icon={isTesting ? CircleStop : PlugZap} onClick={isTesting ? stopTest : testInBackground}>
          {t(isTesting ? "modelStopTest" : "modelTest")}
        </Button>
      )}
      {cancelHref && <DiscardButton form={form} cancelTarget={cancelHref} />}
    </>
  );

  return (
    <Form form={form} onSubmit={saveModel} actions={values.preset && actions}>
      {providerPicker}
      {savedModel?.isKeyMissing && (
        <Banner tone="warning" title={t("modelNeedsKey")}>
          {t("modelNeedsKeyHint")}
        </Banner>
      )}
      {values.preset && (
        <div key={values.preset} class="stack">
          {!hasPresetUrl && baseUrlField}
          <TextInput
            label={preset?.needsKey ? t("modelKey") : t("modelKeyOptional")}
            hint={<KeyHint preset={preset} />}
            type="password"
            placeholder={savedModel?.hasKey && !values.dropKey ? t("modelKeySaved") : undefined}
            {...form.bindField("apiKey")}
          />
          {savedModel?.hasKey && <Checkbox label={t("modelDropKey")} {...form.bindField("dropKey")} />}
          <ModelPicker form={form} savedModel={savedModel} isKeyMissing={isKeyMissing} />
          <AdvancedFields form={form} detected={detected} storedHeaders={Object.keys(savedModel?.headers ?? {})}>
            {hasPresetUrl && baseUrlField}
          </AdvancedFields>
        </div>
      )}
      {lastTest?.draft === values && <ConnectionTestBanner result={lastTest.result} />}
    </Form>
  );
}
