import { useEffect } from "preact/hooks";
import { SLASH_PATTERN } from "../protocol/constants";
import type { AttachmentKind, InputCheckResult, PaletteEntry } from "../protocol/generated";
import { core } from "../protocol/page";
import { useAsync } from "../ui";
import type { DraftInput } from "./draft";
import { t } from "./i18n";

/** Localized descriptions of the commands as they behave in the chat. */
const COMMAND_HINTS: Record<string, string | undefined> = {
  new: t("chatCommandNew"),
  clear: t("chatCommandClear"),
  reset: t("chatCommandClear"),
  model: t("chatCommandModel"),
  help: t("chatCommandHelp"),
};

/** The skills, then the commands, that can be typed in one owner's conversations. */
export function usePaletteEntries(owner: string): readonly PaletteEntry[] {
  const { data, refresh } = useAsync(() => core.call("skills.palette", {}, { as: owner, repeat: true }), [owner]);
  useEffect(() => core.watch("skills", refresh), [refresh]);
  const localizeCommand = (command: PaletteEntry) => ({
    ...command,
    description: COMMAND_HINTS[command.slug] ?? command.description,
  });
  return data ? [...data.skills, ...data.commands.map(localizeCommand)] : [];
}

/** Has the core parse slash input. The result's attachment indexes count `contexts` first, then `files`. */
export function checkInput(owner: string, { text, contexts, files }: DraftInput): Promise<InputCheckResult> {
  const attachments: AttachmentKind[] = [
    ...contexts.map(({ part }) => ({ page: part })),
    ...files.map(() => "file" as const),
  ];
  return core.call("skills.checkInput", { text, attachments }, { as: owner, repeat: true });
}

const SLASH_REGEXP = new RegExp(SLASH_PATTERN, "u");

/** The name after a leading slash, in lower case. It is empty for a slash alone. */
export const parseCommandName = (text: string) => SLASH_REGEXP.exec(text)?.[1]?.toLowerCase();

export function findNamedEntry(text: string, entries: readonly PaletteEntry[]): PaletteEntry | undefined {
  const name = parseCommandName(text);
  return entries.find(({ slug }) => slug === name);
}

/** Returns the `entries` that match the partially typed name in `text`, best match first. */
export function filterEntries(text: string, entries: readonly PaletteEntry[]): PaletteEntry[] {
  const query = parseCommandName(text);
  if (query === undefined || /\s/.test(text)) return [];
  const getRank = ({ slug, name, description }: PaletteEntry) =>
    [slug === query, slug.startsWith(query), `${slug} ${name} ${description}`.toLowerCase().includes(query)].indexOf(
      true,
    );
  return entries.filter((entry) => getRank(entry) >= 0).sort((a, b) => getRank(a) - getRank(b));
}
