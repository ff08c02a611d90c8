import type messages from "./messages.json";

/**
 * Creates the `t` function of a directory, which accepts only the keys of that directory's messages.json. Pass the type
 * of that file as `Messages`.
 */
export function createMessageGetter<Messages>() {
  return (key: keyof Messages & string, ...args: (string | number)[]): string =>
    chrome.i18n.getMessage(key, args.map(String));
}

export const t = createMessageGetter<typeof messages>();

const browserLocale = chrome.i18n.getUILanguage();

/** The UI locale. It includes the browser's region if the browser's language is the UI language. */
export const locale = browserLocale.startsWith(t("uiLocale")) ? browserLocale : t("uiLocale");
