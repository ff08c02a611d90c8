// OpenDocument spreadsheets. hucre omits the rows of groups and print titles, and the formats in styles.xml.
import type { FileEntry } from "@zip.js/zip.js/lib/zip-core-custom.js";
import type { CellValue } from "hucre";
import { formatStrikethrough, formatSubscript, formatSuperscript } from "./notation";
import { createSizeError, MAX_CELL_COUNT, type Sheet, TIME_EPOCH_MS, type Workbook } from "./workbook";
import { findChild, findDescendants } from "./xml";
import { parseXmlEntries } from "./xml-entries";

const NAMESPACE_PREFIX = "urn:oasis:names:tc:opendocument:xmlns:";
const ROW_CONTAINERS = new Set(["table-header-rows", "table-row-group", "table-rows"]);
const WHITESPACE_ELEMENTS = new Set(["s", "tab", "line-break"]);

const getAttribute = (element: Element | undefined, prefix: string, name: string) =>
  element?.getAttributeNS(`${NAMESPACE_PREFIX}${prefix}:1.0`, name) ?? "";

const getCount = (element: Element, name: string) =>
  Math.max(1, parseInt(getAttribute(element, "table", name), 10) || 1);

/** `parent.children` would allocate a live collection for every cell. */
function listChildren(parent: Element | undefined): Element[] {
  const children: Element[] = [];
  for (let element = parent?.firstElementChild; element; element = element.nextElementSibling) children.push(element);
  return children;
}

/** A document's automatic styles, by name. */
type StylesByName = ReadonlyMap<string, Element>;

function getText(element: Element, styles: StylesByName): string {
  if (WHITESPACE_ELEMENTS.has(element.localName)) return " ";
  const getChildText = (node: Node) => (node instanceof Element ? getText(node, styles) : node.textContent);
  const text = element.firstElementChild ? Array.from(element.childNodes, getChildText).join("") : element.textContent;
  if (element.localName !== "span") return text;
  const properties = findChild(styles.get(getAttribute(element, "text", "style-name")), "text-properties");
  const position = getAttribute(properties, "style", "text-position");
  if (/^(super|[1-9])/.test(position)) return formatSuperscript(text);
  if (/^(sub|-)/.test(position)) return formatSubscript(text);
  return /^(none)?$/.test(getAttribute(properties, "style", "text-line-through-style"))
    ? text
    : formatStrikethrough(text);
}

/** Returns the value of `cell`, and the part of its format that its displayed text shows. */
function readCell(cell: Element, styles: StylesByName): [value: CellValue, numberFormat?: string] {
  const getValue = (name: string) => getAttribute(cell, "office", name);
  const paragraphs = listChildren(cell).filter(({ localName }) => localName === "p");
  const text = paragraphs.map((paragraph) => getText(paragraph, styles)).join(" ") || getValue("string-value");
  const number = Number(getValue("value"));
  switch (getValue("value-type")) {
    case "percentage":
      return [number, "0%"];
    case "currency":
      return [number, `[$${text.replace(/[\d\s.,'’()+−-]/g, "") || getValue("currency")}]`];
    case "float":
      return [number, /^0\d+$/.test(text) ? "0".repeat(text.length) : /%$|\p{Sc}/u.exec(text)?.[0]];
    case "boolean":
      return [getValue("boolean-value") === "true"];
    case "date":
      // A time without a zone would be parsed as local.
      return [new Date(getValue("date-value").replace(/T[\d:.]+$/, "$&Z"))];
    case "time": {
      const [, sign, hours, minutes, seconds] = /^(-?)PT(\d+)H(\d+)M([\d.]+)S$/.exec(getValue("time-value")) ?? [];
      const totalSeconds = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
      return hours ? [new Date(TIME_EPOCH_MS + totalSeconds * (sign ? -1000 : 1000)), "[h]"] : [text];
    }
    default:
      return [text || null];
  }
}

function* listRows(parent: Element): Generator<Element> {
  for (const element of listChildren(parent)) {
    if (element.localName === "table-row") yield element;
    else if (ROW_CONTAINERS.has(element.localName)) yield* listRows(element);
  }
}

/** Empty cells and rows are repeated to the sheet's edge, so only those before a value are expanded. */
function readSheet(table: Element, styles: StylesByName): Sheet {
  const rows: Sheet["rows"] = [];
  const merges: Sheet["merges"] = [];
  const formatRows: (string | undefined)[][] = [];
  let rowEnd = 0;
  let columnCount = 0;
  for (const row of listRows(table)) {
    const startRow = rowEnd;
    rowEnd += getCount(row, "number-rows-repeated");
    const values: CellValue[] = [];
    const formats: (string | undefined)[] = [];
    let columnEnd = 0;
    for (const cell of listChildren(row)) {
      const startCol = columnEnd;
      columnEnd += getCount(cell, "number-columns-repeated");
      const [value, format] = cell.localName === "table-cell" ? readCell(cell, styles) : [null];
      if (value === null) continue;
      columnCount = Math.max(columnCount, columnEnd);
      if (rowEnd * columnCount > MAX_CELL_COUNT) throw createSizeError();
      values.length = formats.length = columnEnd;
      values.fill(value, startCol);
      formats.fill(format, startCol);
      const endRow = startRow + getCount(cell, "number-rows-spanned") - 1;
      if (endRow > startRow) merges.push({ startRow, endRow, startCol, endCol: startCol });
    }
    while (values.length > 0 && rows.length < rowEnd) {
      formatRows.push(formats);
      rows.push(rows.length < startRow ? [] : values);
    }
  }
  const properties = findChild(styles.get(getAttribute(table, "table", "style-name")), "table-properties");
  return {
    name: getAttribute(table, "table", "name"),
    isHidden: getAttribute(properties, "table", "display") === "false",
    rows,
    merges,
    timeEpochMs: TIME_EPOCH_MS,
    getNumberFormat: (rowIndex, columnIndex) => formatRows[rowIndex]?.[columnIndex],
  };
}

export const isOds = (entries: FileEntry[]) => entries.some(({ filename }) => filename === "content.xml");

export async function readOds(entries: FileEntry[]): Promise<Workbook> {
  const rejectAsDamaged = (): never => {
    throw new Error("It is damaged or has a password. Save it again as a plain .ods file.");
  };
  const parts = await parseXmlEntries(entries, /^(content|meta)\.xml$/, rejectAsDamaged);
  const content = parts.get("content.xml");
  const spreadsheet = findChild(findChild(content?.documentElement, "body"), "spreadsheet");
  if (!spreadsheet || findDescendants(content, "parsererror").length > 0) return rejectAsDamaged();
  const styleElements = listChildren(findChild(content?.documentElement, "automatic-styles"));
  const styles = new Map(styleElements.map((style) => [getAttribute(style, "style", "name"), style]));
  const tables = listChildren(spreadsheet).filter(({ localName }) => localName === "table");
  return {
    title: findDescendants(parts.get("meta.xml"), "title")[0]?.textContent ?? "",
    sheets: tables.map((table) => readSheet(table, styles)),
  };
}
