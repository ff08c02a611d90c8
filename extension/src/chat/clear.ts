// The commands that empty the chat. Each offers Undo.
import type { ParsedCommand } from "../protocol/generated";
import { callWithUndo, navigateReversibly, OWNER, showUndoToast } from "../ui";
import { isPrivate } from "./conversation-ref";
import { Draft, type DraftInput } from "./draft";
import { t } from "./i18n";
import type { Thread } from "./thread";

/** Runs `/clear`, `/reset` or `/new`, and puts the rest of `input` in the draft. Returns false for anything else. */
export async function runClearCommand(
  thread: Thread,
  { slug, rest }: ParsedCommand,
  input: DraftInput,
  onNew?: () => void,
): Promise<boolean> {
  // The core rejects `/clear` and `/reset` with trailing text.
  if (slug !== "new" && (rest || !["clear", "reset"].includes(slug))) return false;
  const { owner, id } = thread.locator;
  const message = t(slug === "new" ? "chatStartedNew" : "chatCleared");
  // For a script, "/new" clears the conversation. In the chat it leaves a stored conversation unchanged.
  const opensNewChat = slug === "new" && !isPrivate;
  Draft.getOrCreate(opensNewChat ? { owner: OWNER } : thread.locator).restoreInput({ ...input, text: rest });
  if (opensNewChat) {
    const revert = navigateReversibly(onNew);
    if (id !== undefined) showUndoToast({ message, revert });
  } else if (id !== undefined) {
    thread.statusMessage.value = undefined;
    if (isPrivate) showUndoToast({ message, revert: thread.detachConversation() });
    else await callWithUndo("conversation.clear", { id }, { message, as: owner });
  }
  return true;
}
