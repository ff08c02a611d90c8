import { parseArgs } from "node:util";

export const USAGE = `Usage: ./build.sh run [OPTIONS]

Opens a temporary Chromium profile with the example scripts on a demo page. Without a provider, a small model runs
locally. Each option can also be set with the environment variable beside it.

  --provider NAME    MARGAY_PROVIDER   openai, anthropic or gemini; the key comes from OPENAI_API_KEY,
                                       ANTHROPIC_API_KEY or GEMINI_API_KEY
  --base-url URL     MARGAY_BASE_URL   Any other server, such as http://localhost:11434/v1
  --wire NAME        MARGAY_WIRE       Its API format: openai (the default), anthropic, responses or gemini
  --model NAME       MARGAY_MODEL      The provider's name for the model; needed with --base-url
                     MARGAY_API_KEY    The key. It has no flag, because other users can read command lines
  --headless                           Print the response and exit; the default when there is no display
  --screenshot PATH                    Where a headless run saves its screenshot (target/demo.png)`;

/** @typedef {{ wire: string, baseUrl: string, model: string, apiKey: string, contextWindow?: number }} Provider */

/** @type {Record<string, { baseUrl: string, model: string, keyVariable: string }>} */
const VENDORS = {
  openai: { baseUrl: "https://api.openai.com/v1", model: "gpt-5-mini", keyVariable: "OPENAI_API_KEY" },
  anthropic: { baseUrl: "https://api.anthropic.com/v1", model: "claude-haiku-4-5", keyVariable: "ANTHROPIC_API_KEY" },
  gemini: {
    baseUrl: "https://generativelanguage.googleapis.com/v1beta",
    model: "gemini-flash-latest",
    keyVariable: "GEMINI_API_KEY",
  },
};
const API_FORMATS = ["openai", "anthropic", "responses", "gemini"];

/** @param {string[]} args */
function parseFlags(args) {
  const stringOption = /** @type {const} */ ({ type: "string" });
  const booleanOption = /** @type {const} */ ({ type: "boolean" });
  const options = {
    provider: stringOption,
    "base-url": stringOption,
    wire: stringOption,
    model: stringOption,
    screenshot: stringOption,
  };
  try {
    return parseArgs({ args, options: { ...options, headless: booleanOption, help: { ...booleanOption, short: "h" } } })
      .values;
  } catch {
    // The parser's own message quotes the argument, which may be a key.
    throw new Error(`An option is unknown or lacks its value.\n\n${USAGE}`);
  }
}

/**
 * @param {Record<"provider" | "baseUrl" | "wire" | "model", string | undefined>} settings
 * @param {NodeJS.ProcessEnv} env
 * @returns {Provider | undefined}
 */
function resolveProvider({ provider, baseUrl, wire, model }, env) {
  if (wire && !API_FORMATS.includes(wire)) throw new Error(`--wire must be one of ${API_FORMATS.join(", ")}.`);
  const vendor = provider && Object.hasOwn(VENDORS, provider) ? VENDORS[provider] : undefined;
  if (provider && !vendor) {
    throw new Error(`--provider must be one of ${Object.keys(VENDORS).join(", ")}. For others, use --base-url.`);
  }
  // A vendor's own variable is read only when the vendor is named, and its key is sent to no other URL.
  if (baseUrl) {
    if (!model) throw new Error("--base-url also needs --model, the server's name for the model.");
    return { wire: wire ?? provider ?? "openai", baseUrl, model, apiKey: env.MARGAY_API_KEY?.trim() ?? "" };
  }
  if (provider && vendor) {
    const apiKey = env.MARGAY_API_KEY?.trim() || env[vendor.keyVariable]?.trim();
    if (!apiKey) throw new Error(`There is no key for ${provider}. Set ${vendor.keyVariable} and run this again.`);
    return { wire: wire ?? provider, baseUrl: vendor.baseUrl, model: model ?? vendor.model, apiKey };
  }
  if (model || wire || env.MARGAY_API_KEY) {
    throw new Error("A model, wire or key is set, but no provider. Add --provider or --base-url.");
  }
  return undefined;
}

/**
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} env
 */
export function readOptions(args, env) {
  const flags = parseFlags(args);
  if (flags.help) return undefined;
  /** @type {(flag: string | undefined, variable: string) => string | undefined} */
  const getSetting = (flag, variable) => (flag ?? env[variable])?.trim() || undefined;
  const settings = {
    provider: getSetting(flags.provider, "MARGAY_PROVIDER")?.toLowerCase(),
    baseUrl: getSetting(flags["base-url"], "MARGAY_BASE_URL"),
    wire: getSetting(flags.wire, "MARGAY_WIRE")?.toLowerCase(),
    model: getSetting(flags.model, "MARGAY_MODEL"),
  };
  const hasDisplay = process.platform === "darwin" ? !env.SSH_CONNECTION : env.DISPLAY || env.WAYLAND_DISPLAY;
  return {
    provider: resolveProvider(settings, env),
    headless: flags.headless ?? !hasDisplay,
    screenshot: flags.screenshot ?? "target/demo.png",
  };
}
