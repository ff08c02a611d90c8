import { AsyncContent, Banner, Page, PageHeader, useCore } from "../../../ui";
import { buildHref, type SectionProps } from "../router";
import { SkillEditor } from "./editor";
import { t } from "./i18n";
import { ImportForm } from "./import-form";
import { SkillsOverview } from "./overview";
import { getScopeKey, getTabRoute, type ScopeOption, useScopeOptions } from "./scopes";
import "./skills.css";

const BACK_LINK = { href: buildHref("skills"), label: t("skillsTitle") };

function EditSkillPage({ id, scopeOptions }: { id: string; scopeOptions: ScopeOption[] }) {
  const skill = useCore("skills.get", { id });
  const backLink = skill.data ? { ...BACK_LINK, href: buildHref(...getTabRoute(getScopeKey(skill.data))) } : BACK_LINK;
  return (
    <Page width="wide">
      <PageHeader title={skill.data ? `/${skill.data.draft.slug}` : t("skillsTitle")} back={backLink} />
      <AsyncContent resource={skill}>
        {(savedSkill) =>
          savedSkill ? (
            <SkillEditor savedSkill={savedSkill} scopeOptions={scopeOptions} />
          ) : (
            <Banner tone="warning">{t("skillMissing")}</Banner>
          )
        }
      </AsyncContent>
    </Page>
  );
}

/** Routes: `#/skills`, `#/skills/TAB`, `#/skills/new`, `#/skills/edit/ID` and `#/skills/import`. */
export default function SkillsSection({ path: [view, id] }: SectionProps) {
  const scopeOptions = useScopeOptions();
  if (view === "edit" && id) return <EditSkillPage key={id} id={id} scopeOptions={scopeOptions} />;
  if (view === "new") {
    return (
      <Page width="wide">
        <PageHeader title={t("skillNew")} back={BACK_LINK} />
        <SkillEditor scopeOptions={scopeOptions} />
      </Page>
    );
  }
  if (view === "import") {
    return (
      <Page width="narrow">
        <PageHeader title={t("skillImportTitle")} description={t("skillImportIntro")} back={BACK_LINK} />
        <ImportForm scopeOptions={scopeOptions} />
      </Page>
    );
  }
  return <SkillsOverview scopeOptions={scopeOptions} tabName={view} />;
}
