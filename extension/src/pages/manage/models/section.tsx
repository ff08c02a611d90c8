import type { Preset, SavedModel } from "../../../protocol/generated";
import { AsyncContent, Banner, Card, Page, PageHeader, showSuccessToast, useCore } from "../../../ui";
import { buildHref, navigateTo, type SectionProps } from "../router";
import { t } from "./i18n";
import { ModelForm } from "./model-form";
import { ModelList } from "./model-list";
import { RecordingForm } from "./recording-form";

const BACK_LINK = { href: buildHref("models"), label: t("modelsTitle") };

interface ModelEditorProps {
  presets: readonly Preset[];
  savedModel?: SavedModel;
  /** Set for a record-and-replay model. */
  recordedModelId?: string | null;
}

function ModelEditor({ presets, savedModel, recordedModelId }: ModelEditorProps) {
  function handleSaved() {
    showSuccessToast(t("modelSaved"));
    navigateTo("models");
  }
  const formProps = { savedModel, cancelHref: BACK_LINK.href, onSaved: handleSaved };
  return (
    <Page width="narrow">
      <PageHeader title={savedModel?.name ?? t(recordedModelId ? "modelRecord" : "modelAdd")} back={BACK_LINK} />
      <Card>
        {recordedModelId ? (
          <RecordingForm recordedModelId={recordedModelId} {...formProps} />
        ) : (
          <ModelForm presets={presets} {...formProps} />
        )}
      </Card>
    </Page>
  );
}

function ModelNotFound({ id }: { id: string }) {
  return (
    <Page width="narrow">
      <PageHeader title={id} back={BACK_LINK} />
      <Banner tone="warning">{t("modelMissing")}</Banner>
    </Page>
  );
}

/** Routes: `#/models`, `#/models/new`, `#/models/record/ID` and `#/models/edit/ID`. */
export default function ModelsSection({ path: [view, id] }: SectionProps) {
  const presets = useCore("models.presets", {});
  const modelsResource = useCore("models.list", {}, ["models"]);
  return (
    <AsyncContent resource={presets}>
      {(presets) => (
        <AsyncContent resource={modelsResource}>
          {({ models, defaultId }) => {
            if (view === "new") return <ModelEditor presets={presets} />;
            if (view === "record" && id) return <ModelEditor key={id} presets={presets} recordedModelId={id} />;
            if (view !== "edit" || !id) {
              return <ModelList models={models} defaultId={defaultId} presets={presets} />;
            }
            const savedModel = models.find((model) => model.id === id);
            return savedModel ? (
              <ModelEditor
                key={id}
                presets={presets}
                savedModel={savedModel}
                recordedModelId={savedModel.recordedModelId}
              />
            ) : (
              <ModelNotFound id={id} />
            );
          }}
        </AsyncContent>
      )}
    </AsyncContent>
  );
}
