// Converts a Word document's text, headings, lists, links, tables, equations and notes to Markdown, through HTML.
import { listZipEntries } from "../ui/zip";
import { createListCounter } from "./docx-lists";
import { removeHiddenText, WordStyles } from "./docx-styles";
import { getSymbolText } from "./docx-symbols";
import { formatWordEquation } from "./equations";
import { toMarkdown } from "./markdown";
import { type DocumentSource, type ExtractedDocument, getBytes } from "./source";
import { findChild, findDescendants, getLocalAttribute, getPropertyValue } from "./xml";
import { parseXmlEntries } from "./xml-entries";

const PART_NAME_PATTERN =
  /^(word\/(document|footnotes|endnotes|styles|numbering)\.xml|word\/_rels\/document\.xml\.rels|docProps\/core\.xml)$/;
const HTML_TAGS: Record<string, string> = { tbl: "table", tr: "tr", tc: "td", br: "br", cr: "br" };
const ALIGNMENT_TAGS: Record<string, string> = { superscript: "sup", subscript: "sub" };
/** Formatting, text that was deleted or moved away, ruby annotations, and second copies of text boxes. */
const SKIPPED_ELEMENTS = new Set(["pPr", "rPr", "del", "moveFrom", "rt", "Fallback"]);

const getNoteKey = (kind: string, note: Element | null) => `${kind} ${getLocalAttribute(note ?? undefined, "id")}`;

export async function readDocx(source: DocumentSource): Promise<ExtractedDocument> {
  const parts = await readParts(new Blob([getBytes(source)]));
  const mainPart = parts.get("word/document.xml");
  if (!mainPart || findDescendants(mainPart, "parsererror").length)
    throw new Error("It is not a Word document, or is damaged. Save it again.");
  const relationships = findDescendants(parts.get("word/_rels/document.xml.rels"), "Relationship");
  const links = new Map(
    relationships.map((link) => [getLocalAttribute(link, "Id"), getLocalAttribute(link, "Target")]),
  );
  const styles = new WordStyles(parts.get("word/styles.xml"));
  const getNextListLabel = createListCounter(parts.get("word/numbering.xml"));
  const noteNumbers = new Map<string, number>();
  const page = document.implementation.createHTMLDocument();
  const appendElement = (parent: HTMLElement, tag: string) => parent.appendChild(page.createElement(tag));

  function createParagraph(sourceElement: Element, target: HTMLElement): HTMLElement {
    const format = findChild(sourceElement, "pPr");
    const styleId = getPropertyValue(format, "pStyle");
    const style = styles.getStyle(styleId);
    // A style's id is in the author's language, but its name is always English.
    const styleName = getPropertyValue(style, "name") ?? styleId ?? "";
    const heading = /^(?:title|heading ?([1-6]))$/i.exec(styleName);
    const [directNumbering, styleNumbering] = [findChild(format, "numPr"), findChild(findChild(style, "pPr"), "numPr")];
    const [listId, depth] = ["numId", "ilvl"].map(
      (name) => getPropertyValue(directNumbering, name) ?? getPropertyValue(styleNumbering, name),
    );
    // List 0 takes a paragraph out of its style's list.
    const isItem =
      !heading && listId !== "0" && (directNumbering || styleNumbering || /^list (bullet|number)/i.test(styleName));
    const label = getNextListLabel(listId, Number(depth ?? 0)) ?? (isItem && "-");
    const block = appendElement(target, heading ? `h${heading[1] ?? 1}` : "p");
    if (label) block.append(`${label} `);
    return block;
  }

  /** Adjacent runs with the same formatting share an element, since Word splits text into runs arbitrarily. */
  function getRunContainer(run: Element, target: HTMLElement): HTMLElement {
    if (!findChild(run, "t")) return target;
    const isStrikethrough = styles.isEnabled(run, "strike") || styles.isEnabled(run, "dstrike");
    const tag = ALIGNMENT_TAGS[styles.getValue(run, "vertAlign") ?? ""] ?? (isStrikethrough && "s");
    if (!tag) return target;
    return target.lastChild?.nodeName === tag.toUpperCase()
      ? (target.lastChild as HTMLElement)
      : appendElement(target, tag);
  }

  /** `kind` is "footnote" or "endnote". Notes are numbered in the order of their references. */
  function formatNoteLabel(kind: string, note: Element | null): string {
    const key = getNoteKey(kind, note);
    if (!noteNumbers.has(key)) noteNumbers.set(key, noteNumbers.size + 1);
    return `[^${noteNumbers.get(key)}]`;
  }

  /** A note is skipped if its reference is hidden or deleted. */
  function isSkipped(sourceElement: Element): boolean {
    const name = sourceElement.localName;
    if (name === "footnote" || name === "endnote") return !noteNumbers.has(getNoteKey(name, sourceElement));
    return SKIPPED_ELEMENTS.has(name);
  }

  function createContainer(sourceElement: Element, target: HTMLElement): HTMLElement {
    if (sourceElement.localName === "p") return createParagraph(sourceElement, target);
    if (sourceElement.localName === "r") return getRunContainer(sourceElement, target);
    const tag = sourceElement.localName === "hyperlink" ? "a" : HTML_TAGS[sourceElement.localName];
    if (!tag) return target;
    const element = appendElement(target, tag);
    const href = tag === "a" && links.get(getLocalAttribute(sourceElement, "id"));
    if (href) element.setAttribute("href", href);
    if (tag === "td")
      element.setAttribute("colspan", getPropertyValue(findChild(sourceElement, "tcPr"), "gridSpan") ?? "1");
    return element;
  }

  /** A cell that continues a vertical merge is empty, so it gets the text of the cell above it. */
  function fillMergedCell(sourceElement: Element, cell: HTMLElement): void {
    const merge = findChild(findChild(sourceElement, "tcPr"), "vMerge");
    if (!merge || getLocalAttribute(merge, "val") === "restart") return;
    const getColumn = (otherCell: Element | null): number =>
      otherCell ? (otherCell as HTMLTableCellElement).colSpan + getColumn(otherCell.previousElementSibling) : 0;
    const cellsAbove = [...(cell.parentElement?.previousElementSibling?.children ?? [])];
    const cellAbove = cellsAbove.find((otherCell) => getColumn(otherCell) === getColumn(cell));
    if (cellAbove) cell.replaceChildren(...cellAbove.cloneNode(true).childNodes);
  }

  function convertChildren(sourceElement: Element, target: HTMLElement): void {
    for (let node = sourceElement.firstElementChild; node; node = node.nextElementSibling) {
      const name = node.localName;
      const [, noteKind = "", isReference] = /^(footnote|endnote)Ref(erence)?$/.exec(name) ?? [];
      if (name === "t") target.append(node.textContent);
      else if (name === "tab") target.append(" ");
      else if (name === "noBreakHyphen") target.append("-");
      else if (name === "sym") target.append(getSymbolText(node));
      else if (name === "oMath" || name === "oMathPara") target.append(formatWordEquation(node));
      else if (isReference) target.append(formatNoteLabel(noteKind, node));
      else if (noteKind) target.append(`${formatNoteLabel(noteKind, node.closest(noteKind))}: `);
      else if (!isSkipped(node)) {
        const element = createContainer(node, target);
        convertChildren(node, element);
        if (name === "tc") fillMergedCell(node, element);
      }
    }
  }

  for (const part of [mainPart, parts.get("word/footnotes.xml"), parts.get("word/endnotes.xml")]) {
    if (!part) continue;
    removeHiddenText(part, styles);
    convertChildren(part.documentElement, page.body);
  }
  page.body.normalize();
  return {
    title: findDescendants(parts.get("docProps/core.xml"), "title")[0]?.textContent ?? "",
    markdown: toMarkdown(page.body),
  };
}

async function readParts(zip: Blob): Promise<Map<string, Document>> {
  const throwReadError = (): never => {
    throw new Error("It is damaged or has a password. Save it again as a plain .docx file.");
  };
  return parseXmlEntries(await listZipEntries(zip).catch(throwReadError), PART_NAME_PATTERN, throwReadError);
}
