import { createMessageGetter } from "../i18n";
import type messages from "./messages.json";

export const t = createMessageGetter<typeof messages>();
