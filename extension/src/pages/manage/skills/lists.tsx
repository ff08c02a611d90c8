import { ArchiveRestore, Download, Pencil, Trash } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { DELETED_SKILL_RETENTION_DAYS } from "../../../protocol/constants";
import type { BuiltInSkill, Skill } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  AsyncContent,
  Badge,
  Button,
  Card,
  callWithUndo,
  downloadFile,
  EmptyState,
  formatRelative,
  List,
  ListRow,
  Menu,
  SearchBox,
  Switch,
  showErrorToast,
  tCommon,
  translateMessage,
  useCore,
} from "../../../ui";
import { buildHref, navigateTo } from "../router";
import { t } from "./i18n";
import { getScopeKey, type ScopeOption } from "./scopes";

const PAGE_SIZE = 50;
const MIN_SKILL_COUNT_FOR_SEARCH = 8;

export async function exportSkills(skills: Skill[], name: string): Promise<void> {
  downloadFile(
    `${name}.json`,
    await core.call("skills.export", { ids: skills.map(({ id }) => id) }),
    "application/json",
  );
}

function SkillRow({ skill, scopeOptions }: { skill: Skill; scopeOptions: ScopeOption[] }) {
  const { id, draft } = skill;
  const command = `/${draft.slug}`;

  const deleteSkill = () =>
    callWithUndo("skills.remove", { id }, { message: t("skillDeleted", command), draftKey: `skill:${id}` });

  return (
    <ListRow
      leading={
        <Switch
          label={t("skillEnableNamed", command)}
          hideLabel
          value={draft.isEnabled}
          onChange={(isEnabled) => core.call("skills.update", { id, changes: { isEnabled } }).catch(showErrorToast)}
        />
      }
      title={command}
      href={buildHref("skills", "edit", id)}
      badges={<Badge>{scopeOptions.find(({ value }) => value === getScopeKey(skill))?.label}</Badge>}
      description={draft.name === draft.slug ? draft.description : `${draft.name} · ${draft.description}`}
      actions={
        <Menu
          label={t("skillActions", command)}
          items={[
            { label: tCommon("uiEdit"), icon: Pencil, onSelect: () => navigateTo("skills", "edit", id) },
            { label: t("skillExport"), icon: Download, onSelect: () => exportSkills([skill], draft.slug) },
            { label: tCommon("uiDelete"), icon: Trash, danger: true, onSelect: deleteSkill },
          ]}
        />
      }
    />
  );
}

/** `children` is rendered when `skills` is empty. */
export function SkillList(props: { skills: Skill[]; scopeOptions: ScopeOption[]; children: ComponentChildren }) {
  const { skills, scopeOptions } = props;
  const [query, setQuery] = useState("");
  const [visibleCount, setVisibleCount] = useState(PAGE_SIZE);
  if (skills.length === 0) return <Card>{props.children}</Card>;
  const normalizedQuery = query.trim().toLowerCase();
  const matchingSkills = skills.filter(({ draft }) =>
    `/${draft.slug} ${draft.name} ${draft.description}`.toLowerCase().includes(normalizedQuery),
  );
  return (
    <>
      {(skills.length >= MIN_SKILL_COUNT_FOR_SEARCH || query) && (
        <SearchBox label={t("skillSearch")} value={query} onChange={setQuery} />
      )}
      {matchingSkills.length === 0 ? (
        <p class="muted">{t("skillNoMatch")}</p>
      ) : (
        <List label={t("skillsTitle")}>
          {matchingSkills.slice(0, visibleCount).map((skill) => (
            <SkillRow key={skill.id} skill={skill} scopeOptions={scopeOptions} />
          ))}
        </List>
      )}
      {matchingSkills.length > visibleCount && (
        <Button onClick={() => setVisibleCount(2 * visibleCount)}>
          {t("skillShowMore", matchingSkills.length - visibleCount)}
        </Button>
      )}
    </>
  );
}

export function BuiltInList({ builtIns }: { builtIns: BuiltInSkill[] }) {
  return (
    <>
      <p class="muted">{t("skillBuiltInHint")}</p>
      <List label={t("skillTabBuiltIn")}>
        {builtIns.map(({ slug, name, description }) => (
          <ListRow
            key={slug}
            title={slug}
            badges={<Badge tone="info">{t("skillTabBuiltIn")}</Badge>}
            description={`${translateMessage(name)} · ${translateMessage(description)}`}
          />
        ))}
      </List>
    </>
  );
}

export function DeletedList() {
  const deletedSkills = useCore("skills.deleted", {}, ["skills", "scripts"]);
  const renderRow = ({ id, deletedAt, draft }: Skill) => (
    <ListRow
      key={id}
      title={`/${draft.slug}`}
      description={`${formatRelative(deletedAt ?? 0)} · ${draft.description}`}
      actions={
        <Button
          small
          icon={ArchiveRestore}
          aria-label={t("skillRestoreNamed", `/${draft.slug}`)}
          onClick={() => core.call("skills.restore", { id })}
        >
          {t("skillRestore")}
        </Button>
      }
    />
  );
  return (
    <AsyncContent resource={deletedSkills}>
      {(skills) =>
        skills.length === 0 ? (
          <Card>
            <EmptyState icon={Trash} title={t("skillDeletedEmpty")}>
              {t("skillDeletedHint", DELETED_SKILL_RETENTION_DAYS)}
            </EmptyState>
          </Card>
        ) : (
          <>
            <p class="muted">{t("skillDeletedHint", DELETED_SKILL_RETENTION_DAYS)}</p>
            <List label={t("skillTabDeleted")}>
              {skills.toSorted((a, b) => (b.deletedAt ?? 0) - (a.deletedAt ?? 0)).map(renderRow)}
            </List>
          </>
        )
      }
    </AsyncContent>
  );
}
