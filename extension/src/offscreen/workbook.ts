// What the readers of XLSX, XLS and ODS have in common.
import type { CellValue, MergeRange } from "hucre";
import { MAX_EXPANDED_MB } from "./source";

/** In one sheet's used range, empty cells included. */
export const MAX_CELL_COUNT = 5_000_000;
/** The default of `Sheet.timeEpochMs`. */
export const TIME_EPOCH_MS = Date.UTC(1899, 11, 31);

export interface Sheet {
  name: string;
  isHidden: boolean;
  /** Each row may be sparse. */
  rows: CellValue[][];
  merges: MergeRange[];
  /** The date that a time of day or a duration in `rows` is counted from. */
  timeEpochMs: number;
  /** Returns a cell's number format in Excel's notation. */
  getNumberFormat(rowIndex: number, columnIndex: number): string | undefined;
}

export interface Workbook {
  title: string;
  sheets: Sheet[];
}

export function createSizeError(): Error {
  const cellCount = MAX_CELL_COUNT.toLocaleString("en");
  return new Error(`A sheet may span at most ${cellCount} cells, and ${MAX_EXPANDED_MB} MB when expanded. Split it.`);
}
