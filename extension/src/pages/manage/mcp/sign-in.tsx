import { LogIn, LogOut } from "lucide-preact";
import type { Params, Result } from "../../../protocol/client";
import type { McpServer } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  AsyncContent,
  Badge,
  Button,
  Card,
  CopyButton,
  Disclosure,
  Form,
  TextInput,
  useCore,
  useEditForm,
} from "../../../ui";
import { t } from "./i18n";

type SignInView = Result<"mcp.getSignIn">;

/** Opens the authorization server's page in a tab, which ends at `sign-in.html`. */
export async function startSignIn(params: Params<"mcp.startSignIn">): Promise<void> {
  const [url, currentTab] = await Promise.all([core.call("mcp.startSignIn", params), chrome.tabs.getCurrent()]);
  await chrome.tabs.create({ url, openerTabId: currentTab?.id, windowId: currentTab?.windowId });
}

export function SignInBadge({ server: { signIn } }: { server: McpServer }) {
  if (signIn === "required") return <Badge tone="warning">{t("mcpSignInRequired")}</Badge>;
  return signIn === "active" ? <Badge tone="success">{t("mcpSignedIn")}</Badge> : null;
}

function SignInForm({ id, view }: { id: string; view: SignInView }) {
  const form = useEditForm(view, ({ clientId }) => ({ clientId, clientSecret: "" }));
  const hasSavedSecret = view.hasClientSecret && form.values.clientId === view.clientId;
  const actions = (
    <>
      <Button type="submit" icon={LogIn} busy={form.isBusy}>
        {t(view.hasTokens ? "mcpSignInAgain" : "mcpSignIn")}
      </Button>
      {view.hasTokens && (
        <Button icon={LogOut} onClick={() => core.call("mcp.signOut", { id })}>
          {t("mcpSignOut")}
        </Button>
      )}
    </>
  );
  return (
    <Form form={form} onSubmit={(client) => startSignIn({ id, ...client })} actions={actions}>
      <Disclosure summary={t("mcpOwnClient")} open={Boolean(view.clientId)}>
        <TextInput mono label={t("mcpClientId")} hint={t("mcpClientIdHint")} {...form.bindField("clientId")} />
        <TextInput
          mono
          type="password"
          label={t("mcpClientSecret")}
          placeholder={hasSavedSecret ? t("mcpSaved") : undefined}
          hint={t("mcpClientSecretHint")}
          {...form.bindField("clientSecret")}
        />
        <TextInput
          mono
          readOnly
          label={t("mcpRedirectUri")}
          hint={t("mcpRedirectUriHint")}
          value={view.redirectUri}
          onChange={() => {}}
          action={<CopyButton text={view.redirectUri} />}
        />
      </Disclosure>
    </Form>
  );
}

/** Renders nothing for a server whose settings supply the `Authorization` header. */
export function SignInCard({ server }: { server: McpServer }) {
  const viewResource = useCore("mcp.getSignIn", { id: server.id }, ["mcp"]);
  if (server.hasApiKey || server.headerNames.some((name) => name.toLowerCase() === "authorization")) return null;
  return (
    <Card title={t("mcpSignInTitle")} description={t("mcpSignInHint")} actions={<SignInBadge server={server} />}>
      <AsyncContent resource={viewResource}>{(view) => <SignInForm id={server.id} view={view} />}</AsyncContent>
    </Card>
  );
}
