import type { ComponentChildren } from "preact";
import { useContext, useState } from "preact/hooks";
import { Button, CopyButton, formatNumber } from "../ui";
import { t } from "./i18n";
import { findMatchIndex, SearchPattern } from "./search-match";

/** Laying out much more text at once blocks the main thread. */
const INITIAL_CHAR_LIMIT = 10_000;
const CHARS_AFTER_MATCH = 1000;

/** Renders a prefix of `text`, with buttons to show more and to copy all of it. */
export function LongText({ text, children }: { text: string; children: (visibleText: string) => ComponentChildren }) {
  const [requestedLimit, setLimit] = useState(INITIAL_CHAR_LIMIT);
  const limit = Math.max(requestedLimit, findMatchIndex(text, useContext(SearchPattern)) + CHARS_AFTER_MATCH);
  return (
    <>
      {children(text.slice(0, limit))}
      {text.length > limit && (
        <div class="row tight">
          <Button small onClick={() => setLimit(limit * 4)}>
            {t("chatShowMore", formatNumber(text.length - limit))}
          </Button>
          <CopyButton text={text} label={t("chatCopyAll")} />
        </div>
      )}
    </>
  );
}

/** Pretty-prints JSON `text`, preserving the source text of numbers. Invalid JSON is returned unchanged. */
export function formatJson(text: string): string {
  const { rawJSON } = JSON as { rawJSON?: (source?: string) => unknown };
  const preserveNumberSource = (_: string, value: unknown, context?: { source?: string }) =>
    typeof value === "number" ? (rawJSON?.(context?.source) ?? value) : value;
  try {
    return JSON.stringify(JSON.parse(text, preserveNumberSource), null, 2);
  } catch {
    return text;
  }
}
