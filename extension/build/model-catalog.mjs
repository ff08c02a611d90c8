// Reduces the model data packages to model-catalog.json, which src/provider/config/catalog reads.
import { findProvider } from "@pydantic/genai-prices";
import { loadSnapshot, SNAPSHOT_DATE } from "./model-snapshot.mjs";

/** @typedef {import("./model-snapshot.mjs").SnapshotModel} SnapshotModel */
/** @typedef {import("@pydantic/genai-prices").ModelInfo} PricedModel */
/** @typedef {{ input: number, output: number, cacheRead?: number, cacheWrite?: number }} Price */

/** Selects among dated prices, so that the output does not depend on the build date. Update it with the packages. */
const PRICE_DATE = "2027-01-07";

/**
 * `preset` and `hosts` identify the provider in a model's settings. `snapshotId` and `pricesId` identify it in the two
 * packages. For an unknown server, the first provider that has a model's name supplies its values.
 * @type {{ preset?: string, hosts: string[], snapshotId: string, pricesId?: string, isReseller?: boolean }[]}
 */
const PROVIDERS = [
  { preset: "openai", hosts: ["api.openai.com"], snapshotId: "openai-native", pricesId: "openai" },
  { preset: "anthropic", hosts: ["api.anthropic.com"], snapshotId: "anthropic", pricesId: "anthropic" },
  { preset: "gemini", hosts: ["generativelanguage.googleapis.com"], snapshotId: "gemini", pricesId: "google" },
  { preset: "deepseek", hosts: ["api.deepseek.com"], snapshotId: "deepseek", pricesId: "deepseek" },
  { preset: "xai", hosts: ["api.x.ai"], snapshotId: "xai", pricesId: "x-ai" },
  { hosts: ["api.z.ai"], snapshotId: "zai", pricesId: "zai" },
  { preset: "zhipu", hosts: ["open.bigmodel.cn"], snapshotId: "zhipuai", pricesId: "zhipuai" },
  { hosts: ["api.moonshot.ai"], snapshotId: "moonshot", pricesId: "moonshotai" },
  { hosts: ["api.minimax.io"], snapshotId: "minimax", pricesId: "minimax" },
  { preset: "mistral", hosts: ["api.mistral.ai"], snapshotId: "mistral", pricesId: "mistral" },
  { preset: "qwen", hosts: ["dashscope-intl.aliyuncs.com"], snapshotId: "alibaba" },
  { hosts: ["dashscope.aliyuncs.com"], snapshotId: "alibaba-cn", isReseller: true },
  {
    preset: "openrouter",
    hosts: ["openrouter.ai"],
    snapshotId: "openrouter",
    pricesId: "openrouter",
    isReseller: true,
  },
  { preset: "groq", hosts: ["api.groq.com"], snapshotId: "groq", pricesId: "groq", isReseller: true },
];

/**
 * Converts the prices that apply on `PRICE_DATE`. A price for part of the day is ignored.
 * @param {PricedModel} model
 */
function convertPrices({ prices }) {
  const current = Array.isArray(prices)
    ? prices.findLast(({ constraint: rule }) => !rule || (rule.type === "start_date" && rule.start_date <= PRICE_DATE))
        ?.prices
    : prices;
  const rates = [current?.input_mtok, current?.output_mtok, current?.cache_read_mtok, current?.cache_write_mtok];
  /** @param {number} inputTokens */
  function getPrice(inputTokens) {
    const [input, output, cacheRead, cacheWrite] = rates.map((rate) =>
      typeof rate === "object" ? (rate.tiers.findLast(({ start }) => inputTokens > start)?.price ?? rate.base) : rate,
    );
    return input === undefined || output === undefined ? undefined : { input, output, cacheRead, cacheWrite };
  }
  const thresholds = new Set(
    rates.flatMap((rate) => (typeof rate === "object" ? rate.tiers : [])).map(({ start }) => start),
  );
  const price = getPrice(0);
  if (!price) return undefined;
  const priceTiers = [...thresholds].sort((left, right) => left - right).map((start) => [start, getPrice(start + 1)]);
  return { price, priceTiers: priceTiers.length > 0 ? priceTiers : undefined };
}

/** @param {PricedModel} model */
const hasPriceChangeAfterSnapshot = ({ prices }) =>
  Array.isArray(prices) &&
  prices.some(({ constraint: rule }) => rule?.type === "start_date" && rule.start_date > SNAPSHOT_DATE);

/**
 * The snapshot has 0 for a missing price.
 * @param {SnapshotModel} model
 * @returns {Price | undefined}
 */
function convertSnapshotPrice({ id, pricing: { input = 0, output = 0, cacheRead, cacheWrite } = {} }) {
  if (input < 0 || (input === 0 && output === 0 && !id.endsWith(":free"))) return undefined;
  return { input, output, cacheRead: cacheRead || undefined, cacheWrite: cacheWrite || undefined };
}

/** @param {SnapshotModel} model */
function convertSnapshotModel(model) {
  const { capabilities = [], reasoningOptions = [] } = model;
  const optionNames = { toggle: "toggle", budget_tokens: "budget" };
  return {
    // Margay's context window bounds the prompt, so a lower input limit replaces the total.
    contextWindow: model.maxInputTokens || model.contextWindow || undefined,
    maxOutputTokens: model.maxTokens || undefined,
    supportsVision: capabilities.includes("images"),
    supportsTemperature: capabilities.includes("temperature"),
    thinkingOptions: reasoningOptions
      .flatMap(({ type, values = [] }) => (type === "effort" ? values : [optionNames[type]]))
      .filter(Boolean),
    price: convertSnapshotPrice(model),
  };
}

/**
 * Lists the names that `rule` matches in full.
 * @param {PricedModel["match"]} rule
 * @returns {string[]}
 */
function listAliases(rule) {
  if ("or" in rule) return rule.or.flatMap(listAliases);
  return "equals" in rule ? [rule.equals] : [];
}

/**
 * The snapshot has limits, capabilities and one flat price. genai-prices adds price tiers, scheduled price changes, and
 * the models that the snapshot lacks.
 * @param {SnapshotModel[]} snapshotModels
 * @param {PricedModel[]} pricedModels
 * @param {boolean} isReseller its model list reports the remaining models' values
 */
function mergeModels(snapshotModels, pricedModels, isReseller) {
  const chatModels = snapshotModels.filter(({ operation = "language" }) => operation === "language");
  const knownModels = new Map(chatModels.map((model) => [model.id.toLowerCase(), convertSnapshotModel(model)]));
  /** @type {Map<string, object>} */
  const models = new Map(knownModels);
  // genai-prices has only the total window. A provider's models with the same total have the same input limit.
  const inputLimits = new Map(chatModels.map((model) => [model.contextWindow, model.maxInputTokens]));
  for (const pricedModel of pricedModels) {
    const prices = convertPrices(pricedModel);
    if (!prices) continue;
    const isMoreAccurate = prices.priceTiers !== undefined || hasPriceChangeAfterSnapshot(pricedModel);
    const contextWindow = inputLimits.get(pricedModel.context_window) ?? pricedModel.context_window;
    for (const name of [pricedModel.id, ...listAliases(pricedModel.match)].map((alias) => alias.toLowerCase())) {
      const knownModel = knownModels.get(name);
      if (knownModel && (isMoreAccurate || !knownModel.price)) models.set(name, { ...knownModel, ...prices });
      if (!knownModel && !isReseller) models.set(name, { contextWindow, ...prices });
    }
  }
  return [...models];
}

/** Returns the text of model-catalog.json. */
export async function buildModelCatalog() {
  const getSnapshotModels = await loadSnapshot();
  const providers = PROVIDERS.map(({ preset, hosts, snapshotId, pricesId, isReseller = false }) => {
    const snapshotModels = Object.values(getSnapshotModels(snapshotId));
    const pricedModels = pricesId ? findProvider({ providerId: pricesId })?.models : [];
    if (snapshotModels.length === 0 || !pricedModels) {
      throw new Error(`The model data has no provider "${snapshotId}" or "${pricesId}". Update PROVIDERS.`);
    }
    return { preset, hosts, models: mergeModels(snapshotModels, pricedModels, isReseller) };
  });
  const credit =
    "Data from models.dev (MIT), as packaged in @cline/llms (Apache-2.0), and Pydantic's genai-prices (MIT).";
  return JSON.stringify({ credit, providers });
}
