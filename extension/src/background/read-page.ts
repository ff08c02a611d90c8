// Reads a tab's content for the chat. It runs in the extension's isolated world, so the page cannot detect or alter it.
import type { PagePart } from "../protocol/generated";
import { readVisibleText } from "../userscript/cat/page";

/** About 25,000 tokens of text, and 10,000 of markup. */
const MAX_CHARS: Record<PagePart, number> = { text: 100_000, selection: 100_000, outline: 30_000 };

export async function readPage(tabId: number, part: PagePart): Promise<string> {
  const limit = MAX_CHARS[part];
  const injection = { target: { tabId, allFrames: part === "selection" }, injectImmediately: true };
  const frames = await (part === "outline"
    ? chrome.scripting.executeScript({ ...injection, func: readOutline, args: [limit + 1] })
    : chrome.scripting.executeScript({ ...injection, func: readVisibleText, args: [part, limit + 1] }));
  const text = frames.find(({ result }) => result?.trim())?.result ?? "";
  return text.length > limit ? `${text.slice(0, limit)}\n[The rest is left out.]` : text;
}

/** This function is serialized into the page, so it must not reference outer variables. */
function readOutline(limit: number): string {
  /**
   * Serializes tags, identifying attributes and short text, without field values. Keeps the first three similar
   * siblings.
   */
  function serializeOutline(node: Node): string {
    if (node instanceof Text) return node.data.trim().slice(0, 60);
    if (!(node instanceof Element) || node.matches("script, style, noscript, template, svg")) return "";
    const attributes = ["id", "class", "role", "name", "type", "aria-label", "data-testid"]
      .filter((name) => node.getAttribute(name))
      .map((name) => ` ${name}=${JSON.stringify(node.getAttribute(name)?.slice(0, 80))}`);
    const countsByKind = new Map<string, number>();
    let innerMarkup = "";
    for (const child of node.matches("textarea") ? [] : node.childNodes) {
      const kind = child instanceof Element ? `${child.localName}#${child.id}.${child.className}` : "";
      const count = (countsByKind.get(kind) ?? 0) + 1;
      countsByKind.set(kind, count);
      if (innerMarkup.length < limit && (!kind || count <= 3)) innerMarkup += serializeOutline(child);
    }
    return `<${node.localName}${attributes.join("")}>${innerMarkup}</${node.localName}>`;
  }

  return serializeOutline(document.body ?? document.documentElement).slice(0, limit);
}
