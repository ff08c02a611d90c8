// Finds the words of a search in the conversation that its result has opened.
import { createContext } from "preact";

/** Matches the words of the search. Only the turn that holds the match provides one. */
export const SearchPattern = createContext<RegExp | undefined>(undefined);

/** Replaces full-width forms, one code unit for one, as the core's search does. */
const normalizeWidth = (text: string) => text.replace(/[\uff01-\uff5e]/g, (character) => character.normalize("NFKC"));

export function createSearchPattern(query: string): RegExp {
  return new RegExp(normalizeWidth(query).trim().split(/\s+/).map(RegExp.escape).join("|"), "giu");
}

/** Returns the index of the first match of `pattern` in `text`, or -1. */
export const findMatchIndex = (text: string, pattern?: RegExp) => (pattern ? normalizeWidth(text).search(pattern) : -1);

const MAX_RANGE_COUNT = 1000;

/** Returns a range for each match of `pattern` in the messages under `root`, in document order. */
export function findMatchRanges(root: Element, pattern: RegExp): Range[] {
  const ranges: Range[] = [];
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    if (node.parentElement?.closest(".chat-actions")) continue;
    for (const { index, 0: word } of normalizeWidth(node.textContent ?? "").matchAll(pattern)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      if (ranges.push(range) === MAX_RANGE_COUNT) return ranges;
    }
  }
  return ranges;
}
