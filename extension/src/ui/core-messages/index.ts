// Translates the core's messages for display. The core produces them in English, which scripts and models receive.
import { t } from "../i18n";

let activeTranslator = (message: string): string => message;

/** Translates a message from the core into the page's language. Other text is returned unchanged. */
export const translateMessage = (message: string): string => activeTranslator(message);

/** Loads the catalogue of the page's language. English has none, and returns `undefined` at once. */
export function loadCoreMessages(): Promise<void> | undefined {
  if (!t("uiLocale").startsWith("zh")) return undefined;
  return import("./zh").then(({ translateToChinese }) => {
    activeTranslator = translateToChinese;
  });
}
