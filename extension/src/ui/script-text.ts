import type { Metadata } from "../protocol/generated";

const languageTag = chrome.i18n.getUILanguage().toLowerCase().replace("_", "-");
const { language, script = "" } = new Intl.Locale(languageTag).maximize();
const getChineseScript = (otherTag: string) => (/^zh-(tw|hk|mo|hant)/.test(otherTag) ? "Hant" : "Hans");

/** Selects from `texts` by exact locale, then by language in any region. Falls back to `defaultText`. */
function selectLocalizedText(texts: Record<string, string | undefined>, defaultText: string): string {
  const relatedTags = Object.keys(texts).filter((otherTag) => otherTag.split("-")[0] === language);
  const bestTag =
    relatedTags.find((otherTag) => otherTag === languageTag) ??
    relatedTags.find((otherTag) => getChineseScript(otherTag) === script);
  // If `defaultText` is Chinese and is translated only into the other Han script, it is already in the user's script.
  if (!bestTag && language === "zh" && /\p{Script=Han}/u.test(defaultText)) return defaultText;
  return texts[bestTag ?? relatedTags.sort()[0] ?? languageTag] ?? defaultText;
}

export const getScriptName = (metadata: Pick<Metadata, "name" | "localizedNames">): string =>
  selectLocalizedText(metadata.localizedNames, metadata.name);

export const getScriptDescription = (metadata: Metadata): string =>
  selectLocalizedText(metadata.localizedDescriptions, metadata.description);
