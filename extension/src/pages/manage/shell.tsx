import { MapPinOff } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { Button, EmptyState, LinkButton, Page, ScriptAccessBanner, useCore } from "../../ui";
import { t } from "./i18n";
import { buildHref, redirectTo, route } from "./router";
import { chatSection, sections, welcomeSection } from "./sections";
import { Sidebar } from "./sidebar";
import "./shell.css";

/** Redirects the empty route to the welcome page if no model is configured, and to the chat otherwise. */
function DefaultRedirect() {
  const { data, isLoading } = useCore("models.list", {});
  useEffect(() => {
    if (!isLoading) redirectTo(data?.models.length === 0 ? welcomeSection.id : chatSection.id);
  }, [isLoading]);
  return null;
}

function NotFound() {
  const homeLink = <LinkButton href={buildHref()}>{t("navHome")}</LinkButton>;
  return (
    <Page>
      <EmptyState icon={MapPinOff} title={t("navNotFound")} actions={homeLink} />
    </Page>
  );
}

export function AppShell() {
  const [id, ...path] = route.value;
  const activeSection = sections.find((section) => section.id === id);
  const main = useRef<HTMLElement>(null);

  useEffect(() => {
    document.title = activeSection ? `${activeSection.title} · Margay` : "Margay";
    scrollTo(0, 0);
  }, [activeSection, path.length]);

  return (
    <div class="shell">
      <Button class="skip-link" onClick={() => main.current?.focus()}>
        {t("navSkip")}
      </Button>
      <Sidebar activeSection={activeSection} />
      <main ref={main} tabIndex={-1}>
        {/* The welcome page has its own step for allowing user scripts. */}
        {id && activeSection !== welcomeSection && <ScriptAccessBanner />}
        {activeSection ? <activeSection.View path={path} /> : id ? <NotFound /> : <DefaultRedirect />}
      </main>
    </div>
  );
}
