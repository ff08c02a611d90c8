// Receives an OAuth authorization response, whose URL a network rule puts in the fragment. Any site can open this page,
// so it only passes that URL to the core, which validates it.
import { LogIn, TriangleAlert } from "lucide-preact";
import { core } from "../../protocol/page";
import { EmptyState, getErrorMessage, LinkButton, mountPage, Page, useAsync } from "../../ui";
import { t } from "./i18n";

const responseUrl = location.hash.slice(1);
history.replaceState(null, "", location.pathname);

async function completeSignIn(): Promise<void> {
  await core.call("mcp.completeSignIn", { url: responseUrl });
  const tab = await chrome.tabs.getCurrent();
  if (tab?.id !== undefined) await chrome.tabs.remove(tab.id);
}

function SignInPage() {
  const { error } = useAsync(completeSignIn, []);
  const serversLink = <LinkButton href="manage.html#/mcp">{t("signInOpenServers")}</LinkButton>;
  return (
    <main aria-live="polite">
      <Page width="narrow">
        {error ? (
          <EmptyState icon={TriangleAlert} title={t("signInFailed")} actions={serversLink}>
            {getErrorMessage(error)}
          </EmptyState>
        ) : (
          <EmptyState icon={LogIn} title={t("signInPending")} />
        )}
      </Page>
    </main>
  );
}

if (window === top) mountPage(<SignInPage />, t("signInTitle"));
