// Distinguishes LaTeX formulas from prices, shell variables and escaped brackets.

/** One character or escape sequence of a formula. A formula never reaches into a code span or a code fence. */
const BODY_CHARACTER_PATTERN = /(?:\\[^`]|(?!~~~)[^\\`])/.source;
const MAX_FORMULA_LENGTH = 20_000;

/**
 * Creates a sticky pattern. The body cannot contain `excluded`, so matching takes linear time even with many unclosed
 * formulas.
 */
const createPattern = (opener: string, closer: string, excluded = opener) =>
  new RegExp(`${opener}(?<body>(?:(?!${excluded})${BODY_CHARACTER_PATTERN}){1,${MAX_FORMULA_LENGTH}}?)${closer}`, "y");

const BLANK_LINE = String.raw`\n[ \t>]*\n`;
const TEX_SYNTAX = /\\[a-z]|[\^_={]/i;
/** A word with no operator between it and its neighbour, or text in a script that has no spaces. */
const PROSE_PATTERN =
  /[\p{L}\d*],?\s+\p{L}{2}|\p{L}{2},?\s+[\p{L}\d*]|[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}，；：]/u;

const isProse = (body: string) => PROSE_PATTERN.test(body) && !TEX_SYNTAX.test(body);

function isDollarFormula(body: string): boolean {
  const isPadded = /^\s/.test(body);
  if (isPadded !== /\s$/.test(body)) return false;
  if (isPadded) return TEX_SYNTAX.test(body) || /^ [a-z]( ?[-+*/<>] ?\w)* $/i.test(body);
  // The dollar signs may be in different table cells or clauses, or belong to calls of jQuery.
  return !isProse(body) && !/^[\d.,]+[kKM]? ?[|;]( |\d)|[(["']$(?<!\w')/.test(body);
}

interface FormulaRule {
  pattern: RegExp;
  /** Applies only where the opening delimiter is the first text on its line. */
  startsLine?: boolean;
  isValidBody?: (body: string) => boolean;
}

/** Like a code fence, a formula that is not closed runs to the end of the text, which is still streaming. */
const FORMULA_RULES: FormulaRule[] = [
  { pattern: createPattern(String.raw`\$\$(?=[ \t]*\n)`, String.raw`(?:\$\$|$)`, String.raw`\$\$`), startsLine: true },
  {
    pattern: createPattern(String.raw`\\\[(?=[ \t]*\n)`, String.raw`(?:\\\]|\\?$)`, String.raw`\\\[`),
    startsLine: true,
  },
  {
    pattern: createPattern(String.raw`\\\[`, String.raw`\\\](?=[ \t]*(?:\n|$))`, String.raw`\\[[\]]|\n`),
    startsLine: true,
  },
  {
    pattern: createPattern(String.raw`(?<!\$)\$\$(?!\$)`, String.raw`\$\$(?![$\d])`, String.raw`\$\$|${BLANK_LINE}`),
    isValidBody: (body) => !isProse(body) && /[\p{L}\p{N}]/u.test(body),
  },
  {
    // Words and numbers in escaped brackets, such as a citation, are Markdown.
    pattern: createPattern(String.raw`\\\[`, String.raw`\\\]`, String.raw`\\\[|${BLANK_LINE}`),
    isValidBody: (body) => /^\s|\\[a-z]|[\^={+*/<>]|(?<!\\)_/i.test(body),
  },
  { pattern: createPattern(String.raw`\\\(`, String.raw`(?:\\\)|\\?$)`, String.raw`\\\(|${BLANK_LINE}`) },
  {
    pattern: createPattern(
      String.raw`\\begin\{(?<name>[a-zA-Z]+\*?)\}`,
      String.raw`(?:\\end\{\k<name>\}|$)`,
      String.raw`\\begin\{\k<name>\}`,
    ),
    startsLine: true,
  },
  {
    pattern: createPattern(String.raw`(?<![a-zA-Z\d$])\$`, String.raw`\$(?=th\b|(?![a-zA-Z\d{$]))`, String.raw`[$\n]`),
    isValidBody: isDollarFormula,
  },
];

/** Returns the source of the formula that starts at `index` of `text`, with its delimiters. */
export function matchFormula(text: string, index: number, startsLine: boolean): string | undefined {
  for (const rule of FORMULA_RULES) {
    if (rule.startsLine && !startsLine) continue;
    rule.pattern.lastIndex = index;
    const match = rule.pattern.exec(text);
    if (match && (rule.isValidBody?.(match.groups?.body ?? "") ?? true)) return match[0];
  }
}

export interface ParsedFormula {
  tex: string;
  isDisplay: boolean;
}

/** Strips the delimiters from a result of `matchFormula`. Returns `undefined` if the formula is not closed. */
export function parseFormula(source: string): ParsedFormula | undefined {
  // In a block quote, every line after the first starts with the quote's markers.
  const [, ...lines] = source.split("\n");
  const quoteDepth = Math.min(...lines.map((line) => line.match(/[ \t]*>/gy)?.length ?? 0));
  const unquoted = lines.length > 0 ? source.replace(new RegExp(`\n(?:[ \t]*>){${quoteDepth}}`, "g"), "\n") : source;
  const displayMatch = /^\$\$(.+)\$\$$|^\\\[(.+)\\\]$|^(\\begin.+\\end\{[^}]+\})$/s.exec(unquoted);
  const match = displayMatch ?? /^\$([^$].*)\$$|^\\\((.+)\\\)$/s.exec(unquoted);
  return match ? { tex: match.slice(1).join(""), isDisplay: displayMatch !== null } : undefined;
}
