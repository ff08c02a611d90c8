// XLSX, XLS and ODS workbooks: a Markdown table of values for each sheet.
import { type Cell, type CellValue, EncryptedFileError, type Sheet as ExcelSheet, read } from "hucre";
import { listZipEntries } from "../ui/zip";
import { formatStrikethrough, formatSubscript, formatSuperscript } from "./notation";
import { isOds, readOds } from "./ods";
import { type DocumentSource, type ExtractedDocument, getBytes, MAX_EXPANDED_MB } from "./source";
import { formatCell, formatTable } from "./table";
import { createSizeError, MAX_CELL_COUNT, type Sheet, TIME_EPOCH_MS, type Workbook } from "./workbook";
import { addXlsFormatting } from "./xls-formatting";
import { isCompoundFile } from "./xls-records";

const HEADER_SEARCH_ROW_COUNT = 20;
const MAC_TIME_EPOCH_MS = Date.UTC(1904, 0, 1);
const DAY_MS = 86_400_000;
const LAST_DAY_OF_FEBRUARY_1900_MS = Date.UTC(1900, 1, 28);
const DURATION_FORMAT_PATTERN = /\[(h+|m+|s+)\]/i;
const READ_OPTIONS = { readStyles: true, maxTotalCells: MAX_CELL_COUNT, maxDecompressedBytes: MAX_EXPANDED_MB << 20 };

export async function readSpreadsheet(source: DocumentSource): Promise<ExtractedDocument> {
  const bytes = getBytes(source);
  const zipEntries = isCompoundFile(bytes) ? [] : await listZipEntries(new Blob([bytes])).catch(throwReadError);
  const { title, sheets } = await (isOds(zipEntries) ? readOds(zipEntries) : readExcel(bytes).catch(throwReadError));
  return { title, markdown: sheets.map(formatSheet).filter(Boolean).join("\n\n") };
}

async function readExcel(bytes: Uint8Array): Promise<Workbook> {
  const workbook = await read(bytes, READ_OPTIONS);
  if (isCompoundFile(bytes)) addXlsFormatting(bytes, workbook);
  if (workbook.dateSystem !== "1904") await correctLongDurations(bytes, workbook.sheets);
  const sheets = workbook.sheets.map(
    ({ name, hidden, veryHidden, rows, cells, merges = [] }): Sheet => ({
      name,
      isHidden: Boolean(hidden || veryHidden),
      rows: rows.map((row, rowIndex) =>
        row.map((value, columnIndex) => getCellText(cells?.get(`${rowIndex},${columnIndex}`)) ?? value),
      ),
      merges,
      timeEpochMs: workbook.dateSystem === "1904" ? MAC_TIME_EPOCH_MS : TIME_EPOCH_MS,
      getNumberFormat: (rowIndex, columnIndex) => cells?.get(`${rowIndex},${columnIndex}`)?.style?.numFmt,
    }),
  );
  return { title: workbook.properties?.title ?? "", sheets };
}

/**
 * The 1900 date system counts a 29 February 1900, which hucre drops, so a duration of 60 days or more loses a day. The
 * 1904 system has no such day, so these cells are read again in it.
 */
async function correctLongDurations(bytes: Uint8Array, sheets: ExcelSheet[]): Promise<void> {
  let exactSheets: ExcelSheet[] | undefined;
  for (const [sheetIndex, { rows, cells }] of sheets.entries()) {
    for (const [rowIndex, row] of rows.entries()) {
      for (const [columnIndex, value] of row.entries()) {
        if (!(value instanceof Date) || value.getTime() < LAST_DAY_OF_FEBRUARY_1900_MS) continue;
        if (!DURATION_FORMAT_PATTERN.test(cells?.get(`${rowIndex},${columnIndex}`)?.style?.numFmt ?? "")) continue;
        exactSheets ??= (await read(bytes, { ...READ_OPTIONS, dateSystem: "1904" })).sheets;
        const elapsedMs = Number(exactSheets[sheetIndex]?.rows[rowIndex]?.[columnIndex]) - MAC_TIME_EPOCH_MS;
        row[columnIndex] = new Date(TIME_EPOCH_MS + elapsedMs);
      }
    }
  }
}

/** The text of a cell whose plain value would lose something: rich text, or a formula with no saved result. */
function getCellText(cell: Cell | undefined): string | undefined {
  if (cell?.formula && cell.value === null) return `=${cell.formula}`;
  const runTexts = cell?.richText?.map(({ text, font }) => {
    if (font?.vertAlign) return font.vertAlign === "superscript" ? formatSuperscript(text) : formatSubscript(text);
    return font?.strikethrough ? formatStrikethrough(text) : text;
  });
  return runTexts?.join("");
}

function throwReadError(error: Error): never {
  // The library also reports a truncated XLS file as encrypted.
  if (error instanceof EncryptedFileError)
    throw new Error("It has a password or is damaged. Save a copy without a password.");
  if (/\blimit\b|exceed|maxTotalCells|maxDecompressedBytes/i.test(error.message)) throw createSizeError();
  throw new Error(`It is not a spreadsheet, or is damaged (${error.message}). Save it again.`);
}

function formatSheet({ name, isHidden, rows: values, merges, timeEpochMs, getNumberFormat }: Sheet): string {
  const grid = values.map((row, rowIndex) =>
    row.map((value, columnIndex) =>
      value === null ? "" : formatValue(value, timeEpochMs, getNumberFormat(rowIndex, columnIndex)),
    ),
  );
  // A cell that spans rows is repeated in each, so that every row can be read alone.
  for (const { startRow, endRow, startCol } of merges) {
    const text = grid[startRow]?.[startCol] ?? "";
    for (const row of grid.slice(startRow + 1, endRow + 1)) if (row.some(Boolean)) row[startCol] = text;
  }
  const usedColumns = new Set<number>();
  for (const row of grid) for (const [columnIndex, text] of row.entries()) if (text) usedColumns.add(columnIndex);
  const columns = [...usedColumns].sort((left, right) => left - right);
  const rows = grid.filter((row) => row.some(Boolean)).map((row) => columns.map((index) => row[index] ?? ""));
  if (rows.length === 0) return "";
  // The header is the first row with more than half the maximum cell count. Rows above it are titles and notes.
  const cellCounts = rows.slice(0, HEADER_SEARCH_ROW_COUNT).map((row) => row.filter(Boolean).length);
  const headerIndex = cellCounts.findIndex((count) => 2 * count > Math.max(...cellCounts));
  const titles = rows.slice(0, headerIndex).map((row) => row.filter(Boolean).join(" | ").replace(/^#/, "\\#"));
  const heading = `## ${formatCell(name)}${isHidden ? " (hidden)" : ""}`;
  return [heading, ...titles, formatTable(rows.slice(headerIndex))].join("\n\n");
}

function formatValue(value: NonNullable<CellValue>, timeEpochMs: number, numberFormat = ""): string {
  if (typeof value === "boolean") return value ? "TRUE" : "FALSE";
  if (typeof value === "number") return formatNumber(value, numberFormat);
  if (value instanceof Date) return formatDate(value, timeEpochMs, numberFormat);
  return formatCell(value);
}

/** With every digit, whatever the cell displays. The format adds only a percent sign, a currency or leading zeros. */
function formatNumber(value: number, numberFormat: string): string {
  // A spreadsheet computes with 15 significant digits.
  const formatDigits = (number: number) =>
    String(Number.isSafeInteger(number) ? number : Number(number.toPrecision(15)));
  if (numberFormat.replace(/"[^"]*"|[\\_*]./g, "").includes("%")) return `${formatDigits(value * 100)}%`;
  if (/^00+$/.test(numberFormat) && Number.isInteger(value) && value >= 0) {
    return formatDigits(value).padStart(numberFormat.length, "0");
  }
  // In "[$€-407]" the currency is "€", and "[$-407]" names only a locale.
  const [, bracketed, code, symbol] =
    /\[\$([^\]-]*)[^\]]*\]|" ?([A-Z]{3}) ?"|(\p{Sc})/u.exec(numberFormat.replace(/[_*]./g, "")) ?? [];
  return formatCell(`${formatDigits(value)} ${bracketed ?? code ?? symbol ?? ""}`);
}

/** In ISO 8601 order. A spreadsheet has no time zone, and the readers give its dates as UTC. */
function formatDate(date: Date, timeEpochMs: number, numberFormat: string): string {
  const elapsedMs = date.getTime() - timeEpochMs;
  if (Number.isNaN(elapsedMs)) return "#VALUE!";
  if (Math.abs(elapsedMs) < DAY_MS || DURATION_FORMAT_PATTERN.test(numberFormat)) {
    return (elapsedMs < 0 ? "-" : "") + formatTime(Math.round(Math.abs(elapsedMs) / 1000));
  }
  const rounded = new Date(Math.round(date.getTime() / 1000) * 1000);
  return rounded
    .toISOString()
    .replace(/(T00:00)?(:00)?\.000Z$/, "")
    .replace("T", " ");
}

function formatTime(totalSeconds: number): string {
  const [hours, minutes, seconds] = [totalSeconds / 3600, (totalSeconds / 60) % 60, totalSeconds % 60];
  const parts = seconds ? [hours, minutes, seconds] : [hours, minutes];
  return parts.map((part) => String(Math.floor(part)).padStart(2, "0")).join(":");
}
