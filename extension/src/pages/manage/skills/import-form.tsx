import { useState } from "preact/hooks";
import type { ImportedSkill, SkillImport } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  Banner,
  Button,
  Card,
  Checkbox,
  FileDrop,
  Form,
  getErrorMessage,
  Select,
  showSuccessToast,
  TextInput,
  translateMessage,
  useCore,
  useForm,
} from "../../../ui";
import { navigateTo } from "../router";
import { t } from "./i18n";
import { readFiles, readUrl } from "./import-files";
import { getScopeKey, getTabRoute, type ScopeOption, toScopeFields } from "./scopes";

function WarningList({ title, warnings }: { title: string; warnings: string[] }) {
  if (warnings.length === 0) return null;
  return (
    <Banner tone="warning" title={title}>
      <ul class="skill-notes">
        {warnings.map((warning) => (
          <li key={warning}>{warning}</li>
        ))}
      </ul>
    </Banner>
  );
}

/** Previews the parsed skills. Nothing is stored until the user confirms. */
function SkillImportReview({
  importResult: { skills, skipped },
  scopeOptions,
}: {
  importResult: SkillImport;
  scopeOptions: ScopeOption[];
}) {
  const storedSkills = useCore("skills.list", {}).data ?? [];
  const [scopeKey, setScopeKey] = useState("global");
  const [selections, setSelections] = useState(new Map<ImportedSkill, boolean>());
  const [failures, setFailures] = useState(new Map<ImportedSkill, string>());
  const [pendingSkills, setPendingSkills] = useState(skills);
  const existingIdsBySlug = new Map(
    storedSkills.filter((skill) => getScopeKey(skill) === scopeKey).map(({ id, draft }) => [draft.slug, id]),
  );
  const isSelected = (skill: ImportedSkill) => selections.get(skill) ?? !existingIdsBySlug.has(skill.draft.slug);
  const selectedSkills = pendingSkills.filter(isSelected);

  async function importSkills() {
    const errorsBySkill = new Map<ImportedSkill, string>();
    for (const skill of selectedSkills) {
      const [id, changes] = [existingIdsBySlug.get(skill.draft.slug), { ...skill.draft, ...toScopeFields(scopeKey) }];
      const call = id ? core.call("skills.update", { id, changes }) : core.call("skills.create", changes);
      await call.catch((error) => errorsBySkill.set(skill, getErrorMessage(error)));
    }
    showSuccessToast(t("skillImported", selectedSkills.length - errorsBySkill.size));
    setFailures(errorsBySkill);
    setPendingSkills([...errorsBySkill.keys()]);
    if (errorsBySkill.size === 0) navigateTo(...getTabRoute(scopeKey));
  }

  const renderRow = (skill: ImportedSkill) => (
    <div key={skill.draft.slug} class="stack tight">
      <Checkbox
        label={
          existingIdsBySlug.has(skill.draft.slug) ? t("skillImportReplace", skill.draft.slug) : `/${skill.draft.slug}`
        }
        hint={skill.draft.description}
        error={failures.get(skill)}
        value={isSelected(skill)}
        onChange={(isChecked) => setSelections(new Map(selections).set(skill, isChecked))}
      />
      <WarningList title={t("skillImportNotKept")} warnings={skill.notKept.map(translateMessage)} />
    </div>
  );

  return (
    <Card title={t("skillImportFound", skills.length)}>
      {pendingSkills.map(renderRow)}
      <WarningList
        title={t("skillImportSkipped")}
        warnings={skipped.map(({ path, reason }) => `${path}: ${translateMessage(reason)}`)}
      />
      {skills.length > 0 && (
        <>
          <Select label={t("skillScope")} options={scopeOptions} value={scopeKey} onChange={setScopeKey} />
          <div>
            <Button variant="primary" disabled={selectedSkills.length === 0} onClick={importSkills}>
              {t("skillImportChosen", selectedSkills.length)}
            </Button>
          </div>
        </>
      )}
    </Card>
  );
}

export function ImportForm({ scopeOptions }: { scopeOptions: ScopeOption[] }) {
  const form = useForm({ url: "" });
  const [importResult, setImportResult] = useState<SkillImport>();

  async function showImportResult(pendingResult: Promise<SkillImport>) {
    setImportResult(undefined);
    setImportResult(await pendingResult);
  }

  return (
    <>
      <Card>
        <FileDrop multiple onFiles={(files) => showImportResult(readFiles(files))}>
          {t("skillImportDrop")}
        </FileDrop>
        <Form form={form} onSubmit={({ url }) => showImportResult(readUrl(url))}>
          <TextInput
            label={t("skillImportUrl")}
            placeholder="https://example.com/SKILL.md"
            mono
            action={
              <Button type="submit" busy={form.isBusy}>
                {t("skillImportFetch")}
              </Button>
            }
            {...form.bindField("url")}
          />
        </Form>
      </Card>
      {importResult && <SkillImportReview importResult={importResult} scopeOptions={scopeOptions} />}
    </>
  );
}
