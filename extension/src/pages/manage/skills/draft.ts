// Converts between a skill and the editor's form values.
import type { SkillDraft, SkillReference, SkillSchema } from "../../../protocol/generated";
import { FieldError, getErrorMessage, type KeyValuePair } from "../../../ui";
import { t } from "./i18n";
import { toScopeFields } from "./scopes";

export interface SkillFormValues {
  slug: string;
  name: string;
  description: string;
  place: string;
  isEnabled: boolean;
  template: string;
  defaultParams: KeyValuePair[];
  pageDefaults: SkillDraft["pageDefaults"];
  schemaMode: "generated" | "manual";
  /** JSON text, used only in the manual mode. */
  inputSchema: string;
  references: SkillReference[];
}

export const EMPTY_VALUES: SkillFormValues = {
  slug: "",
  name: "",
  description: "",
  place: "global",
  isEnabled: true,
  template: "",
  defaultParams: [],
  pageDefaults: {},
  schemaMode: "generated",
  inputSchema: "",
  references: [],
};

export const formatSchema = (schema: SkillSchema) => JSON.stringify(schema, null, 2);

export function toFormValues(draft: SkillDraft, scopeKey: string, hasGeneratedSchema: boolean): SkillFormValues {
  return {
    ...draft,
    place: scopeKey,
    defaultParams: Object.entries(draft.defaultParams),
    schemaMode: hasGeneratedSchema ? "generated" : "manual",
    inputSchema: hasGeneratedSchema ? "" : formatSchema(draft.inputSchema),
  };
}

/** Returns the fields that determine the prompt sent to the model. */
export function toPromptFields({ template, defaultParams, pageDefaults, schemaMode, inputSchema }: SkillFormValues) {
  return {
    template,
    defaultParams: parseDefaults(defaultParams),
    pageDefaults,
    inputSchema: schemaMode === "manual" ? parseSchema(inputSchema) : null,
  };
}

export function toSkillFields(values: SkillFormValues) {
  const { slug, name, description, isEnabled, references, place: scopeKey } = values;
  const bareSlug = slug.trim().replace(/^\//, "").toLowerCase();
  return {
    slug: bareSlug,
    name,
    description,
    isEnabled,
    references,
    ...toPromptFields(values),
    ...toScopeFields(scopeKey),
  };
}

function parseDefaults(pairs: KeyValuePair[]): Record<string, string> {
  const defaults = new Map<string, string>();
  for (const [rawName, value] of pairs) {
    const name = rawName.trim();
    if (!name && !value) continue;
    if (!name || defaults.has(name)) throw new FieldError("defaultParams", t("skillDefaultsNames"));
    defaults.set(name, value);
  }
  return Object.fromEntries(defaults);
}

function parseSchema(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new FieldError("inputSchema", t("skillSchemaNotJson", getErrorMessage(error)));
  }
}
