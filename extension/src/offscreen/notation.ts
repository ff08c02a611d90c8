// Plain-text notation for what typography expresses by position, so that 10⁵ does not become 105.

const NUMBER = /^\d+(?:\.\d+)?$/;
/** Raised text that is no exponent: marks, bracketed citations, and the endings of ordinals. */
const NOT_AN_EXPONENT = /^(?:[™®©℠°*†‡]+|TM|\[.*|st|nd|rd|th)$/s;
const SUBSCRIPT_DIGITS = "₀₁₂₃₄₅₆₇₈₉";

/** Adds parentheses, unless `text` is a number. */
export const formatOperand = (text: string) => (NUMBER.test(text) ? text : `(${text})`);

/** Applies `format` to `text` without its surrounding white space. Blank text is returned unchanged. */
const formatTrimmed = (text: string, format: (trimmed: string) => string) =>
  text.trim() ? text.replace(text.trim(), format) : text;

export const formatSuperscript = (text: string) =>
  formatTrimmed(text, (trimmed) => (NOT_AN_EXPONENT.test(trimmed) ? trimmed : `^${formatOperand(trimmed)}`));

/** Search folds subscript digits, so "CO2" finds CO₂. */
export const formatSubscript = (text: string) =>
  formatTrimmed(text, (trimmed) =>
    /^\d+$/.test(trimmed)
      ? trimmed.replace(/\d/g, (digit) => SUBSCRIPT_DIGITS.charAt(Number(digit)))
      : `_${formatOperand(trimmed)}`,
  );

export const formatStrikethrough = (text: string) => formatTrimmed(text, (trimmed) => `~~${trimmed}~~`);
