import { CircleStop, Cloud, Cpu, HardDrive, Pencil, PlugZap, Repeat, Star, Trash } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Result } from "../../../protocol/client";
import type { Preset, SavedModel } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  Badge,
  Button,
  callWithUndo,
  Dialog,
  formatCompact,
  formatCost,
  LinkButton,
  ListPage,
  ListRow,
  Menu,
  showErrorToast,
  showSuccessToast,
  tCommon,
} from "../../../ui";
import { buildHref, navigateTo } from "../router";
import { ConnectionTestBanner, type ConnectionTestResult, useModelTest } from "./connection-test";
import { t } from "./i18n";
import { RolesCard } from "./roles-card";

interface ModelRowProps {
  model: SavedModel;
  preset?: Preset;
  isDefault: boolean;
}

function ModelRow({ model: savedModel, preset, isDefault }: ModelRowProps) {
  const [failedTest, setFailedTest] = useState<ConnectionTestResult>();
  const { isTesting, startTest, stopTest } = useModelTest();
  const { hasKey, isKeyMissing, ...model } = savedModel;
  const { id, name, detected, recordedModelId } = model;
  const contextWindow = model.contextWindow ?? detected?.contextWindow;
  const price = model.price ?? detected?.price;

  async function testConnection() {
    const result = await startTest({ model, replaces: id });
    if (result && "passed" in result) showSuccessToast(t("modelAnswered", name));
    else setFailedTest(result);
  }

  const removeModel = () =>
    callWithUndo("models.remove", { id }, { message: t("modelRemoved", name), draftKey: `model:${id}` });

  const details = [
    recordedModelId ? t("modelRecords", recordedModelId) : (preset?.label ?? URL.parse(model.baseUrl)?.host),
    id !== name && t("modelIdIs", id),
    contextWindow && t("modelTokens", formatCompact(contextWindow)),
    (model.vision ?? detected?.supportsVision) && t("modelVision"),
    price &&
      (price.input + price.output > 0
        ? t("modelPriceSummary", formatCost(price.input), formatCost(price.output))
        : t("modelNoCost")),
  ];

  const locationIcon = detected?.isLocal ? HardDrive : Cloud;
  const actions = (
    <>
      {!recordedModelId && (
        <Button
          small
          icon={isTesting ? CircleStop : PlugZap}
          aria-label={t(isTesting ? "modelStopTestNamed" : "modelTestNamed", name)}
          onClick={isTesting ? stopTest : () => void testConnection().catch(showErrorToast)}
        >
          {t(isTesting ? "modelStopTest" : "modelTest")}
        </Button>
      )}
      <Menu
        label={t("modelActions", name)}
        items={[
          !isDefault && {
            label: t("modelMakeDefault"),
            icon: Star,
            onSelect: () => core.call("models.setDefault", { id }),
          },
          { label: tCommon("uiEdit"), icon: Pencil, onSelect: () => navigateTo("models", "edit", id) },
          !recordedModelId && {
            label: t("modelRecord"),
            icon: Repeat,
            onSelect: () => navigateTo("models", "record", id),
          },
          { label: t("modelRemove"), icon: Trash, danger: true, onSelect: removeModel },
        ]}
      />
      {failedTest && (
        <Dialog
          title={t("modelTestNamed", name)}
          onClose={() => setFailedTest(undefined)}
          actions={<LinkButton href={buildHref("models", "edit", id)}>{t("modelEditSettings")}</LinkButton>}
        >
          <ConnectionTestBanner result={failedTest} />
        </Dialog>
      )}
    </>
  );

  return (
    <ListRow
      icon={recordedModelId ? Repeat : locationIcon}
      title={name}
      href={buildHref("models", "edit", id)}
      badges={
        <>
          {isDefault && <Badge tone="accent">{t("modelDefault")}</Badge>}
          {model.isReplayOnly && <Badge>{t("modelReplayOnly")}</Badge>}
          {isKeyMissing && <Badge tone="warning">{t("modelNeedsKey")}</Badge>}
        </>
      }
      description={details.filter(Boolean).join(" · ")}
      actions={actions}
    />
  );
}

interface ModelListProps extends Result<"models.list"> {
  presets: readonly Preset[];
}

export function ModelList({ models, defaultId, presets }: ModelListProps) {
  const renderRow = (model: SavedModel) => (
    <ModelRow
      key={model.id}
      model={model}
      preset={presets.find(({ id }) => id === model.preset)}
      isDefault={model.id === defaultId}
    />
  );
  return (
    <ListPage
      title={t("modelsTitle")}
      description={t("modelsIntro")}
      addLink={{ href: buildHref("models", "new"), label: t("modelAdd") }}
      emptyState={{ icon: Cpu, title: t("modelsEmpty"), hint: t("modelsEmptyHint") }}
      rows={models.map(renderRow)}
    >
      {models.length > 0 && <RolesCard models={models} />}
    </ListPage>
  );
}
