import { useLayoutEffect, useState } from "preact/hooks";
import type { DiscoveredModel, Model } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import { Combobox, type FormState, formatCompact, getErrorMessage } from "../../../ui";
import { getModelKey, type ModelFormValues, toConnectionSettings } from "./draft";
import { t } from "./i18n";

interface DiscoveryState {
  /** Identifies the connection settings that the request used. */
  connectionKey: string;
  models?: DiscoveredModel[];
  error?: string;
}

const getConnectionKey = ({ wire, baseUrl, apiKey, dropKey, headers }: ModelFormValues) =>
  JSON.stringify([wire, baseUrl, apiKey, dropKey, headers]);

/** Stores in the form what `models` states about the selected model, so that a restored draft retains it. */
function useListedValues(form: FormState<ModelFormValues>, models: DiscoveredModel[] | undefined, savedModel?: Model) {
  const modelKey = getModelKey(form.values);
  // Loading the list for an unchanged model must not mark the form as edited.
  const isUnchanged = savedModel && getModelKey(savedModel) === modelKey;
  const properties = isUnchanged ? undefined : models?.find(({ id }) => id === form.values.model.trim())?.reported;
  useLayoutEffect(() => {
    if (properties) form.setValues({ listed: { modelKey, properties } });
  }, [properties, modelKey]);
}

interface ModelPickerProps {
  form: FormState<ModelFormValues>;
  savedModel?: Model;
  /** Whether a required API key is missing, so that the provider would reject the list request. */
  isKeyMissing: boolean;
}

/** A combobox for the model name, with suggestions from the server's model list. */
export function ModelPicker({ form, savedModel, isKeyMissing }: ModelPickerProps) {
  const [discovery, setDiscovery] = useState<DiscoveryState>();
  const connectionKey = getConnectionKey(form.values);
  const currentDiscovery = discovery?.connectionKey === connectionKey ? discovery : undefined;
  const isLoading = currentDiscovery && !currentDiscovery.models && !currentDiscovery.error;
  useListedValues(form, currentDiscovery?.models, savedModel);

  // Runs only when this field gets focus, so that the API key is never sent to a partially entered URL.
  async function discoverModels() {
    if (isKeyMissing || !form.values.baseUrl.trim() || isLoading || currentDiscovery?.models?.length) return;
    const storeResult = (result: Omit<DiscoveryState, "connectionKey">) =>
      setDiscovery((latest) => (latest?.connectionKey === connectionKey ? { connectionKey, ...result } : latest));
    setDiscovery({ connectionKey });
    try {
      const draft = {
        model: toConnectionSettings(form.values),
        replaces: savedModel?.id,
        dropKey: form.values.dropKey,
      };
      storeResult({ models: await core.call("models.discover", draft) });
    } catch (error) {
      storeResult({ error: getErrorMessage(error) });
    }
  }

  function getHint() {
    if (currentDiscovery?.error) return t("modelListFailed", currentDiscovery.error);
    if (currentDiscovery?.models?.length === 0) return t("modelListEmpty");
    return isKeyMissing ? t("modelListNeedsKey") : t("modelPickHint");
  }

  const options = (currentDiscovery?.models ?? []).map(({ id, contextWindow }) => ({
    value: id,
    detail: contextWindow ? t("modelTokens", formatCompact(contextWindow)) : undefined,
  }));

  return (
    <Combobox
      label={t("modelModel")}
      hint={getHint()}
      options={options}
      isLoading={isLoading}
      onFocus={discoverModels}
      {...form.bindField("model")}
    />
  );
}
