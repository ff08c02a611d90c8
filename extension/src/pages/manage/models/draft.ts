// Converts between a model and its form values. The values are raw input, so a validation error loses nothing.
import type { ApiFormat, Model, ModelPrice, ModelProperties, Preset, ThinkingLevel } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import { FieldError, getErrorMessage, type KeyValuePair, parseHeaders, parseTokenCount } from "../../../ui";
import { t } from "./i18n";

/** The preset id for a server that has no preset. */
export const CUSTOM_PRESET_ID = "other";

/** The values that a server reported, and the model that they describe. */
export interface ReportedValues {
  modelKey: string;
  properties: ModelProperties;
}

export const getModelKey = ({ baseUrl, model }: { baseUrl: string; model: string }) =>
  JSON.stringify([baseUrl, model.trim()]);

/** An empty field, and a `vision` of null, use the detected value. */
export interface ModelFormValues {
  /** Empty until a provider is selected. */
  preset: string;
  baseUrl: string;
  apiKey: string;
  dropKey: boolean;
  model: string;
  id: string;
  name: string;
  wire: ApiFormat;
  contextWindow: string;
  maxOutputTokens: string;
  vision: boolean | null;
  thinking: ThinkingLevel | "";
  headers: KeyValuePair[];
  body: string;
  priceInput: string;
  priceOutput: string;
  priceCacheRead: string;
  priceCacheWrite: string;
  /** From the server's model list. */
  listed: ReportedValues | undefined;
}

const asText = (value: number | null | undefined) => String(value ?? "");

export const toPriceFields = (price: ModelPrice | null | undefined) => ({
  priceInput: asText(price?.input),
  priceOutput: asText(price?.output),
  priceCacheRead: asText(price?.cacheRead),
  priceCacheWrite: asText(price?.cacheWrite),
});

export function createDraftFromModel(model: Partial<Model>): ModelFormValues {
  const body = model.body ?? {};
  return {
    preset: model.preset ?? (model.id ? CUSTOM_PRESET_ID : ""),
    baseUrl: model.baseUrl ?? "",
    apiKey: "",
    dropKey: false,
    model: model.model ?? "",
    id: model.id ?? "",
    // An empty name defaults to `model.model`.
    name: model.name === model.model ? "" : (model.name ?? ""),
    wire: model.wire ?? "openai",
    contextWindow: asText(model.contextWindow),
    maxOutputTokens: asText(model.maxOutputTokens),
    thinking: model.thinking ?? "",
    vision: model.vision ?? null,
    headers: Object.entries(model.headers ?? {}),
    body: Object.keys(body).length > 0 ? JSON.stringify(body, null, 2) : "",
    listed: undefined,
    ...toPriceFields(model.price),
  };
}

/** Creates empty values for `preset`. Nothing is copied from the previous provider, in particular not its API key. */
export function createDraftFromPreset(preset: Preset | undefined): ModelFormValues {
  return createDraftFromModel({ preset: preset?.id ?? CUSTOM_PRESET_ID, baseUrl: preset?.baseUrl, wire: preset?.wire });
}

const MAX_TOKEN_COUNT = 2 ** 32 - 1;

function parseTokenField(draft: ModelFormValues, field: "contextWindow" | "maxOutputTokens"): number | undefined {
  const validationError = new FieldError(field, t("modelBadTokens"));
  const tokenCount = parseTokenCount(draft[field], validationError);
  if (tokenCount && tokenCount > MAX_TOKEN_COUNT) throw validationError;
  return tokenCount;
}

function parseBody(rawInput: string): Record<string, unknown> {
  let body: unknown;
  try {
    body = JSON.parse(rawInput.trim() || "{}");
  } catch (error) {
    throw new FieldError("body", t("modelBadJson", getErrorMessage(error)));
  }
  if (!(body instanceof Object) || Array.isArray(body)) throw new FieldError("body", t("modelBodyNotObject"));
  return body as Record<string, unknown>;
}

/** Converts only the connection fields, so that an invalid value in another field does not prevent model discovery. */
export function toConnectionSettings({ preset, wire, baseUrl, apiKey, headers }: ModelFormValues): Model {
  const emptyFields = { id: "", name: "", model: "", body: {} };
  return {
    ...emptyFields,
    preset: preset === CUSTOM_PRESET_ID ? null : preset,
    wire,
    baseUrl,
    apiKey,
    headers: parseHeaders(headers),
  };
}

/** Returns the properties of the first of `candidates` that describes the model in `draft`. */
export function findReportedValues(draft: ModelFormValues, ...candidates: (ReportedValues | undefined)[]) {
  return candidates.find((candidate) => candidate?.modelKey === getModelKey(draft))?.properties;
}

/** Rejects with an error that names the field whose text cannot be parsed. Saving validates the rest. */
export async function parseModelDraft(draft: ModelFormValues): Promise<Model> {
  const { priceInput, priceOutput, priceCacheRead, priceCacheWrite } = draft;
  const priceFields = { priceInput, priceOutput, priceCacheRead, priceCacheWrite };
  return {
    ...toConnectionSettings(draft),
    id: draft.id,
    name: draft.name,
    model: draft.model,
    contextWindow: parseTokenField(draft, "contextWindow"),
    maxOutputTokens: parseTokenField(draft, "maxOutputTokens"),
    thinking: draft.thinking || null,
    vision: draft.vision,
    body: parseBody(draft.body),
    price: await core.call("models.parsePrice", priceFields, { repeat: true }),
  };
}
