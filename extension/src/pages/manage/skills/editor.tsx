import { X } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Skill, SkillReference } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  Card,
  createLazyComponent,
  Disclosure,
  FileButton,
  Form,
  formatNumber,
  getOwnerKey,
  IconButton,
  List,
  ListRow,
  SaveActions,
  Select,
  Switch,
  showSuccessToast,
  TextInput,
  useAsync,
  useEditForm,
} from "../../../ui";
import { readTextFile } from "../../../ui/text-files";
import { buildHref, navigateTo } from "../router";
import { EMPTY_VALUES, type SkillFormValues, toFormValues, toPromptFields, toSkillFields } from "./draft";
import { t } from "./i18n";
import { ParameterFields } from "./parameter-fields";
import { PromptPreview } from "./preview";
import { getScopeKey, getTabRoute, type ScopeOption } from "./scopes";
import type { TemplateFieldProps } from "./template-field";

const TemplateField = createLazyComponent<TemplateFieldProps>(() => import("./template-field"));

interface ReferencesFieldProps {
  value: SkillReference[];
  onChange: (references: SkillReference[]) => void;
  error?: string;
}

const readReference = async (file: File): Promise<SkillReference> => ({
  name: file.name,
  content: await readTextFile(file),
});

function ReferencesField({ value: references, onChange, error }: ReferencesFieldProps) {
  async function addReferences(files: File[]) {
    const newReferences = await Promise.all(files.map(readReference));
    onChange([...references.filter(({ name }) => files.every((file) => file.name !== name)), ...newReferences]);
  }
  const renderRow = (reference: SkillReference) => (
    <ListRow
      key={reference.name}
      title={reference.name}
      description={t("skillCharacters", formatNumber(reference.content.length))}
      actions={
        <IconButton
          icon={X}
          label={t("skillReferenceRemove", reference.name)}
          onClick={() => onChange(references.filter((other) => other !== reference))}
        />
      }
    />
  );
  return (
    <Disclosure summary={t("skillReferences", references.length)} open={error ? true : undefined}>
      <p class="muted">{t("skillReferencesHint")}</p>
      {references.length > 0 && <List>{references.map(renderRow)}</List>}
      {error && (
        <p class="field-error" role="alert">
          {error}
        </p>
      )}
      <div>
        <FileButton small multiple accept="text/*,.md,.json" onFiles={addReferences}>
          {t("skillReferenceAdd")}
        </FileButton>
      </div>
    </Disclosure>
  );
}

export function SkillEditor({ savedSkill, scopeOptions }: { savedSkill?: Skill; scopeOptions: ScopeOption[] }) {
  const form = useEditForm(
    savedSkill,
    (savedSkill) =>
      savedSkill
        ? toFormValues(savedSkill.draft, getScopeKey(savedSkill), savedSkill.hasGeneratedSchema)
        : EMPTY_VALUES,
    savedSkill
      ? `${getOwnerKey(savedSkill.scriptId ?? savedSkill.draft.workspaceId ?? "")} skill:${savedSkill.id}`
      : "skill",
  );
  const [samples, setSamples] = useState<Record<string, string>>({});
  const { values } = form;
  const cancelUrl = buildHref(...getTabRoute(savedSkill ? getScopeKey(savedSkill) : EMPTY_VALUES.place));
  const preview = useAsync(async () => {
    if (!values.template.trim()) return null;
    const params = Object.fromEntries(Object.entries(samples).filter(([, value]) => value));
    return core.call(
      "skills.preview",
      { draft: { slug: "preview", isPackageBody: savedSkill?.draft.isPackageBody, ...toPromptFields(values) }, params },
      { repeat: true },
    );
  }, [values.template, values.defaultParams, values.pageDefaults, values.schemaMode, values.inputSchema, samples]);

  async function saveSkill(values: SkillFormValues) {
    const fields = toSkillFields(values);
    await (savedSkill
      ? form.saveEdit("skills.update", { id: savedSkill.id, changes: fields })
      : core.call("skills.create", fields));
    showSuccessToast(t("skillSaved", `/${fields.slug}`));
    navigateTo(...getTabRoute(values.place));
  }

  return (
    <div class="skill-editor">
      <Card>
        <Form form={form} onSubmit={saveSkill} actions={<SaveActions form={form} cancelTarget={cancelUrl} />}>
          <div class="columns">
            <TextInput
              label={t("skillSlug")}
              hint={t(savedSkill ? "skillSlugFixed" : "skillSlugHint")}
              placeholder="fix-grammar"
              mono
              readOnly={savedSkill !== undefined}
              {...form.bindField("slug")}
            />
            <TextInput label={t("skillName")} {...form.bindField("name")} />
          </div>
          <TextInput
            label={t("skillDescription")}
            hint={t("skillDescriptionHint")}
            {...form.bindField("description")}
          />
          <TemplateField {...form.bindField("template")} onSave={() => form.submit(saveSkill)} />
          <ParameterFields form={form} preview={preview.data ?? undefined} />
          <ReferencesField {...form.bindField("references")} />
          <Select
            label={t("skillScope")}
            hint={t("skillScopeHint")}
            options={scopeOptions}
            {...form.bindField("place")}
          />
          <Switch label={t("skillEnabled")} {...form.bindField("isEnabled")} />
        </Form>
      </Card>
      <PromptPreview preview={preview} samples={samples} onSamples={setSamples} />
    </div>
  );
}
