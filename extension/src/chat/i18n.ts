import { createMessageGetter } from "../ui/i18n";
import type messages from "./messages.json";

export const t = createMessageGetter<typeof messages>();

/** The core gives an untitled conversation the title "New Chat", as scripts expect. */
export const localizeTitle = (title: string) => (title === "" || title === "New Chat" ? t("chatNew") : title);
