import type { PageVariable } from "../../protocol/generated";

/** Reads the page `variables` that a skill call requests. The core supplies the date variable. */
export function readPageVariables(variables: PageVariable[]): Partial<Record<PageVariable, string>> {
  const readers: Partial<Record<PageVariable, () => string | undefined>> = {
    selection: () => readVisibleText("selection"),
    text: () => readVisibleText("text"),
    title: () => document.title,
    url: () => location.href,
  };
  return Object.fromEntries(variables.map((variable) => [variable, readers[variable]?.()]));
}

/**
 * Returns the page's rendered text or its selection, truncated to `maxLength`, with exponents marked as in `10^5`. The
 * worker also serializes this function into pages, so it must not reference outer variables.
 */
export function readVisibleText(part: "text" | "selection", maxLength?: number): string | undefined {
  const root = document.body ?? document.documentElement;

  /** The browser flattens `10<sup>5</sup>` to "105", so each exponent is found again by the text before it. */
  function markExponents(text: string, isIncluded: (element: Element) => boolean): string {
    const [CONTEXT_LENGTH, MAX_MISS_COUNT] = [16, 100];
    let [markedText, offset, missCount] = ["", 0, 0];
    for (const element of root.querySelectorAll("sup")) {
      const exponent = element.textContent.trim();
      const precedingText = (element.previousSibling?.textContent ?? "")
        .replace(/\s+/g, " ")
        .slice(-CONTEXT_LENGTH)
        .trimStart();
      const isExponent =
        /^(?:[-+−–]?\d+(?:\.\d+)?|[a-z](?:[-+−]\d+)?)$/.test(exponent) && /[\p{L}\d)]$/u.test(precedingText);
      if (!isExponent || !isIncluded(element)) continue;
      // A selection may start inside the text before the exponent.
      const candidates = Array.from(precedingText, (_, start) => precedingText.slice(start));
      const base = (offset === 0 && candidates.find((suffix) => text.startsWith(suffix + exponent))) || precedingText;
      const index = text.indexOf(base + exponent, offset);
      if (index < 0 && ++missCount > MAX_MISS_COUNT) break;
      if (index < 0) continue;
      markedText += `${text.slice(offset, index)}${base}^${/^[\d.]+$/.test(exponent) ? exponent : `(${exponent})`}`;
      offset = index + base.length + exponent.length;
    }
    return markedText + text.slice(offset);
  }

  if (part === "text") {
    // biome-ignore lint/performance/useDomNodeTextContent: only rendered text, without scripts or hidden text
    return markExponents(root.innerText.slice(0, maxLength), (element) => element.checkVisibility());
  }
  // In Firefox, the document's selection excludes a text field's selection.
  const field = document.activeElement;
  if (field instanceof HTMLInputElement && field.type === "password") return undefined;
  const isField = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
  const fieldSelection = isField && field.value.slice(field.selectionStart ?? 0, field.selectionEnd ?? 0);
  const selection = getSelection();
  if (fieldSelection || !selection) return fieldSelection || undefined;
  return markExponents(selection.toString(), (element) => selection.containsNode(element, true));
}
