import Turndown from "turndown";
import { formatStrikethrough, formatSubscript, formatSuperscript } from "./notation";
import { collapseWhitespace, formatCell, formatTable } from "./table";

const MAX_SPAN = 100;

/** Converts `root` to Markdown for a model or a search index: nothing is escaped, and an image becomes its alt text. */
export function toMarkdown(root: HTMLElement): string {
  const turndown = new Turndown({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" });
  turndown.escape = (text) => text;
  turndown.addRule("image", { filter: "img", replacement: (_, image) => image.getAttribute("alt") ?? "" });
  turndown.addRule("link", {
    filter: (node) => node.nodeName === "A" && node.hasAttribute("href"),
    replacement: (text, link) => text.trim() && `[${collapseWhitespace(text)}](${link.getAttribute("href")})`,
  });
  addNotationRules(turndown);
  addTableRules(turndown);
  flattenFractions(root);
  splitRenumberedLists(root);
  return turndown.turndown(root);
}

/** Rewrites `3<sup>1</sup>/<sub>2</sub>` as "3 1/2", since its numerator is no exponent. */
function flattenFractions(root: HTMLElement): void {
  for (const denominator of root.querySelectorAll("sup + sub")) {
    const [numerator, slash] = [denominator.previousElementSibling, denominator.previousSibling];
    const text = [numerator, slash, denominator].map((node) => node?.textContent).join("");
    if (!numerator || slash?.previousSibling !== numerator || !/^\d+[/⁄]\d+$/.test(text)) continue;
    const separator = /\d$/.test(numerator.previousSibling?.textContent ?? "") ? " " : "";
    numerator.remove();
    slash.remove();
    denominator.replaceWith(separator + text.replace("⁄", "/"));
  }
}

/** Turndown counts up from a list's `start`, so each item with any other number begins a list of its own. */
function splitRenumberedLists(root: HTMLElement): void {
  for (const list of root.querySelectorAll<HTMLOListElement>("ol[reversed], ol:has(> li[value])")) {
    const items = [...list.querySelectorAll<HTMLLIElement>(":scope > li")];
    let nextNumber = list.reversed && !list.hasAttribute("start") ? items.length : list.start;
    let lastList = list;
    for (const item of items) {
      const number = item.hasAttribute("value") ? item.value : nextNumber;
      if (lastList === list || list.reversed || number !== nextNumber) {
        const newList = Object.assign(list.ownerDocument.createElement("ol"), { start: number });
        lastList.after(newList);
        lastList = newList;
      }
      lastList.append(item);
      nextNumber = number + (list.reversed ? -1 : 1);
    }
  }
}

const isAligned = (node: HTMLElement, tag: string, alignment: string) =>
  node.nodeName === tag || (node.nodeName === "SPAN" && node.style.verticalAlign === alignment);

function addNotationRules(turndown: Turndown): void {
  turndown.addRule("superscript", {
    filter: (node) => isAligned(node, "SUP", "super"),
    replacement: formatSuperscript,
  });
  turndown.addRule("subscript", { filter: (node) => isAligned(node, "SUB", "sub"), replacement: formatSubscript });
  turndown.addRule("strikethrough", {
    filter: (node) =>
      /^(S|DEL|STRIKE)$/.test(node.nodeName) ||
      (node.nodeName === "SPAN" && node.style.textDecorationLine.includes("line-through")),
    replacement: formatStrikethrough,
  });
}

/** A table that contains another table is treated as layout, and its content is converted as blocks. */
function addTableRules(turndown: Turndown): void {
  const texts = new Map<Node, string>();
  const isLayoutByTable = new Map<Element | null, boolean>();
  const isInDataTable = (node: Element) => {
    const table = node.closest("table");
    if (!isLayoutByTable.has(table)) isLayoutByTable.set(table, !table || table.querySelector("table") !== null);
    return !isLayoutByTable.get(table);
  };
  turndown.addRule("cell", {
    filter: (node) => /^T[DH]$/.test(node.nodeName) && isInDataTable(node),
    replacement(text, cell) {
      texts.set(cell, formatCell(text));
      return "";
    },
  });
  turndown.addRule("table", {
    filter: (node) => node.nodeName === "TABLE" && isInDataTable(node),
    replacement(caption, table) {
      const markdown = formatTable(buildCellGrid(table as HTMLTableElement, texts));
      return markdown ? `\n\n${caption.trim()}\n\n${markdown}\n\n` : caption;
    },
  });
}

/** A cell that spans rows is repeated in each, so that every row can be read alone. */
function buildCellGrid(table: HTMLTableElement, texts: Map<Node, string>): string[][] {
  const sourceRows = [...table.rows];
  const rows = sourceRows.map((): string[] => []);
  sourceRows.forEach((row, rowIndex) => {
    let columnIndex = 0;
    for (const cell of row.cells) {
      while (rows[rowIndex]?.[columnIndex] !== undefined) columnIndex++;
      const width = Math.min(cell.colSpan, MAX_SPAN);
      for (const spannedRow of rows.slice(rowIndex, rowIndex + Math.min(cell.rowSpan || 1, MAX_SPAN))) {
        for (let column = 0; column < width; column++)
          spannedRow[columnIndex + column] = column ? "" : (texts.get(cell) ?? "");
      }
    }
  });
  return rows;
}
