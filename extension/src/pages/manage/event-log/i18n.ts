import { translator } from "../../../ui";
import type messages from "./messages.json";

export const t = translator<typeof messages>();
