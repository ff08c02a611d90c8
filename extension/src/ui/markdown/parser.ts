// Converts protected Markdown to unsanitized HTML. It does not use the DOM.
import { Lexer, type Links, Marked, Parser, Renderer, type Token } from "marked";
import { correctTokens, createText } from "./literal-tokens.ts";

const escapeHtml = (text: string) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

const { defaults: OPTIONS } = new Marked({
  breaks: true,
  renderer: {
    html: ({ text, block }) => (block ? `<p class="pre-wrap">${escapeHtml(text.trim())}</p>` : escapeHtml(text)),
    // After an inline `<script>`, `<code>`, `<pre>` or `<kbd>`, Marked treats the rest of the paragraph as HTML.
    text(token) {
      return Renderer.prototype.text.call(this, { ...token, escaped: false });
    },
    // Render images as links. Loading an image would send a request to a URL that the model chose.
    image(image) {
      const text = image.text || image.href;
      return this.link({ ...image, type: "link", text, tokens: [{ type: "text", raw: text, text }] });
    },
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    // Preserve each item's number, since a browser would number the items consecutively.
    listitem({ raw, tokens }) {
      const number = /^\s*(\d+)/.exec(raw)?.[1];
      return `<li${number ? ` value="${number}"` : ""}>${this.parser.parse(tokens)}</li>`;
    },
    // A list of sources has the syntax of link definitions, which Markdown hides.
    def: ({ raw, href }) => `<p><a href="${escapeHtml(href)}">${escapeHtml(raw.trim())}</a></p>`,
  },
});

const MAX_NESTING_DEPTH = 32;

/** Treats deeper content as text. Marked recurses and scans again at each level, which would overflow the stack. */
class DepthLimitedLexer extends Lexer {
  #depth = 0;

  override blockTokens<Tokens extends Token[]>(source: string, tokens?: Tokens, isParagraphClipped?: boolean): Tokens {
    return this.#descend(source, tokens, () => super.blockTokens(source, tokens, isParagraphClipped)) as Tokens;
  }

  override inlineTokens(source: string, tokens?: Token[]): Token[] {
    return this.#descend(source, tokens, () => super.inlineTokens(source, tokens));
  }

  #descend(source: string, tokens: Token[] | undefined, tokenize: () => Token[]): Token[] {
    if (this.#depth >= MAX_NESTING_DEPTH) {
      const text = createText(source);
      // A block quote passes its own array, and ignores the result.
      tokens?.push(text);
      return tokens ?? [text];
    }
    this.#depth++;
    const result = tokenize();
    this.#depth--;
    return result;
  }
}

/**
 * Returns the block tokens of `source` and all link definitions. `links` contains the definitions that precede
 * `source`.
 */
export function parseBlocks(source: string, links: Links = {}): { tokens: Token[]; links: Links } {
  const lexer = new DepthLimitedLexer(OPTIONS);
  Object.assign(lexer.tokens.links, links);
  const tokens = lexer.lex(source);
  return { tokens: correctTokens(tokens.filter((token) => token.type !== "space")), links: tokens.links };
}

export const renderHtml = (token: Token): string => Parser.parse([token], OPTIONS);
