// The message list is anchored at its bottom, and messages render incrementally. This keeps another position in view.
import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { findMatchRanges } from "./search-match";

/** A search's match in the message at `messageIndex` of the branch, or an element and its offset in the viewport. */
export type ScrollAnchor = { messageIndex: number; pattern: RegExp } | { element: Element; top: number };

export const createElementAnchor = (element: Element): ScrollAnchor => ({
  element,
  top: element.getBoundingClientRect().top,
});

const HIGHLIGHT_NAME = "chat-match";
const USER_INPUT_EVENTS = ["wheel", "pointerdown", "keydown"];

/** Highlights the matches of `pattern`, and returns how far the first is below a third of `scroller`'s height. */
function highlightMatches(scroller: Element, pattern: RegExp): number {
  const turn = scroller.querySelector(".chat-turn[data-has-match]");
  if (!turn) return 0;
  const ranges = findMatchRanges(turn, pattern);
  CSS.highlights.set(HIGHLIGHT_NAME, new Highlight(...ranges));
  const [first] = ranges;
  // A tool's result scrolls by itself.
  const block = first?.startContainer.parentElement?.closest("pre");
  if (block && first) block.scrollTop += first.getBoundingClientRect().top - block.getBoundingClientRect().top - 24;
  const { top, height } = scroller.getBoundingClientRect();
  return (first ?? turn).getBoundingClientRect().top - (top + height / 3);
}

/** Keeps `anchor` in view while the content of `scrollerRef` changes, until the user scrolls or clicks in it. */
export function useScrollAnchor(scrollerRef: RefObject<HTMLElement | null>, anchor: ScrollAnchor | undefined): void {
  useLayoutEffect(() => {
    const scroller = scrollerRef.current;
    if (!scroller || !anchor) return;
    function restoreOffset() {
      if (!scroller || !anchor) return;
      if ("pattern" in anchor) scroller.scrollBy(0, highlightMatches(scroller, anchor.pattern));
      else if (anchor.element.isConnected)
        scroller.scrollBy(0, anchor.element.getBoundingClientRect().top - anchor.top);
    }
    const mutationObserver = new MutationObserver(restoreOffset);
    const resizeObserver = new ResizeObserver(restoreOffset);
    const listenerController = new AbortController();
    function releaseAnchor() {
      mutationObserver.disconnect();
      resizeObserver.disconnect();
      listenerController.abort();
    }
    mutationObserver.observe(scroller, { childList: true, characterData: true, subtree: true });
    for (const child of scroller.children) resizeObserver.observe(child);
    for (const type of USER_INPUT_EVENTS) {
      scroller.addEventListener(type, releaseAnchor, { passive: true, signal: listenerController.signal });
    }
    return () => {
      releaseAnchor();
      CSS.highlights.delete(HIGHLIGHT_NAME);
    };
  }, [anchor]);
}
