import { locale, t } from "./i18n";

// Constructing an `Intl` formatter costs far more than using it, so each is created lazily and cached.
function memoize<T>(create: () => T): () => T {
  let instance: T | undefined;
  return () => (instance ??= create());
}

const createNumberFormatGetter = (options?: Intl.NumberFormatOptions) =>
  memoize(() => new Intl.NumberFormat(locale, options));
const createDateFormatGetter = (options: Intl.DateTimeFormatOptions) =>
  memoize(() => new Intl.DateTimeFormat(locale, options));

const getPlainFormat = createNumberFormatGetter();
const getShortFormat = createNumberFormatGetter({ maximumFractionDigits: 1 });
const getCompactFormat = createNumberFormatGetter({ notation: "compact", maximumFractionDigits: 1 });
const USD_OPTIONS = { style: "currency", currency: "USD", currencyDisplay: "narrowSymbol" } as const;
const getCurrencyFormat = createNumberFormatGetter(USD_OPTIONS);
const getSubCentFormat = createNumberFormatGetter({ ...USD_OPTIONS, maximumSignificantDigits: 2 });
const getDateFormat = createDateFormatGetter({ dateStyle: "medium" });
const getDateTimeFormat = createDateFormatGetter({ dateStyle: "medium", timeStyle: "short" });
const getRelativeTimeFormat = memoize(() => new Intl.RelativeTimeFormat(locale, { numeric: "auto" }));

export const formatNumber = (value: number): string => getPlainFormat().format(value);

/** Formats `value` in compact notation: 128K, 1.2M. */
export const formatCompact = (value: number): string => getCompactFormat().format(value);

/** Formats `value` as US dollars. An amount under one cent has two significant digits. */
export const formatCost = (value: number): string =>
  (value > 0 && value < 0.01 ? getSubCentFormat : getCurrencyFormat)().format(value);

export function formatBytes(bytes: number): string {
  const units = ["B", "KB", "MB", "GB", "TB"];
  const unitIndex = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${getShortFormat().format(bytes / 1024 ** unitIndex)} ${units[unitIndex]}`;
}

export function formatDuration(durationMs: number): string {
  return durationMs < 1000 ? `${Math.round(durationMs)} ms` : `${getShortFormat().format(durationMs / 1000)} s`;
}

export const formatDateTime = (time: number | Date): string => getDateTimeFormat().format(time);

/** Formats `time` as "5 minutes ago" or "in 2 days" within a week of now, and as a date otherwise. */
export function formatRelative(time: number): string {
  const minutes = Math.round((time - Date.now()) / 60_000);
  const hours = Math.round(minutes / 60);
  const days = Math.round(hours / 24);
  if (minutes === 0) return time > Date.now() ? getRelativeTimeFormat().format(0, "second") : t("uiJustNow");
  if (Math.abs(minutes) < 60) return getRelativeTimeFormat().format(minutes, "minute");
  if (Math.abs(hours) < 24) return getRelativeTimeFormat().format(hours, "hour");
  return Math.abs(days) < 7 ? getRelativeTimeFormat().format(days, "day") : getDateFormat().format(time);
}
