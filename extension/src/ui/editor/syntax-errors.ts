// Finds the first syntax error of a userscript. The editor's own grammar recovers from errors and accepts too much.
import { parse, type Token, tokTypes } from "acorn";
import { t } from "../i18n";

export interface SyntaxDiagnostic {
  /** The offset in the source. */
  offset: number;
  message: string;
}

const OPENING_BRACKETS = new Set([tokTypes.braceL, tokTypes.dollarBraceL, tokTypes.parenL, tokTypes.bracketL]);
const CLOSING_BRACKETS = new Set([tokTypes.braceR, tokTypes.parenR, tokTypes.bracketR]);

const WRAPPER_START = "async()=>{";

/** Parses `source` as the body of an async function, which is how a script runs. */
export function findSyntaxError(source: string): SyntaxDiagnostic | undefined {
  const openBrackets: Token[] = [];
  /** The offset of a closing bracket that would end the wrapper. */
  let unmatchedOffset: number | undefined;
  function trackBracket(token: Token) {
    const offset = token.start - WRAPPER_START.length;
    if (offset < 0 || offset >= source.length) return;
    if (OPENING_BRACKETS.has(token.type)) openBrackets.push(token);
    else if (CLOSING_BRACKETS.has(token.type) && !openBrackets.pop()) unmatchedOffset ??= offset;
  }
  const program = `${WRAPPER_START}${source.replace(/^#!/, "//")}\n}`;
  const error = tryParse(program, trackBracket);
  if (unmatchedOffset !== undefined) return { offset: unmatchedOffset, message: t("uiEditorUnmatched") };
  if (!error) return undefined;
  const [offset, bracket] = [error.pos - WRAPPER_START.length, openBrackets.at(-1)];
  if (offset >= source.length && bracket) {
    const message = t("uiEditorUnclosed", program.slice(bracket.start, bracket.end));
    return { offset: bracket.start - WRAPPER_START.length, message };
  }
  // Acorn appends "(line:column)".
  const cause = error.message.replace(/ \(\d+:\d+\)$/, "");
  return { offset: Math.min(offset, source.trimEnd().length), message: t("uiEditorSyntaxError", cause) };
}

function tryParse(program: string, onToken: (token: Token) => void): (SyntaxError & { pos: number }) | undefined {
  try {
    parse(program, { ecmaVersion: "latest", onToken });
  } catch (error) {
    if (!(error instanceof SyntaxError && "pos" in error)) throw error;
    return error as SyntaxError & { pos: number };
  }
}
