import type { PageVariable, SkillParameter, SkillPreview } from "../../../protocol/generated";
import { CodeBlock, CodeEditor, Disclosure, type FormState, KeyValueEditor, Select, Tabs } from "../../../ui";
import { formatSchema, type SkillFormValues } from "./draft";
import { t } from "./i18n";
import { describeSources, PAGE_VARIABLE_LABELS } from "./page-variables";

interface ParameterFieldsProps {
  form: FormState<SkillFormValues>;
  preview?: SkillPreview;
}

const SOURCE_OPTIONS = ["", "selection,text", ...Object.keys(PAGE_VARIABLE_LABELS)];
const parseSources = (value: string) => value.split(",").filter(Boolean) as PageVariable[];

function PageDefault({ form, parameter }: { form: FormState<SkillFormValues>; parameter: SkillParameter }) {
  const { pageDefaults } = form.values;
  const value = parameter.pageDefaults.join();
  const createOption = (value: string) => ({
    value,
    label: describeSources(parseSources(value)) || t("skillVariableNone"),
  });
  return (
    <Select
      label={t("skillFillFromPage", parameter.name)}
      options={[...new Set([...SOURCE_OPTIONS, value])].map(createOption)}
      value={value}
      onChange={(value) => form.setValues({ pageDefaults: { ...pageDefaults, [parameter.name]: parseSources(value) } })}
    />
  );
}

export function ParameterFields({ form, preview }: ParameterFieldsProps) {
  const { schemaMode, inputSchema } = form.values;
  const generatedSchema = formatSchema(preview?.inputSchema ?? { properties: {}, required: [] });
  const modes = [
    { value: "generated", label: t("skillSchemaGenerated") },
    { value: "manual", label: t("skillSchemaManual") },
  ] as const;
  return (
    <>
      <KeyValueEditor
        label={t("skillDefaults")}
        hint={t("skillDefaultsHint")}
        addLabel={t("skillDefaultAdd")}
        {...form.bindField("defaultParams")}
      />
      {preview && preview.parameters.length > 0 && (
        <div class="columns">
          {preview.parameters.map((parameter) => (
            <PageDefault key={parameter.name} form={form} parameter={parameter} />
          ))}
        </div>
      )}
      <Disclosure summary={t("skillSchema")} open={schemaMode === "manual" || undefined}>
        <Tabs
          label={t("skillSchema")}
          tabs={modes}
          value={schemaMode}
          onChange={(schemaMode) => form.setValues({ schemaMode, inputSchema: inputSchema || generatedSchema })}
        >
          {schemaMode === "manual" ? (
            <CodeEditor
              label={t("skillSchemaJson")}
              hint={t("skillSchemaManualHint")}
              language="json"
              {...form.bindField("inputSchema")}
            />
          ) : (
            <>
              <p class="muted">{t("skillSchemaGeneratedHint")}</p>
              <CodeBlock text={generatedSchema} label="JSON" />
            </>
          )}
        </Tabs>
      </Disclosure>
    </>
  );
}
