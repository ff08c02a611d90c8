import { Eraser } from "lucide-preact";
import type { SavedModel } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  Button,
  Form,
  formatBytes,
  formatNumber,
  SaveActions,
  Switch,
  showErrorToast,
  TextInput,
  useCore,
  useEditForm,
} from "../../../ui";
import { t } from "./i18n";

function RecordingsSummary({ id }: { id: string }) {
  // The `inspector` topic is published for every request to a provider.
  const size = useCore("models.measureRecordings", { id }, ["models", "inspector"]).data;
  if (!size) return null;
  return (
    <div class="row">
      <p class="grow">{t("modelRecordingsSize", formatNumber(size.entryCount), formatBytes(size.byteCount))}</p>
      <Button
        icon={Eraser}
        disabled={size.entryCount === 0}
        onClick={() => void core.call("models.clearRecordings", { id }).catch(showErrorToast)}
      >
        {t("modelClearRecordings")}
      </Button>
    </div>
  );
}

interface RecordingFormProps {
  recordedModelId: string;
  /** The record-and-replay model to edit, or `undefined` to add one. */
  savedModel?: SavedModel;
  cancelHref: string;
  onSaved: () => unknown;
}

export function RecordingForm({ recordedModelId, savedModel, cancelHref, onSaved }: RecordingFormProps) {
  const form = useEditForm(
    savedModel,
    (stored) => ({ id: stored?.id ?? "", name: stored?.name ?? "", isReplayOnly: stored?.isReplayOnly ?? false }),
    savedModel ? `model:${savedModel.id}` : `recording:${recordedModelId}`,
  );

  async function saveModel(values: typeof form.values) {
    // The core copies the connection settings from the recorded model.
    const emptyConnection = { wire: "openai" as const, baseUrl: "", apiKey: "", model: "", headers: {}, body: {} };
    const model = { ...emptyConnection, ...values, recordedModelId };
    await form.saveEdit("models.save", { model, replaces: savedModel?.id });
    await onSaved();
  }

  return (
    <Form form={form} onSubmit={saveModel} actions={<SaveActions form={form} cancelTarget={cancelHref} />}>
      <p class="muted">{t("modelRecordingHint", recordedModelId)}</p>
      <div class="columns">
        <TextInput label={t("modelName")} hint={t("modelNameHint")} {...form.bindField("name")} />
        <TextInput
          label={t("modelId")}
          hint={t("modelIdHint")}
          placeholder={`${recordedModelId}-replay`}
          mono
          disabled={savedModel !== undefined}
          {...form.bindField("id")}
        />
      </div>
      <Switch label={t("modelReplayOnly")} hint={t("modelReplayOnlyHint")} {...form.bindField("isReplayOnly")} />
      {savedModel && <RecordingsSummary id={savedModel.id} />}
    </Form>
  );
}
