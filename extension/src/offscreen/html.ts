import { isProbablyReaderable, Readability } from "@mozilla/readability";
import { formatMathMl } from "./equations";
import { toMarkdown } from "./markdown";
import { type DocumentSource, type ExtractedDocument, getBytes } from "./source";

/** A ruby annotation would split the word that it annotates. */
const HIDDEN_SELECTOR = "script, style, noscript, template, svg, canvas, iframe, object, embed, rt, rp, [hidden]";
/** An article with a smaller fraction of the page's text is only one item of a listing or a thread. */
const MIN_ARTICLE_TEXT_RATIO = 0.3;
/** Readability's running time is superlinear in the element count. */
const MAX_ARTICLE_ELEMENT_COUNT = 20_000;

export async function readHtml(source: DocumentSource): Promise<ExtractedDocument> {
  // This document has no window, so it loads and runs nothing.
  const page = new DOMParser().parseFromString(new TextDecoder().decode(getBytes(source)), "text/html");
  resolveLinks(page, source.url);
  removeHiddenElements(page);
  replaceEquations(page);
  const article = findArticle(page);
  return { title: article?.title || page.title, markdown: toMarkdown(article?.content ?? page.body) };
}

function resolveLinks(page: Document, sourceUrl: string): void {
  const pageUrl = URL.parse(sourceUrl) ?? undefined;
  const base = URL.parse(page.querySelector("base[href]")?.getAttribute("href") ?? "", pageUrl) ?? undefined;
  for (const link of page.querySelectorAll("a[href]")) {
    const href = link.getAttribute("href") as string;
    const url = href.startsWith("#") ? null : URL.parse(href, base);
    if (url && /^(https?|mailto|tel):$/.test(url.protocol)) link.setAttribute("href", url.href);
    else link.removeAttribute("href");
  }
}

function removeHiddenElements(page: Document): void {
  for (const element of page.body.querySelectorAll(HIDDEN_SELECTOR)) element.remove();
  for (const element of page.body.querySelectorAll<HTMLElement>("[style]")) {
    if (element.style?.display === "none") element.remove();
  }
}

function replaceEquations(page: Document): void {
  for (const math of page.body.querySelectorAll("math")) {
    // KaTeX and MathJax put a rendered copy beside the MathML.
    (math.closest(".katex, mjx-container") ?? math).replaceWith(formatMathMl(math));
  }
}

function findArticle(page: Document) {
  if (page.getElementsByTagName("*").length > MAX_ARTICLE_ELEMENT_COUNT || !isProbablyReaderable(page)) return null;
  const serializer = (node: Node) => node as HTMLElement;
  const article = new Readability(page.cloneNode(true) as Document, { serializer, keepClasses: true }).parse();
  const countCharacters = (text?: string | null) => text?.replace(/\s+/g, "").length ?? 0;
  return countCharacters(article?.textContent) >= MIN_ARTICLE_TEXT_RATIO * countCharacters(page.body.textContent)
    ? article
    : null;
}
