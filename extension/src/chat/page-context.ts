// Reads the user's active tab, as context for a message or as a skill's variables.
import { PAGE_CONTEXT_PREFIX } from "../protocol/constants";
import type { PageContext, PagePart, PageVariable } from "../protocol/generated";
import { core } from "../protocol/page";
import { t } from "./i18n";

export const PART_LABELS = { text: "chatPage", selection: "chatSelection", outline: "chatOutline" } as const;

async function readTabContext(part: PagePart, orLastUsed: boolean): Promise<PageContext> {
  const { id: windowId = chrome.windows.WINDOW_ID_CURRENT } = await chrome.windows.getCurrent();
  return core.call("history.readPageContext", { windowId, part, orLastUsed }, { repeat: true });
}

/** The user reviews the context before sending it, so the management page may fall back to the last used tab. */
export async function readContext(part: PagePart): Promise<PageContext> {
  const context = await readTabContext(part, true);
  if (!context.text) throw new Error(t(part === "selection" ? "chatNoSelection" : "chatNoText", context.title));
  return context;
}

/**
 * A context menu's `reportedText` lacks line breaks or is truncated. Returns the page's full selection if it is
 * readable.
 */
export async function readFullSelection(reportedText: string): Promise<string> {
  const { text } = await readTabContext("selection", false).catch(() => ({ text: "" }));
  const removeWhitespace = (value: string) => value.replace(/\s+/g, "");
  return removeWhitespace(text).startsWith(removeWhitespace(reportedText)) ? text : reportedText;
}

/** Encodes `context` as JSON, so that page content cannot be mistaken for the user's text. */
export const createContextBlock = (context: PageContext) =>
  ({ type: "text", text: PAGE_CONTEXT_PREFIX + JSON.stringify(context) }) as const;

export function parseContext(text: string): PageContext | undefined {
  if (!text.startsWith(PAGE_CONTEXT_PREFIX)) return;
  try {
    const { part, title, url, text: body } = JSON.parse(text.slice(PAGE_CONTEXT_PREFIX.length));
    return Object.hasOwn(PART_LABELS, part) ? { part, title: `${title}`, url: `${url}`, text: `${body}` } : undefined;
  } catch {
    // The user typed text that starts with the prefix but is not a context.
  }
}

/** Reads the active tab. An unreadable variable is omitted, and the core then reports it as missing. */
export async function readPageVariables(requested: readonly PageVariable[]) {
  const tryReadContext = (part: PagePart) => readTabContext(part, false).catch(() => undefined);
  const [selection, page] = await Promise.all([
    tryReadContext("selection"),
    requested.includes("text") ? tryReadContext("text") : undefined,
  ]);
  const { title, url } = page ?? selection ?? {};
  const values: Partial<Record<PageVariable, string>> = { selection: selection?.text, text: page?.text, title, url };
  return Object.fromEntries(requested.map((variable) => [variable, values[variable]]));
}
