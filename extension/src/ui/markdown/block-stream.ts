import type { Links, Token } from "marked";
import type { ComponentChildren } from "preact";
import type { BlockRenderer } from "./block-renderer";
import { createProtector } from "./literal-text.ts";
import { parseBlocks } from "./parser.ts";
import { normalizeText, restoreText } from "./protect.ts";

/**
 * Trailing blocks that are parsed again. The last block is incomplete, and may merge with the previous one, as a list
 * item does.
 */
const OPEN_BLOCK_COUNT = 2;

interface RenderedBlock {
  source: string;
  view: ComponentChildren;
}

/**
 * Renders streaming Markdown incrementally. A finished block is parsed once, and its view is cached so that Preact
 * skips it.
 */
export class BlockStream {
  /** The number of characters that the next render must parse again. */
  openLength = 0;
  #finishedBlocks: RenderedBlock[] = [];
  #finishedText = "";
  /** Link definitions: those in finished blocks, and all those of the last render. */
  #finishedLinks: Links = {};
  #links: Links = {};
  /** The views of list and table chunks by key, for the current and the previous render. */
  #chunkViews = new Map<string, ComponentChildren>();
  #previousChunkViews = this.#chunkViews;
  readonly #protectText: (text: string) => string;
  readonly #renderToken: BlockRenderer;

  /** `renderToken` renders one block. Each of `literalValues` is rendered as plain text wherever it occurs. */
  constructor(renderToken: BlockRenderer, literalValues?: readonly string[]) {
    this.#renderToken = renderToken;
    this.#protectText = createProtector(literalValues);
  }

  render(input: string): ComponentChildren[] {
    const text = normalizeText(input);
    if (!text.startsWith(this.#finishedText)) {
      this.#finishedBlocks = [];
      this.#finishedText = "";
      this.#finishedLinks = {};
    }
    const { tokens, links } = parseBlocks(
      this.#protectText(text.slice(this.#finishedText.length)),
      this.#finishedLinks,
    );
    this.#previousChunkViews = this.#chunkViews;
    this.#chunkViews = new Map();
    this.#updateLinks(links);
    const openTokens = tokens.slice(this.#finishBlocks(text, tokens.slice(0, -OPEN_BLOCK_COUNT)));
    this.openLength = text.length - this.#finishedText.length;
    return [...this.#finishedBlocks.map((block) => block.view), ...openTokens.map((token) => this.#renderBlock(token))];
  }

  #renderBlock(token: Token): ComponentChildren {
    return this.#renderToken(token, (key, render) => {
      const view = this.#previousChunkViews.get(key) ?? render();
      this.#chunkViews.set(key, view);
      return view;
    });
  }

  /** Marks `tokens` as finished, stopping at the first whose source is not in `text`. Returns the number marked. */
  #finishBlocks(text: string, tokens: Token[]): number {
    for (const [index, token] of tokens.entries()) {
      const source = restoreText(token.raw).trimEnd();
      const start = text.indexOf(source, this.#finishedText.length);
      if (start < 0) return index;
      if (token.type === "def") this.#finishedLinks[token.tag] = { href: token.href, title: token.title };
      this.#finishedBlocks.push({ source, view: this.#renderBlock(token) });
      this.#finishedText = text.slice(0, start + source.length);
    }
    return tokens.length;
  }

  /**
   * Re-renders finished blocks whose link definitions changed. A definition such as `[1]: https://…` usually follows
   * its references.
   */
  #updateLinks(links: Links) {
    const changedLabels = Object.keys(links).filter((label) => links[label]?.href !== this.#links[label]?.href);
    this.#links = links;
    if (changedLabels.length === 0) return;
    this.#previousChunkViews.clear();
    for (const block of this.#finishedBlocks) {
      if (changedLabels.some((label) => block.source.toLowerCase().includes(`[${label}]`))) {
        block.view = parseBlocks(this.#protectText(block.source), links).tokens.map((token) =>
          this.#renderBlock(token),
        );
      }
    }
  }
}
