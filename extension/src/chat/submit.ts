// Submits input from the Enter key, the Send button and the context menu.
import type { InputCheckResult } from "../protocol/generated";
import { core } from "../protocol/page";
import type { SelectionRequest } from "../protocol/side-panel";
import { runClearCommand } from "./clear";
import type { DraftInput } from "./draft";
import { t } from "./i18n";
import { createContextBlock, readFullSelection, readPageVariables } from "./page-context";
import { checkInput, parseCommandName } from "./slash-commands";
import type { Thread } from "./thread";

core.callbacks.page = readPageVariables;

/** Sends `input`, and restores any unsent part to the draft. `onNew` opens a new chat. */
export async function submitInput(thread: Thread, input: DraftInput, onNew?: () => void): Promise<void> {
  let remainingInput = input;
  try {
    const check = parseCommandName(input.text) ? await checkInput(thread.owner, input) : undefined;
    if (check?.command && (await runClearCommand(thread, check.command, input, onNew))) return;
    if (check) assertComplete(check);
    remainingInput = await (check?.command ? sendCommand(thread, input) : sendMessage(thread, input));
  } catch (error) {
    thread.showError(error);
  }
  thread.draft.restoreInput(remainingInput);
}

/** The core would reject the call too, but only after files were uploaded and a conversation was created. */
function assertComplete({ slug, missing }: InputCheckResult): void {
  if (missing.length > 0) throw new Error(t("chatMissingParameter", `/${slug}`, missing.join(", "), missing[0] ?? ""));
}

async function sendMessage(thread: Thread, input: DraftInput): Promise<DraftInput> {
  const { text, files, contexts } = input;
  const blocks = [...(text.trim() ? [{ type: "text", text } as const] : []), ...contexts.map(createContextBlock)];
  const isAccepted = await thread.send(files.length + contexts.length > 0 ? blocks : text, files);
  return isAccepted ? { text: "", files: [], contexts: [] } : input;
}

/** A command takes no attachments, so they stay in the draft. */
async function sendCommand(thread: Thread, input: DraftInput): Promise<DraftInput> {
  return (await thread.send(input.text)) ? { ...input, text: "" } : input;
}

/** Runs a skill on a selection, or with no skill attaches it. */
export async function submitSelection(thread: Thread, { slug, text, ...page }: SelectionRequest): Promise<void> {
  const context = { part: "selection", ...page, text: await readFullSelection(text) } as const;
  if (!slug) return thread.draft.addContext(context);
  await submitInput(thread, { text: `/${slug} `, contexts: [context], files: [] });
}
