import type { SearchEngine, SearchSettings, SearchSettingsView } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  AsyncContent,
  Badge,
  Button,
  Card,
  Checkbox,
  Form,
  Page,
  PageHeader,
  RadioGroup,
  SaveActions,
  showSuccessToast,
  TextInput,
  useCore,
  useEditForm,
} from "../../../ui";
import { t } from "./i18n";

const ENGINE_OPTIONS: { value: SearchEngine; label: string }[] = [
  { value: "duckduckgo", label: "DuckDuckGo" },
  { value: "searxng", label: "SearXNG" },
  { value: "tavily", label: "Tavily" },
  { value: "brave", label: "Brave" },
];

/** Saving an engine that needs no API key deletes the stored key. */
const KEYLESS_SETTINGS: SearchSettings = { engine: "duckduckgo", baseUrl: "", apiKey: "" };

type SearchFormValues = SearchSettings & { dropKey: boolean };

const toSearchSettings = ({ dropKey, ...settings }: SearchFormValues) =>
  dropKey && !settings.apiKey.trim() ? KEYLESS_SETTINGS : settings;

function SearchForm({ saved }: { saved: SearchSettingsView }) {
  const { settings, hasKey } = saved;
  const form = useEditForm(saved, (stored): SearchFormValues => ({ ...stored.settings, dropKey: false }), "search");
  const { engine, dropKey } = form.values;
  const showsSavedKey = hasKey && engine === settings.engine;
  const selectEngine = (engine: SearchEngine) =>
    form.setValues({ ...(engine === settings.engine ? settings : { ...KEYLESS_SETTINGS, engine }), dropKey: false });
  const testSearch = async (draft: SearchFormValues) =>
    showSuccessToast(t("toolsTested", String((await core.call("search.test", toSearchSettings(draft))).length)));

  async function saveSettings(draft: SearchFormValues) {
    await form.saveEdit("search.save", toSearchSettings(draft));
    form.reset({ ...toSearchSettings(draft), apiKey: "", dropKey: false });
    showSuccessToast(t("toolsSaved"));
  }

  const actions = (
    <SaveActions form={form}>
      <Button onClick={() => form.runAction(testSearch)}>{t("toolsTest")}</Button>
    </SaveActions>
  );
  return (
    <Form form={form} onSubmit={saveSettings} actions={actions}>
      <RadioGroup
        label={t("toolsEngine")}
        hint={t("toolsNoKey")}
        options={ENGINE_OPTIONS}
        value={engine}
        onChange={selectEngine}
      />
      {(engine === "tavily" || engine === "brave") && (
        <TextInput
          label={t("toolsKey")}
          type="password"
          hint={showsSavedKey && !dropKey ? t("toolsKeyKept") : undefined}
          {...form.bindField("apiKey")}
        />
      )}
      {showsSavedKey && (
        <Checkbox label={t("toolsDropKey")} hint={t("toolsDropKeyHint")} {...form.bindField("dropKey")} />
      )}
      <TextInput
        label={t("toolsAddress")}
        type="url"
        mono
        hint={engine === "searxng" ? undefined : t("toolsAddressOptional")}
        {...form.bindField("baseUrl")}
      />
    </Form>
  );
}

export default function ToolsSection() {
  const searchSettings = useCore("search.settings", {}, ["search"]);
  const toolNames = useCore("tools.names", {});
  return (
    <Page width="narrow">
      <PageHeader title={t("toolsTitle")} description={t("toolsIntro")} />
      <Card title={t("toolsSearch")}>
        <AsyncContent resource={searchSettings}>{(saved) => <SearchForm saved={saved} />}</AsyncContent>
      </Card>
      <Card title={t("toolsBuiltIn")} description={t("toolsBuiltInHint")}>
        <div class="row tight mono">
          <AsyncContent resource={toolNames}>
            {(names) => names.map((name) => <Badge key={name}>{name}</Badge>)}
          </AsyncContent>
        </div>
      </Card>
    </Page>
  );
}
