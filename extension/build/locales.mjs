import { readFileSync } from "node:fs";

/** The language names used in the sources, and their directories under _locales. */
const LOCALE_DIRECTORIES = { en: "en", zh: "zh_CN" };

/**
 * Merges files of the form `{ key: { en, zh } }` into the browser's message catalogues.
 * @param {string[]} files
 * @returns {[directory: string, catalogue: Record<string, { message: string }>][]}
 */
export function mergeMessages(files) {
  /** @type {Map<string, { key: string, file: string, translations: Record<string, string> }>} */
  const messages = new Map();
  for (const file of files) {
    for (const [key, translations] of Object.entries(JSON.parse(readFileSync(file, "utf8")))) {
      if (!/^\w+$/.test(key)) throw new Error(`${file}: the key "${key}" may contain only letters, digits and _.`);
      // Message keys are case-insensitive.
      const duplicate = messages.get(key.toLowerCase());
      if (duplicate) throw new Error(`${file}: "${key}" is already defined in ${duplicate.file}. Rename one of them.`);
      const missingLanguage = Object.keys(LOCALE_DIRECTORIES).find(
        (language) => typeof translations[language] !== "string" || !translations[language],
      );
      if (missingLanguage) throw new Error(`${file}: "${key}" has no "${missingLanguage}" text. Add one.`);
      messages.set(key.toLowerCase(), { key, file, translations });
    }
  }
  return Object.entries(LOCALE_DIRECTORIES).map(([language, directory]) => [
    directory,
    Object.fromEntries(
      [...messages.values()].map(({ key, translations }) => [key, createCatalogueEntry(translations[language] ?? "")]),
    ),
  ]);
}

/**
 * In "$1$2" a browser would read "$1$" as a placeholder's name, so each substitution gets a real placeholder.
 * @param {string} text
 */
function createCatalogueEntry(text) {
  const numbers = text.match(/(?<=\$)[1-9]/g);
  if (!numbers) return { message: text };
  return {
    message: text.replace(/\$([1-9])/g, (_, number) => `$p${number}$`),
    placeholders: Object.fromEntries(numbers.map((number) => [`p${number}`, { content: `$${number}` }])),
  };
}
