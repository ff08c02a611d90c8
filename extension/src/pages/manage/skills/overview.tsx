import { Download, Plus, Sparkles, Upload, Users } from "lucide-preact";
import type { Skill, SkillDraft, SkillQuota } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  AsyncContent,
  Banner,
  Button,
  Card,
  EmptyState,
  LinkButton,
  Page,
  PageHeader,
  showSuccessToast,
  Tabs,
  useCore,
} from "../../../ui";
import { buildHref, redirectTo } from "../router";
import { t } from "./i18n";
import { BuiltInList, DeletedList, exportSkills, SkillList } from "./lists";
import { getScopeKey, isUserScope, type ScopeOption } from "./scopes";

const TABS = ["own", "shared", "builtIn", "deleted"] as const;

const isUserSkill = (skill: Skill) => isUserScope(getScopeKey(skill));

function QuotaStatus({ skillCount, quota: { limit } }: { skillCount: number; quota: SkillQuota }) {
  if (limit === null) return <p class="muted small">{t("skillNoLimit", skillCount)}</p>;
  const isFull = skillCount >= limit;
  return (
    <Banner tone={isFull ? "warning" : "info"} title={t("skillLimit", skillCount, limit)}>
      {t(isFull ? "skillLimitReached" : "skillLimitSource")}
    </Banner>
  );
}

function StarterSkills({ starters }: { starters: SkillDraft[] }) {
  async function addStarter(starter: SkillDraft) {
    await core.call("skills.create", starter);
    showSuccessToast(t("skillStarterAdded", starter.slug));
  }
  return (
    <Card title={t("skillStarters")} description={t("skillStartersHint")}>
      <div class="row">
        {starters.map((starter) => (
          <Button
            key={starter.slug}
            icon={Plus}
            title={starter.description}
            aria-label={t("skillStarterAdd", starter.slug)}
            onClick={() => addStarter(starter)}
          >
            /{starter.slug}
          </Button>
        ))}
      </div>
    </Card>
  );
}

export function SkillsOverview({ scopeOptions, tabName }: { scopeOptions: ScopeOption[]; tabName?: string }) {
  const skillsResource = useCore("skills.list", {}, ["skills", "scripts"]);
  const catalogue = useCore("skills.catalogue", {});
  const tab = TABS.find((name) => name === tabName) ?? "own";
  const skills = skillsResource.data ?? [];
  const [userSkills, sharedSkills] = [skills.filter(isUserSkill), skills.filter((skill) => !isUserSkill(skill))];
  const starters =
    catalogue.data?.starters.filter(({ slug }) => userSkills.every(({ draft }) => draft.slug !== slug)) ?? [];

  const actions = (
    <>
      <LinkButton icon={Upload} href={buildHref("skills", "import")}>
        {t("skillImport")}
      </LinkButton>
      {skills.length > 0 && (
        <Button icon={Download} onClick={() => exportSkills(skills, "margay-skills")}>
          {t("skillExportAll")}
        </Button>
      )}
      <LinkButton variant="primary" icon={Plus} href={buildHref("skills", "new")}>
        {t("skillNew")}
      </LinkButton>
    </>
  );

  const tabs = [
    { value: "own", label: t("skillTabOwn", userSkills.length) },
    { value: "shared", label: t("skillTabShared", sharedSkills.length) },
    { value: "builtIn", label: t("skillTabBuiltIn") },
    { value: "deleted", label: t("skillTabDeleted") },
  ] as const;

  const panels = {
    own: (
      <>
        <SkillList key="own" skills={userSkills} scopeOptions={scopeOptions}>
          <EmptyState icon={Sparkles} title={t("skillsEmpty")}>
            {t("skillsEmptyHint")}
          </EmptyState>
        </SkillList>
        {starters.length > 0 && <StarterSkills starters={starters} />}
      </>
    ),
    shared: (
      <SkillList key="shared" skills={sharedSkills} scopeOptions={scopeOptions}>
        <EmptyState icon={Users} title={t("skillSharedEmpty")}>
          {t("skillSharedEmptyHint")}
        </EmptyState>
      </SkillList>
    ),
    builtIn: <AsyncContent resource={catalogue}>{({ builtIns }) => <BuiltInList builtIns={builtIns} />}</AsyncContent>,
    deleted: <DeletedList />,
  };

  return (
    <Page>
      <PageHeader title={t("skillsTitle")} description={t("skillsIntro")} actions={actions} />
      <AsyncContent resource={skillsResource}>
        {() => (
          <>
            <Tabs label={t("skillsTitle")} tabs={tabs} value={tab} onChange={(name) => redirectTo("skills", name)}>
              {panels[tab]}
            </Tabs>
            {catalogue.data && <QuotaStatus skillCount={skills.length} quota={catalogue.data.quota} />}
          </>
        )}
      </AsyncContent>
    </Page>
  );
}
