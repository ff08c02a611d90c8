import type { McpServer } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  Checkbox,
  Form,
  KeyValueEditor,
  type KeyValuePair,
  parseHeaders,
  SaveActions,
  TextInput,
  tCommon,
  useEditForm,
} from "../../../ui";
import { buildHref, navigateTo } from "../router";
import { t } from "./i18n";

const toValues = (server?: McpServer) => ({
  name: server?.name ?? "",
  url: server?.url ?? "",
  apiKey: "",
  dropKey: false,
  headers: server?.headerNames.map((name): KeyValuePair => [name, ""]) ?? [],
});

export function ServerForm({ server }: { server?: McpServer }) {
  const form = useEditForm(server, toValues, `mcp:${server?.id ?? ""}`);
  // The core retains stored credentials only if the URL's origin is unchanged.
  const sameOriginServer =
    server && URL.parse(form.values.url)?.origin === URL.parse(server.url)?.origin ? server : undefined;

  async function saveServer({ name, url, apiKey, dropKey, headers }: typeof form.values) {
    const change = { name, url, apiKey: apiKey || (dropKey ? "" : undefined), headers: parseHeaders(headers) };
    await (server ? form.saveEdit("mcp.update", { id: server.id, change }) : core.call("mcp.add", change));
    navigateTo("mcp");
  }

  const actions = <SaveActions form={form} cancelTarget={buildHref("mcp")} />;
  return (
    <Form form={form} onSubmit={saveServer} actions={actions}>
      <TextInput label={t("mcpName")} {...form.bindField("name")} />
      <TextInput
        mono
        type="url"
        label={t("mcpUrl")}
        placeholder="https://example.com/mcp"
        hint={t("mcpUrlHint")}
        {...form.bindField("url")}
      />
      <TextInput
        mono
        type="password"
        label={t("mcpToken")}
        placeholder={sameOriginServer?.hasApiKey ? t("mcpSaved") : undefined}
        hint={t("mcpTokenHint")}
        {...form.bindField("apiKey")}
      />
      {sameOriginServer?.hasApiKey && <Checkbox label={t("mcpDropToken")} {...form.bindField("dropKey")} />}
      <KeyValueEditor
        isSecret
        label={t("mcpHeaders")}
        addLabel={t("mcpAddHeader")}
        valuePlaceholder={(name) =>
          sameOriginServer?.headerNames.includes(name) ? t("mcpSaved") : tCommon("uiPairValue")
        }
        {...form.bindField("headers")}
      />
    </Form>
  );
}
