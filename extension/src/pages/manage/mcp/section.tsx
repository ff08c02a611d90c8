import { Plug, PlugZap, Trash2 } from "lucide-preact";
import type { McpServer } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  AsyncContent,
  Badge,
  Banner,
  Button,
  Card,
  callWithUndo,
  DeletedPage,
  IconButton,
  ListPage,
  ListRow,
  Page,
  PageHeader,
  Switch,
  showErrorToast,
  showSuccessToast,
  translateMessage,
  useCore,
} from "../../../ui";
import { buildHref, type SectionProps } from "../router";
import { t } from "./i18n";
import { ServerForm } from "./server-form";
import { SignInBadge, SignInCard, startSignIn } from "./sign-in";

const BACK_LINK = { href: buildHref("mcp"), label: t("mcpTitle") };

function ServerRow({ server }: { server: McpServer }) {
  const { id, name, url, enabled, error, toolNames } = server;
  const isSignInRequired = server.signIn === "required";
  const removeServer = () =>
    callWithUndo("mcp.remove", { id }, { message: t("mcpRemoved", name), draftKey: `mcp:${id}` });
  const testServer = () => core.call("mcp.test", { id }).then(() => showSuccessToast(t("mcpAnswered", name)));
  const setEnabled = (enabled: boolean) => core.call("mcp.update", { id, change: { enabled } }).catch(showErrorToast);
  return (
    <ListRow
      leading={<Switch hideLabel label={t("mcpEnable", name)} value={enabled} onChange={setEnabled} />}
      title={name}
      href={buildHref("mcp", "edit", id)}
      badges={
        <>
          {!error && <Badge>{t("mcpToolCount", toolNames.length)}</Badge>}
          {error && !isSignInRequired && <Badge tone="danger">{t("mcpFailing")}</Badge>}
          <SignInBadge server={server} />
        </>
      }
      description={error && !isSignInRequired ? translateMessage(error) : URL.parse(url)?.host}
      actions={
        <>
          {isSignInRequired && (
            <Button small aria-label={t("mcpSignInNamed", name)} onClick={() => startSignIn({ id })}>
              {t("mcpSignIn")}
            </Button>
          )}
          <IconButton icon={PlugZap} label={t("mcpTestNamed", name)} onClick={testServer} />
          <IconButton icon={Trash2} label={t("mcpRemove", name)} onClick={removeServer} />
        </>
      }
    />
  );
}

function ServerList({ servers }: { servers: McpServer[] }) {
  return (
    <ListPage
      title={t("mcpTitle")}
      description={t("mcpIntro")}
      addLink={{ href: buildHref("mcp", "new"), label: t("mcpAdd") }}
      emptyState={{ icon: Plug, title: t("mcpEmpty"), hint: t("mcpEmptyHint") }}
      rows={servers.map((server) => <ServerRow key={server.id} server={server} />)}
    />
  );
}

function ServerPage({ server }: { server?: McpServer }) {
  return (
    <Page width="narrow">
      <PageHeader title={server?.name ?? t("mcpAdd")} back={BACK_LINK} />
      {server?.error && server.signIn !== "required" && (
        <Banner tone="warning">{translateMessage(server.error)}</Banner>
      )}
      <Card>
        <ServerForm server={server} />
      </Card>
      {server && <SignInCard server={server} />}
      {server && server.toolNames.length > 0 && (
        <Card title={t("mcpTools")} description={t("mcpToolsHint")}>
          <div class="row tight">
            {server.toolNames.map((name) => (
              <Badge key={name}>{name}</Badge>
            ))}
          </div>
        </Card>
      )}
    </Page>
  );
}

/** Routes: `#/mcp`, `#/mcp/new` and `#/mcp/edit/ID`. */
export default function McpSection({ path: [view, id] }: SectionProps) {
  const serversResource = useCore("mcp.list", {}, ["mcp"]);
  function renderServers(servers: McpServer[]) {
    const server = servers.find((candidate) => candidate.id === id);
    if (view === "new" || server) return <ServerPage key={id} server={server} />;
    return id ? <DeletedPage backLink={BACK_LINK} /> : <ServerList servers={servers} />;
  }
  return <AsyncContent resource={serversResource}>{renderServers}</AsyncContent>;
}
