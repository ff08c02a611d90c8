// Parsers for form input.
import { FieldError } from "../errors";
import { t } from "../i18n";
import type { KeyValuePair } from "./key-value-editor";

const UNIT_MULTIPLIERS: Record<string, number> = { k: 1e3, m: 1e6, 万: 1e4, 亿: 1e8 };

/**
 * Accepts "200000", "200,000", "200 000", "200k", "1.5M" and "1,5M". Returns `undefined` for empty input, and throws
 * `validationError` for invalid input.
 */
export function parseTokenCount(rawInput: string, validationError: Error): number | undefined {
  const text = rawInput.normalize("NFKC").trim().toLowerCase();
  if (!text) return;
  const [, mantissa, unit = ""] = /^(\d+(?:\.\d+|,\d{1,2})?) ?([km万亿])$/.exec(text) ?? [];
  const isInteger = /^(\d+|\d{1,3}([,._ ’']\d{2,3})*[,._ ’']\d{3})$/.test(text);
  const tokenCount = isInteger
    ? Number(text.replace(/\D/g, ""))
    : Math.round(Number(mantissa?.replace(",", ".")) * (UNIT_MULTIPLIERS[unit] ?? 1));
  if (!Number.isSafeInteger(tokenCount)) throw validationError;
  return tokenCount;
}

/** Converts the pairs of the `headers` field to an object, omitting empty rows. Throws on a duplicate name. */
export function parseHeaders(pairs: KeyValuePair[]): Record<string, string> {
  const nonEmptyPairs = pairs.filter(([name, value]) => name.trim() || value.trim());
  const names = nonEmptyPairs.map(([name]) => name.trim().toLowerCase());
  const duplicateName = names.find((name, index) => name && names.indexOf(name) !== index);
  if (duplicateName) throw new FieldError("headers", t("uiRepeatedHeader", duplicateName));
  return Object.fromEntries(nonEmptyPairs.map(([name, value]) => [name.trim(), value]));
}
