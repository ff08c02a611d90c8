// Finds the text that Markdown would alter although it is not meant as Markdown, and protects it before parsing.
import { matchFormula } from "./formula-syntax.ts";
import { FILLER, protectFormula, protectText, SEPARATOR } from "./protect.ts";

/** A lookbehind for the start of a line, or of the content of a block quote or list item. */
const LINE_START = /(?<=^(?:[ \t>]|[-*+] |\d{1,9}[.)] ){0,24})/.source;
const IS_LINE_START = new RegExp(LINE_START, "my");

const CJK = /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}—‘-”…\u3001-\u303f\uff01-\uff65]/u.source;
const DELIMITER_RUN = /(?<!\*)\*{1,3}(?!\*)|(?<!~)~~(?!~)/.source;

/** Each pattern finds one kind of span. The first that matches at an index wins. */
const SPAN_PATTERNS = {
  fence: /(?<marker>(?<!`)`{3,}(?=[^`\n]*$)|(?<!~)~{3,}).*(?:\n(?![ \t>]*\k<marker>[`~]*[ \t]*$).*)*(?:\n.*)?/,
  codeSpan: /(?<!`)(?<ticks>`{1,8})(?!`).+?(?<!`)\k<ticks>(?!`)/,
  url: /https?:\/\/[\w!#$%&'+,./:;=?@~-]+\**/,
  /** A browser decodes these entities even as the start of a longer name, such as `&params;`. */
  entityPrefix: /&(?=(?:amp|cent|copy|curren|deg|divide|eth|macr|micro|not|para|quot|reg|sect|times)\w+;)/,
  backslash: /\\/,
  dollar: /\$/,
  /** A comparison, a term of a sum, a crontab schedule, or a label that defines no web link. */
  lineStart: /(?:>(?=[=\d])|(?<=[-*+.] )>(?= \d)|\+(?= \d)|\* \* \* \*(?: \*)+|\[(?=[^[\]\n]+\]:(?!\s*<?https?:\/\/)))/,
  /** A glob such as the one for a directory at any depth. */
  glob: /(?<!\*)\*\*\/[\w./-]+\/\*\*/,
  cjkDelimiter: new RegExp(`(?=[*~])(?:(?<=${CJK})(?:${DELIMITER_RUN})|(?:${DELIMITER_RUN})(?=${CJK}))`, "u"),
};

const NEEDS_LINE_START = new Set(["fence", "lineStart"]);

const COMBINED_SPAN_PATTERN = Object.entries(SPAN_PATTERNS)
  .map(([name, { source }]) => `(?<${name}>${NEEDS_LINE_START.has(name) ? `(?=[\`~>+*[])${LINE_START}` : ""}${source})`)
  .join("|");

/** How many characters on each side of a backslash are examined. */
const WORD_RADIUS = 200;
/** A drive, a variable, a network share, or any backslash that escapes nothing. */
const PATH_OR_PATTERN = /(?:\b[a-z]:|%\w+%|^\W*[.~])\\(?!\\)|^[^\w\\]*\\\\[\w.?]|(?<!\\)\\[\p{L}\p{N}]|¯\\/iu;
/** Escapes that Markdown never needs, and a relative path's wildcard. A list item's full stop does need one. */
const REDUNDANT_ESCAPE = /\\[?/^"']|(?<!\d)\\\.|(?<= )\\\n|(?<=\w)\\\*\.\w/y;

/** Whether the backslash at `index` is part of a path or a regular expression, and not a Markdown escape. */
function isLiteralBackslash(text: string, index: number): boolean {
  REDUNDANT_ESCAPE.lastIndex = index;
  if (REDUNDANT_ESCAPE.test(text)) return true;
  const before = text.slice(Math.max(0, index - WORD_RADIUS), index).split(/\s/);
  const [suffix] = text.slice(index, index + WORD_RADIUS).split(/\s/, 1);
  // A directory's name may hold a space, so a path may have started in the previous word.
  const continuesPath = /\b[a-z]:(?:\\[^\\]+)*\\\w+$/i.test(before.at(-2) ?? "") && /^\w/.test(before.at(-1) ?? "");
  return continuesPath || PATH_OR_PATTERN.test(`${before.at(-1)}${suffix}`);
}

/**
 * Markdown lets no emphasis open or close between a letter and punctuation, where English would have a space.
 * Chinese has none, so a filler separates the delimiter from the punctuation.
 */
function separateDelimiter(delimiter: string, before = "", suffix = ""): string {
  const isLetter = (character: string) => /[^\s\p{P}\p{S}]/u.test(character);
  const isPunctuation = (character: string) => /[\p{P}\p{S}]/u.test(character);
  if (isPunctuation(before) && isLetter(suffix)) return FILLER + delimiter;
  return isLetter(before) && isPunctuation(suffix) ? delimiter + FILLER : delimiter;
}

/** Returns the length of the span at `match`, and the replacement text for the parser. */
function protectSpan(text: string, { 0: span, index, groups = {} }: RegExpExecArray): [number, string] {
  if (groups.fence) return [span.length, span];
  // A bare URL extends to the next space, and Chinese text has no spaces.
  if (groups.url)
    return [span.length, /[，。；：！？、）]/.test(text[index + span.length] ?? "") ? span + SEPARATOR : span];
  // A table would end its cell at the pipe.
  if (groups.codeSpan) return [span.length, span.replace(/(?<!\\)\|/g, protectText)];
  if (groups.cjkDelimiter) return [span.length, separateDelimiter(span, text[index - 1], text[index + span.length])];
  if (!groups.backslash && !groups.dollar) return [span.length, protectText(span)];
  IS_LINE_START.lastIndex = index;
  const formula = matchFormula(text, index, IS_LINE_START.test(text));
  if (formula) return [formula.length, protectFormula(formula)];
  if (groups.dollar) return [1, span];
  if (isLiteralBackslash(text, index)) return [1, protectText(span)];
  const sequence = text.slice(index, index + 2);
  return [sequence.length, sequence];
}

/** Returns a function that protects a text's formulas, paths and operators, and each of `literalValues`. */
export function createProtector(literalValues: readonly string[] = []): (text: string) => string {
  const values = literalValues.filter(Boolean).toSorted((a, b) => b.length - a.length);
  const spanPattern = new RegExp([...values.map(RegExp.escape), COMBINED_SPAN_PATTERN].join("|"), "gmu");
  return (text) => {
    let output = "";
    let offset = 0;
    spanPattern.lastIndex = 0;
    for (let match = spanPattern.exec(text); match; match = spanPattern.exec(text)) {
      const [length, replacement] = protectSpan(text, match);
      output += text.slice(offset, match.index) + replacement;
      offset = spanPattern.lastIndex = match.index + length;
    }
    return output + text.slice(offset);
  };
}
