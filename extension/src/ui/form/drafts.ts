// In-memory store of unsaved edits, which survive navigation within the page. Closing the page prompts for
// confirmation.
import { signal } from "@preact/signals";

/**
 * Drafts by key. A key is the space-separated keys of the record's owner and the record, as passed to `callWithUndo`.
 */
const drafts = signal<Readonly<Record<string, unknown>>>({});

/** The key of a script or workspace. Deleting that owner also removes the drafts of its records. */
export const getOwnerKey = (id: string): string => `owner:${id}`;

export const getStoredDraft = <Draft>(key: string) => drafts.value[key] as Draft | undefined;

export function storeDraft(key: string, draft: unknown): void {
  const { [key]: _, ...otherDrafts } = drafts.value;
  drafts.value = draft === undefined ? otherDrafts : { ...otherDrafts, [key]: draft };
}

/** Removes every draft whose key contains the segment `key`. Returns a function that restores them. */
export function removeDrafts(key: string): () => void {
  const matchesKey = ([otherKey]: [string, unknown]) => ` ${otherKey} `.includes(` ${key} `);
  const entries = Object.entries(drafts.value);
  drafts.value = Object.fromEntries(entries.filter((entry) => !matchesKey(entry)));
  return () => {
    drafts.value = { ...Object.fromEntries(entries.filter(matchesKey)), ...drafts.value };
  };
}

addEventListener("beforeunload", (event) => Object.keys(drafts.value).length > 0 && event.preventDefault());
