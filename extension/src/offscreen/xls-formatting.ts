// What hucre does not report of an XLS workbook: number formats, fonts within a cell, hidden sheets and the date system.
import type { Cell, FontStyle, Sheet, Workbook } from "hucre";
import { type FontRun, listRecords, readSharedStringRuns, readWorkbookStream } from "./xls-records";

const RECORD_TYPES = {
  formula: 0x06,
  date1904: 0x22,
  font: 0x31,
  continue: 0x3c,
  boundSheet: 0x85,
  mulRk: 0xbd,
  xf: 0xe0,
  sst: 0xfc,
  labelSst: 0xfd,
  number: 0x203,
  rk: 0x27e,
  format: 0x41e,
};
const NUMBER_RECORDS = new Set([RECORD_TYPES.number, RECORD_TYPES.rk, RECORD_TYPES.formula, RECORD_TYPES.mulRk]);
const BIFF8 = 0x600;
/** The built-in formats that a file does not define and that change a number's text. */
const BUILT_IN_FORMATS = [
  [9, "0%"],
  [10, "0.00%"],
  [46, "[h]:mm:ss"],
] as const;
const VERTICAL_ALIGNMENTS = [undefined, "superscript", "subscript"] as const;
/** The format numbers its fonts without this index. */
const SKIPPED_FONT_INDEX = 4;

interface WorkbookGlobals {
  dateSystem: "1900" | "1904";
  formatsByXf: (string | undefined)[];
  fonts: FontStyle[];
  runsByString: FontRun[][];
  sheets: { offset: number; isHidden: boolean }[];
}

/** BIFF5 text is in the workbook's code page, so only its ASCII is kept. */
function readFormatCode(body: DataView, isBiff8: boolean): string {
  const bytes = new Uint8Array(body.buffer, body.byteOffset, body.byteLength);
  if (!isBiff8) return String.fromCharCode(...bytes.subarray(3).filter((byte) => byte < 0x80));
  const isUtf16 = body.getUint8(4) & 1;
  return isUtf16 ? new TextDecoder("utf-16le").decode(bytes.subarray(5)) : String.fromCharCode(...bytes.subarray(5));
}

function readGlobals(stream: DataView): WorkbookGlobals {
  const isBiff8 = stream.getUint16(4, true) === BIFF8;
  const codesById = new Map<number, string>(BUILT_IN_FORMATS);
  const formatIds: number[] = [];
  const fonts: FontStyle[] = [];
  const sheets: WorkbookGlobals["sheets"] = [];
  const sstBodies: DataView[] = [];
  let isInSst = false;
  let dateSystem: WorkbookGlobals["dateSystem"] = "1900";
  for (const { type, body } of listRecords(stream, 0)) {
    isInSst = type === RECORD_TYPES.sst || (isInSst && type === RECORD_TYPES.continue);
    if (isInSst) sstBodies.push(body);
    if (type === RECORD_TYPES.format) codesById.set(body.getUint16(0, true), readFormatCode(body, isBiff8));
    if (type === RECORD_TYPES.date1904 && body.getUint16(0, true) === 1) dateSystem = "1904";
    if (type === RECORD_TYPES.xf) formatIds.push(body.getUint16(2, true));
    if (type === RECORD_TYPES.boundSheet)
      sheets.push({ offset: body.getUint32(0, true), isHidden: (body.getUint8(4) & 3) > 0 });
    if (type === RECORD_TYPES.font) {
      fonts.push({ strikethrough: (body.getUint8(2) & 8) > 0, vertAlign: VERTICAL_ALIGNMENTS[body.getUint8(8)] });
    }
  }
  return {
    dateSystem,
    formatsByXf: formatIds.map((id) => codesById.get(id)),
    fonts: fonts.toSpliced(SKIPPED_FONT_INDEX, 0, {}),
    runsByString: sstBodies.length > 0 ? readSharedStringRuns(sstBodies) : [],
    sheets,
  };
}

function readCells(stream: DataView, offset: number, rows: Sheet["rows"], globals: WorkbookGlobals): Map<string, Cell> {
  const cells = new Map<string, Cell>();
  for (const { type, body } of listRecords(stream, offset)) {
    if (type !== RECORD_TYPES.labelSst && !NUMBER_RECORDS.has(type)) continue;
    const [rowIndex, firstColumn] = [body.getUint16(0, true), body.getUint16(2, true)];
    const cellCount = type === RECORD_TYPES.mulRk ? Math.floor(body.byteLength / 6) - 1 : 1;
    for (let index = 0; index < cellCount; index++) {
      const key = `${rowIndex},${firstColumn + index}`;
      const value = rows[rowIndex]?.[firstColumn + index];
      const numFmt = globals.formatsByXf[body.getUint16(4 + 6 * index, true)];
      const runs = type === RECORD_TYPES.labelSst ? globals.runsByString[body.getUint32(6, true)] : undefined;
      if (typeof value === "string" && runs?.length) {
        const richText = [{ start: 0, fontIndex: SKIPPED_FONT_INDEX }, ...runs].map(
          ({ start, fontIndex }, runIndex) => ({
            text: value.slice(start, runs[runIndex]?.start),
            font: globals.fonts[fontIndex],
          }),
        );
        cells.set(key, { value, type: "richText", richText });
      } else if (value !== undefined && numFmt) {
        cells.set(key, { value, type: "number", style: { numFmt } });
      }
    }
  }
  return cells;
}

/** Completes `workbook`, which hucre has read from `bytes`, with the properties that it sets for an XLSX file. */
export function addXlsFormatting(bytes: Uint8Array, workbook: Workbook): void {
  const stream = readWorkbookStream(bytes);
  const globals = readGlobals(stream);
  workbook.dateSystem = globals.dateSystem;
  for (const [index, { offset, isHidden }] of globals.sheets.entries()) {
    const sheet = workbook.sheets[index];
    if (sheet) Object.assign(sheet, { hidden: isHidden, cells: readCells(stream, offset, sheet.rows, globals) });
  }
}
