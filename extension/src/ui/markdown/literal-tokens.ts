// Converts tokens back to text where the parser misinterpreted operators, identifiers or brackets as Markdown.
import type { Token, Tokens } from "marked";
import { protectText, restoreText } from "./protect.ts";

export const SAFE_URL = /^(?:https?|mailto):/i;

const CJK = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/u.source;
const ENDS_WITH_OPERAND = new RegExp(`(?!${CJK})[\\p{L}\\p{N})\\]}%]$`, "u");
const STARTS_WITH_OPERAND = new RegExp(`^(?!${CJK})[\\p{L}\\p{N}(]`, "u");

/** An emphasis token's text, and the text on each side of its delimiters. */
interface EmphasisContext {
  before: string;
  inner: string;
  after: string;
}

/** Whether the asterisks are multiplication, a wildcard, a pointer or a comment. */
function isLiteralAsterisk({ before, inner, after }: EmphasisContext): boolean {
  if (ENDS_WITH_OPERAND.test(before) || STARTS_WITH_OPERAND.test(after)) return true;
  if (/[\p{L}）]$/u.test(before) && /^[\p{L}\p{N}]/u.test(inner)) return true;
  if (/^(?:[/:,;)\]，。、）]|\.(?!\.))|[/\\([]$/.test(inner) || /[.\\]$/.test(before)) return true;
  return /^(?:""|''|“”)$/.test(`${before.at(-1)}${inner[0]}`) || (before.endsWith("/") && after.startsWith("/"));
}

/** Whether the double delimiters are a power, a range or redacted digits. Bold letters inside a word are emphasis. */
function isLiteralPair({ before, inner, after }: EmphasisContext): boolean {
  if (/\p{L}{2}$/u.test(before) && /^\p{L}+$/u.test(inner)) return false;
  const opensInsideTerm = ENDS_WITH_OPERAND.test(before) && STARTS_WITH_OPERAND.test(inner.replace(/^[-*]+/, ""));
  return opensInsideTerm || (/[\d)]$/.test(inner) && /^\d/.test(after));
}

/** Whether the underscores belong to an identifier, an email address, a path or a fill-in blank. */
function isLiteralUnderscore({ before, inner, after }: EmphasisContext, delimiter: string): boolean {
  if (/^\w+$/.test(inner) && (delimiter === "__" || inner.includes("_"))) return true;
  return /[./\\@]$/.test(before) || /^(?:[@(/\\]|\.\w)/.test(after) || /^_*[,.;:)，。、；）]/.test(inner);
}

function isLiteralEmphasis(delimiter: string, context: EmphasisContext): boolean {
  if (delimiter === "~") return true;
  if (delimiter === "*") return isLiteralAsterisk(context);
  return delimiter.startsWith("_") ? isLiteralUnderscore(context, delimiter) : isLiteralPair(context);
}

export function createText(raw: string): Tokens.Text {
  return { type: "text", raw, text: protectText(raw) };
}

/** How many characters of a neighbouring token the rules above read. */
const CONTEXT_LENGTH = 3;

function correctEmphasis(token: Tokens.Em | Tokens.Strong | Tokens.Del, previous?: Token, next?: Token): Token[] {
  const delimiter = token.raw.slice(0, (token.raw.length - token.text.length) / 2);
  const context = {
    before: restoreText(previous?.raw.slice(-CONTEXT_LENGTH) ?? ""),
    inner: restoreText(token.text),
    after: restoreText(next?.raw.slice(0, CONTEXT_LENGTH) ?? ""),
  };
  if (!isLiteralEmphasis(delimiter, context)) return [{ ...token, tokens: correctTokens(token.tokens) }];
  // Add the delimiters to the children first, so that the rest of a longer delimiter run is evaluated in context.
  const opener = { ...createText(delimiter), raw: context.before };
  const closer = { ...createText(delimiter), raw: context.after };
  return correctTokens([opener, ...token.tokens, closer]);
}

function correctLink(token: Tokens.Link | Tokens.Image): Token[] {
  const href = restoreText(token.href);
  // Such as `handlers[0](event)` or `<xsl:template>`. No link would be made, and the target would be lost.
  if (!SAFE_URL.test(href)) return [createText(token.raw)];
  const tokens = correctTokens(token.tokens);
  // Keep the brackets of a citation such as `[1]`, which would otherwise merge with a preceding number.
  const isCitation = /^\[\^?\d+\]$/.test(token.raw);
  return [{ ...token, href, tokens: isCitation ? [createText(token.raw)] : tokens }];
}

/** The parser drops the cells of a row that exceed the header's. They are appended to the row's last cell. */
function correctTable(table: Tokens.Table): Tokens.Table {
  const lines = table.raw.split("\n").slice(2);
  const correctCell = (cell: Tokens.TableCell, extraCells: string[] = []) => {
    // `<br>` is the only syntax for a line break in a cell.
    const tokens = cell.tokens.map((token) => (/^<br\s*\/?>$/i.test(token.raw) ? { type: "br", raw: "\n" } : token));
    const suffix = extraCells.filter((text) => text.trim()).map((text) => ` | ${text.trim()}`);
    return {
      ...cell,
      text: cell.text + suffix.join(""),
      tokens: [...correctTokens(tokens), ...suffix.map(createText)],
    };
  };
  const rows = table.rows.map((row, rowIndex) => {
    const cells = (lines[rowIndex] ?? "").replace(/^\s*\|/, "").split(/(?<!\\)\|/);
    return row.map((cell, index) => correctCell(cell, index === row.length - 1 ? cells.slice(row.length) : []));
  });
  return { ...table, header: table.header.map((cell) => correctCell(cell)), rows };
}

/** Returns `tokens` with the same source text, in which only what is meant as Markdown is still formatted. */
export function correctTokens(tokens: readonly Token[]): Token[] {
  return tokens.flatMap((token, index): Token[] => {
    switch (token.type) {
      case "em":
      case "strong":
      case "del":
        return correctEmphasis(token as Tokens.Em, tokens[index - 1], tokens[index + 1]);
      case "link":
      case "image":
        return correctLink(token as Tokens.Link);
      case "table":
        return [correctTable(token as Tokens.Table)];
      case "list":
        return [{ ...token, items: correctTokens(token.items) }];
      default:
        return ["tokens" in token && token.tokens ? { ...token, tokens: correctTokens(token.tokens) } : token];
    }
  });
}
